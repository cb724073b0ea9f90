//! glslang passes every argument as a pointer to a copy. This passes the value instead.

use rustc_hash::FxHashSet;

use crate::tree::{Block, Expr, Function, Kind, Program, Role, Statement, Stmt, Uses};
use crate::types::Ty;

pub fn pass_by_value(program: &mut Program) {
    let functions = &mut program.functions;
    let is_pointer =
        |one: &Function| one.locals.iter().any(|local| local.role == Role::PointerParameter);
    if !functions.iter().any(is_pointer) {
        return;
    }
    let mut gets_copies: Vec<Vec<bool>> =
        functions.iter().map(|one| vec![true; one.parameters.len()]).collect();
    for function in functions.iter() {
        find_copies(&function.body, function, &function.uses(), &mut gets_copies);
    }
    for (position, gets_copies) in gets_copies.iter().enumerate() {
        let (callees, rest) = functions.split_at_mut(position);
        update_calls(&mut rest[0].body, callees);
        update_parameters(&mut rest[0], gets_copies);
    }
}

/// A copy is a variable that is set before the call, in its block, and that only the callee reads.
fn find_copies(block: &Block, function: &Function, uses: &[Uses], gets_copies: &mut [Vec<bool>]) {
    let mut assigned = FxHashSet::default();
    for stmt in block {
        stmt.blocks().for_each(|inner| find_copies(inner, function, uses, gets_copies));
        for call in stmt.expressions() {
            let Kind::Call(callee) = call.kind else { continue };
            for (arg, is_copy) in call.args.iter().zip(&mut gets_copies[callee]) {
                *is_copy &= arg.first().and_then(Expr::local).is_some_and(|local| {
                    function.locals[local].role == Role::Variable
                        && assigned.contains(&local)
                        && matches!(uses[local], Uses { reads: 1, assignments: 1, others: 1 })
                });
            }
        }
        if let Statement::Assign(Expr { kind: Kind::Local(local), .. }, _) = stmt.kind {
            assigned.insert(local);
        }
    }
}

fn update_calls(body: &mut Block, callees: &[Function]) {
    let mut update = |stmt: &mut Stmt| {
        for call in stmt.expressions_mut() {
            let Kind::Call(callee) = call.kind else { continue };
            let Function { parameters, locals, .. } = &callees[callee];
            for (arg, &parameter) in call.args.iter_mut().zip(parameters) {
                if arg.kind == Kind::AddressOf && locals[parameter].role == Role::Parameter {
                    *arg = arg.args.remove(0);
                }
            }
        }
    };
    body.iter_mut().for_each(|stmt| stmt.each_mut(&mut update));
}

fn update_parameters(function: &mut Function, gets_copies: &[bool]) {
    let (uses, mut prologue) = (function.uses(), Vec::new());
    for (position, &gets_copy) in gets_copies.iter().enumerate() {
        let parameter = function.parameters[position];
        let local = &mut function.locals[parameter];
        let is_written = uses[parameter].assignments + uses[parameter].others > 0;
        // A new copy of an array or a struct could be dear.
        let is_cheap = !is_written && !matches!(local.ty, Ty::Defined(_));
        if local.role != Role::PointerParameter || !(gets_copy || is_cheap) {
            continue;
        }
        local.role = if is_written { Role::Variable } else { Role::Parameter };
        if is_written {
            let (name, ty) = (local.name.clone().map(|name| name + "_in"), local.ty);
            function.parameters[position] = function.locals.len();
            let given = function.add_local(name.as_deref(), ty, Role::Parameter);
            prologue.push(Stmt::assign(&Expr::leaf(ty, Kind::Local(parameter)), given));
        }
    }
    function.body.splice(0..0, prologue);
}
