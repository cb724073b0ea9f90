//! Writes the nodes out in order, and builds the constructs around them.
//!
//! A *pending* jump is one that has fallen out of a construct and not yet reached its target.
//! Counting them is enough: all jumps to a follower are pending when its turn comes, so it needs
//! a guard exactly when the count is higher than that.

mod cursor;
mod jumps;
mod loops;
mod selections;

use super::flow::Flow;
use super::placement::Placement;
use super::plan::{BlockIndex, Content, Edge, Merge, Plan, PlannedBlock, Stop};
use crate::analysis::{ENTRY, Node};
use crate::grammar::Op;
use crate::ir::{Field, Module};

/// Past this depth, arms become guarded followers and stop nesting. Drivers give out far below
/// SPIR-V's limit: lavapipe at 80.
const NESTING_CAP: usize = 48;
/// Past this many breaks and continues, further ones fall out to the end of their construct, so
/// that no phi outgrows an instruction.
const DIRECT_EXIT_CAP: usize = 1024;

pub fn plan(module: &Module, flow: &Flow<'_>, placement: &Placement) -> Plan {
    // Few plans need more, and growing would copy them all.
    let mut blocks = Vec::with_capacity(3 * flow.node_count());
    blocks.push(PlannedBlock::default());
    let mut planner = Planner {
        module,
        flow,
        placement,
        plan: Plan {
            blocks,
            layout: vec![0],
            phi_homes: vec![None; flow.node_count()],
            stop_numbers: vec![0; flow.node_count() + flow.headers.len()],
        },
        last_number: 0,
        cursor: Cursor::Block(0),
        pending: 0,
        tasks: vec![Task::Followers { base: 0, depth: 0 }],
        followers: vec![ENTRY],
        loops: Vec::new(),
        selections: Vec::new(),
        direct_targets: vec![None],
    };
    while let Some(task) = planner.tasks.pop() {
        match task {
            Task::Followers { base, depth } => planner.next_follower(base, depth),
            Task::EndGuard { merge, skipping } => planner.end_guard(merge, skipping),
            Task::NextArm => planner.next_arm(),
            Task::EndLoop => planner.end_loop(),
        }
    }
    planner.plan
}

/// Where control is.
#[derive(Clone, Copy)]
enum Cursor {
    Nowhere,
    /// On an edge that has no target yet.
    Edge(BlockIndex, usize),
    /// In a block that is still empty.
    Block(BlockIndex),
}

enum Task {
    /// Writes the followers above `base` on their stack.
    Followers {
        base: usize,
        depth: usize,
    },
    EndGuard {
        merge: BlockIndex,
        skipping: usize,
    },
    NextArm,
    EndLoop,
}

struct OpenLoop {
    index: usize,
    header: BlockIndex,
    merge: BlockIndex,
    continue_target: BlockIndex,
    outer_selections: usize,
    direct_exits: usize,
    /// The jumps that leave it, and of those the ones for the next scope out and for its end.
    leaving: usize,
    landing: usize,
    continuing: usize,
    /// Whether a jump that leaves it may fall out to the end of its body.
    has_late_break: bool,
}

struct OpenSelection {
    node: Node,
    block: BlockIndex,
    merge: BlockIndex,
    depth: usize,
    /// The edges still to write, the last first, each with its target.
    arms: Vec<(usize, Node)>,
    nearest_switch: Option<usize>,
    direct_exits: usize,
    /// The jumps that reach its merge block.
    pending: usize,
}

/// How a jump sets out.
#[derive(Clone, Copy, PartialEq)]
enum Way {
    Continue,
    Break,
    LeaveSwitch(usize),
    FallOut,
}

struct Planner<'a> {
    module: &'a Module,
    flow: &'a Flow<'a>,
    placement: &'a Placement,
    plan: Plan,
    last_number: u32,
    cursor: Cursor,
    /// The jumps that reach the cursor.
    pending: usize,
    tasks: Vec<Task>,
    /// The nodes still to write, the next on top.
    followers: Vec<Node>,
    loops: Vec<OpenLoop>,
    selections: Vec<OpenSelection>,
    /// For each block, the last existing block that one of its edges was pointed at.
    direct_targets: Vec<Option<BlockIndex>>,
}

