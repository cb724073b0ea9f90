//! Follows a function's structured control flow. Phis become locals that each edge assigns.

use rustc_hash::{FxHashMap, FxHashSet};
use spvkit_core::Diagnostic;
use spvkit_core::grammar::Op;
use spvkit_core::ir::{Id, Instruction};

use super::functions::FunctionLowering;
use super::{inexpressible, unsupported};
use crate::tree::{Block, Case, Expr, Jump, Label, Role, Statement, Stmt};
use crate::types::Ty;

type Lowered<T = ()> = Result<T, Diagnostic>;

#[derive(Default)]
pub(super) struct Edges {
    /// What a branch to each block means in the constructs that are open.
    exits: FxHashMap<Id, Exit>,
    /// For each edge, the phis of its target with their values.
    copies: FxHashMap<(Id, Id), Vec<(Id, Id)>>,
    phis: FxHashMap<Id, Expr>,
    reached: FxHashSet<Id>,
    written: FxHashSet<Id>,
    /// The headers of loops that test at their end. These assign their phis before that test, so
    /// whatever follows the loop needs a copy of each.
    tested_at_end: FxHashSet<Id>,
    /// For a case that another falls through to, that other case.
    falls_from: FxHashMap<Id, Label>,
}

#[derive(Clone, Copy, PartialEq)]
enum Exit {
    Jump(Jump),
    BackEdge {
        label: Label,
        merge: Id,
    },
    /// To the case at this position of the innermost switch.
    FallThrough(u32),
}

/// The case that is being written, and the variable that says which comes next.
#[derive(Clone)]
struct OpenCase {
    label: Label,
    next: Expr,
}

