//! Rewrites a function's instructions to match a plan.

use rustc_hash::{FxHashMap, FxHashSet};

use super::flow::Flow;
use super::plan::{BlockIndex, Content, Merge, Plan};
use super::routing::{Channel, Router};
use crate::Diagnostic;
use crate::analysis::{ENTRY, Node};
use crate::grammar::Op;
use crate::ir::{Id, Instruction, LimitError, Module, Slot};
use crate::rewrite::Editor;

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
    let mut router = Router::new(flow, plan, &labels);
    router.rewire_phis(editor)?;
    let (start, mut bodies) = take_bodies(editor.module, flow);
    let mut contents = vec![Vec::new(); plan.blocks.len()];
    let mut emitter = Emitter { editor, flow, plan, labels: &labels, router, dropped: Vec::new() };
    for &block in &plan.layout {
        if let Some(node) = own_block(flow, plan, block) {
            let body = std::mem::take(&mut bodies[node]);
            emitter.keep_block(block, node, body, &mut contents)?;
        } else {
            contents[block] = emitter.make_block(block)?;
        }
    }

    let Emitter { editor, router, dropped, .. } = emitter;
    bodies.into_iter().flatten().chain(dropped).try_for_each(|slot| editor.erase(slot))?;
    let mut anchor = start;
    for &block in &plan.layout {
        // Only blocks that begin with their label get new phis.
        let (label, rest) = contents[block].split_at(1);
        for &slot in label.iter().chain(&router.new_phis[block]).chain(rest) {
            editor.module.move_after(Some(std::mem::replace(&mut anchor, slot)), slot);
        }
    }
    let is_fresh = |&block: &BlockIndex| matches!(plan.blocks[block].merge, Merge::Loop { index, .. } if !flow.forest.loops()[index].is_absorbing);
    Ok((0..labels.len()).filter(is_fresh).map(|block| labels[block]).collect())
}

/// The function's own block that a planned block holds, if any.
fn own_block(flow: &Flow<'_>, plan: &Plan, block: BlockIndex) -> Option<Node> {
    match plan.blocks[block].content {
        Content::Node(node) if flow.dispatch(node).is_none() => Some(node),
        _ => None,
    }
}

/// The last instruction before the first block, and the instructions of each block. Lines between
/// two blocks go with the second, which they apply to.
fn take_bodies(module: &Module, flow: &Flow<'_>) -> (Slot, Vec<Vec<Slot>>) {
    let blocks = flow.cfg.blocks();
    let mut bodies = vec![Vec::new(); blocks.len()];
    let mut start = flow.cfg.function;
    let mut node = ENTRY;
    for slot in module.function_instructions(flow.cfg.function).map(Instruction::slot) {
        let Some(block) = blocks.get(node) else { break };
        if node == ENTRY && bodies[node].is_empty() && slot != block.label {
            start = slot;
            continue;
        }
        bodies[node].push(slot);
        node += usize::from(slot == block.last);
    }
    (start, bodies)
}

struct Emitter<'a, 'm> {
    editor: &'a mut Editor<'m>,
    flow: &'a Flow<'a>,
    plan: &'a Plan,
    labels: &'a [Id],
    router: Router<'a>,
    /// The old merge instructions. Their hints are read until the end.
    dropped: Vec<Slot>,
}

impl Emitter<'_, '_> {
    /// Gives one of the function's own blocks its new merge instruction and targets.
    fn keep_block(
        &mut self,
        block: BlockIndex,
        node: Node,
        body: Vec<Slot>,
        contents: &mut [Vec<Slot>],
    ) -> Result<(), LimitError> {
        let phi_home = self.plan.phi_homes[node].unwrap_or(block);
        let terminator = self.flow.cfg.block(node).last;
        let (mut kept, mut phis, mut hoisted) =
            (Vec::with_capacity(body.len() + 1), Vec::new(), Vec::new());
        for slot in body.into_iter().filter(|&slot| slot != terminator) {
            let instruction = self.editor.module.get(slot);
            match instruction.op() {
                op if op.is_merge() => self.dropped.push(slot),
                Op::Phi if phi_home != block => phis.push(slot),
                _ if node == ENTRY && block != 0 && belongs_in_entry(instruction) => {
                    hoisted.push(slot)
                }
                _ => kept.push(slot),
            }
        }
        for (home, moved) in [(phi_home, phis), (0, hoisted)] {
            if !moved.is_empty() {
                contents[home].splice(1..1, moved);
            }
        }
        kept.extend(self.merge_instruction(block)?);
        self.retarget(block, node, terminator)?;
        kept.push(terminator);
        contents[block] = kept;
        Ok(())
    }

