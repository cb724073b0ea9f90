//! Which joins are shared between arms, and do not simply follow them.

use crate::analysis::{Cfg, ConstructKind, Constructs, Dominators, Lists, LoopForest, Node};

pub struct Joins<'a> {
    pub cfg: &'a Cfg,
    pub dominators: &'a Dominators,
    pub constructs: &'a Constructs,
}

impl Joins<'_> {
    /// The blocks that branch to a block, other than by a back edge. One that only a merge
    /// instruction leads to counts too, since the rules of structure hold for it.
    pub fn sources(&self, node: Node) -> impl Iterator<Item = Node> {
        let is_forward = move |&source: &Node| {
            let is_live = self.dominators.is_reachable(source);
            let tree = if is_live { self.dominators } else { &self.constructs.dominators };
            tree.is_reachable(source) && !tree.dominates(node, source)
        };
        self.cfg.graph().predecessors(node).iter().copied().filter(is_forward)
    }

    pub fn has_back_edge(&self, node: Node) -> bool {
        self.cfg
            .graph()
            .predecessors(node)
            .iter()
            .any(|&source| self.dominators.dominates(node, source))
    }

    /// What the merge instructions say on whether a join is shared, if they settle it.
    pub fn declared_verdict(&self, join: Node) -> Option<bool> {
        let tree = self.constructs;
        let above = tree.dominators.parent(join)?;
        if self.cfg.declared_merge(above).is_some_and(|declared| {
            declared.merge == join || declared.continue_target == Some(join)
        }) {
            return Some(false);
        }
        let around = tree.enclosing(join)?;
        if !self.sources(join).all(|source| tree.contains(around, source)) {
            return None;
        }
        let leaves_an_arm = |source| {
            tree.innermost(source).is_some_and(|inner| {
                inner.header != around.header && inner.continue_target.is_none()
            })
        };
        if around.kind == ConstructKind::Switch && around.header == above {
            // One case may fall through to another.
            let is_case = self.cfg.graph().has_edge(above, join);
            let cases = self.sources(join).filter(|&source| source != above);
            return Some(!is_case || cases.count() > 1 || self.sources(join).any(leaves_an_arm));
        }
        (around.kind == ConstructKind::Selection && self.sources(join).any(leaves_an_arm))
            .then_some(true)
    }

    /// Marks each block that some path from its immediate dominator goes round, to meet the
    /// block's own paths later. Such a join can only be structured under a test of a selector.
    /// Meeting by a break or a continue does not count.
    pub fn bypassed(&self, forest: &LoopForest) -> Vec<bool> {
        let (graph, dominators) = (self.cfg.graph(), self.dominators);
        let (count, preorder) = (graph.node_count(), dominators.preorder());
        let children = Lists::group(
            count,
            preorder.iter().filter_map(|&node| Some((dominators.parent(node)?, node))),
        );
        let is_latch = |node| {
            graph
                .successors(node)
                .iter()
                .any(|&target| target != node && dominators.dominates(target, node))
        };
        let may_meet: Vec<bool> = (0..count).map(|node| !is_latch(node)).collect();
        let (mut marks, mut latest_sources, mut path) =
            (vec![false; count], vec![None; count], Vec::new());
        for &node in preorder {
            path.truncate(path.partition_point(|&above| dominators.dominates(above, node)));
            path.push(node);
            for &meeting in graph.successors(node) {
                if !may_meet[meeting] || dominators.dominates(meeting, node) {
                    continue;
                }
                // The ways to two sources that are neighbours in preorder part at one block.
                let Some(other) = latest_sources[meeting].replace(node) else { continue };
                let depth = path.partition_point(|&above| dominators.dominates(above, other));
                let fork = path[depth - 1];
                let position = dominators.preorder_index(other);
                let earlier = children
                    .of(fork)
                    .partition_point(|&child| dominators.preorder_index(child) <= position);
                let toward_other = earlier.checked_sub(1).map(|index| children.of(fork)[index]);
                if forest.innermost(fork).is_none_or(|index| forest.contains(index, meeting)) {
                    toward_other
                        .into_iter()
                        .chain([path[depth]])
                        .for_each(|side| marks[side] = true);
                }
            }
        }
        marks
    }
}
