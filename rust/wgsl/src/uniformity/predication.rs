//! Takes every invocation through every barrier. One that would have gone another way is masked: it
//! keeps in `resume_at` the number of the place where it becomes active again, and 0 while it is.

use std::collections::BTreeMap;
use std::mem::take;

use spvkit_core::Diagnostic;

use crate::rules::restrict_control_flow;
use crate::simplify::simplify_branches;
use crate::tree::{
    Block, Case, Expr, Function, FunctionId, Helper, Jump, Kind, Label, Program, Role, Statement,
    Stmt, each_statement,
};
use crate::types::Ty;

/// Where an invocation resumes that was masked before the call.
const NEVER: u32 = u32::MAX;

pub struct Predication {
    /// The functions with barriers, as they were before any repair.
    originals: BTreeMap<FunctionId, Function>,
    /// The functions that masked invocations call too. Each gets a variant with a last parameter
    /// that says whether the caller is active, and the variants follow the program's functions.
    called_masked: Vec<FunctionId>,
    first_variant: FunctionId,
}

impl Predication {
    pub fn new(program: &Program) -> Predication {
        let functions =
            program.functions.iter().enumerate().filter(|(_, one)| one.effects.has_barrier);
        let originals =
            functions.map(|(position, function)| (position, function.clone())).collect();
        Predication { originals, called_masked: Vec::new(), first_variant: program.functions.len() }
    }

    /// Predicates only from where control flow diverges up to the last barrier in that block.
    pub fn predicate_failures(&mut self, function: &mut Function) -> Result<(), Diagnostic> {
        let mut body = take(&mut function.body);
        self.failures_in(&mut body, function);
        finish(function, body)
    }

    pub fn predicate_whole(
        &mut self,
        original: FunctionId,
        is_variant: bool,
    ) -> Result<Function, Diagnostic> {
        let mut function = self.originals[&original].clone();
        let is_active = is_variant
            .then(|| function.add_parameter(Some("is_active"), Ty::BOOL, Role::Parameter));
        let body = take(&mut function.body);
        let body = Region::predicate(body, is_active, &mut function, self);
        finish(&mut function, body).map(|()| function)
    }

    pub fn add_variants(&mut self, program: &mut Program) -> Result<(), Diagnostic> {
        while let Some(&original) =
            self.called_masked.get(program.functions.len() - self.first_variant)
        {
            program.functions.push(self.predicate_whole(original, true)?);
        }
        Ok(())
    }

    fn failures_in(&mut self, block: &mut Block, function: &mut Function) {
        let Some(last_failure) = block.iter().rposition(|stmt| stmt.flow.fails) else { return };
        let starts_region = |(position, stmt): &(usize, &Stmt)| {
            let fails_itself =
                stmt.flow.fails && (stmt.flow.diverges_inside || stmt.blocks().next().is_none());
            fails_itself || stmt.flow.diverges_after && *position < last_failure
        };
        let start = block[..=last_failure]
            .iter()
            .enumerate()
            .find(starts_region)
            .map(|(position, _)| position);
        for inner in
            block[..start.unwrap_or(last_failure + 1)].iter_mut().flat_map(Stmt::blocks_mut)
        {
            self.failures_in(inner, function);
        }
        if let Some(start) = start {
            let end = block
                .iter()
                .rposition(|stmt| self.has_barrier(stmt))
                .unwrap_or(0)
                .max(last_failure);
            let rest = block.split_off(end + 1);
            let region = Region::predicate(block.split_off(start), None, function, self);
            block.extend(region.into_iter().chain(rest));
        }
    }

    fn has_barrier(&self, stmt: &Stmt) -> bool {
        let is_barrier = |value: &Expr| match value.kind {
            Kind::Call(callee) => self.originals.contains_key(&callee),
            Kind::Builtin(name) => name.ends_with("Barrier"),
            _ => false,
        };
        stmt.expressions().any(is_barrier)
            || stmt.blocks().flatten().any(|inner| self.has_barrier(inner))
    }

    fn variant_of(&mut self, original: FunctionId) -> FunctionId {
        let known = self.called_masked.iter().position(|&other| other == original);
        self.first_variant
            + known.unwrap_or_else(|| {
                self.called_masked.push(original);
                self.called_masked.len() - 1
            })
    }
}

fn finish(function: &mut Function, body: Block) -> Result<(), Diagnostic> {
    function.body = body;
    simplify_branches(function);
    restrict_control_flow(function)
}

