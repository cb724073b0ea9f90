//! Finds the loops that structured control flow can reach only through a selector or a copy: those
//! that several arms share, and cycles that are entered at different blocks.

mod joins;

use std::collections::BTreeSet;

use super::{Convergence, ENTRY, FunctionAnalyses, Lists, LoopForest, Node};
use crate::ir::{Module, Slot};
use joins::Joins;

/// Cycles nested deeper than this are not told apart, which keeps the search linear.
const DEPTH_CAP: usize = 64;

/// Some blocks that could be copied.
pub struct Extent {
    pub blocks: Vec<Node>,
    /// Their size.
    pub words: usize,
    /// The first convergent operation in them.
    pub convergent: Option<Slot>,
}

pub struct SharedLoop {
    /// The loop's header, or its first entry.
    pub header: Node,
    /// The edges that need each copy. One more way in stays with the original.
    pub entries: Vec<Vec<(Node, Node)>>,
    /// Those within the limit, the larger first: all that only the entries lead to, and the loop
    /// with just the blocks on the way to it.
    pub extents: Vec<Extent>,
    /// Whether it lies in, or is a cycle that holds, another that is entered at different blocks.
    pub is_tangled: bool,
}

/// Inner loops come before those around them. `limit` is the most blocks in an extent.
pub fn shared_loops(
    module: &Module,
    analyses: &FunctionAnalyses,
    convergence: &Convergence,
    limit: usize,
) -> Vec<SharedLoop> {
    let (cfg, dominators) = (&analyses.cfg, analyses.dominators());
    let forest = LoopForest::new(cfg.graph(), ENTRY, |depth, _| depth >= DEPTH_CAP);
    let joins = Joins { cfg, dominators, constructs: analyses.constructs() };
    let first_convergent = |node| {
        let mut body = module.block_instructions(cfg.block(node).label);
        body.find(|&found| convergence.is_convergent(found)).map(|found| found.slot())
    };
    let convergent = (0..cfg.blocks().len()).map(first_convergent).collect();
    let size = |node| {
        let label = module.get(cfg.block(node).label);
        let all = [label].into_iter().chain(module.block_instructions(label.slot()));
        all.map(|found| found.words().len()).sum()
    };
    let words = (0..cfg.blocks().len()).map(size).collect();
    let finder = Finder { joins, forest, convergent, words, limit };
    let mut found = finder.behind_joins();
    found.extend(finder.entered_apart());
    found
}

struct Finder<'a> {
    joins: Joins<'a>,
    forest: LoopForest,
    convergent: Vec<Option<Slot>>,
    words: Vec<usize>,
    limit: usize,
}

