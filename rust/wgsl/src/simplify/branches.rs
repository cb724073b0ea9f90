//! Removes the jumps and blocks that only restate where control would go anyway.

use std::mem::take;

use crate::tree::{Block, Expr, Function, Jump, Kind, Label, Statement, Stmt, each_statement};

/// With more early exits than this, a block is clearer than the `if`s that would nest instead.
const MOST_EXITS_TO_NEST: usize = 4;

pub fn simplify_branches(function: &mut Function) {
    let mut breaks = vec![0; function.label_count];
    each_statement(&function.body, &mut |stmt| {
        if let Statement::Jump(Jump::Break(label)) = stmt.kind {
            breaks[label] += 1;
        }
    });
    let mut simplifier = Simplifier { breaks, is_block: vec![false; function.label_count] };
    let end = End { jump: None, outer: None };
    function.body = simplifier.block(take(&mut function.body), Some(&end));
}

/// The jumps that are the same as running off the end of a block. No jump stands for a return.
struct End<'a> {
    jump: Option<Jump>,
    outer: Option<&'a End<'a>>,
}

impl End<'_> {
    fn has(&self, jump: Option<Jump>) -> bool {
        self.jump == jump || self.outer.is_some_and(|outer| outer.has(jump))
    }
}

struct Simplifier {
    breaks: Vec<usize>,
    /// Which labels belong to blocks, and not to loops or real switches.
    is_block: Vec<bool>,
}

impl Simplifier {
    fn block(&mut self, block: Block, end: Option<&End>) -> Block {
        let mut out = Vec::with_capacity(block.len());
        let mut rest = block.into_iter();
        while let Some(mut stmt) = rest.next() {
            self.nest_rest(&mut stmt, &mut rest, end);
            // What follows may be nothing but a jump that is about to go.
            let is_last = match rest.as_slice() {
                [] => true,
                [next, ..] => is_implied(next, end),
            };
            self.statement(stmt, end.filter(|_| is_last), &mut out);
            if out.last().is_some_and(always_jumps) {
                break;
            }
        }
        out
    }

    /// Turns `if c { a; leave } rest` into `if c { a } else { rest }`, so that no block is needed.
    fn nest_rest(&self, stmt: &mut Stmt, rest: &mut std::vec::IntoIter<Stmt>, end: Option<&End>) {
        if let Statement::If { then, otherwise, .. } = &mut stmt.kind
            && let Some(last @ Stmt { kind: Statement::Jump(Jump::Break(label)), .. }) = then.last()
            && self.is_block[*label]
            && self.breaks[*label] <= MOST_EXITS_TO_NEST
            && is_implied(last, end)
        {
            otherwise.extend(rest);
        }
    }

    fn statement(&mut self, mut stmt: Stmt, end: Option<&End>, out: &mut Block) {
        if is_implied(&stmt, end) {
            if let Statement::Jump(Jump::Break(label)) = stmt.kind {
                self.breaks[label] -= 1;
            }
            return;
        }
        match &mut stmt.kind {
            Statement::If { condition, then, otherwise } => {
                (*then, *otherwise) =
                    (self.block(take(then), end), self.block(take(otherwise), end));
                if then.is_empty() && otherwise.is_empty() {
                    return;
                }
                if then.is_empty() {
                    std::mem::swap(then, otherwise);
                    *condition = Expr::negated(condition.take());
                }
            }
            Statement::Switch { label, cases, .. } => {
                let label = *label;
                self.is_block[label] = cases.len() == 1;
                let end = End { jump: Some(Jump::Break(label)), outer: end };
                for case in cases.iter_mut() {
                    case.body = self.block(take(&mut case.body), Some(&end));
                }
                if self.is_block[label] && self.breaks[label] == 0 {
                    return out.append(&mut cases[0].body);
                }
            }
            Statement::Loop { label, body, continuing } => {
                *body = self.block(
                    take(body),
                    Some(&End { jump: Some(Jump::Continue(*label)), outer: None }),
                );
                *continuing = self.block(take(continuing), None);
                hoist_test(*label, body);
            }
            _ => {}
        }
        out.push(stmt);
    }
}

fn is_implied(stmt: &Stmt, end: Option<&End>) -> bool {
    end.is_some_and(|end| match stmt.kind {
        Statement::Jump(jump) => end.has(Some(jump)),
        Statement::Return(None) => end.has(None),
        _ => false,
    })
}

fn always_jumps(stmt: &Stmt) -> bool {
    matches!(stmt.kind, Statement::Jump(_) | Statement::Return(_))
}

/// Turns `if c { rest } else { break; }`, as some compilers begin a loop, into its condition.
fn hoist_test(label: Label, body: &mut Block) {
    let Some(position) = body.iter().position(|stmt| stmt.blocks().next().is_some()) else {
        return;
    };
    let Statement::If { condition, then, otherwise } = &mut body[position].kind else { return };
    let is_break = |block: &Block| matches!(block[..], [Stmt { kind: Statement::Jump(jump), .. }] if jump == Jump::Break(label));
    if is_break(otherwise) {
        std::mem::swap(then, otherwise);
        *condition = condition.take().negated();
    }
    if is_break(then) {
        let rest = take(otherwise);
        body.splice(position + 1..position + 1, rest);
    }
}

/// A loop needs a `continuing` block only if something jumps to it, or it is the step of a `for`.
pub fn merge_continuing_blocks(function: &mut Function) {
    let mut is_continued = vec![false; function.label_count];
    each_statement(&function.body, &mut |stmt| {
        if let Statement::Jump(Jump::Continue(label)) = stmt.kind {
            is_continued[label] = true;
        }
    });
    for stmt in &mut function.body {
        stmt.each_mut(&mut |stmt| {
            if let Statement::Loop { label, body, continuing } = &mut stmt.kind {
                let has_test = body.first().is_some_and(|first| first.break_condition(*label).is_some());
                let is_step = matches!(&continuing[..], [Stmt { kind: Statement::Assign(_, value), .. }]
                    if !matches!(value.kind, Kind::Local(_)));
                if !(is_continued[*label] || has_test && is_step) {
                    body.append(continuing);
                }
            }
        });
    }
}
