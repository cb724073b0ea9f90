//! Chromium allows 127 levels of statements and blocks, and counts each `else if` as one. Deeper
//! `if`s are written one after another instead, each under a flag that says it was reached.

use std::mem::take;

use spvkit_core::Diagnostic;

use super::dispatch::dispatch_in_one_loop;
use super::jumps::leave_one_construct_at_a_time;
use crate::simplify::simplify_branches;
use crate::tree::{Block, Expr, Function, Jump, Role, Statement, Stmt};
use crate::types::Ty;

/// A few levels are left for what later steps add.
const DEEPEST: usize = 120;
/// The depths from which to flatten, in the order in which they are tried.
const THRESHOLDS: [usize; 2] = [64, 0];

pub fn limit_nesting(function: &mut Function) -> Result<(), Diagnostic> {
    for threshold in THRESHOLDS {
        if depth(&function.body) <= DEEPEST {
            return Ok(());
        }
        let mut body = take(&mut function.body);
        flatten_below(&mut body, threshold, function);
        function.body = body;
    }
    if depth(&function.body) <= DEEPEST {
        return Ok(());
    }
    if function.effects.has_barrier || function.effects.is_convergent {
        let message = "its loops and switches nest more deeply than WGSL allows in a function \
            with barriers or derivatives";
        return Err(Diagnostic::new("limit", function.source, message));
    }
    dispatch_in_one_loop(function);
    simplify_branches(function);
    leave_one_construct_at_a_time(function);
    Ok(())
}

fn depth(block: &Block) -> usize {
    let of_statement = |stmt: &Stmt| {
        let inner = stmt.blocks().map(|inner| depth(inner) + extra_levels(stmt, inner) - 1);
        inner.max().unwrap_or(0)
    };
    2 + block.iter().map(of_statement).max().unwrap_or(0)
}

/// Each block is two levels deeper than the one around it. This is 1 for such a block, and else
/// says how far off that is.
fn extra_levels(stmt: &Stmt, inner: &Block) -> usize {
    match &stmt.kind {
        Statement::If { otherwise, .. } if std::ptr::eq(otherwise, inner) && is_else_if(inner) => 0,
        Statement::Switch { .. } => 2,
        Statement::Loop { continuing, .. } if std::ptr::eq(continuing, inner) => 2,
        _ => 1,
    }
}

fn is_else_if(block: &Block) -> bool {
    matches!(block[..], [Stmt { kind: Statement::If { .. }, .. }])
}

fn flatten_below(block: &mut Block, threshold: usize, function: &mut Function) {
    if threshold == 0 {
        return flatten(take(block), None, block, function);
    }
    for inner in block.iter_mut().flat_map(Stmt::blocks_mut) {
        flatten_below(inner, threshold.saturating_sub(2), function);
    }
}

/// Adds a block's statements to `out`, to run only if `guard` holds.
fn flatten(block: Block, guard: Option<&Expr>, out: &mut Block, function: &mut Function) {
    let guarded =
        |test: Expr| guard.cloned().into_iter().fold(test, |test, guard| guard.binary("&&", test));
    let flush = |run: &mut Block, out: &mut Block| match guard {
        Some(guard) if !run.is_empty() => out.push(Stmt::only_if(guard.clone(), take(run))),
        _ => out.append(run),
    };
    let mut run = Vec::new();
    for mut stmt in block {
        let has_nesting = stmt.has_nesting();
        match stmt.kind {
            Statement::If { condition, then, otherwise } if has_nesting => {
                flush(&mut run, out);
                let mut flag = |name, value| {
                    let flag = function.add_local(Some(name), Ty::BOOL, Role::Value);
                    out.push(Stmt { line: stmt.line, ..Stmt::assign(&flag, guarded(value)) });
                    flag
                };
                let is_taken = flag("is_taken", condition);
                let is_skipped =
                    (!otherwise.is_empty()).then(|| flag("is_skipped", is_taken.clone().negated()));
                flatten(then, Some(&is_taken), out, function);
                flatten(otherwise, is_skipped.as_ref(), out, function);
            }
            _ => {
                stmt.blocks_mut().for_each(|inner| flatten_below(inner, 0, function));
                // A test inside a loop costs no level, unlike one around it.
                if let (Some(guard), Statement::Loop { label, body, .. }) = (guard, &mut stmt.kind)
                {
                    let leave = Stmt::jump(Jump::Break(*label));
                    body.insert(0, Stmt::only_if(guard.clone().negated(), [leave]));
                    flush(&mut run, out);
                    out.push(stmt);
                } else {
                    run.push(stmt);
                }
            }
        }
    }
    flush(&mut run, out);
}
