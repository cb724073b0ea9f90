//! Which edges can take a block under the rules of structured control flow.
//!
//! The hard case is a conditional branch with no selection merge. It may have only one target
//! that is not an exit, and a new block is never an exit.

use spirv::Capability;

use super::require_graph;
use crate::Diagnostic;
use crate::analysis::{Cfg, Construct, ConstructKind, Constructs, FunctionAnalyses, Node};
use crate::check::is_structured;
use crate::grammar::Op;
use crate::ir::{MAX_NESTING, Module};

/// Why an edge can take no block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    BackEdgeBlock,
    FallThroughTarget,
    EarlyExit,
    Unmerged,
    Depth,
}

impl Obstacle {
    pub fn reason(self) -> &'static str {
        match self {
            Obstacle::BackEdgeBlock => {
                "a back-edge block that also leaves its loop must branch straight to the header \
                 and the merge"
            }
            Obstacle::FallThroughTarget => {
                "a case that another falls into must be a direct target of its switch"
            }
            Obstacle::EarlyExit => {
                "the branch would need a selection merge, and a nested selection may not leave \
                 for the end of an outer selection or case"
            }
            Obstacle::Unmerged => {
                "a branch with no selection merge is valid only while these edges are direct"
            }
            Obstacle::Depth => "the new block would be nested more deeply than SPIR-V allows",
        }
    }
}

/// What a target is to a branch with no selection merge.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Way {
    /// It stays in the construct.
    Onward,
    /// A break or continue, which a nested selection may take too.
    Break,
    /// To the merge of the enclosing selection, or to the next case.
    End,
}

/// How a block's terminator constrains its edges.
#[derive(Clone, Copy)]
pub(super) enum Fork {
    Free,
    Switch,
    /// Two targets and no selection merge.
    Bare([Way; 2]),
    /// A loop of one block, which needs a continue target before it can have any other block.
    SelfLoop,
    Fixed(Obstacle),
}

/// Each edge is judged alone: any set of those that can be split can be split together.
pub struct EdgeRules<'a> {
    pub(super) cfg: &'a Cfg,
    /// `None` in a kernel, and where the structure is already broken: nothing is ruled out then.
    constructs: Option<&'a Constructs>,
    pub(super) forks: Vec<Fork>,
    /// The targets of branches that `spirv-val` lets go without a merge only because an earlier
    /// conditional branch names one of them too.
    pinned: Vec<bool>,
}

impl<'a> EdgeRules<'a> {
    pub fn new(module: &Module, analyses: &'a FunctionAnalyses) -> Result<Self, Diagnostic> {
        require_graph(module, analyses)?;
        let (cfg, count) = (&analyses.cfg, analyses.cfg.blocks().len());
        let applies =
            module.summary().has_capability(Capability::Shader) && is_structured(module, analyses);
        let constructs = applies.then(|| analyses.constructs());
        let fork = |node| constructs.map_or(Fork::Free, |tree| fork_of(cfg, tree, node));
        let forks: Vec<Fork> = (0..count).map(fork).collect();
        let mut pinned = vec![false; count];
        for (node, fork) in forks.iter().enumerate() {
            if matches!(fork, Fork::Bare([Way::Onward, Way::Onward])) {
                cfg.graph().successors(node).iter().for_each(|&target| pinned[target] = true);
            }
        }
        Ok(EdgeRules { cfg, constructs, forks, pinned })
    }

    /// The edge must exist.
    pub fn obstacle(&self, source: Node, target: Node) -> Option<Obstacle> {
        let constructs = self.constructs?;
        let targets = self.cfg.graph().successors(source);
        let is_bare = matches!(self.forks[source], Fork::Bare(_));
        let depth = constructs.innermost(source).map_or(0, |construct| construct.depth);
        match self.forks[source] {
            Fork::Fixed(obstacle) => Some(obstacle),
            _ if depth + usize::from(is_bare) > MAX_NESTING => Some(Obstacle::Depth),
            Fork::Switch if self.is_fallen_into(constructs, source, target) => {
                Some(Obstacle::FallThroughTarget)
            }
            Fork::Bare(_) if targets.iter().any(|&either| self.pinned[either]) => {
                Some(Obstacle::Unmerged)
            }
            Fork::Bare(ways) => {
                let way = ways[usize::from(targets[1] == target)];
                (way == Way::End && !ways.contains(&Way::Break)).then_some(Obstacle::EarlyExit)
            }
            _ => self.pinned[target].then_some(Obstacle::Unmerged),
        }
    }

    /// Whether a block can become the merge of its predecessor.
    pub(super) fn can_be_merge(&self, node: Node) -> bool {
        self.constructs.is_some_and(|tree| tree.graph.predecessors(node).len() == 1)
    }

    fn is_fallen_into(&self, constructs: &Constructs, switch: Node, case: Node) -> bool {
        let falls =
            |&source: &Node| source != switch && !constructs.dominators.dominates(case, source);
        self.cfg.declared_merge(switch).is_none_or(|declared| declared.merge != case)
            && self.cfg.graph().predecessors(case).iter().any(falls)
    }
}

fn fork_of(cfg: &Cfg, constructs: &Constructs, node: Node) -> Fork {
    if cfg.block(node).ending == Op::Switch {
        return Fork::Switch;
    }
    let &[first, second] = cfg.graph().successors(node) else { return Fork::Free };
    let has_selection = cfg.declared_merge(node).is_some_and(|m| m.continue_target.is_none());
    if has_selection || !constructs.dominators.is_reachable(node) {
        return Fork::Free;
    }
    match constructs.innermost(node) {
        Some(around)
            if around.kind == ConstructKind::Continue
                && [first, second].contains(&around.header) =>
        {
            if around.header == node {
                Fork::SelfLoop
            } else {
                Fork::Fixed(Obstacle::BackEdgeBlock)
            }
        }
        Some(around) => Fork::Bare([first, second].map(|to| way_to(cfg, constructs, around, to))),
        None => Fork::Bare([Way::Onward; 2]),
    }
}

fn way_to(cfg: &Cfg, constructs: &Constructs, around: &Construct, target: Node) -> Way {
    match around.kind {
        ConstructKind::Selection if target == around.merge => Way::End,
        _ if constructs.is_exit(around, target) => Way::Break,
        ConstructKind::Switch if cfg.graph().has_edge(around.header, target) => Way::End,
        _ => Way::Onward,
    }
}
