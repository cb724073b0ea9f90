//! Decides which loop each node is written in.
//!
//! A node on a loop's cycles must be inside it. One on the way out may be inside, on a break
//! path, or after the merge, and a convergent operation can tell the difference. So a loop keeps
//! what its merge instruction says it contains. A loop with no usable one keeps only its
//! [break paths](super::break_paths).

use super::break_paths::find_keepers;
use super::flow::{Flow, LOOP_DEPTH_CAP};
use crate::analysis::{Lists, Node};

/// A loop, or none for the function's top level.
pub type Scope = Option<usize>;

pub struct Placement {
    /// The scope that a jump to each node lands in. For a header, that is outside its loop.
    pub scopes: Vec<Scope>,
    /// The node that each is written under: its dominator, or the header of a loop that it follows.
    pub parents: Vec<Node>,
    /// The number of forward edges to each node.
    pub forward_edges: Vec<usize>,
    /// The instructions in each node and all that it dominates.
    pub weights: Vec<usize>,
    /// For each node, the nodes written under it in the same loop, in order.
    pub children: Lists,
    /// For each loop, the nodes that follow its merge block, in order.
    pub after_loop: Lists,
    /// For each loop, the block that can serve as its continue target.
    pub latches: Vec<Option<Node>>,
    loop_depths: Vec<usize>,
}

impl Placement {
    pub fn new(flow: &Flow<'_>) -> Placement {
        let (count, loop_count) = (flow.node_count(), flow.headers.len());
        let no_lists = Lists::group(0, std::iter::empty());
        let mut placement = Placement {
            scopes: vec![None; count],
            parents: vec![0; count],
            forward_edges: vec![0; count],
            weights: vec![0; count],
            children: no_lists.clone(),
            after_loop: no_lists,
            latches: Vec::new(),
            loop_depths: vec![0; loop_count],
        };
        for &node in flow.dominators.reverse_postorder().iter().rev() {
            placement.weights[node] += flow.weights.get(node).unwrap_or(&1);
            if let Some(parent) = flow.dominators.parent(node) {
                placement.weights[parent] += placement.weights[node];
            }
            for target in flow.targets(node).filter(|&target| !flow.is_back_edge(node, target)) {
                placement.forward_edges[target] += 1;
            }
        }
        placement.assign_scopes(flow);
        placement.choose_latches(flow);
        placement.link_children(flow);
        placement
    }

    pub fn depth(&self, scope: Scope) -> usize {
        scope.map_or(0, |index| self.loop_depths[index])
    }

    /// Whether a node is the continue target of the loop around it.
    pub fn is_latch(&self, node: Node) -> bool {
        self.scopes[node].is_some_and(|index| self.latches[index] == Some(node))
    }

    fn outer(&self, flow: &Flow<'_>, scope: Scope) -> Scope {
        self.scopes[flow.headers[scope?]]
    }

    /// The scope that a node's own instructions are in.
    fn inner_scope(&self, flow: &Flow<'_>, node: Node) -> Scope {
        flow.loop_headed_by(node).or(self.scopes[node])
    }

    fn common_scope(&self, flow: &Flow<'_>, mut first: Scope, mut second: Scope) -> Scope {
        while first != second {
            let deeper =
                if self.depth(first) > self.depth(second) { &mut first } else { &mut second };
            *deeper = self.outer(flow, *deeper);
        }
        first
    }

