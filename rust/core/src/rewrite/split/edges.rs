//! Puts blocks on edges, with the selections that make them legal.

use rustc_hash::FxHashMap;

use super::blocks::ids_to_cut;
use super::rules::{Fork, Way};
use super::{EdgeRules, Splitter, ending, require_ids};
use crate::Diagnostic;
use crate::analysis::{Cfg, Node};
use crate::grammar::Op;
use crate::ir::{LimitError, Module, Slot};
use crate::rewrite::Editor;
use crate::rewrite::wiring::{Jump, add_jump, retarget};

/// The edges from a block with several successors to one with several predecessors, by source.
pub fn critical_edges(cfg: &Cfg) -> impl Iterator<Item = (Node, Node)> {
    let graph = cfg.graph();
    let forks = (0..graph.node_count()).filter(|&node| graph.successors(node).len() > 1);
    let edges = forks.flat_map(|from| graph.successors(from).iter().map(move |&to| (from, to)));
    edges.filter(|&(_, to)| graph.predecessors(to).len() > 1)
}

/// Returns the label of the new block on each edge. The edges must be distinct, and those of one
/// source must be together.
pub fn split_edges(
    editor: &mut Editor<'_>,
    rules: &EdgeRules<'_>,
    edges: &[(Node, Node)],
) -> Result<Vec<Slot>, Diagnostic> {
    edges.iter().try_for_each(|&(source, target)| require_legal(rules, source, target))?;
    let groups = || edges.chunk_by(|first, second| first.0 == second.0);
    let plans: Vec<Plan> = groups().map(|group| Plan::new(rules, group)).collect();
    let ids = plans.iter().map(|plan| plan.id_count(editor.module, rules.cfg));
    require_ids(editor.module, ids.sum::<Result<_, _>>()?)?;
    let mut splitter = Splitter::new(editor, rules.cfg);
    let mut labels = Vec::with_capacity(edges.len());
    for (group, plan) in groups().zip(&plans) {
        let made = splitter.split_branch(plan)?;
        labels
            .extend(group.iter().filter_map(|(_, target)| made.get(target)).map(|jump| jump.label));
    }
    splitter.update_phis();
    Ok(labels)
}

fn require_legal(rules: &EdgeRules<'_>, source: Node, target: Node) -> Result<(), Diagnostic> {
    let Some(obstacle) = rules.obstacle(source, target) else { return Ok(()) };
    let (from, to) = (rules.cfg.block(source), rules.cfg.block(target).id);
    let message =
        format!("the edge from {} to {to} can take no block: {}", from.id, obstacle.reason());
    Err(Diagnostic::new("cannot-split", from.last, message))
}

/// What to do to one branch.
struct Plan {
    source: Node,
    /// Those whose edges get a block, in the order of the new blocks.
    targets: Vec<Node>,
    /// The target at which a new selection merges; or rather the block on the way there, if any.
    merge: Option<Node>,
}

impl Plan {
    fn new(rules: &EdgeRules<'_>, edges: &[(Node, Node)]) -> Plan {
        let source = edges[0].0;
        let mut targets: Vec<Node> = edges.iter().map(|edge| edge.1).collect();
        let successors = rules.cfg.graph().successors(source);
        let mut merge = None;
        match rules.forks[source] {
            Fork::SelfLoop => {
                targets.retain(|&target| target != source);
                targets.push(source);
            }
            Fork::Bare(ways) => {
                let is_new =
                    |side: usize| ways[side] == Way::Onward || targets.contains(&successors[side]);
                if is_new(0) && is_new(1) {
                    let side = usize::from(ways[0] != Way::Break);
                    let (leaving, rest) = (successors[side], successors[1 - side]);
                    let needs_block = targets.contains(&rest) || !rules.can_be_merge(rest);
                    targets = [leaving].into_iter().chain(needs_block.then_some(rest)).collect();
                    merge = Some(rest);
                }
            }
            _ => {}
        }
        Plan { source, targets, merge }
    }

    /// A loop header has no room for a second merge instruction.
    fn cuts_source(&self, cfg: &Cfg) -> bool {
        self.merge.is_some() && cfg.block(self.source).merge.is_some()
    }

    fn id_count(&self, module: &Module, cfg: &Cfg) -> Result<usize, Diagnostic> {
        let for_cut = if self.cuts_source(cfg) {
            ids_to_cut(module, cfg.block(self.source).label)?
        } else {
            0
        };
        Ok(self.targets.len() + for_cut)
    }
}

impl Splitter<'_, '_> {
    /// Returns the new block for each target.
    fn split_branch(&mut self, plan: &Plan) -> Result<FxHashMap<Node, Jump>, LimitError> {
        let (source, block) = (plan.source, *self.cfg.block(plan.source));
        if plan.cuts_source(self.cfg) {
            self.cut(source, &[ending(self.editor.module, &block)])?;
        }
        let (cfg, mut jumps, mut last) = (self.cfg, FxHashMap::default(), block.last);
        for &target in &plan.targets {
            let jump = add_jump(self.editor.module, last, cfg.block(target).id)?;
            self.reroute(source, target, jump.id);
            jumps.insert(target, jump);
            last = jump.branch;
        }
        let module = &mut *self.editor.module;
        retarget(module, block.last, |old| Some(jumps.get(&cfg.node(old)?)?.id));
        if let Some(merge) = plan.merge {
            let id = jumps.get(&merge).map_or(cfg.block(merge).id, |jump| jump.id);
            module.insert_before(block.last, Op::SelectionMerge, &[id.0, 0])?;
        }
        Ok(jumps)
    }
}
