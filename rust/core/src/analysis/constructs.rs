//! The tree of constructs that a function's merge instructions declare.

use super::{Cfg, DeclaredMerge, Dominators, ENTRY, Graph, Node};
use crate::grammar::Op;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConstructKind {
    Selection,
    Switch,
    /// A loop without its continue construct, which is its sibling in the tree.
    Loop,
    Continue,
}

impl ConstructKind {
    pub fn name(self) -> &'static str {
        match self {
            ConstructKind::Selection => "selection",
            ConstructKind::Switch => "switch",
            ConstructKind::Loop => "loop",
            ConstructKind::Continue => "continue",
        }
    }
}

#[derive(Clone, Copy)]
pub struct Construct {
    pub kind: ConstructKind,
    /// Its first block: the header, or for a continue construct the continue target.
    pub entry: Node,
    /// The block with the merge instruction.
    pub header: Node,
    pub merge: Node,
    pub continue_target: Option<Node>,
    pub parent: Option<usize>,
    /// 1 for an outermost construct.
    pub depth: usize,
    /// The nearest loop or continue construct, itself included.
    pub nearest_loop: Option<usize>,
    /// The nearest switch inside that, itself included.
    pub nearest_switch: Option<usize>,
    /// The nearest continue construct, itself included, whatever loops lie between.
    pub nearest_continue: Option<usize>,
}

/// Constructs are defined by *structural* dominance, which counts merge and continue edges.
pub struct Constructs {
    pub graph: Graph,
    pub dominators: Dominators,
    constructs: Vec<Construct>,
    innermost: Vec<Option<usize>>,
    /// For each block, the innermost construct that it does not head.
    enclosing: Vec<Option<usize>>,
}

impl Constructs {
    pub fn new(cfg: &Cfg) -> Constructs {
        let graph = cfg.structural_graph();
        let dominators = Dominators::new(&graph, ENTRY);
        let unplaced = vec![None; graph.node_count()];
        let mut tree = Constructs {
            graph,
            dominators,
            constructs: Vec::new(),
            innermost: unplaced.clone(),
            enclosing: unplaced,
        };
        for index in 0..tree.dominators.preorder().len() {
            tree.place(cfg, tree.dominators.preorder()[index]);
        }
        tree
    }

    /// A merge block or continue target that its header dominates is that header's child, so the
    /// immediate dominator says which constructs end or begin at a block.
    fn place(&mut self, cfg: &Cfg, node: Node) {
        let mut current = None;
        if let Some(above) = self.dominators.parent(node) {
            current = match cfg.declared_merge(above) {
                Some(declared) if declared.merge == node => self.enclosing[above],
                Some(declared) if declared.continue_target == Some(node) => {
                    self.open(ConstructKind::Continue, node, above, declared, self.enclosing[above])
                }
                _ => self.innermost[above],
            };
        }
        self.enclosing[node] = current;
        if let Some(declared) = cfg.declared_merge(node) {
            let kind = match declared.continue_target {
                Some(target) if target == node => ConstructKind::Continue,
                Some(_) => ConstructKind::Loop,
                None if cfg.block(node).ending == Op::Switch => ConstructKind::Switch,
                None => ConstructKind::Selection,
            };
            current = self.open(kind, node, node, declared, current);
        }
        self.innermost[node] = current;
    }

    fn open(
        &mut self,
        kind: ConstructKind,
        entry: Node,
        header: Node,
        DeclaredMerge { merge, continue_target }: DeclaredMerge,
        parent: Option<usize>,
    ) -> Option<usize> {
        let own = Some(self.constructs.len());
        let outer = parent.map(|index| self.constructs[index]);
        let outer_loop = outer.and_then(|outer| outer.nearest_loop);
        let (nearest_loop, nearest_switch) = match kind {
            ConstructKind::Loop | ConstructKind::Continue => (own, None),
            ConstructKind::Switch => (outer_loop, own),
            ConstructKind::Selection => (outer_loop, outer.and_then(|outer| outer.nearest_switch)),
        };
        let depth = outer.map_or(0, |outer| outer.depth) + 1;
        self.constructs.push(Construct {
            kind,
            entry,
            header,
            merge,
            continue_target,
            parent,
            depth,
            nearest_loop,
            nearest_switch,
            nearest_continue: match kind {
                ConstructKind::Continue => own,
                _ => outer.and_then(|outer| outer.nearest_continue),
            },
        });
        own
    }

    /// Parents come before their children.
    pub fn all(&self) -> &[Construct] {
        &self.constructs
    }

    pub fn get(&self, index: Option<usize>) -> Option<&Construct> {
        Some(&self.constructs[index?])
    }

    /// The innermost construct that holds a block. A header is in its own construct.
    pub fn innermost(&self, node: Node) -> Option<&Construct> {
        self.get(self.innermost[node])
    }

    /// The same, as an index into [`Self::all`].
    pub fn innermost_index(&self, node: Node) -> Option<usize> {
        self.innermost[node]
    }

    /// The innermost construct that holds a block, other than the one it heads.
    pub fn enclosing(&self, node: Node) -> Option<&Construct> {
        self.get(self.enclosing[node])
    }

    pub fn contains(&self, construct: &Construct, node: Node) -> bool {
        let is_under = |above| self.dominators.dominates(above, node);
        is_under(construct.entry)
            && !is_under(construct.merge)
            && !(construct.kind == ConstructKind::Loop
                && construct.continue_target.is_some_and(is_under))
    }

    /// Whether a branch from directly inside a construct may leave it for `target`.
    pub(crate) fn is_exit(&self, construct: &Construct, target: Node) -> bool {
        let leaves_loop = |around: &Construct| match around.kind {
            ConstructKind::Loop => target == around.merge || Some(target) == around.continue_target,
            _ => construct.kind == ConstructKind::Continue && target == around.header,
        };
        target == construct.merge
            || self.get(construct.nearest_switch).is_some_and(|switch| target == switch.merge)
            || self.get(construct.nearest_loop).is_some_and(leaves_loop)
    }
}
