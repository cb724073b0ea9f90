//! In WGSL every loop needs an exit, and a function with a result must end in a return.

use crate::tree::{Block, Expr, Function, Jump, Statement, Stmt};
use crate::types::Ty;

pub fn add_missing_exits(function: &mut Function) {
    let mut is_left = vec![false; function.label_count];
    add_breaks(&mut function.body, &mut is_left);
    if function.result != Ty::Void && !ends_in_return(&function.body, &is_left) {
        function.body.push(Statement::Return(Some(Expr::zero(function.result))).into());
    }
}

/// Drops what can never run, since WGSL's analysis takes no exit there into account. Returns
/// whether control can run off the block's end.
fn add_breaks(block: &mut Block, is_left: &mut [bool]) -> bool {
    let Some(last) = block.iter_mut().position(|stmt| !can_complete(stmt, is_left)) else {
        return true;
    };
    block.truncate(last + 1);
    false
}

fn can_complete(stmt: &mut Stmt, is_left: &mut [bool]) -> bool {
    match &mut stmt.kind {
        Statement::Jump(jump) => {
            is_left[jump.label()] |= matches!(jump, Jump::Break(_));
            false
        }
        Statement::Return(_) => false,
        Statement::If { then, otherwise, .. } => {
            add_breaks(then, is_left) | add_breaks(otherwise, is_left)
        }
        Statement::Switch { label, cases, .. } => {
            let completed = cases.iter_mut().map(|case| add_breaks(&mut case.body, is_left));
            completed.filter(|&completes| completes).count() > 0 || is_left[*label]
        }
        Statement::Loop { label, body, continuing } => {
            add_breaks(body, is_left);
            add_breaks(continuing, is_left);
            if !std::mem::replace(&mut is_left[*label], true) {
                body.insert(0, Stmt::only_if(Expr::bool(false), [Stmt::jump(Jump::Break(*label))]));
            }
            true
        }
        _ => true,
    }
}

fn ends_in_return(block: &Block, is_left: &[bool]) -> bool {
    block.last().is_some_and(|last| match last.kind {
        Statement::Return(_) => true,
        Statement::Switch { label, .. } if is_left[label] => false,
        Statement::If { .. } | Statement::Switch { .. } => {
            last.blocks().all(|inner| ends_in_return(inner, is_left))
        }
        _ => false,
    })
}