    fn retarget(
        &mut self,
        block: BlockIndex,
        node: Node,
        terminator: Slot,
    ) -> Result<(), LimitError> {
        let targets = self.targets(block);
        let module = &mut *self.editor.module;
        if let [only] = targets[..] {
            return module.replace(terminator, Op::Branch, &[only]);
        }
        let old_labels =
            self.flow.cfg.graph().successors(node).iter().map(|&old| self.flow.cfg.block(old).id);
        let renamed: FxHashMap<Id, u32> = old_labels.zip(targets).collect();
        for word in module.get(terminator).target_words() {
            if let Some(&label) = renamed.get(&module.get(terminator).id(word)) {
                module.set_id(terminator, word, Id(label));
            }
        }
        Ok(())
    }

    fn make_block(&mut self, block: BlockIndex) -> Result<Vec<Slot>, LimitError> {
        let mut slots = vec![self.editor.module.create(Op::Label, &[self.labels[block].0])?];
        let targets = self.targets(block);
        let numbers = &self.plan.stop_numbers;
        let (op, operands) = match self.plan.blocks[block].content {
            Content::IsGoingTo(stop) => {
                self.test(block, Channel::Stop, Op::IEqual, numbers[stop], &mut slots)?
            }
            Content::IsGoingPast(stop) => {
                self.test(block, Channel::Stop, Op::UGreaterThan, numbers[stop], &mut slots)?
            }
            Content::Node(node) if targets.len() > 1 => self.dispatch(block, node, &mut slots)?,
            _ if targets.is_empty() => (Op::Unreachable, targets),
            _ => (Op::Branch, targets),
        };
        slots.extend(self.merge_instruction(block)?);
        slots.push(self.editor.module.create(op, &operands)?);
        Ok(slots)
    }

    /// Adds a comparison of a selector with a number, and returns the branch on it.
    fn test(
        &mut self,
        block: BlockIndex,
        channel: Channel,
        comparison: Op,
        number: u32,
        slots: &mut Vec<Slot>,
    ) -> Result<(Op, Vec<u32>), LimitError> {
        let selector = self.router.selector(self.editor, block, channel)?;
        let Editor { module, globals, .. } = &mut *self.editor;
        let (bool_type, constant) =
            (globals.bool_type(module)?, globals.u32_constant(module, number)?);
        let condition = module.fresh_id()?;
        slots.push(module.create(comparison, &[bool_type.0, condition.0, selector.0, constant.0])?);
        Ok((Op::BranchConditional, [vec![condition.0], self.targets(block)].concat()))
    }

    /// The branch of a dispatch node. Its last target takes whatever the others do not.
    fn dispatch(
        &mut self,
        block: BlockIndex,
        node: Node,
        slots: &mut Vec<Slot>,
    ) -> Result<(Op, Vec<u32>), LimitError> {
        let first = self.flow.dispatch(node).map_or(0, |dispatch| dispatch.entries.start as u32);
        let mut targets = self.targets(block);
        if targets.len() == 2 {
            return self.test(block, Channel::Entry, Op::IEqual, first, slots);
        }
        let mut operands = vec![self.router.selector(self.editor, block, Channel::Entry)?.0];
        operands.extend(targets.pop());
        operands.extend((first..).zip(targets).flat_map(|(number, target)| [number, target]));
        Ok((Op::Switch, operands))
    }

    /// The merge instruction of a block, with the hints of the one that it takes over from.
    fn merge_instruction(&mut self, block: BlockIndex) -> Result<Option<Slot>, LimitError> {
        let (op, targets, node) = match self.plan.blocks[block].merge {
            Merge::None => return Ok(None),
            Merge::Selection(merge) => {
                (Op::SelectionMerge, vec![merge], own_block(self.flow, self.plan, block))
            }
            Merge::Loop { merge, continue_target, index } => {
                (Op::LoopMerge, vec![merge, continue_target], Some(self.flow.headers[index]))
            }
        };
        let old = node.and_then(|node| self.flow.cfg.blocks().get(node)?.merge);
        let old = old.map(|slot| self.editor.module.get(slot)).filter(|old| old.op() == op);
        let mut operands: Vec<u32> = targets.iter().map(|&target| self.labels[target].0).collect();
        operands.extend(old.map_or(&[0][..], |old| &old.words()[1 + targets.len()..]));
        self.editor.module.create(op, &operands).map(Some)
    }

    fn targets(&self, block: BlockIndex) -> Vec<u32> {
        self.plan.blocks[block].edges.iter().map(|edge| self.labels[edge.target].0).collect()
    }
}

/// Whether an instruction must stay in the first block when the old one becomes a loop.
fn belongs_in_entry(instruction: Instruction<'_>) -> bool {
    let is_function_definition = instruction.is_debug_info()
        && instruction.extended_name() == Some("DebugFunctionDefinition");
    instruction.op().is_variable() || is_function_definition
}