impl<'m> FunctionLowering<'_, 'm> {
    pub(super) fn body(&mut self, function: Instruction<'m>, out: &mut Block) -> Lowered {
        let module = self.shared.module;
        let (mut first, mut block, mut headers) = (None, Id(0), FxHashSet::default());
        for found in module.function_instructions(function.slot()) {
            match found.op() {
                Op::Label => block = found.result_id(),
                Op::Phi => self.declare_phi(found, block).ok_or_else(|| unsupported(found))?,
                Op::LoopMerge => _ = headers.insert(block),
                // A header comes before the blocks of its loop.
                Op::BranchConditional => {
                    let targets = found.target_words().map(|word| found.id(word));
                    self.edges.tested_at_end.extend(targets.filter(|id| headers.contains(id)));
                }
                _ => {}
            }
            first = first.or((found.op() == Op::Label).then_some(block));
        }
        let first = first.ok_or_else(|| inexpressible(function, "an imported function"))?;
        self.sequence(first, None, out)
    }

    fn declare_phi(&mut self, phi: Instruction<'m>, block: Id) -> Option<()> {
        let (id, ty) = (phi.result_id(), self.shared.ty(phi.ty()?)?);
        let local = self.function.add_local(self.shared.name(id).as_deref(), ty, Role::Value);
        self.edges.phis.insert(id, local);
        for (value, source) in phi.incoming() {
            self.edges.copies.entry((source, block)).or_default().push((id, value));
        }
        Some(())
    }

    /// Writes blocks from `start` on, until all paths have left the innermost construct.
    fn sequence(&mut self, start: Id, case: Option<&OpenCase>, out: &mut Block) -> Lowered {
        let mut next = Some(start);
        while let Some(block) = next {
            let loop_merge = self.merge_of(block).filter(|merge| merge.op() == Op::LoopMerge);
            next = match loop_merge {
                Some(merge) => self.write_loop(block, merge, case, out)?,
                None => self.block(block, case, out)?,
            };
        }
        Ok(())
    }

    fn merge_of(&self, block: Id) -> Option<Instruction<'m>> {
        let module = self.shared.module;
        let end = module.get(module.block_end(module.definition(block)?.slot()));
        let mut before = std::iter::successors(end.previous(), |found| found.previous());
        before.find(|found| !found.is_line_marker()).filter(|found| found.op().is_merge())
    }

    /// Writes a block with the selection that it heads, and returns the block to go on with.
    fn block(&mut self, id: Id, case: Option<&OpenCase>, out: &mut Block) -> Lowered<Option<Id>> {
        let module = self.shared.module;
        let Some(label) = module.definition(id) else { return Ok(None) };
        if !self.edges.written.insert(id) {
            let message =
                "paths join at this block, and WGSL joins them only where a construct ends";
            return Err(Diagnostic::new("wgsl-join", label.slot(), message));
        }
        let mut merge = None;
        for found in module.block_instructions(label.slot()) {
            match (found.op(), found.operand_words()) {
                (Op::Phi, _) => {
                    let phi = self.edges.phis[&found.result_id()].clone();
                    let needs_copy = self.edges.tested_at_end.contains(&id);
                    let value = if needs_copy { self.temporary(phi, out) } else { phi };
                    self.values.insert(found.result_id(), value);
                }
                (Op::SelectionMerge, &[block, ..]) => merge = Some(Id(block)),
                (Op::LoopMerge, _) => {}
                (Op::DemoteToHelperInvocation, _) if self.may_end_at_demotion() => {
                    self.terminate(out);
                    break;
                }
                (op, _) if op.is_terminator() => {
                    return self.terminator(id, found, merge, case, out);
                }
                _ => self.instruction(found, out)?,
            }
        }
        Ok(None)
    }

    fn terminator(
        &mut self,
        block: Id,
        end: Instruction<'m>,
        merge: Option<Id>,
        case: Option<&OpenCase>,
        out: &mut Block,
    ) -> Lowered<Option<Id>> {
        let value = |this: &mut Self, id| this.value(id).ok_or_else(|| unsupported(end));
        match (end.op(), end.operand_words(), merge) {
            (Op::Branch, &[target], _) => return self.edge(block, Id(target), case, out),
            (Op::BranchConditional, &[_, then, otherwise, ..], None) if then == otherwise => {
                return self.edge(block, Id(then), case, out);
            }
            (Op::BranchConditional, &[condition, then, otherwise, ..], None) => {
                let condition = value(self, condition)?;
                return self.conditional_exit(
                    block,
                    condition,
                    [Id(then), Id(otherwise)],
                    case,
                    out,
                );
            }
            (Op::BranchConditional, &[condition, then, otherwise, ..], Some(merge)) => {
                let label = self.function.add_label();
                let outer = self.open(merge, Exit::Jump(Jump::Break(label)));
                let test = value(self, condition)?;
                let line = self.line;
                let mut body = Vec::new();
                if then == otherwise {
                    body = self.arm(block, Id(then), case)?;
                } else {
                    let then = self.arm_knowing(block, Id(then), condition, true, case)?;
                    let otherwise =
                        self.arm_knowing(block, Id(otherwise), condition, false, case)?;
                    body.push(Stmt {
                        line,
                        ..Statement::If { condition: test, then, otherwise }.into()
                    });
                }
                out.push(Stmt::labelled(label, body));
                return Ok(self.close(merge, outer, case, out));
            }
            (Op::Switch, &[selector, ..], Some(merge)) => {
                let label = self.function.add_label();
                let outer = self.open(merge, Exit::Jump(Jump::Break(label)));
                let selector = value(self, selector)?;
                self.switch(block, end, selector, label, out)?;
                return Ok(self.close(merge, outer, case, out));
            }
            (Op::Return, ..) => self.return_outputs(out),
            (Op::ReturnValue, &[result], _) => {
                let result = value(self, result)?;
                self.push(Statement::Return(Some(result)), out);
            }
            (Op::Kill | Op::TerminateInvocation, ..) => self.terminate(out),
            (Op::Unreachable, ..) => {}
            _ => return Err(unsupported(end)),
        }
        Ok(None)
    }

    fn open(&mut self, block: Id, exit: Exit) -> Option<Exit> {
        self.edges.exits.insert(block, exit)
    }

    fn restore(&mut self, block: Id, outer: Option<Exit>) {
        match outer {
            Some(exit) => self.edges.exits.insert(block, exit),
            None => self.edges.exits.remove(&block),
        };
    }

    /// Ends a construct, and returns its merge block if that is to be written next.
    fn close(
        &mut self,
        merge: Id,
        outer: Option<Exit>,
        case: Option<&OpenCase>,
        out: &mut Block,
    ) -> Option<Id> {
        self.restore(merge, outer);
        self.edges.reached.contains(&merge).then(|| self.go_to(merge, case, out))?
    }

    /// Writes the jump to a block outside the construct, or else returns the block.
    fn go_to(&mut self, target: Id, case: Option<&OpenCase>, out: &mut Block) -> Option<Id> {
        match (self.edges.exits.get(&target), case) {
            (Some(&Exit::Jump(jump)), _) => out.push(Stmt::jump(jump)),
            (Some(&Exit::FallThrough(position)), Some(case)) => {
                self.edges.falls_from.insert(target, case.label);
                out.push(Stmt::assign(&case.next, Expr::u32(position)));
                out.push(Stmt::jump(Jump::Break(case.label)));
            }
            (Some(Exit::BackEdge { .. }), _) => {}
            _ => return Some(target),
        }
        None
    }

    fn edge(
        &mut self,
        source: Id,
        target: Id,
        case: Option<&OpenCase>,
        out: &mut Block,
    ) -> Lowered<Option<Id>> {
        self.assign_phis(source, target, out)?;
        Ok(self.go_to(target, case, out))
    }

    fn assign_phis(&mut self, source: Id, target: Id, out: &mut Block) -> Lowered {
        self.edges.reached.insert(target);
        let copies = self.edges.copies.remove(&(source, target)).unwrap_or_default();
        let assigned: FxHashSet<_> =
            copies.iter().map(|(phi, _)| self.edges.phis[phi].local()).collect();
        let mut assignments = Vec::new();
        for (phi, value) in copies {
            let place = self.edges.phis[&phi].clone();
            let Some(mut value) = self.value(value.0) else {
                return self.shared.module.definition(phi).map(unsupported).map_or(Ok(()), Err);
            };
            if value == place {
                continue;
            }
            // The phis of a block are assigned all at once, and one may read another.
            if assigned.contains(&value.local()) {
                value = self.temporary(value, out);
            }
            assignments.push(Stmt::assign(&place, value));
        }
        out.append(&mut assignments);
        Ok(())
    }

    fn arm(&mut self, source: Id, target: Id, case: Option<&OpenCase>) -> Lowered<Block> {
        let mut out = Vec::new();
        if let Some(start) = self.edge(source, target, case, &mut out)? {
            self.sequence(start, case, &mut out)?;
        }
        Ok(out)
    }

    /// `a && b` is a phi of `a` and `b`. With the known value in place of `a`, it can be folded.
    fn arm_knowing(
        &mut self,
        source: Id,
        target: Id,
        condition: u32,
        truth: bool,
        case: Option<&OpenCase>,
    ) -> Lowered<Block> {
        if !self.edges.exits.contains_key(&target) {
            return self.arm(source, target, case);
        }
        let negation =
            self.shared.module.definition(Id(condition)).filter(|one| one.op() == Op::LogicalNot);
        let operand = negation.and_then(|found| found.operand_words().first());
        let known = [Some((condition, truth)), operand.map(|&id| (id, !truth))];
        let before: Vec<_> = (known.into_iter().flatten())
            .map(|(id, truth)| (id, self.values.insert(Id(id), Expr::bool(truth))))
            .collect();
        let arm = self.arm(source, target, case);
        for (id, value) in before {
            match value {
                Some(value) => self.values.insert(Id(id), value),
                None => self.values.remove(&Id(id)),
            };
        }
        arm
    }

    /// A conditional branch with no merge, of which at least one target leaves the construct.
    fn conditional_exit(
        &mut self,
        source: Id,
        condition: Expr,
        [then, otherwise]: [Id; 2],
        case: Option<&OpenCase>,
        out: &mut Block,
    ) -> Lowered<Option<Id>> {
        // Of two exits, a break goes under the test, so that a loop's condition can be seen.
        let rank = |target| match self.edges.exits.get(&target) {
            None | Some(Exit::BackEdge { .. }) => 0,
            Some(Exit::Jump(Jump::Break(_))) => 2,
            Some(_) => 1,
        };
        let (mut condition, exit, other) = if rank(then) >= rank(otherwise) {
            (condition, then, otherwise)
        } else {
            (condition.negated(), otherwise, then)
        };
        if let Some(&Exit::BackEdge { label, merge }) = self.edges.exits.get(&other)
            && merge == exit
        {
            // `break if` ends a `continuing` block, so both edges assign their phis before it.
            condition = self.temporary(condition, out);
            self.assign_phis(source, exit, out)?;
            self.assign_phis(source, other, out)?;
            out.push(Stmt::only_if(condition, [Stmt::jump(Jump::Break(label))]));
            return Ok(None);
        }
        let line = self.line;
        let then = self.arm(source, exit, case)?;
        if self.edges.exits.contains_key(&exit) {
            out.push(Stmt { line, ..Stmt::only_if(condition, then) });
            return self.edge(source, other, case, out);
        }
        let otherwise = self.arm(source, other, case)?;
        self.push(Statement::If { condition, then, otherwise }, out);
        Ok(None)
    }

    fn write_loop(
        &mut self,
        header: Id,
        instruction: Instruction<'m>,
        case: Option<&OpenCase>,
        out: &mut Block,
    ) -> Lowered<Option<Id>> {
        let [merge, target, ..] = *instruction.operand_words() else {
            return Err(unsupported(instruction));
        };
        let (merge, target, label) = (Id(merge), Id(target), self.function.add_label());
        let outer_merge = self.open(merge, Exit::Jump(Jump::Break(label)));
        let outer_header = self.open(header, Exit::BackEdge { label, merge });
        let outer_target = self.open(target, Exit::Jump(Jump::Continue(label)));
        let (mut body, mut continuing) = (Vec::new(), Vec::new());
        if let Some(next) = self.block(header, None, &mut body)? {
            self.sequence(next, None, &mut body)?;
        }
        self.restore(target, outer_target);
        if target != header && self.edges.reached.contains(&target) {
            let (was_inside, before) = (self.is_in_continuing, self.terminations);
            self.is_in_continuing = true;
            self.sequence(target, None, &mut continuing)?;
            self.is_in_continuing = was_inside;
            if self.terminations > before && !was_inside {
                body.insert(0, self.return_if_terminated());
            }
        }
        self.restore(header, outer_header);
        let line = body.iter().find_map(|stmt| stmt.line);
        out.push(Stmt { line, ..Statement::Loop { label, body, continuing }.into() });
        Ok(self.close(merge, outer_merge, case, out))
    }

    fn switch(
        &mut self,
        source: Id,
        end: Instruction<'m>,
        selector: Expr,
        label: Label,
        out: &mut Block,
    ) -> Lowered {
        let (line, (targets, mut cases)) = (self.line, cases_of(end));
        let is_own: Vec<bool> =
            targets.iter().map(|id| !self.edges.exits.contains_key(id)).collect();
        let own = || (0..).zip(&targets).filter(|&(position, _)| is_own[position as usize]);
        for (position, &target) in own() {
            self.open(target, Exit::FallThrough(position));
        }
        let next = self.function.add_local(Some("next_case"), Ty::U32, Role::Value);
        let mut bodies = Vec::new();
        for ((&target, case), &is_own) in targets.iter().zip(&mut cases).zip(&is_own) {
            self.assign_phis(source, target, &mut case.body)?;
            let (open, mut body) =
                (OpenCase { label: self.function.add_label(), next: next.clone() }, Vec::new());
            if is_own {
                self.sequence(target, Some(&open), &mut body)?;
            } else {
                self.go_to(target, None, &mut body);
            }
            bodies.push((open.label, body));
        }
        own().for_each(|(_, &target)| self.restore(target, None));
        let follower: FxHashMap<Label, usize> = (targets.iter().enumerate())
            .filter_map(|(position, target)| Some((*self.edges.falls_from.get(target)?, position)))
            .collect();
        if follower.is_empty() {
            cases.iter_mut().zip(bodies).for_each(|(case, (_, body))| case.body.extend(body));
            out.push(Stmt { line, ..Statement::Switch { label, selector, cases }.into() });
            return Ok(());
        }
        // WGSL has no fall-through. The switch only picks a case, and those that fall into one
        // another follow it in order, each under a test, so that none is written twice.
        let (choice, mut after) = (self.function.add_label(), Vec::new());
        for first in
            (0..targets.len()).filter(|&at| !self.edges.falls_from.contains_key(&targets[at]))
        {
            if !follower.contains_key(&bodies[first].0) {
                cases[first].body.append(&mut bodies[first].1);
                continue;
            }
            let mut chain = Some(first);
            while let Some(position) = chain {
                let (own_label, body) =
                    (bodies[position].0, std::mem::take(&mut bodies[position].1));
                let number = Expr::u32(position as u32);
                cases[position].body.push(Stmt::assign(&next, number.clone()));
                after.push(Stmt::only_if(
                    next.clone().binary("==", number),
                    [Stmt::labelled(own_label, body)],
                ));
                chain = follower.get(&own_label).copied();
            }
        }
        let switch = Stmt { line, ..Statement::Switch { label: choice, selector, cases }.into() };
        after.splice(0..0, [Stmt::assign(&next, Expr::u32(u32::MAX)), switch]);
        out.push(Stmt::labelled(label, after));
        Ok(())
    }
}

/// A switch's distinct targets, and an empty case for each. The default comes last if it is alone.
fn cases_of(switch: Instruction<'_>) -> (Vec<Id>, Vec<Case>) {
    let (mut targets, mut cases, mut positions) =
        (Vec::new(), Vec::<Case>::new(), FxHashMap::default());
    let [_selector, default, ref pairs @ ..] = *switch.operand_words() else {
        return (targets, cases);
    };
    let listed = pairs.chunks_exact(2).map(|pair| (Some(pair[0]), pair[1]));
    for (value, target) in listed.chain([(None, default)]) {
        let position = *positions.entry(target).or_insert_with(|| {
            targets.push(Id(target));
            cases.push(Case { values: Vec::new(), is_default: false, body: Vec::new() });
            cases.len() - 1
        });
        cases[position].values.extend(value);
        cases[position].is_default |= value.is_none();
    }
    (targets, cases)
}
