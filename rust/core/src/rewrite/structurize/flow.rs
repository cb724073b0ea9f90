//! A function's graph, made reducible: a loop with several entries gets a *dispatch* node as its
//! header, and every edge to one of the entries goes there instead.

use std::ops::Range;

use crate::Diagnostic;
use crate::analysis::{
    Block, Cfg, Convergence, DeclaredMerge, Dominators, ENTRY, Graph, LoopForest, Node,
};
use crate::grammar::Op;
use crate::ir::Module;

/// A loop this deep takes the loops inside it into its own dispatch, which bounds the nesting of
/// the result and keeps the work linear.
pub const LOOP_DEPTH_CAP: usize = 64;
/// That would change which invocations meet at a convergent operation, so loops with one nest on,
/// for as long as the result is sure to stay within SPIR-V's limit.
const CONVERGENT_LOOP_DEPTH_CAP: usize = 400;
/// One `OpSwitch` may have 16,383 cases. Further entries go to the next dispatch node.
const DISPATCH_WIDTH: usize = 16_000;

/// A node that branches on the number of the entry that a jump was meant for.
pub struct Dispatch {
    pub loop_index: usize,
    /// The entries that it serves. If the loop has more, the next node serves those.
    pub entries: Range<usize>,
}

/// The first nodes are the function's blocks, and the rest are dispatch nodes.
pub struct Flow<'a> {
    pub cfg: &'a Cfg,
    pub forest: LoopForest,
    pub dominators: Dominators,
    /// The header of each loop.
    pub headers: Vec<Node>,
    pub is_convergent: Vec<bool>,
    /// The number of instructions in each block.
    pub weights: Vec<usize>,
    dispatches: Vec<Dispatch>,
    /// Where the edges to each block go.
    redirects: Vec<u32>,
    /// For each block that is reached through a dispatch, its number there.
    entry_numbers: Vec<Option<u32>>,
}

impl<'a> Flow<'a> {
    pub fn new(
        module: &Module,
        cfg: &'a Cfg,
        convergence: &Convergence,
    ) -> Result<Self, Diagnostic> {
        let survey = |block: &Block| {
            module.block_instructions(block.label).fold((0, false), |(weight, any), found| {
                (weight + 1, any || convergence.is_convergent(found))
            })
        };
        let (weights, is_convergent): (Vec<usize>, Vec<bool>) =
            cfg.blocks().iter().map(survey).unzip();
        let forest = find_loops(cfg, &is_convergent)?;

        let block_count = cfg.blocks().len();
        let mut redirects: Vec<u32> = (0..block_count as u32).collect();
        let mut entry_numbers = vec![None; block_count];
        let (mut headers, mut dispatches) = (Vec::new(), Vec::new());
        for (loop_index, found) in forest.loops().iter().enumerate() {
            let count = found.entries.len();
            let header = if count == 1 { found.entries[0] } else { block_count + dispatches.len() };
            headers.push(header);
            for (number, &entry) in (0..).zip(&found.entries) {
                redirects[entry] = header as u32;
                entry_numbers[entry] = (count > 1).then_some(number);
            }
            for start in (0..count).step_by(DISPATCH_WIDTH).filter(|_| count > 1) {
                dispatches.push(Dispatch {
                    loop_index,
                    entries: start..count.min(start + DISPATCH_WIDTH),
                });
            }
        }
        let dominators = Dominators::new(&Graph::new(0, |_, _| {}), ENTRY);
        let mut flow = Flow {
            cfg,
            forest,
            dominators,
            headers,
            is_convergent,
            weights,
            dispatches,
            redirects,
            entry_numbers,
        };
        let graph =
            Graph::new(flow.node_count(), |node, targets| targets.extend(flow.targets(node)));
        flow.dominators = Dominators::new(&graph, ENTRY);
        Ok(flow)
    }

    pub fn node_count(&self) -> usize {
        self.cfg.blocks().len() + self.dispatches.len()
    }

    pub fn dispatch(&self, node: Node) -> Option<&Dispatch> {
        self.dispatches.get(node.checked_sub(self.cfg.blocks().len())?)
    }

    pub fn reachable_block_count(&self) -> usize {
        self.dominators.preorder().len() - self.dispatches.len()
    }

    pub fn dispatch_loop_count(&self) -> usize {
        self.dispatches.iter().filter(|dispatch| dispatch.entries.start == 0).count()
    }

    /// For a block, where each of its distinct successors is now reached. There may be repeats.
    pub fn targets(&self, node: Node) -> impl Iterator<Item = Node> {
        let (successors, entries, overflow) = match self.dispatch(node) {
            None => (self.cfg.graph().successors(node), &[][..], None),
            Some(Dispatch { loop_index, entries }) => {
                let all = &self.forest.loops()[*loop_index].entries;
                (&[][..], &all[entries.clone()], (entries.end < all.len()).then_some(node + 1))
            }
        };
        let redirected = successors.iter().map(|&successor| self.redirect(successor));
        redirected.chain(entries.iter().copied()).chain(overflow)
    }

    /// Whether a node's branch stays an `OpSwitch`, or becomes one.
    pub fn is_switch(&self, node: Node) -> bool {
        let ending = self.cfg.blocks().get(node).map(|block| block.ending);
        let most_without_switch = if ending == Some(Op::Switch) { 1 } else { 2 };
        self.targets(node).nth(most_without_switch).is_some()
    }

    pub fn declared_merge(&self, node: Node) -> Option<DeclaredMerge> {
        self.dispatch(node).is_none().then(|| self.cfg.declared_merge(node))?
    }

    /// The node that an edge to this block now leads to.
    pub fn redirect(&self, block: Node) -> Node {
        self.redirects[block] as Node
    }

    /// If a block is reached through a dispatch, its number there.
    pub fn entry_number(&self, block: Node) -> Option<u32> {
        self.entry_numbers[block]
    }

    /// The innermost loop in whose cycles a node lies.
    pub fn natural_loop(&self, node: Node) -> Option<usize> {
        self.dispatch(node)
            .map(|dispatch| dispatch.loop_index)
            .or_else(|| self.forest.innermost(node))
    }

    pub fn is_in_loop(&self, index: usize, node: Node) -> bool {
        let block =
            self.dispatch(node).map_or(node, |d| self.forest.loops()[d.loop_index].entries[0]);
        self.forest.contains(index, block)
    }

    pub fn loop_headed_by(&self, node: Node) -> Option<usize> {
        self.natural_loop(node).filter(|&index| self.headers[index] == node)
    }

    pub fn is_back_edge(&self, from: Node, to: Node) -> bool {
        self.dominators.dominates(to, from)
    }
}

fn find_loops(cfg: &Cfg, is_convergent: &[bool]) -> Result<LoopForest, Diagnostic> {
    let absorbs = |depth, nodes: &[Node]| {
        depth > CONVERGENT_LOOP_DEPTH_CAP
            || (depth >= LOOP_DEPTH_CAP && !nodes.iter().any(|&node| is_convergent[node]))
    };
    let forest = LoopForest::new(cfg.graph(), ENTRY, absorbs);
    let is_too_deep = |&node: &Node| {
        is_convergent[node] && forest.depth(forest.innermost(node)) > CONVERGENT_LOOP_DEPTH_CAP
    };
    match (0..is_convergent.len()).find(is_too_deep).map(|node| cfg.block(node)) {
        Some(block) => {
            let message = format!(
                "block {} has a convergent operation inside more than {CONVERGENT_LOOP_DEPTH_CAP} loops",
                block.id
            );
            Err(Diagnostic::new("limit", block.label, message))
        }
        None => Ok(forest),
    }
}
