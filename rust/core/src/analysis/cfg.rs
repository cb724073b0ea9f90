//! A function's blocks and the branches between them.

use std::num::NonZeroU32;

use super::{Graph, Node};
use crate::grammar::Op;
use crate::ir::{Field, Id, IdMap, Instruction, Module, Slot};

/// The entry block. Nodes are numbered in file order.
pub const ENTRY: Node = 0;

#[derive(Clone, Copy)]
pub struct Block {
    pub id: Id,
    pub label: Slot,
    /// The terminator, if the block is well-formed. Lines and debug information may follow it.
    pub last: Slot,
    /// The last merge instruction, wherever it stands.
    pub merge: Option<Slot>,
    /// The opcode of `last`.
    pub ending: Op,
    /// Whether a terminator comes before `last`.
    pub(crate) ends_early: bool,
    /// Whether a merge instruction [is misplaced](is_misplaced_merge).
    pub(crate) has_misplaced_merge: bool,
}

/// What a merge instruction says, if its labels are blocks of the function.
#[derive(Clone, Copy)]
pub struct DeclaredMerge {
    pub merge: Node,
    pub continue_target: Option<Node>,
}

/// A branch to anything but a block of the function makes no edge.
pub struct Cfg {
    pub function: Slot,
    blocks: Vec<Block>,
    merges: Vec<Option<DeclaredMerge>>,
    /// One more than the node of each label.
    nodes: IdMap<NonZeroU32>,
    graph: Graph,
}

impl Cfg {
    pub fn new(module: &Module, function: Slot) -> Cfg {
        let blocks = find_blocks(module, function);
        let mut nodes = id_map_for(module, &blocks);
        for (node, block) in blocks.iter().enumerate().rev() {
            nodes.insert(block.id, NonZeroU32::MIN.saturating_add(node as u32));
        }
        let node_of = |label| node_in(&nodes, label);
        let graph = Graph::new(blocks.len(), |node, targets| {
            let branch = module.get(blocks[node].last);
            targets.extend(branch.target_words().filter_map(|word| node_of(branch.id(word))));
        });
        let declared = |block: &Block| {
            let merge = module.get(block.merge?);
            let continue_target = match merge.op() {
                Op::LoopMerge => Some(node_of(merge.id(Field::ContinueTarget))?),
                _ => None,
            };
            Some(DeclaredMerge { merge: node_of(merge.id(Field::MergeBlock))?, continue_target })
        };
        Cfg { function, merges: blocks.iter().map(declared).collect(), blocks, nodes, graph }
    }

    pub fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    #[inline]
    pub fn block(&self, node: Node) -> &Block {
        &self.blocks[node]
    }

    /// An empty table that suits the ids of this function.
    pub(crate) fn id_map<T: Copy>(&self, module: &Module) -> IdMap<T> {
        id_map_for(module, &self.blocks)
    }

    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// The block with this label.
    #[inline]
    pub fn node(&self, label: Id) -> Option<Node> {
        node_in(&self.nodes, label)
    }

    /// The block that holds an instruction, if it is one of this function's.
    #[inline]
    pub fn node_of(&self, instruction: Instruction<'_>) -> Option<Node> {
        self.node(instruction.module().get(instruction.block()?).result_id())
    }

    #[inline]
    pub fn declared_merge(&self, node: Node) -> Option<DeclaredMerge> {
        self.merges[node]
    }

    /// Whether a block's merge instruction is an `OpLoopMerge` that names blocks of the function.
    pub(crate) fn declares_loop(&self, node: Node) -> bool {
        self.merges[node].is_some_and(|declared| declared.continue_target.is_some())
    }

    /// The graph with edges from each header to its merge block and continue target as well.
    pub(crate) fn structural_graph(&self) -> Graph {
        Graph::new(self.blocks.len(), |node, targets| {
            if let Some(DeclaredMerge { merge, continue_target }) = self.merges[node] {
                targets.push(merge);
                targets.extend(continue_target);
            }
            targets.extend(self.graph.successors(node));
        })
    }
}

/// An array over all the module's ids does not pay for a small part of a large module.
fn id_map_for<T: Copy>(module: &Module, blocks: &[Block]) -> IdMap<T> {
    let is_dense = module.header().bound as usize / 64 < blocks.len() + 8;
    if is_dense { module.id_map() } else { IdMap::default() }
}

#[inline]
fn node_in(nodes: &IdMap<NonZeroU32>, label: Id) -> Option<Node> {
    Some(nodes.get(label)?.get() as Node - 1)
}

/// Whether `op` is a merge instruction that `next` may not follow.
pub(crate) fn is_misplaced_merge(op: Op, next: Op) -> bool {
    match op {
        Op::SelectionMerge => !matches!(next, Op::BranchConditional | Op::Switch),
        Op::LoopMerge => !matches!(next, Op::BranchConditional | Op::Branch),
        _ => false,
    }
}

fn find_blocks(module: &Module, function: Slot) -> Vec<Block> {
    let mut blocks: Vec<Block> = Vec::new();
    let mut previous = Op::Function;
    for instruction in module.function_instructions(function) {
        let (op, slot) = (instruction.op(), instruction.slot());
        if is_misplaced_merge(std::mem::replace(&mut previous, op), op)
            && let Some(block) = blocks.last_mut()
        {
            block.has_misplaced_merge = true;
        }
        if op == Op::Label {
            blocks.push(Block {
                id: instruction.result_id(),
                label: slot,
                last: slot,
                merge: None,
                ending: op,
                ends_early: false,
                has_misplaced_merge: false,
            });
        } else if let Some(block) = blocks.last_mut()
            && !op.is_line()
            && op != Op::FunctionEnd
            && !(block.ending.is_terminator() && instruction.is_debug_info())
        {
            block.ends_early |= block.ending.is_terminator();
            (block.last, block.ending) = (slot, op);
            if op.is_merge() {
                block.merge = Some(slot);
            }
        }
    }
    blocks
}
