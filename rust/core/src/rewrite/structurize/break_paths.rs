//! Finds the exit paths that stay inside a loop with no usable merge instruction.

use super::flow::Flow;
use super::placement::Placement;
use crate::analysis::Node;

/// An exit path of more instructions than this goes after the loop, where invocations that
/// left in different iterations run it together.
const SHORT_EXIT_WEIGHT: usize = 128;

/// Which of the loops that a node is on the way out of hold on to it.
#[derive(Clone, Copy, PartialEq)]
pub enum Keeper {
    None,
    /// The path is short and has no convergent operation, and staying saves a selector.
    Any,
    /// The path is an arm of a selection that is declared inside this loop.
    Loop(usize),
}

impl Keeper {
    pub fn keeps(self, index: usize) -> bool {
        self == Keeper::Any || self == Keeper::Loop(index)
    }
}

pub fn find_keepers(flow: &Flow<'_>, placement: &Placement) -> Vec<Keeper> {
    let Placement { forward_edges, weights, .. } = placement;
    let (regions, selections) = (Region::of_each_node(flow), declared_selections(flow));
    let is_short = |exit: Node| {
        forward_edges[exit] == 1 && regions[exit].is_plain && weights[exit] <= SHORT_EXIT_WEIGHT
    };
    let goes_on = |exit: Node| {
        forward_edges[exit] != 1 || regions[exit].least_target_depth <= flow.dominators.depth(exit)
    };
    let mut keepers = vec![Keeper::None; flow.node_count()];
    for (index, exits) in exits_of_each_loop(flow).iter().enumerate() {
        // One exit goes after the merge where that needs no selector: the rest end the function.
        let mut candidates = exits.iter().filter(|&&exit| !is_short(exit) || goes_on(exit));
        let main = match (candidates.next(), candidates.next()) {
            (None, _) => exits.iter().max_by_key(|&&exit| weights[exit]),
            (only, None) => only,
            _ => None,
        };
        let onward_count = exits.iter().filter(|&&exit| goes_on(exit)).count();
        for &exit in exits.iter().filter(|&exit| forward_edges[*exit] == 1 && Some(exit) != main) {
            // An arm may be a bare break, unless another exit shows that the loop ends elsewhere.
            let ends_elsewhere = onward_count > usize::from(goes_on(exit));
            if is_short(exit) {
                keepers[exit] = Keeper::Any;
            } else if ends_elsewhere && selections[exit].is_some_and(|it| it.is_in(flow, index)) {
                keepers[exit] = Keeper::Loop(index);
            }
        }
    }
    for &node in flow.dominators.reverse_postorder() {
        if let (Keeper::None, Some(parent)) = (keepers[node], flow.dominators.parent(node)) {
            keepers[node] = keepers[parent];
        }
    }
    keepers
}

fn exits_of_each_loop(flow: &Flow<'_>) -> Vec<Vec<Node>> {
    let mut exits = vec![Vec::new(); flow.headers.len()];
    for &node in flow.dominators.reverse_postorder() {
        if let Some(index) = flow.natural_loop(node) {
            exits[index]
                .extend(flow.targets(node).filter(|&target| !flow.is_in_loop(index, target)));
        }
    }
    exits
}

#[derive(Clone, Copy)]
struct Selection {
    header: Node,
    merge: Node,
}

impl Selection {
    fn is_in(self, flow: &Flow<'_>, index: usize) -> bool {
        flow.is_in_loop(index, self.header)
            && (flow.is_in_loop(index, self.merge) || !flow.dominators.is_reachable(self.merge))
    }
}

/// For each node, the innermost declared selection that it is in an arm of.
fn declared_selections(flow: &Flow<'_>) -> Vec<Option<Selection>> {
    let mut selections: Vec<Option<Selection>> = vec![None; flow.node_count()];
    for &node in flow.dominators.reverse_postorder() {
        let Some(header) = flow.dominators.parent(node) else { continue };
        let declared = flow.declared_merge(header).filter(|found| found.continue_target.is_none());
        let opened = declared.map(|found| Selection { header, merge: found.merge });
        selections[node] = match opened.or(selections[header]) {
            Some(ended) if ended.merge == node => selections[ended.header],
            open => open,
        };
    }
    selections
}

/// A node together with all that it dominates.
#[derive(Clone, Copy)]
struct Region {
    /// Whether it has no loop and no convergent operation.
    is_plain: bool,
    /// In the dominator tree. An edge leaves the region if its target is no deeper than the node.
    least_target_depth: usize,
}

impl Region {
    fn of_each_node(flow: &Flow<'_>) -> Vec<Region> {
        let mut regions =
            vec![Region { is_plain: true, least_target_depth: usize::MAX }; flow.node_count()];
        for &node in flow.dominators.reverse_postorder().iter().rev() {
            let depths = flow.targets(node).map(|target| flow.dominators.depth(target));
            let own = Region {
                is_plain: flow.loop_headed_by(node).is_none()
                    && flow.is_convergent.get(node) == Some(&false),
                least_target_depth: depths.min().unwrap_or(usize::MAX),
            };
            regions[node] = regions[node].joined(own);
            if let Some(parent) = flow.dominators.parent(node) {
                regions[parent] = regions[parent].joined(regions[node]);
            }
        }
        regions
    }

    fn joined(self, other: Region) -> Region {
        Region {
            is_plain: self.is_plain && other.is_plain,
            least_target_depth: self.least_target_depth.min(other.least_target_depth),
        }
    }
}
