//! How each of the function's own edges sets out for its target.

use super::{DIRECT_EXIT_CAP, Node, Planner, Stop, Way};

impl Planner<'_> {
    /// A jump's stop, the depth of the loop that this is in, and whether it is that loop's end.
    pub(super) fn destination(&self, source: Node, target: Node) -> (Stop, usize, bool) {
        let repeated = match self.flow.loop_headed_by(target) {
            Some(index) if self.flow.is_back_edge(source, target) => Some(index),
            _ => self.placement.scopes[target].filter(|_| self.placement.is_latch(target)),
        };
        match repeated {
            Some(index) => (self.end_of_body(index), self.placement.depth(repeated), true),
            None => (target, self.placement.depth(self.placement.scopes[target]), false),
        }
    }

    pub(super) fn way(&self, source: Node, target: Node) -> Way {
        let (_, depth, is_end) = self.destination(source, target);
        let is_break = depth < self.loops.len();
        if is_break && self.can_break() {
            return Way::Break;
        }
        if is_end && !is_break && self.can_continue() {
            return Way::Continue;
        }
        let numbers = &self.plan.stop_numbers;
        let can_leave = |&index: &usize| {
            let switch = &self.selections[index];
            let is_outside = is_break
                || is_end
                || numbers[self.placement.parents[target]] <= numbers[switch.node];
            is_outside && switch.direct_exits < DIRECT_EXIT_CAP
        };
        self.nearest_switch().filter(can_leave).map_or(Way::FallOut, Way::LeaveSwitch)
    }

    /// Starts a jump at the cursor.
    pub(super) fn jump(&mut self, source: Node, target: Node, way: Way) {
        let (_, depth, is_end) = self.destination(source, target);
        if let Some(outermost_left) = self.loops.get_mut(depth) {
            *(if is_end { &mut outermost_left.continuing } else { &mut outermost_left.landing }) +=
                1;
            if let Some(innermost) = self.loops.last_mut() {
                innermost.leaving += 1;
                innermost.has_late_break |= way != Way::Break;
            }
        }
        let exit = match (way, self.loops.last_mut()) {
            (Way::Break | Way::Continue, Some(open)) => {
                open.direct_exits += 1;
                if way == Way::Break { open.merge } else { open.continue_target }
            }
            (Way::LeaveSwitch(index), _) => {
                let switch = &mut self.selections[index];
                switch.direct_exits += 1;
                switch.pending += 1;
                switch.merge
            }
            _ => return self.pending = 1,
        };
        self.branch_to(exit);
    }
}