impl Planner<'_> {
    fn next_follower(&mut self, base: usize, depth: usize) {
        let Some(node) = (self.followers.len() > base).then(|| self.followers.pop()).flatten()
        else {
            return;
        };
        self.tasks.push(Task::Followers { base, depth });
        let skipping = self.pending - self.placement.forward_edges[node];
        if skipping == 0 {
            return self.write_node(node, depth);
        }
        let merge = self.new_block();
        let guard = self.write_test(Content::IsGoingTo(node), 1, merge);
        self.plan.blocks[guard].merge = Merge::Selection(merge);
        self.tasks.push(Task::EndGuard { merge, skipping });
        if depth < NESTING_CAP {
            self.collect_followers(depth + 1);
        }
        self.write_node(node, depth + 1);
    }

    fn end_guard(&mut self, merge: BlockIndex, skipping: usize) {
        self.branch_to(merge);
        self.resume_at(merge, self.pending + skipping);
    }

    /// Has the followers of the next node written inside the construct that is being opened.
    fn collect_followers(&mut self, depth: usize) {
        self.tasks.push(Task::Followers { base: self.followers.len(), depth });
    }

    fn write_node(&mut self, node: Node, mut depth: usize) {
        self.number(node);
        self.pending = 0;
        if let Some(index) = self.flow.loop_headed_by(node) {
            depth += 1;
            self.begin_loop(index, depth);
        }
        let targets: Vec<Node> = self.flow.targets(node).collect();
        let needs_merge = self.needs_merge(node, &targets);
        let mut block = self.current_block();
        self.plan.phi_homes[node] = Some(block);
        if needs_merge && self.plan.blocks[block].merge != Merge::None {
            // A loop header cannot be a selection header too.
            block = self.new_block();
            self.branch_to(block);
            self.plan.layout.push(block);
        }
        self.fill(block, node, &targets);
        if needs_merge {
            return self.begin_selection(node, block, targets, depth);
        }
        // At most one edge falls out, and it goes last so that the cursor stays on it.
        let mut jumps: Vec<_> =
            targets.iter().map(|&target| self.way(node, target)).enumerate().collect();
        jumps.sort_by_key(|&(_, way)| way == Way::FallOut);
        self.cursor = Cursor::Nowhere;
        for (edge, way) in jumps {
            self.cursor = Cursor::Edge(block, edge);
            self.jump(node, targets[edge], way);
        }
        self.queue_children(node);
    }

    /// A conditional branch needs no merge if one side breaks or continues, unless it has a hint.
    fn needs_merge(&self, node: Node, targets: &[Node]) -> bool {
        let falling =
            targets.iter().filter(|&&target| self.way(node, target) == Way::FallOut).count();
        let merge = self.flow.cfg.blocks().get(node).and_then(|block| block.merge);
        let has_hint = merge.map(|slot| self.module.get(slot)).is_some_and(|found| {
            found.op() == Op::SelectionMerge && found.word(Field::Control) != 0
        });
        self.flow.is_switch(node)
            || (targets.len() == 2 && (falling == 2 || (falling == 1 && has_hint)))
    }

    fn fill(&mut self, block: BlockIndex, node: Node, targets: &[Node]) {
        let edge = |&target| Edge { target: 0, stop: self.destination(node, target).0 };
        let edges = targets.iter().map(edge).collect();
        (self.plan.blocks[block].content, self.plan.blocks[block].edges) =
            (Content::Node(node), edges);
    }

    fn queue_children(&mut self, node: Node) {
        let children = self.placement.children.of(node).iter().rev();
        self.followers.extend(children.filter(|&&child| self.plan.stop_numbers[child] == 0));
    }

    fn number(&mut self, stop: Stop) {
        self.last_number += 1;
        self.plan.stop_numbers[stop] = self.last_number;
    }
}
