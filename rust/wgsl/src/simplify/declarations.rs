//! Declares each local just before its first use, in the innermost block that has all its uses.

use std::collections::BTreeMap;
use std::mem::take;

use crate::tree::{Block, Expr, Function, Global, Kind, LocalId, Role, Space, Statement, Stmt};

/// Statements are numbered in order, outer before inner. A block is known by its first number,
/// which no statement has.
type Time = usize;

#[derive(Clone, Copy)]
struct Range {
    first: Time,
    last: Time,
    /// The innermost block that has all uses so far.
    block: OpenBlock,
    /// The block of the first use, if that assigns all of it.
    assigned_in: Option<Time>,
}

#[derive(Clone, Copy)]
struct OpenBlock {
    start: Time,
    /// The block that has the outermost loop around this one, or else this one.
    outside_loops: Time,
}

struct Finder {
    ranges: Vec<Option<Range>>,
    open: Vec<OpenBlock>,
    time: Time,
}

struct Declaration {
    local: LocalId,
    first: Time,
    last: Time,
    has_value: bool,
    is_mutable: bool,
}

pub fn declare_locals(function: &mut Function, globals: &[Global]) {
    let mut finder =
        Finder { ranges: vec![None; function.locals.len()], open: Vec::new(), time: 0 };
    finder.block(&function.body, None);
    let mut by_block: BTreeMap<Time, Vec<Declaration>> = BTreeMap::new();
    for (local, (range, uses)) in finder.ranges.into_iter().zip(function.uses()).enumerate() {
        let role = &function.locals[local].role;
        let Some(Range { first, last, block, assigned_in }) = range else { continue };
        let has_value = assigned_in == Some(block.start);
        // A declaration in a loop would zero a variable at each iteration.
        let block = match role {
            Role::Variable if !has_value => block.outside_loops,
            Role::Variable | Role::Value => block.start,
            _ => continue,
        };
        let is_mutable = !has_value || uses.assignments + uses.others > 1;
        by_block.entry(block).or_default().push(Declaration {
            local,
            first,
            last,
            has_value,
            is_mutable,
        });
    }
    declare(&mut function.body, &mut by_block, globals, &mut 0);
}

impl Finder {
    fn block(&mut self, block: &Block, outside_loops: Option<Time>) {
        self.time += 1;
        let start = self.time;
        self.open.push(OpenBlock { start, outside_loops: outside_loops.unwrap_or(start) });
        for stmt in block {
            self.time += 1;
            for (position, expression) in stmt.expressions().enumerate() {
                let is_assigned = position == 1 && expression.args.is_empty();
                expression.each(&mut |part| {
                    if let Kind::Local(local) = part.kind {
                        self.note(local, is_assigned.then_some(start));
                    }
                });
            }
            let is_loop = matches!(stmt.kind, Statement::Loop { .. });
            stmt.blocks()
                .for_each(|inner| self.block(inner, outside_loops.or(is_loop.then_some(start))));
        }
        self.open.pop();
    }

    fn note(&mut self, local: LocalId, assigned_in: Option<Time>) {
        let known = self.ranges[local];
        let (first, assigned_in) =
            known.map_or((self.time, assigned_in), |one| (one.first, one.assigned_in));
        let block = self.open[self.open.partition_point(|block| block.start < first) - 1];
        self.ranges[local] = Some(Range { first, last: self.time, block, assigned_in });
    }
}

fn declare(
    block: &mut Block,
    by_block: &mut BTreeMap<Time, Vec<Declaration>>,
    globals: &[Global],
    time: &mut Time,
) {
    *time += 1;
    let mut waiting = by_block.remove(time).unwrap_or_default();
    waiting.sort_by_key(|one| (std::cmp::Reverse(one.first), one.has_value));
    // The last use of the local that the previous statement declared.
    let mut previous_last = None;
    for mut stmt in take(block) {
        *time += 1;
        stmt.blocks_mut().for_each(|inner| declare(inner, by_block, globals, time));
        if let Some(Stmt { kind: Statement::Declare { ends_with_next, .. }, .. }) = block.last_mut()
        {
            *ends_with_next = previous_last.take().is_some_and(|last| last <= *time);
        }

        while let Some(Declaration { local, last, has_value, is_mutable, .. }) =
            waiting.pop_if(|one| one.first <= *time)
        {
            let declare = |value, is_mutable| Statement::Declare {
                local,
                value,
                is_mutable,
                ends_with_next: false,
            };
            match &mut stmt.kind {
                Statement::Assign(_, value) if has_value => {
                    // naga computes early with a constant in a `let`, and rejects what overflows.
                    let is_mutable = is_mutable || is_constant(value, globals);
                    stmt.kind = declare(Some(value.take()), is_mutable);
                    previous_last = Some(last);
                }
                _ => block.push(Stmt { line: stmt.line, ..declare(None, true).into() }),
            }
        }
        block.push(stmt);
    }
}

/// Whether it is known by the time that a pipeline is made.
fn is_constant(value: &Expr, globals: &[Global]) -> bool {
    match value.kind {
        Kind::Global(global) => matches!(globals[global].space, Space::Const | Space::Override),
        Kind::Local(_) | Kind::Call(_) | Kind::Helper(_) => false,
        _ => value.args.iter().all(|arg| is_constant(arg, globals)),
    }
}
