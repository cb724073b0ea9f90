//! Rewrites a function's instructions to match a plan.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::flow::Flow;
use super::numbers::Numbers;
use super::plan::{BlockIndex, Content, Merge, Plan};
use super::routing::{Routes, route};
use crate::Diagnostic;
use crate::analysis::{ENTRY, Lists, Node};
use crate::grammar::Op;
use crate::ir::{Field, Id, Instruction, LimitError, Module, Slot};
use crate::rewrite::Editor;
use crate::rewrite::wiring::{is_function_definition, retarget};

type Words = SmallVec<[u32; 4]>;

/// Returns the loop headers across which no value from inside the loop is live.
pub fn emit(
    editor: &mut Editor<'_>,
    flow: &Flow<'_>,
    plan: &Plan,
) -> Result<FxHashSet<Id>, Diagnostic> {
    let mut labels = vec![Id(0); plan.blocks.len()];
    for &block in &plan.layout {
        labels[block] = match own_block(flow, plan, block) {
            Some(node) => flow.cfg.block(node).id,
            None => editor.module.fresh_id()?,
        };
    }
    let Routes { selectors, phis, numbers } = route(editor, flow, plan, &labels)?;
    let Sorted { start, bodies, discarded } = sort_instructions(editor.module, flow, plan, phis);
    let mut emitter = Emitter { editor, flow, plan, labels: &labels, numbers, last: start };
    for &block in &plan.layout {
        let body = bodies.of(block).iter().flatten().copied();
        match own_block(flow, plan, block) {
            Some(node) => emitter.write_own_block(block, node, body)?,
            None => emitter.write_new_block(block, selectors[block], body)?,
        }
    }
    discarded.into_iter().try_for_each(|slot| editor.erase(slot))?;

    let is_fresh = |&block: &BlockIndex| match plan.blocks[block].merge {
        Merge::Loop { index, .. } => !flow.forest.loops()[index].is_absorbing,
        _ => false,
    };
    Ok((0..labels.len()).filter(is_fresh).map(|block| labels[block]).collect())
}

/// The function's own block that a planned block holds, if any.
fn own_block(flow: &Flow<'_>, plan: &Plan, block: BlockIndex) -> Option<Node> {
    match plan.blocks[block].content {
        Content::Node(node) if flow.dispatch(node).is_none() => Some(node),
        _ => None,
    }
}

struct Sorted {
    /// The last instruction before the first block.
    start: Slot,
    /// For each planned block, what it holds before its merge and terminator.
    bodies: Lists<Option<Slot>>,
    /// Unreachable blocks, and the old merge instructions.
    discarded: Vec<Slot>,
}

/// Lines between two blocks go with the second, which they apply to.
fn sort_instructions(
    module: &Module,
    flow: &Flow<'_>,
    plan: &Plan,
    new_phis: Vec<(BlockIndex, Slot)>,
) -> Sorted {
    let mut homes = vec![None; flow.cfg.blocks().len()];
    for block in 0..plan.blocks.len() {
        own_block(flow, plan, block).into_iter().for_each(|node| homes[node] = Some(block));
    }
    let first = flow.cfg.block(ENTRY).label;
    let start = module.get(first).previous().map_or(flow.cfg.function, Instruction::slot);
    let (mut placed, mut discarded, mut node) = (new_phis, Vec::new(), ENTRY);
    for instruction in
        module.function_instructions(flow.cfg.function).skip_while(|found| found.slot() != first)
    {
        let (Some(&home), slot) = (homes.get(node), instruction.slot()) else { break };
        let is_terminator = slot == flow.cfg.block(node).last;
        match (home, plan.phi_homes[node]) {
            (Some(_), _) if is_terminator => {}
            (_, Some(phi_home)) if instruction.op() == Op::Phi => placed.push((phi_home, slot)),
            (Some(1..), _) if node == ENTRY && belongs_in_entry(instruction) => {
                placed.push((0, slot))
            }
            (Some(block), _) if !instruction.op().is_merge() => placed.push((block, slot)),
            _ => discarded.push(slot),
        }
        node += usize::from(is_terminator);
    }
    let bodies =
        Lists::group(plan.blocks.len(), placed.iter().map(|&(block, slot)| (block, Some(slot))));
    Sorted { start, bodies, discarded }
}

/// Whether an instruction must stay in the first block when the old one becomes a loop.
fn belongs_in_entry(instruction: Instruction<'_>) -> bool {
    instruction.op().is_variable() || is_function_definition(instruction)
}

struct Emitter<'a, 'm> {
    editor: &'a mut Editor<'m>,
    flow: &'a Flow<'a>,
    plan: &'a Plan,
    labels: &'a [Id],
    numbers: Numbers,
    /// The instruction written last.
    last: Slot,
}

