//! Selections and switches: which targets become arms, and in what order.

use super::{BlockIndex, Cursor, Merge, NESTING_CAP, Node, OpenSelection, Planner, Task};
use crate::rewrite::structurize::flow::Dispatch;

impl Planner<'_> {
    pub(super) fn begin_selection(
        &mut self,
        node: Node,
        block: BlockIndex,
        targets: Vec<Node>,
        depth: usize,
    ) {
        let merge = self.new_block();
        self.plan.blocks[block].merge = Merge::Selection(merge);
        let mut arms: Vec<_> = targets.into_iter().enumerate().collect();
        let nested = arms.iter().enumerate().filter(|(_, arm)| self.is_arm(node, arm.1));
        // The largest goes last: if all the others leave, it need not nest.
        if let Some((position, _)) = nested.max_by_key(|(_, arm)| self.placement.weights[arm.1]) {
            arms[position..].rotate_left(1);
        }
        arms.reverse();
        let nearest_switch = if self.flow.is_switch(node) {
            Some(self.selections.len())
        } else {
            self.nearest_switch()
        };
        self.selections.push(OpenSelection {
            node,
            block,
            merge,
            depth,
            arms,
            nearest_switch,
            direct_exits: 0,
            pending: 0,
        });
        self.cursor = Cursor::Nowhere;
        self.tasks.push(Task::NextArm);
    }

    /// Whether `target` is reached by this one edge alone, and is written under `node`.
    fn is_arm(&self, node: Node, target: Node) -> bool {
        let scope = self.loops.last().map(|open| open.index);
        !self.flow.is_back_edge(node, target)
            && self.placement.forward_edges[target] == 1
            && self.placement.scopes[target] == scope
            && !self.placement.is_latch(target)
    }

    /// Closes the arm just written, if any, and begins the next or ends the selection.
    pub(super) fn next_arm(&mut self) {
        let Some(open) = self.selections.last_mut() else { return };
        open.pending += std::mem::take(&mut self.pending);
        let OpenSelection { node, block, merge, depth, pending, .. } = *open;
        let (arm, is_last) = (open.arms.pop(), open.arms.is_empty());
        self.branch_to(merge);
        let Some((edge, target)) = arm else {
            self.selections.pop();
            self.resume_at(merge, pending);
            return self.queue_children(node);
        };
        self.tasks.push(Task::NextArm);
        self.cursor = Cursor::Edge(block, edge);
        // An absorbing loop would otherwise test all its entries in every iteration.
        let absorbs = |found: &Dispatch| self.flow.forest.loops()[found.loop_index].is_absorbing;
        let may_nest = depth < NESTING_CAP || self.flow.dispatch(node).is_some_and(absorbs);
        if self.is_arm(node, target) && may_nest && !(is_last && pending == 0) {
            self.collect_followers(depth + 1);
            self.write_node(target, depth + 1);
        } else {
            self.jump(node, target, self.way(node, target));
        }
    }

    /// The switch that a branch from here could break out of.
    pub(super) fn nearest_switch(&self) -> Option<usize> {
        self.switch_around(self.selections.len())
    }

    /// The nearest switch in the current loop, among the first `count` open selections.
    pub(super) fn switch_around(&self, count: usize) -> Option<usize> {
        let outside_loop = self.loops.last().map_or(0, |open| open.outer_selections);
        self.selections[..count].last()?.nearest_switch.filter(|&index| index >= outside_loop)
    }
}
