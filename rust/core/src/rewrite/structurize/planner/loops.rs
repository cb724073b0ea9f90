//! Loops: their header, continue target and merge block, and exits through several of them.

use super::{
    BlockIndex, Content, Cursor, DIRECT_EXIT_CAP, Merge, Node, OpenLoop, Planner, Stop, Task, Way,
};

impl Planner<'_> {
    pub(super) fn begin_loop(&mut self, index: usize, depth: usize) {
        let (header, merge) = (self.new_block(), self.new_block());
        let is_one_block = self.placement.latches[index] == Some(self.flow.headers[index]);
        let continue_target = if is_one_block { header } else { self.new_block() };
        self.branch_to(header);
        self.plan.blocks[header].merge = Merge::Loop { merge, continue_target, index };
        self.plan.layout.push(header);
        self.cursor = Cursor::Block(header);
        self.loops.push(OpenLoop {
            index,
            header,
            merge,
            continue_target,
            outer_selections: self.selections.len(),
            direct_exits: 0,
            leaving: 0,
            landing: 0,
            continuing: 0,
            has_late_break: false,
        });
        self.followers.extend(self.placement.after_loop.of(index).iter().rev());
        self.tasks.push(Task::EndLoop);
        self.collect_followers(depth);
    }

    pub(super) fn end_loop(&mut self) {
        let Some(&OpenLoop { index, header, merge, continue_target, has_late_break, .. }) =
            self.loops.last()
        else {
            return;
        };
        let end = self.end_of_body(index);
        if has_late_break {
            self.write_test(Content::IsGoingPast(end), 0, merge);
        }
        self.branch_to(continue_target);
        self.number(end);
        if continue_target != header {
            self.plan.layout.push(continue_target);
            self.write_continue_target(index, continue_target, header);
        }
        let Some(OpenLoop { leaving, landing, continuing, .. }) = self.loops.pop() else { return };
        self.resume_at(merge, leaving);
        self.relay(leaving - landing - continuing, continuing);
    }

    fn write_continue_target(&mut self, index: usize, block: BlockIndex, header: BlockIndex) {
        let Some(latch) = self.placement.latches[index] else {
            self.cursor = Cursor::Block(block);
            return self.branch_to(header);
        };
        let targets: Vec<Node> = self.flow.targets(latch).collect();
        self.plan.phi_homes[latch] = Some(block);
        self.fill(block, latch, &targets);
        for (edge, target) in targets.into_iter().enumerate() {
            self.cursor = Cursor::Edge(block, edge);
            if target == self.flow.headers[index] {
                self.branch_to(header);
            } else {
                self.jump(latch, target, Way::Break);
            }
        }
    }

    /// Just after an inner loop, sends on the jumps that break or continue the outer one.
    fn relay(&mut self, breaking: usize, continuing: usize) {
        let (can_break, can_continue) = (self.can_break(), self.can_continue());
        let Some(outer) = self.loops.last_mut() else { return };
        outer.leaving += breaking;
        outer.has_late_break |= breaking > 0 && !can_break;
        outer.direct_exits += usize::from(breaking + continuing > 0);
        let (breaking, continuing) =
            (breaking * usize::from(can_break), continuing * usize::from(can_continue));
        let OpenLoop { index, merge, continue_target, .. } = *outer;
        let end = self.end_of_body(index);
        let relays = [
            (breaking, Content::IsGoingPast(end), merge),
            (continuing, Content::IsGoingTo(end), continue_target),
        ];
        for (count, test, target) in relays.into_iter().filter(|&(count, ..)| count > 0) {
            self.pending -= count;
            if self.pending == 0 {
                self.branch_to(target);
            } else {
                self.write_test(test, 0, target);
            }
        }
    }

    pub(super) fn can_break(&self) -> bool {
        self.loops.last().is_some_and(|open| open.direct_exits < DIRECT_EXIT_CAP)
    }

    /// Mesa's drivers miscompile a continue from inside two switches, though it is valid.
    pub(super) fn can_continue(&self) -> bool {
        let outer_switch = self.nearest_switch().and_then(|inner| self.switch_around(inner));
        self.can_break() && outer_switch.is_none()
    }

    pub(super) fn end_of_body(&self, index: usize) -> Stop {
        self.flow.node_count() + index
    }
}
