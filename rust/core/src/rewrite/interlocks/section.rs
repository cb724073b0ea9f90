//! The smallest single section that covers all the old ones.
//!
//! A point is *begun* if a begin leads to it, and *needed* if it leads to something that an old
//! section covered. The section is the points that are both. Those not begun come before it and
//! the rest after it, so the phase never falls along a path, and is the same all round a cycle.
//! An edge that can take no block must have one phase at both ends, so each property also spreads
//! along such an edge in the other direction.

use super::effects::{Effect, open_at_ends};
use crate::analysis::{Cfg, Graph, Node, Phase};
use crate::rewrite::split::EdgeRules;

/// The phases of one block.
#[derive(Clone, Copy)]
pub(super) struct Span {
    /// As control arrives.
    pub entering: Phase,
    /// Whether the section must go on to the terminator.
    pub is_needed_at_end: bool,
    /// As control leaves for a successor; or before the terminator, if there is none.
    pub leaving: Phase,
}

fn start(node: Node) -> Node {
    2 * node
}

fn end(node: Node) -> Node {
    2 * node + 1
}

/// `None` for a dead block.
pub(super) fn spans(
    cfg: &Cfg,
    rules: &EdgeRules<'_>,
    blocks: &[Effect],
    is_live: &[bool],
) -> Vec<Option<Span>> {
    let (graph, nodes) = (cfg.graph(), || (0..blocks.len()).filter(|&node| is_live[node]));
    let points = point_graph(cfg, rules, is_live);
    let begun = points.reached_from(nodes().filter(|&node| blocks[node].begins).map(end));

    // An end that no begin leads to protects nothing.
    let is_marked = |&node: &Node| blocks[node].begins || (blocks[node].ends && begun[start(node)]);
    let is_open = open_at_ends(cfg, blocks, false);
    let open_ends = nodes().filter(|&node| is_open[node]).map(end);
    let mut needed = vec![false; points.node_count()];
    points.mark_reaching(nodes().filter(is_marked).map(start).chain(open_ends), &mut needed);

    let phase_at_end = |node: Node| match (begun[end(node)], needed[end(node)]) {
        (false, _) => Phase::Before,
        (true, true) => Phase::Inside,
        (true, false) => Phase::After,
    };
    // Whatever all of a block's edges in, or all its edges out, would do is done in the block.
    let arriving = |node| graph.predecessors(node).iter().map(|&source| phase_at_end(source)).max();
    let entering: Vec<Phase> =
        (0..blocks.len()).map(|node| arriving(node).unwrap_or(Phase::Before)).collect();
    let span = |node: Node| Span {
        entering: entering[node],
        is_needed_at_end: needed[end(node)],
        leaving: (graph.successors(node).iter().map(|&target| entering[target]).min())
            .unwrap_or(phase_at_end(node)),
    };
    (0..blocks.len()).map(|node| is_live[node].then(|| span(node))).collect()
}

/// The starts and ends of live blocks, with each edge that can take no block in both directions.
fn point_graph(cfg: &Cfg, rules: &EdgeRules<'_>, is_live: &[bool]) -> Graph {
    let graph = cfg.graph();
    Graph::new(2 * is_live.len(), |point, targets| {
        let node = point / 2;
        if !is_live[node] {
            return;
        }
        if point == end(node) {
            return targets.extend(graph.successors(node).iter().map(|&target| start(target)));
        }
        let is_sealed = |&&source: &&Node| {
            is_live[source]
                && graph.successors(source).len() > 1
                && rules.obstacle(source, node).is_some()
        };
        targets.push(end(node));
        targets.extend(graph.predecessors(node).iter().filter(is_sealed).map(|&from| end(from)));
    })
}