impl Finder<'_> {
    fn behind_joins(&self) -> Vec<SharedLoop> {
        let (joins, tree) = (&self.joins, &self.joins.constructs.dominators);
        let bypassed = joins.bypassed(&self.forest);
        let (mut found, mut next_header) = (Vec::new(), None);
        for &node in tree.preorder().iter().rev() {
            if joins.has_back_edge(node)
                || (self.joins.cfg.declares_loop(node) && joins.dominators.is_reachable(node))
            {
                next_header = Some(node);
            }
            if let Some(header) = next_header.filter(|&header| tree.dominates(node, header))
                && joins.sources(node).nth(1).is_some()
                && !self.forest.innermost(node).is_some_and(|index| self.is_side_entry(index, node))
                && joins.declared_verdict(node).unwrap_or(bypassed[node])
            {
                found.push(self.behind(node, header));
            }
        }
        found
    }

    fn is_side_entry(&self, index: usize, node: Node) -> bool {
        let entries = &self.forest.loops()[index].entries;
        entries.len() > 1 && entries.binary_search(&node).is_ok()
    }

    fn behind(&self, join: Node, header: Node) -> SharedLoop {
        let constructs = self.joins.constructs;
        let mut sources: Vec<Node> = self.joins.sources(join).collect();
        // The original stays with the outermost source, which needs the least repair.
        let depth = |node| {
            (constructs.innermost(node).map(|inner| inner.depth), constructs.dominators.depth(node))
        };
        let keeper = sources.iter().copied().rev().min_by_key(|&source| depth(source));
        sources.retain(|&source| Some(source) != keeper);
        let whole = Some(constructs.dominators.subtree(join)).filter(|all| all.len() <= self.limit);
        let least =
            self.leading_to(join, header).and_then(|blocks| self.with_declared_loops(blocks));
        SharedLoop {
            header,
            is_tangled: self.is_tangle(self.forest.innermost(join)),
            entries: sources.into_iter().map(|source| vec![(source, join)]).collect(),
            extents: whole
                .map(<[Node]>::to_vec)
                .into_iter()
                .chain(least)
                .map(|blocks| self.extent(blocks))
                .collect(),
        }
    }

    /// The blocks on the ways from a join to a header, the header's own cycles included.
    fn leading_to(&self, join: Node, header: Node) -> Option<BTreeSet<Node>> {
        let Joins { cfg, dominators, .. } = self.joins;
        let (mut blocks, mut waiting) = (BTreeSet::new(), vec![header]);
        while let Some(node) = waiting.pop() {
            if dominators.dominates(join, node) && blocks.insert(node) {
                if blocks.len() > self.limit {
                    return None;
                }
                waiting.extend(cfg.graph().predecessors(node));
            }
        }
        Some(blocks)
    }

    /// Adds the break paths that merge instructions put inside the loops among some blocks. Left
    /// out, they would follow the loop, and a convergent operation could tell.
    fn with_declared_loops(&self, mut blocks: BTreeSet<Node>) -> Option<Vec<Node>> {
        let tree = &self.joins.constructs.dominators;
        let headers: Vec<Node> =
            blocks.iter().copied().filter(|&node| self.joins.cfg.declares_loop(node)).collect();
        for header in headers {
            let merge = self.joins.cfg.declared_merge(header).map(|declared| declared.merge);
            let parts = tree.children(header).filter(|&child| Some(child) != merge);
            for &node in parts.flat_map(|child| tree.subtree(child)) {
                if blocks.insert(node) && blocks.len() > self.limit {
                    return None;
                }
            }
        }
        Some(blocks.into_iter().collect())
    }

    fn entered_apart(&self) -> Vec<SharedLoop> {
        let (forest, graph) = (&self.forest, self.joins.cfg.graph());
        let owned =
            (0..graph.node_count()).filter_map(|node| Some((forest.innermost(node)?, node)));
        let own_blocks = Lists::group(forest.loops().len(), owned);
        let mut found = Vec::new();
        for (index, cycle) in forest.loops().iter().enumerate().rev() {
            if cycle.entries.len() == 1 || cycle.is_absorbing {
                continue;
            }
            let declared = cycle.entries.iter().find(|&&entry| self.joins.cfg.declares_loop(entry));
            let header = *declared.unwrap_or(&cycle.entries[0]);
            let edges_to = |&entry: &Node| {
                let outside =
                    self.joins.sources(entry).filter(|&source| !forest.contains(index, source));
                outside.map(|source| (source, entry)).collect()
            };
            let nested = (index..forest.loops().len())
                .take_while(|&inner| forest.contains(index, forest.loops()[inner].entries[0]));
            let holds_tangle =
                nested.clone().skip(1).any(|inner| forest.loops()[inner].entries.len() > 1);
            let blocks: BTreeSet<Node> = nested
                .flat_map(|inner| own_blocks.of(inner))
                .copied()
                .take(self.limit.saturating_add(1))
                .collect();
            let blocks =
                (blocks.len() <= self.limit).then(|| self.with_declared_loops(blocks)).flatten();
            found.push(SharedLoop {
                header,
                is_tangled: self.is_tangle(cycle.parent) || holds_tangle,
                entries: cycle
                    .entries
                    .iter()
                    .filter(|&&entry| entry != header)
                    .map(edges_to)
                    .collect(),
                extents: blocks.map(|blocks| self.extent(blocks)).into_iter().collect(),
            });
        }
        found
    }

    /// Whether a cycle, or one around it, has several entries.
    fn is_tangle(&self, cycle: Option<usize>) -> bool {
        let loops = self.forest.loops();
        std::iter::successors(cycle, |&index| loops[index].parent)
            .any(|index| loops[index].entries.len() > 1)
    }

    fn extent(&self, blocks: Vec<Node>) -> Extent {
        let convergent = blocks.iter().find_map(|&node| self.convergent[node]);
        Extent { words: blocks.iter().map(|&node| self.words[node]).sum(), convergent, blocks }
    }
}
