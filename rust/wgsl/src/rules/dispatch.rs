//! The last resort for loops and switches that nest too deeply: one loop around one switch, with a
//! case for each stretch of code. Invocations no longer meet again where a construct ended.

use std::mem::take;

use rustc_hash::FxHashMap;

use crate::tree::{Block, Case, Expr, Function, Jump, Label, Role, Statement, Stmt};
use crate::types::Ty;

/// The position of a case.
type State = usize;

struct Dispatcher<'a> {
    function: &'a mut Function,
    cases: Vec<Block>,
    /// Where each jump goes whose construct has been taken apart.
    targets: FxHashMap<Jump, State>,
    next_state: Expr,
    switch: Label,
}

pub fn dispatch_in_one_loop(function: &mut Function) {
    // A value may now be read in a later iteration than the one that assigned it.
    for local in function.locals.iter_mut().filter(|local| local.role == Role::Value) {
        local.role = Role::Variable;
    }
    let next_state = function.add_local(Some("state"), Ty::U32, Role::Variable);
    let (body, label, switch) =
        (take(&mut function.body), function.add_label(), function.add_label());
    let (cases, targets) = (vec![Vec::new()], FxHashMap::default());
    let mut dispatcher = Dispatcher { function, cases, targets, next_state, switch };
    let last = dispatcher.block(body, 0);
    let Dispatcher { mut cases, next_state: selector, .. } = dispatcher;
    cases[last].push(Stmt::jump(Jump::Break(label)));
    let cases = (0..).zip(cases).map(|(state, body)| Case {
        values: vec![state],
        is_default: state == 0,
        body,
    });
    let start = Stmt::assign(&selector, Expr::u32(0));
    let body = vec![Statement::Switch { label: switch, selector, cases: cases.collect() }.into()];
    function.body = vec![start, Statement::Loop { label, body, continuing: Vec::new() }.into()];
}

impl Dispatcher<'_> {
    /// Adds statements to a case, and returns the case in which they end.
    fn block(&mut self, block: Block, mut current: State) -> State {
        for mut stmt in block {
            if !stmt.has_nesting() {
                stmt.each_mut(&mut |inner| self.redirect(inner));
                self.cases[current].push(stmt);
                continue;
            }
            let end = self.new_state();
            if let Some(label) = stmt.label() {
                self.targets.insert(Jump::Break(label), end);
            }
            if let Statement::Loop { label, body, continuing } = stmt.kind {
                let (top, bottom) = (self.new_state(), self.new_state());
                self.targets.insert(Jump::Continue(label), bottom);
                self.part(Vec::new(), current, top);
                self.part(body, top, bottom);
                self.part(continuing, bottom, top);
            } else {
                // The statement stays, but only to pick the next case.
                for arm in stmt.blocks_mut() {
                    let start = self.new_state();
                    let body = std::mem::replace(arm, vec![self.set(start)]);
                    self.part(body, start, end);
                }
                self.cases[current].push(stmt);
            }
            current = end;
        }
        current
    }

    fn part(&mut self, block: Block, start: State, next: State) {
        let (last, step) = (self.block(block, start), self.set(next));
        self.cases[last].push(step);
    }

    fn redirect(&mut self, stmt: &mut Stmt) {
        if let Statement::Jump(jump) = stmt.kind
            && let Some(&target) = self.targets.get(&jump)
        {
            let steps = vec![self.set(target), Stmt::jump(Jump::Break(self.switch))];
            *stmt = Stmt::labelled(self.function.add_label(), steps);
        }
    }

    fn new_state(&mut self) -> State {
        self.cases.push(Vec::new());
        self.cases.len() - 1
    }

    fn set(&self, state: State) -> Stmt {
        Stmt::assign(&self.next_state, Expr::u32(state as u32))
    }
}