/// Statements that all invocations enter together.
struct Region<'a> {
    function: &'a mut Function,
    predication: &'a mut Predication,
    resume_at: Expr,
    /// The number for each jump whose target has not been written yet. No jump stands for a return.
    jumps: BTreeMap<Option<Jump>, u32>,
    last_number: u32,
    result: Option<Expr>,
}

impl Region<'_> {
    fn predicate(
        mut block: Block,
        is_active: Option<Expr>,
        function: &mut Function,
        predication: &mut Predication,
    ) -> Block {
        block.iter_mut().for_each(|stmt| stmt.each_mut(&mut with_plain_loads));
        let resume_at = function.add_local(Some("resume_at"), Ty::U32, Role::Value);
        let initial = is_active
            .map(|test| Expr::builtin("select", Ty::U32, [Expr::u32(NEVER), Expr::u32(0), test]));
        let mut out = vec![Stmt::assign(&resume_at, initial.unwrap_or(Expr::u32(0)))];
        let mut region = Region {
            function,
            predication,
            resume_at,
            jumps: BTreeMap::new(),
            last_number: 0,
            result: None,
        };
        region.block(block, &mut out);
        // Past the last barrier, the jumps out of the region can really be taken.
        for (jump, number) in take(&mut region.jumps) {
            let taken =
                jump.map_or_else(|| Statement::Return(region.result.clone()).into(), Stmt::jump);
            out.push(Stmt::only_if(region.is_at(number), [taken]));
        }
        out
    }

    fn block(&mut self, block: Block, out: &mut Block) {
        let mut run = Vec::new();
        for mut stmt in block {
            if !self.predication.has_barrier(&stmt) {
                run.push(stmt);
                continue;
            }
            self.compute_arguments(&mut stmt, &mut run);
            match stmt.kind {
                Statement::If { condition, then, otherwise } => {
                    let mut waiting = self.new_number();
                    run.push(Stmt::only_if(condition.negated(), [self.set(waiting)]));
                    self.guarded(take(&mut run), out);
                    self.block(then, out);
                    if !otherwise.is_empty() {
                        let at_end = self.new_number();
                        out.extend([
                            Stmt::only_if(self.is_at(0), [self.set(at_end)]),
                            self.resume(waiting),
                        ]);
                        self.block(otherwise, out);
                        waiting = at_end;
                    }
                    out.push(self.resume(waiting));
                }
                Statement::Switch { label, selector, cases } => {
                    self.switch(label, selector, cases, take(&mut run), out)
                }
                Statement::Loop { label, body, continuing } => {
                    self.guarded(take(&mut run), out);
                    self.repeat(label, body, continuing, out);
                }
                _ => {
                    self.guarded(take(&mut run), out);
                    self.barrier_or_call(stmt, &mut run, out);
                }
            }
        }
        self.guarded(run, out);
    }

    /// A masked invocation must not evaluate an argument, which may hold a call.
    fn compute_arguments(&mut self, stmt: &mut Stmt, run: &mut Block) {
        let (Statement::Assign(_, call) | Statement::Eval(call)) = &mut stmt.kind else { return };
        for arg in
            call.args.iter_mut().filter(|arg| !arg.args.is_empty() && arg.kind != Kind::AddressOf)
        {
            let local = self.function.add_local(None, arg.ty, Role::Value);
            run.push(Stmt::assign(&local, std::mem::replace(arg, local.clone())));
        }
    }

    fn barrier_or_call(&mut self, mut stmt: Stmt, next_run: &mut Block, out: &mut Block) {
        if let Statement::Assign(_, call) | Statement::Eval(call) = &mut stmt.kind
            && let Kind::Call(callee) = call.kind
        {
            call.kind = Kind::Call(self.predication.variant_of(callee));
            call.args.push(self.is_at(0));
        }
        if let Statement::Assign(place, call) = &mut stmt.kind {
            let result = self.function.add_local(None, call.ty, Role::Value);
            next_run.push(Stmt::assign(&std::mem::replace(place, result.clone()), result));
        }
        out.push(stmt);
    }

    fn switch(
        &mut self,
        label: Label,
        selector: Expr,
        mut cases: Vec<Case>,
        mut run: Block,
        out: &mut Block,
    ) {
        let mut bodies = Vec::new();
        for case in &mut cases {
            let number = self.new_number();
            bodies.push((number, std::mem::replace(&mut case.body, vec![self.set(number)])));
        }
        run.push(Statement::Switch { label: self.function.add_label(), selector, cases }.into());
        self.guarded(run, out);
        for (number, mut body) in bodies {
            out.push(self.resume(number));
            body.push(Stmt::jump(Jump::Break(label)));
            self.block(body, out);
        }
        self.arrive(Jump::Break(label), out);
    }

    /// The loop goes on while any invocation is still in it.
    fn repeat(&mut self, label: Label, mut body: Block, continuing: Block, out: &mut Block) {
        // The vote follows the loop's own test, which spares a round in which none is active.
        let first_barrier = body.iter().position(|stmt| self.predication.has_barrier(stmt));
        let rest = body.split_off(first_barrier.unwrap_or(body.len()));
        let (mut inner, own_label) = (Vec::new(), self.function.add_label());
        self.guarded(body, &mut inner);
        let continues =
            self.jumps.get(&Some(Jump::Continue(label))).map(|&number| self.is_at(number));
        let is_inside = continues
            .into_iter()
            .fold(self.is_at(0), |active, continues| active.binary("||", continues));
        let is_any_inside = Expr::new(Ty::BOOL, Kind::Helper(Helper::WorkgroupAny), [is_inside]);
        inner.push(Stmt::only_if(is_any_inside.negated(), [Stmt::jump(Jump::Break(own_label))]));
        self.block(rest, &mut inner);
        self.arrive(Jump::Continue(label), &mut inner);
        self.block(continuing, &mut inner);
        out.push(Statement::Loop { label: own_label, body: inner, continuing: Vec::new() }.into());
        self.arrive(Jump::Break(label), out);
    }

    /// Writes statements without barriers, for the active invocations only.
    fn guarded(&mut self, mut run: Block, out: &mut Block) {
        if run.is_empty() {
            return;
        }
        let mut own_labels = Vec::new();
        each_statement(&run, &mut |stmt| own_labels.extend(stmt.label()));
        own_labels.sort_unstable();
        let label = self.function.add_label();
        self.mask_at_jumps(&mut run, &own_labels, label);
        out.push(Stmt::only_if(self.is_at(0), [Stmt::labelled(label, run)]));
    }

    /// Makes each jump out of a run mask the invocation, and go to the run's end.
    fn mask_at_jumps(&mut self, block: &mut Block, own_labels: &[Label], end: Label) {
        for mut stmt in take(block) {
            let jump = match &mut stmt.kind {
                Statement::Jump(jump) if own_labels.binary_search(&jump.label()).is_err() => {
                    Some(*jump)
                }
                Statement::Return(value) => {
                    if let Some(value) = value.take() {
                        let new_result =
                            || self.function.add_local(Some("result"), value.ty, Role::Variable);
                        block.push(Stmt::assign(self.result.get_or_insert_with(new_result), value));
                    }
                    None
                }
                _ => {
                    stmt.blocks_mut().for_each(|inner| self.mask_at_jumps(inner, own_labels, end));
                    block.push(stmt);
                    continue;
                }
            };
            let number = self.jumps.get(&jump).copied().unwrap_or_else(|| self.new_number());
            self.jumps.insert(jump, number);
            block.extend([self.set(number), Stmt::jump(Jump::Break(end))]);
        }
    }

    fn arrive(&mut self, jump: Jump, out: &mut Block) {
        out.extend(self.jumps.remove(&Some(jump)).map(|number| self.resume(number)));
    }

    fn new_number(&mut self) -> u32 {
        self.last_number += 1;
        self.last_number
    }

    fn is_at(&self, number: u32) -> Expr {
        self.resume_at.clone().binary("==", Expr::u32(number))
    }

    fn set(&self, number: u32) -> Stmt {
        Stmt::assign(&self.resume_at, Expr::u32(number))
    }

    fn resume(&self, number: u32) -> Stmt {
        Stmt::only_if(self.is_at(number), [self.set(0)])
    }
}

/// Under predication nothing needs to be uniform, and a uniform load would be one more barrier.
fn with_plain_loads(stmt: &mut Stmt) {
    for expression in stmt.expressions_mut() {
        expression.each_mut(&mut |part| {
            if part.kind != Kind::Builtin("workgroupUniformLoad") {
                return;
            }
            match part.args[0].ty {
                Ty::Atomic(_) => part.kind = Kind::Builtin("atomicLoad"),
                _ => *part = part.args[0].args[0].take(),
            }
        });
    }
}