impl Emitter<'_, '_> {
    fn append(&mut self, slot: Slot) {
        self.editor.module.move_after(Some(std::mem::replace(&mut self.last, slot)), slot);
    }

    fn append_new(&mut self, op: Op, operands: &[u32]) -> Result<(), LimitError> {
        self.last = self.editor.module.insert_after(self.last, op, operands)?;
        Ok(())
    }

    fn write_own_block(
        &mut self,
        block: BlockIndex,
        node: Node,
        body: impl Iterator<Item = Slot>,
    ) -> Result<(), LimitError> {
        body.for_each(|slot| self.append(slot));
        self.write_merge(block)?;
        let (cfg, targets) = (self.flow.cfg, self.targets(block));
        let terminator = cfg.block(node).last;
        self.append(terminator);
        let module = &mut *self.editor.module;
        if targets.len() == 1 {
            return module.replace(terminator, Op::Branch, &targets);
        }
        let old_labels = cfg.graph().successors(node).iter().map(|&old| cfg.block(old).id);
        let mut renamed: SmallVec<[(Id, u32); 2]> = old_labels.zip(targets).collect();
        renamed.sort_unstable();
        retarget(module, terminator, |old| {
            let position = renamed.binary_search_by_key(&old, |pair| pair.0).ok()?;
            Some(Id(renamed[position].1))
        });
        Ok(())
    }

    fn write_new_block(
        &mut self,
        block: BlockIndex,
        selector: Option<Id>,
        body: impl Iterator<Item = Slot>,
    ) -> Result<(), LimitError> {
        self.append_new(Op::Label, &[self.labels[block].0])?;
        body.for_each(|slot| self.append(slot));
        let mut operands = self.targets(block);
        let op = match selector {
            Some(selector) => self.choose(block, selector, &mut operands)?,
            None if operands.is_empty() => Op::Unreachable,
            None => Op::Branch,
        };
        self.write_merge(block)?;
        self.append_new(op, &operands)
    }

    /// Turns a block's targets into the operands of a branch on a selector, and gives its opcode.
    fn choose(
        &mut self,
        block: BlockIndex,
        selector: Id,
        targets: &mut Words,
    ) -> Result<Op, LimitError> {
        let (comparison, number) = match self.plan.blocks[block].content {
            Content::IsGoingTo(stop) => (Op::IEqual, self.plan.stop_numbers[stop]),
            Content::IsGoingPast(stop) => (Op::UGreaterThan, self.plan.stop_numbers[stop]),
            Content::Node(node) => {
                (Op::IEqual, self.flow.dispatch(node).map_or(0, |found| found.entries.start as u32))
            }
            Content::Empty => (Op::IEqual, 0),
        };
        if let [ref cases @ .., default] = targets[..]
            && cases.len() > 1
        {
            let pairs = (number..).zip(cases).flat_map(|(number, &case)| [number, case]);
            *targets = [selector.0, default].into_iter().chain(pairs).collect();
            return Ok(Op::Switch);
        }
        let bool_type = self.editor.globals.bool_type(self.editor.module)?;
        let constant = self.numbers.constant(self.editor, number)?;
        let condition = self.editor.module.fresh_id()?;
        self.append_new(comparison, &[bool_type.0, condition.0, selector.0, constant.0])?;
        targets.insert(0, condition.0);
        Ok(Op::BranchConditional)
    }

    /// Writes a block's merge instruction, with the hints of the one that it takes over from.
    fn write_merge(&mut self, block: BlockIndex) -> Result<(), LimitError> {
        let (op, targets, node): (_, &[BlockIndex], _) = match self.plan.blocks[block].merge {
            Merge::None => return Ok(()),
            Merge::Selection(merge) => {
                (Op::SelectionMerge, &[merge], own_block(self.flow, self.plan, block))
            }
            Merge::Loop { merge, continue_target, index } => {
                (Op::LoopMerge, &[merge, continue_target], Some(self.flow.headers[index]))
            }
        };
        let old = node.and_then(|node| self.flow.cfg.blocks().get(node)?.merge);
        let old = old.map(|slot| self.editor.module.get(slot)).filter(|old| old.op() == op);
        let mut operands: Words = targets.iter().map(|&target| self.labels[target].0).collect();
        operands.extend_from_slice(old.map_or(&[0], |old| old.words_from(Field::Control)));
        self.append_new(op, &operands)
    }

    fn targets(&self, block: BlockIndex) -> Words {
        self.plan.blocks[block].edges.iter().map(|edge| self.labels[edge.target].0).collect()
    }
}
