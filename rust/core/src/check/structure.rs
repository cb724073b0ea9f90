//! The rules of structured control flow.
//!
//! Once every header dominates its merge block, constructs nest. Each edge then needs comparing
//! with one construct at either end, not with every construct around it.

use super::Checker;
use crate::analysis::{Block, Construct, ConstructKind, Constructs, DepthFirst, Node};
use crate::grammar::Op;
use crate::ir::MAX_NESTING;

impl Checker<'_> {
    pub(super) fn check_structure(&mut self) {
        let constructs = self.analyses.constructs();
        let mut latches = Vec::new();
        let constructs_nest = self.passes(|checker| {
            latches = checker.check_back_edges(constructs);
            checker.check_headers(constructs, &latches);
        });
        if constructs_nest {
            for &node in constructs.dominators.preorder() {
                self.check_edges(constructs, node);
                self.check_continue_block(constructs, node, &latches);
            }
            self.check_switches(constructs);
            self.check_depth(constructs);
        }
        self.check_selections(constructs);
    }

    /// Returns each loop header's back-edge block. Unreachable cycles count too.
    fn check_back_edges(&mut self, constructs: &Constructs) -> Vec<Option<Node>> {
        let (cfg, graph) = (&self.analyses.cfg, &constructs.graph);
        let sources = self.nodes().filter(|&node| graph.predecessors(node).is_empty());
        let mut latches = vec![None; graph.node_count()];
        for (latch, header) in DepthFirst::new(graph, sources.chain(self.nodes())).back_edges {
            if !cfg.graph().has_edge(latch, header) {
                continue;
            }
            let (from, to) = (self.id(latch), self.id(header));
            if !cfg.declares_loop(header) {
                let message =
                    format!("block {from} branches back to {to}, which is not a loop header");
                self.report_edge("back-edge", latch, header, message);
            } else if let Some(other) = latches[header].replace(latch)
                && constructs.dominators.is_reachable(header)
            {
                let message =
                    format!("loop {to} has back edges from both {} and {from}", self.id(other));
                self.report_edge("back-edge", latch, header, message);
            }
        }
        latches
    }

    fn check_headers(&mut self, constructs: &Constructs, latches: &[Option<Node>]) {
        let (cfg, dominators) = (&self.analyses.cfg, &constructs.dominators);
        for header in self.nodes() {
            let (Some(declared), Some(slot)) =
                (cfg.declared_merge(header), cfg.block(header).merge)
            else {
                continue;
            };
            let id = self.id(header);
            if !dominators.is_reachable(header) {
                if declared.continue_target.is_some_and(|target| dominators.is_reachable(target)) {
                    let message =
                        format!("loop {id} is unreachable, and its continue target is not");
                    self.report_flow("continue-construct", slot, message);
                }
                continue;
            }
            if !dominators.strictly_dominates(header, declared.merge) {
                let merge = self.id(declared.merge);
                let message =
                    format!("header {id} does not strictly dominate its merge block {merge}");
                self.report_flow("merge-dominance", slot, message);
            }
            let Some(target) = declared.continue_target else { continue };
            match latches[header] {
                None => self.report_flow("back-edge", slot, format!("loop {id} has no back edge")),
                Some(_) if !dominators.dominates(header, target) => {
                    let message = format!(
                        "the continue target {} can be reached from outside loop {id}",
                        self.id(target)
                    );
                    self.report_flow("continue-construct", slot, message);
                }
                Some(latch) if !dominators.dominates(target, latch) => {
                    let (target, latch) = (self.id(target), self.id(latch));
                    let message = format!(
                        "the continue target {target} does not dominate the back-edge block {latch}"
                    );
                    self.report_flow("continue-construct", slot, message);
                }
                Some(latch) if target == header && latch != header => {
                    let message =
                        format!("loop {id} is its own continue target, so it must be one block");
                    self.report_flow("continue-construct", slot, message);
                }
                Some(_) => {}
            }
        }
    }

    fn check_edges(&mut self, constructs: &Constructs, source: Node) {
        for &target in self.analyses.cfg.graph().successors(source) {
            let (from, to) = (self.id(source), self.id(target));
            let is_left = |construct: &&Construct| {
                !constructs.contains(construct, target) && !constructs.is_exit(construct, target)
            };
            if let Some(left) = constructs.innermost(source).filter(is_left) {
                let message = format!(
                    "block {from} exits {} for {to}, which is not a structured exit",
                    self.describe(left)
                );
                self.report_edge("construct-exit", source, target, message);
            } else if let Some(entered) = self.wrongly_entered(constructs, source, target) {
                let message = format!(
                    "block {from} branches from outside {} to {to}",
                    self.describe(entered)
                );
                self.report_edge("construct-entry", source, target, message);
            }
        }
    }

    /// The construct that must hold the source of an edge to `target`, and does not.
    fn wrongly_entered<'c>(
        &self,
        constructs: &'c Constructs,
        source: Node,
        target: Node,
    ) -> Option<&'c Construct> {
        let mut required = constructs.enclosing(target)?;
        if required.entry == target {
            // A continue target is entered from its loop, or by its own back edge.
            if constructs.dominators.dominates(target, source) {
                return None;
            }
            required = constructs.innermost(required.header)?;
        }
        (!constructs.contains(required, source)).then_some(required)
    }

    /// The back-edge block post-dominates the continue target exactly when it lies directly in
    /// the continue construct, and nothing else there leaves it or ends the function.
    fn check_continue_block(
        &mut self,
        constructs: &Constructs,
        node: Node,
        latches: &[Option<Node>],
    ) {
        let is_continue = |construct: &&Construct| construct.kind == ConstructKind::Continue;
        let cfg = &self.analyses.cfg;
        if let Some(latch) = latches[node] {
            let is_own = |construct: &Construct| construct.header == node;
            if !constructs.innermost(latch).filter(is_continue).is_some_and(is_own) {
                let message = format!(
                    "the back edge of loop {} does not come directly from its continue construct",
                    self.id(node)
                );
                self.report_edge("continue-construct", latch, node, message);
            }
        }
        let Some(around) =
            constructs.innermost(node).and_then(|inner| constructs.get(inner.nearest_continue))
        else {
            return;
        };
        let successors = cfg.graph().successors(node);
        let is_sound = if latches[around.header] == Some(node) {
            successors.iter().all(|&target| target == around.header || target == around.merge)
        } else {
            !successors.is_empty() && !successors.contains(&around.merge)
        };
        if !is_sound {
            let message = format!(
                "a path through block {} leaves {} other than by the back-edge block's branch to the header or the merge",
                self.id(node),
                self.describe(around)
            );
            self.report_flow("continue-construct", self.terminator(node).slot(), message);
        }
    }

    fn check_depth(&mut self, constructs: &Constructs) {
        let is_too_deep =
            |&node: &Node| constructs.enclosing(node).is_some_and(|c| c.depth > MAX_NESTING);
        if let Some(node) = self.nodes().find(is_too_deep) {
            let message = format!("block {} is nested more than {MAX_NESTING} deep", self.id(node));
            self.report_flow("nesting-depth", self.analyses.cfg.block(node).label, message);
        }
    }

    /// Without a selection merge, a branch may lead to only one block that no earlier header or
    /// conditional branch has named.
    fn check_selections(&mut self, constructs: &Constructs) {
        let cfg = &self.analyses.cfg;
        let mut named = vec![false; cfg.blocks().len()];
        for &node in constructs.dominators.reverse_postorder() {
            let declared = cfg.declared_merge(node);
            if let Some(declared) = declared {
                named[declared.merge] = true;
                declared.continue_target.into_iter().for_each(|target| named[target] = true);
            }
            let Block { ending, last, .. } = *cfg.block(node);
            if ending == Op::Branch {
                continue;
            }
            let targets = cfg.graph().successors(node).iter();
            let new_targets =
                targets.filter(|&&target| !std::mem::replace(&mut named[target], true)).count();
            let is_selection = declared.is_some_and(|declared| declared.continue_target.is_none());
            if !is_selection && (new_targets > 1 || ending == Op::Switch) {
                let message =
                    format!("the {} in block {} needs an OpSelectionMerge", ending, self.id(node));
                self.report_flow("missing-merge", last, message);
            }
        }
    }

    pub(super) fn describe(&self, construct: &Construct) -> String {
        format!("the {} construct at {}", construct.kind.name(), self.id(construct.entry))
    }
}
