//! The rules on the cases of a switch and on falling through between them.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Checker;
use crate::analysis::{Construct, ConstructKind, Constructs, Node};

impl Checker<'_> {
    pub(super) fn check_switches(&mut self, constructs: &Constructs) {
        let mut switches =
            constructs.all().iter().filter(|c| c.kind == ConstructKind::Switch).peekable();
        if switches.peek().is_none() {
            return;
        }
        let live_depths = self.live_depths(constructs);
        for switch in switches {
            let outcome = self
                .fall_throughs(constructs, switch, &live_depths)
                .and_then(|falls| self.check_case_order(switch, &falls));
            if let Err(message) = outcome {
                self.report_flow("switch-case", self.terminator(switch.header).slot(), message);
            }
        }
    }

    /// For each block, the depth of the highest dominator from which real branches lead to it.
    /// A dead merge block inside a case is not part of that case's flow.
    fn live_depths(&self, constructs: &Constructs) -> Vec<usize> {
        let mut depths = vec![usize::MAX; self.nodes().len()];
        for &node in constructs.dominators.reverse_postorder() {
            let sources = self.analyses.cfg.graph().predecessors(node).iter();
            let own = constructs.dominators.depth(node);
            depths[node] = sources.fold(own, |depth, &source| depth.min(depths[source]));
        }
        depths
    }

    /// Maps each case to the case that it falls into.
    fn fall_throughs(
        &self,
        constructs: &Constructs,
        switch: &Construct,
        live_depths: &[usize],
    ) -> Result<FxHashMap<Node, Node>, String> {
        let (graph, dominators) = (self.analyses.cfg.graph(), &constructs.dominators);
        let is_case = |node| node != switch.merge && graph.has_edge(switch.header, node);
        let is_outside = |&&case: &&Node| !dominators.strictly_dominates(switch.header, case);
        if let Some(&case) = graph.successors(switch.header).iter().find(is_outside) {
            return Err(format!("the switch does not dominate its case {}", self.id(case)));
        }
        let children: Vec<Node> = dominators.children(switch.header).collect();
        let case_of = |source: Node| {
            let index = dominators.preorder_index(source);
            let after =
                children.partition_point(|&child| dominators.preorder_index(child) <= index);
            let case = *children.get(after.checked_sub(1)?)?;
            let is_inside =
                dominators.dominates(case, source) && live_depths[source] <= dominators.depth(case);
            (is_case(case) && is_inside).then_some(case)
        };
        let mut falls = FxHashMap::default();
        for &target in children.iter().filter(|&&child| child != switch.merge) {
            let cases = graph.predecessors(target).iter().filter_map(|&source| case_of(source));
            for case in cases.filter(|&case| case != target) {
                let (from, to) = (self.id(case), self.id(target));
                if !is_case(target) {
                    return Err(format!(
                        "case {from} branches to {to}, which is neither a case nor an exit"
                    ));
                }
                if let Some(other) = falls.insert(case, target).filter(|&other| other != target) {
                    return Err(format!(
                        "case {from} falls through to both {} and {to}",
                        self.id(other)
                    ));
                }
            }
        }
        Ok(falls)
    }

    fn check_case_order(
        &self,
        switch: &Construct,
        falls: &FxHashMap<Node, Node>,
    ) -> Result<(), String> {
        let mut entered = FxHashSet::default();
        for case in self.analyses.cfg.graph().successors(switch.header) {
            if let Some(&target) = falls.get(case).filter(|&&target| !entered.insert(target)) {
                return Err(format!("several cases fall through to {}", self.id(target)));
            }
        }
        let branch = self.terminator(switch.header);
        let nodes =
            branch.target_words().filter_map(|word| self.analyses.cfg.node(branch.id(word)));
        let mut targets: Vec<Node> = nodes.collect();
        let default = targets.remove(0);
        // A default with no literal of its own has no place in the order, and is passed over.
        let passed_over = (!targets.contains(&default)).then_some(default);
        targets.dedup();
        for (position, case) in targets.iter().enumerate() {
            let mut next = falls.get(case);
            if next.copied() == passed_over {
                next = next.and_then(|default| falls.get(default));
            }
            if let Some(&next) = next.filter(|&next| targets.get(position + 1) != Some(next)) {
                let (from, to) = (self.id(*case), self.id(next));
                return Err(format!(
                    "case {from} falls through to {to}, which is not the next in the OpSwitch"
                ));
            }
        }
        Ok(())
    }
}
