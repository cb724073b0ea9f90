//! Valid structured control flow that naga turns into other statements than it means.

use std::iter::successors;

use spvkit_core::analysis::{Cfg, Construct, ConstructKind, Constructs, Node};
use spvkit_core::grammar::Op;
use spvkit_core::ir::{Module, Slot};

/// The terminators at fault: switches, and any one in a function whose blocks are badly laid out.
pub fn misread_branches(module: &Module) -> Vec<Slot> {
    let mut found = Vec::new();
    for &function in module.functions() {
        let cfg = Cfg::new(module, function);
        if cfg.blocks().len() > 1 {
            let flow = Flow { module, tree: Constructs::new(&cfg), cfg };
            found.extend(flow.faults().into_iter().map(|node| flow.cfg.block(node).last));
        }
    }
    found
}

struct Flow<'m> {
    module: &'m Module,
    cfg: Cfg,
    tree: Constructs,
}

impl Flow<'_> {
    fn faults(&self) -> Vec<Node> {
        let mut nodes = Vec::new();
        let mut is_left = vec![false; self.cfg.blocks().len()];
        for node in 0..self.cfg.blocks().len() {
            nodes.extend(self.is_misplaced(node).then_some(node));
            nodes.extend(self.switch_ended_by_if(node).map(|switch| switch.header));
            for switch in self.switches_left_by(node) {
                if std::mem::replace(&mut is_left[switch.header], true) {
                    break;
                }
                nodes.push(switch.header);
            }
        }
        for construct in self.tree.all() {
            match construct.kind {
                ConstructKind::Switch if !self.has_separate_cases(construct) => {
                    nodes.push(construct.header);
                }
                ConstructKind::Continue => nodes.extend(self.misread_back_edge(construct)),
                _ => {}
            }
        }
        nodes.sort_unstable();
        nodes.dedup();
        nodes
    }

    fn ending(&self, node: Node) -> Op {
        self.module.get(self.cfg.block(node).last).op()
    }

    /// A block that nothing has named yet is put in the function's outermost scope, and runs.
    fn is_misplaced(&self, node: Node) -> bool {
        let dominators = &self.tree.dominators;
        !dominators.is_reachable(node) || dominators.parent(node).is_some_and(|above| above > node)
    }

    /// A loop's `break` would leave only the innermost switch, and with that gone only the next.
    fn switches_left_by(&self, node: Node) -> impl Iterator<Item = &Construct> {
        let leaves_loop = |within: &&Construct| {
            let outer = self.tree.get(within.nearest_loop);
            outer.is_some_and(|outer| self.cfg.graph().has_edge(node, outer.merge))
        };
        let within = self.tree.innermost(node).filter(leaves_loop);
        let first = within.and_then(|within| self.tree.get(within.nearest_switch));
        successors(first, |switch| self.tree.get(self.tree.get(switch.parent)?.nearest_switch))
    }

    /// A case that ends in an `if` falls through.
    fn switch_ended_by_if(&self, node: Node) -> Option<&Construct> {
        self.tree.innermost(node).filter(|innermost| {
            innermost.kind == ConstructKind::Switch
                && self.ending(node) == Op::BranchConditional
                && self.module.get(self.cfg.block(innermost.header).last).words().len() > 3
        })
    }

    fn has_separate_cases(&self, switch: &Construct) -> bool {
        let (graph, dominators) = (self.cfg.graph(), &self.tree.dominators);
        let is_own_case = |case| {
            let mut sources = graph.predecessors(case).iter();
            self.tree.enclosing(case).is_some_and(|around| around.header == switch.header)
                && sources.all(|&from| from == switch.header || dominators.dominates(case, from))
        };
        let mut cases = graph.successors(switch.header).iter();
        cases.all(|&case| case == switch.merge || is_own_case(case))
    }

    /// naga knows a back edge only as a branch to a block with no other role, and `break if` only
    /// while the loop is the last statement so far.
    fn misread_back_edge(&self, construct: &Construct) -> Option<Node> {
        let (graph, dominators) = (self.cfg.graph(), &self.tree.dominators);
        let header = construct.header;
        let &latch =
            graph.predecessors(header).iter().find(|&&from| dominators.dominates(header, from))?;
        let is_misread = if self.ending(latch) == Op::Branch {
            self.role(header) == Some(Role::Exit)
        } else {
            construct.entry != header
                && (self.role(header).is_some()
                    || latch > construct.merge
                    || graph.successors(latch).len() == 1)
        };
        is_misread.then_some(latch)
    }

    fn role(&self, node: Node) -> Option<Role> {
        let above = self.tree.dominators.parent(node)?;
        let declared = self.cfg.declared_merge(above)?;
        if declared.continue_target.is_none() && self.ending(above) != Op::Switch {
            return (declared.merge == node).then_some(Role::Join);
        }
        (declared.merge == node || declared.continue_target == Some(node)).then_some(Role::Exit)
    }
}

/// What a branch to a block means to the construct before it.
#[derive(PartialEq)]
enum Role {
    /// The end of an `if`.
    Join,
    /// A `break` or a `continue`.
    Exit,
}
