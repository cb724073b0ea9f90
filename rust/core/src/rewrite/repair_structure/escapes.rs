//! Finds the edges that leave too many constructs at once, and the merges they could go by.

use crate::analysis::{Cfg, Construct, ConstructKind, Constructs, Node};

/// Longer ways are left to the structurizer, which flattens what nests this deep.
pub const MOST_HOPS: usize = 48;

pub struct Escape {
    pub source: Node,
    pub target: Node,
    /// The constructs whose merge blocks lead it out, the innermost first.
    pub hops: Vec<usize>,
}

/// At most one for each block. Nothing if some edge has no such way out.
pub fn find_escapes(cfg: &Cfg, constructs: &Constructs) -> Option<Vec<Escape>> {
    let mut escapes: Vec<Escape> = Vec::new();
    for &source in constructs.dominators.preorder() {
        let targets = cfg.graph().successors(source);
        for &target in targets {
            let hops = hops(constructs, source, target)?;
            if hops.is_empty() {
                continue;
            }
            // A phi cannot tell two edges from one block apart.
            let collides =
                hops.iter().any(|&hop| cfg.graph().has_edge(source, constructs.all()[hop].merge));
            if collides || escapes.last().is_some_and(|last| last.source == source) {
                return None;
            }
            escapes.push(Escape { source, target, hops });
        }
    }
    Some(escapes)
}

fn hops(constructs: &Constructs, source: Node, target: Node) -> Option<Vec<usize>> {
    let all = constructs.all();
    let is_beyond = |&index: &usize| !constructs.contains(&all[index], target);
    let Some(mut current) = constructs.innermost_index(source).filter(is_beyond) else {
        return Some(Vec::new());
    };
    let mut hops = Vec::new();
    while !may_leave(constructs, &all[current], target) {
        let is_passed = |index: &usize| is_beyond(index) && all[*index].merge != target;
        let around =
            all[current].nearest_loop.filter(|&index| all[index].continue_target != Some(target));
        let hop = around
            .filter(is_passed)
            .or(all[current].nearest_switch.filter(is_passed))
            .unwrap_or(current);
        if all[hop].kind == ConstructKind::Continue || hops.len() == MOST_HOPS {
            return None;
        }
        hops.push(hop);
        current = all[hop].parent.filter(is_beyond)?;
    }
    Some(hops)
}

/// Mesa's drivers miscompile a continue from inside two switches, though it is valid.
fn may_leave(constructs: &Constructs, construct: &Construct, target: Node) -> bool {
    let outside_switch =
        constructs.get(construct.nearest_switch).and_then(|inner| constructs.get(inner.parent));
    let is_in_two_switches = outside_switch.is_some_and(|outer| outer.nearest_switch.is_some());
    let continues = constructs
        .get(construct.nearest_loop)
        .is_some_and(|around| around.continue_target == Some(target));
    constructs.is_exit(construct, target) && !(continues && is_in_two_switches)
}