    /// A node starts in the innermost scope that holds all jumps to it, and moves out from there.
    fn assign_scopes(&mut self, flow: &Flow<'_>) {
        let is_declared: Vec<bool> =
            (0..flow.headers.len()).map(|index| has_usable_merge(flow, index)).collect();
        let keepers = find_keepers(flow, self);
        let mut is_seen = vec![false; flow.node_count()];
        // A declared merge block or continue target is no deeper than its header says.
        let mut depth_limits = vec![usize::MAX; flow.node_count()];
        for &node in flow.dominators.reverse_postorder() {
            let own_loop = flow.loop_headed_by(node);
            let floor =
                own_loop.map_or(flow.natural_loop(node), |index| flow.forest.loops()[index].parent);
            let limit = depth_limits[node].min(own_loop.map_or(usize::MAX, |_| LOOP_DEPTH_CAP));
            let mut scope = self.scopes[node];
            while let Some(index) = scope.filter(|_| scope != floor)
                && (self.depth(scope) > limit
                    || !(is_declared[index] || keepers[node].keeps(index)))
            {
                scope = self.outer(flow, scope);
            }
            self.scopes[node] = scope;
            if let Some(index) = own_loop {
                self.loop_depths[index] = self.depth(scope) + 1;
            }

            let inner = self.inner_scope(flow, node);
            for target in flow.targets(node).filter(|&target| !flow.is_back_edge(node, target)) {
                let so_far = if std::mem::replace(&mut is_seen[target], true) {
                    self.scopes[target]
                } else {
                    inner
                };
                self.scopes[target] = self.common_scope(flow, so_far, inner);
            }
            let Some(declared) = flow.declared_merge(node) else {
                continue;
            };
            let merge_scope = if declared.continue_target.is_some() { scope } else { inner };
            for (block, scope) in
                [(Some(declared.merge), merge_scope), (declared.continue_target, inner)]
            {
                if let Some(named) = block
                    .map(|block| flow.redirect(block))
                    .filter(|&named| flow.dominators.dominates(node, named))
                {
                    depth_limits[named] = depth_limits[named].min(self.depth(scope));
                }
            }
        }
    }

    /// A loop's only back-edge block is its continue target, if it does nothing else but leave.
    fn choose_latches(&mut self, flow: &Flow<'_>) {
        let mut sources = vec![Vec::new(); flow.headers.len()];
        for &node in flow.dominators.reverse_postorder() {
            for header in flow.targets(node).filter(|&target| flow.is_back_edge(node, target)) {
                flow.loop_headed_by(header).into_iter().for_each(|index| sources[index].push(node));
            }
        }
        let latch = |(index, sources): (usize, &Vec<Node>)| {
            let &[latch] = &sources[..] else { return None };
            let leaves = |target| {
                flow.is_back_edge(latch, target)
                    || self.depth(self.scopes[target]) < self.loop_depths[index]
            };
            let fits = self.inner_scope(flow, latch) == Some(index)
                && !flow.is_switch(latch)
                && flow.targets(latch).all(leaves);
            fits.then_some(latch)
        };
        self.latches = sources.iter().enumerate().map(latch).collect();
    }

    fn link_children(&mut self, flow: &Flow<'_>) {
        let (mut children, mut after_loop) = (Vec::new(), Vec::new());
        for &node in flow.dominators.reverse_postorder() {
            let Some(dominator) = flow.dominators.parent(node) else { continue };
            let own = self.scopes[node];
            let around = std::iter::successors(self.inner_scope(flow, dominator), |&index| {
                self.outer(flow, Some(index))
            });
            let left = around.take_while(|&index| Some(index) != own).last();
            self.parents[node] = left.map_or(dominator, |index| flow.headers[index]);
            match left {
                _ if self.is_latch(node) => {}
                Some(index) => after_loop.push((index, node)),
                None => children.push((dominator, node)),
            }
        }
        self.children = Lists::group(flow.node_count(), children.iter().copied());
        self.after_loop = Lists::group(flow.headers.len(), after_loop.iter().copied());
    }
}

/// Whether a loop's header declares a merge block that could be where the loop ends.
fn has_usable_merge(flow: &Flow<'_>, index: usize) -> bool {
    let header = flow.headers[index];
    let declared =
        flow.declared_merge(header).filter(|declared| declared.continue_target.is_some());
    declared.is_some_and(|declared| {
        let sources = flow.cfg.graph().predecessors(declared.merge);
        let follows = sources.iter().any(|&source| flow.dominators.dominates(header, source));
        !flow.forest.contains(index, declared.merge)
            && (follows || !flow.dominators.is_reachable(declared.merge))
    })
}
