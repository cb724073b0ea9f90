//! WGSL's `break` leaves only the innermost loop or switch. Any other jump sets a flag, breaks,
//! and is taken again after that construct.

use std::collections::BTreeMap;
use std::mem::take;

use crate::tree::{Block, Expr, Function, Jump, Label, Role, Statement, Stmt};
use crate::types::Ty;

struct Construct {
    label: Label,
    is_loop: bool,
    /// The flag for each jump that passes through its end.
    flags: BTreeMap<Jump, Expr>,
}

pub fn leave_one_construct_at_a_time(function: &mut Function) {
    let mut body = take(&mut function.body);
    rewrite(&mut body, &mut Vec::new(), function);
    function.body = body;
}

fn rewrite(block: &mut Block, open: &mut Vec<Construct>, function: &mut Function) {
    for mut stmt in take(block) {
        if let Statement::Jump(jump) = stmt.kind {
            block.extend(steps(jump, open, function));
            continue;
        }
        let is_loop = matches!(stmt.kind, Statement::Loop { .. });
        let label = stmt.label();
        open.extend(label.map(|label| Construct { label, is_loop, flags: BTreeMap::new() }));
        stmt.blocks_mut().for_each(|inner| rewrite(inner, open, function));
        let flags =
            label.and_then(|_| open.pop()).map(|construct| construct.flags).unwrap_or_default();
        block.extend(flags.values().map(|flag| Stmt::assign(flag, Expr::bool(false))));
        block.push(stmt);
        for (jump, flag) in flags {
            block.push(Stmt::only_if(flag, steps(jump, open, function)));
        }
    }
}

fn steps(jump: Jump, open: &mut [Construct], function: &mut Function) -> Block {
    // `continue` can cross a switch. Lavapipe miscompiles one that crosses two.
    let is_direct = |inner: &Construct, outer: Option<&Construct>| {
        inner.label == jump.label()
            || !inner.is_loop && outer.is_some_and(|outer| jump == Jump::Continue(outer.label))
    };
    match open.split_last_mut() {
        Some((inner, outer)) if !is_direct(inner, outer.last()) => {
            let name = if let Jump::Break(_) = jump { "must_break" } else { "must_continue" };
            let new_flag = || function.add_local(Some(name), Ty::BOOL, Role::Value);
            let flag = inner.flags.entry(jump).or_insert_with(new_flag);
            vec![Stmt::assign(flag, Expr::bool(true)), Stmt::jump(Jump::Break(inner.label))]
        }
        _ => vec![Stmt::jump(jump)],
    }
}
