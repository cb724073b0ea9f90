//! Carries what a jump takes with it through the new blocks on its way: where it is going, and
//! the values for the phis of its target.
//!
//! Only one jump is under way at a time, so all targets share a few *channels*, and the number of
//! phis at a join does not grow with the number of targets behind it.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::arrivals::{Arrival, Origin, arrivals};
use super::flow::Flow;
use super::numbers::Numbers;
use super::plan::{BlockIndex, Content, Merge, Plan};
use crate::Diagnostic;
use crate::analysis::{Lists, Node};
use crate::grammar::Op;
use crate::ir::{Field, Id, LimitError, Module, Slot};
use crate::model::Type;
use crate::rewrite::Editor;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Channel {
    /// The number of the jump's stop.
    Stop,
    /// The number of its target among the entries of a dispatch.
    Entry,
    /// The value for one of the target's phis of this type.
    Phi { type_id: Id, key: u32 },
}

pub struct Routes {
    /// For each planned block, the selector that it branches on, if it is new and has a choice.
    pub selectors: Vec<Option<Id>>,
    /// The phis made for new blocks, not yet in the function.
    pub phis: Vec<(BlockIndex, Slot)>,
    pub numbers: Numbers,
}

/// A channel's value on each edge into a block, with the label of the edge's source.
type Incoming = SmallVec<[(Option<Id>, Id); 4]>;

/// Gives the function's own phis an entry for each new predecessor, and finds the selectors.
pub fn route(
    editor: &mut Editor<'_>,
    flow: &Flow<'_>,
    plan: &Plan,
    labels: &[Id],
) -> Result<Routes, Diagnostic> {
    let mut router = Router {
        editor,
        flow,
        plan,
        arrivals: &arrivals(flow, plan, labels),
        numbers: Numbers::default(),
        channel: Channel::Stop,
        round: 0,
        arguments: vec![(0, Id(0)); flow.cfg.graph().edge_count()],
        values: vec![(0, None); plan.blocks.len()],
        phis: Vec::new(),
    };
    for (channel, phis) in group_phis(router.editor.module, flow, plan) {
        router.select(channel);
        phis.iter().try_for_each(|&(node, phi)| router.record_arguments(node, phi))?;
        phis.iter().try_for_each(|&(node, phi)| router.rewire(node, phi))?;
    }
    let mut selectors = vec![None; plan.blocks.len()];
    for channel in [Channel::Stop, Channel::Entry] {
        router.select(channel);
        for &block in
            plan.layout.iter().filter(|&&block| selector_of(flow, plan, block) == Some(channel))
        {
            router.resolve(block)?;
            selectors[block] = router.known(block).flatten();
        }
    }
    Ok(Routes { selectors, phis: router.phis, numbers: router.numbers })
}

fn selector_of(flow: &Flow<'_>, plan: &Plan, block: BlockIndex) -> Option<Channel> {
    match plan.blocks[block].content {
        Content::IsGoingTo(_) | Content::IsGoingPast(_) => Some(Channel::Stop),
        Content::Node(node) if plan.blocks[block].edges.len() > 1 => {
            flow.dispatch(node).map(|_| Channel::Entry)
        }
        _ => None,
    }
}

/// A block's nth phi of a type takes that type's nth channel. A variable pointer must stay within
/// one buffer, so each has a channel to itself.
fn group_phis(
    module: &Module,
    flow: &Flow<'_>,
    plan: &Plan,
) -> BTreeMap<Channel, Vec<(Node, Slot)>> {
    let mut groups: BTreeMap<Channel, Vec<_>> = BTreeMap::new();
    let blocks = flow.cfg.blocks().iter().enumerate();
    for (node, block) in blocks.filter(|&(node, _)| plan.phi_homes[node].is_some()) {
        let mut counts: FxHashMap<Id, u32> = FxHashMap::default();
        for phi in module.block_instructions(block.label).filter(|found| found.op() == Op::Phi) {
            let count = counts.entry(phi.id(Field::ResultType)).or_default();
            *count += 1;
            let is_pointer = phi.ty().is_some_and(Type::is_logical_pointer);
            let key = if is_pointer { phi.result_id().0 } else { *count };
            groups
                .entry(Channel::Phi { type_id: phi.id(Field::ResultType), key })
                .or_default()
                .push((node, phi.slot()));
        }
    }
    groups
}

/// Works on one channel at a time. Table entries count only if they are of the current round.
struct Router<'a, 'm> {
    editor: &'a mut Editor<'m>,
    flow: &'a Flow<'a>,
    plan: &'a Plan,
    arrivals: &'a Lists<Arrival>,
    numbers: Numbers,
    channel: Channel,
    round: u32,
    /// What each of the function's own edges gives to the channel.
    arguments: Vec<(u32, Id)>,
    /// The channel's value in each new block. None means that no jump there uses it.
    values: Vec<(u32, Option<Id>)>,
    phis: Vec<(BlockIndex, Slot)>,
}

impl Router<'_, '_> {
    fn select(&mut self, channel: Channel) {
        self.channel = channel;
        self.round += 1;
    }

    fn known(&self, block: BlockIndex) -> Option<Option<Id>> {
        let (round, value) = self.values[block];
        (round == self.round).then_some(value)
    }

    fn argument(&self, edge: usize) -> Option<Id> {
        let (round, value) = self.arguments[edge];
        (round == self.round).then_some(value)
    }

    fn record_arguments(&mut self, node: Node, phi: Slot) -> Result<(), Diagnostic> {
        let (cfg, dominators) = (self.flow.cfg, &self.flow.dominators);
        let refuse = |fault, source| {
            let message =
                format!("the OpPhi has {fault} for the predecessor {}", cfg.block(source).id);
            Err(Diagnostic::new("phi-entries", phi, message))
        };
        let live_edge = |source| {
            cfg.graph().edge_index(source, node).filter(|_| dominators.is_reachable(source))
        };
        for (value, label) in self.editor.module.get(phi).incoming() {
            let Some(source) = cfg.node(label) else { continue };
            let Some(edge) = live_edge(source) else { continue };
            if self.argument(edge).is_some_and(|other| other != value) {
                return refuse("two different values", source);
            }
            self.arguments[edge] = (self.round, value);
        }
        let is_missing =
            |&&source: &&Node| live_edge(source).is_some_and(|edge| self.argument(edge).is_none());
        cfg.graph()
            .predecessors(node)
            .iter()
            .find(is_missing)
            .map_or(Ok(()), |&source| refuse("no entry", source))
    }

    fn rewire(&mut self, node: Node, phi: Slot) -> Result<(), LimitError> {
        let Some(home) = self.plan.phi_homes[node] else { return Ok(()) };
        for &arrival in self.arrivals.of(home) {
            if let Some(source) = self.unresolved_source(arrival) {
                self.resolve(source)?;
            }
        }
        let incoming = self.incoming_values(home)?;
        let result = self.editor.module.get(phi).result_id();
        let operands = self.phi_operands(result, incoming)?;
        self.editor.module.replace(phi, Op::Phi, &operands)
    }

    /// Finds the channel's value in a new block, and in those through which it gets there.
    fn resolve(&mut self, start: BlockIndex) -> Result<(), LimitError> {
        // New blocks can form a cycle, through a dispatch. Its header gets a phi at once, which
        // ends the walk there, and that phi's operands are found afterwards.
        let mut headers = Vec::new();
        self.walk(start, false, &mut headers)?;
        while let Some((header, result)) = headers.pop() {
            self.walk(header, true, &mut headers)?;
            let incoming = self.incoming_values(header)?;
            self.add_phi(header, result, incoming)?;
        }
        Ok(())
    }

    /// Resolves the blocks that lead to `start`, and then `start` unless it is an open header.
    fn walk(
        &mut self,
        start: BlockIndex,
        is_open: bool,
        headers: &mut Vec<(BlockIndex, Id)>,
    ) -> Result<(), LimitError> {
        let mut stack = vec![(start, 0)];
        while let Some((block, position)) = stack.pop() {
            let is_root = is_open && stack.is_empty();
            if !is_root && self.known(block).is_some() {
                continue;
            }
            if !is_root && matches!(self.plan.blocks[block].merge, Merge::Loop { .. }) {
                let result = self.editor.module.fresh_id()?;
                self.values[block] = (self.round, Some(result));
                headers.push((block, result));
            } else if let Some(&arrival) = self.arrivals.of(block).get(position) {
                stack.push((block, position + 1));
                stack.extend(self.unresolved_source(arrival).map(|source| (source, 0)));
            } else if !is_root {
                self.values[block] = (self.round, self.join(block)?);
            }
        }
        Ok(())
    }

    /// The source of an edge, if it only passes the channel on and its value is not known yet.
    fn unresolved_source(&self, arrival: Arrival) -> Option<BlockIndex> {
        let passes_on = match arrival.origin {
            Origin::Earlier => true,
            Origin::Dispatch { .. } => self.channel != Channel::Stop,
            Origin::Block { .. } => false,
        };
        Some(arrival.source()).filter(|&source| passes_on && self.known(source).is_none())
    }

    /// The channel's value in a new block whose predecessors are resolved.
    fn join(&mut self, block: BlockIndex) -> Result<Option<Id>, LimitError> {
        let incoming = self.incoming_values(block)?;
        let value = incoming.iter().find_map(|&(value, _)| value);
        // A phi that is not in the function yet has no parent either.
        let is_global = |id| {
            self.editor
                .module
                .definition(id)
                .is_some_and(|found| found.parent().is_none() && found.op() != Op::Phi)
        };
        let others = || incoming.iter().map(|&(other, _)| other).filter(|&other| other != value);
        if others().all(|other| other.is_none())
            && (others().next().is_none() || value.is_some_and(is_global))
        {
            return Ok(value);
        }
        let result = self.editor.module.fresh_id()?;
        self.add_phi(block, result, incoming)?;
        Ok(Some(result))
    }

    fn add_phi(
        &mut self,
        block: BlockIndex,
        result: Id,
        incoming: Incoming,
    ) -> Result<(), LimitError> {
        let operands = self.phi_operands(result, incoming)?;
        self.phis.push((block, self.editor.module.create(Op::Phi, &operands)?));
        Ok(())
    }

    fn phi_operands(&mut self, result: Id, incoming: Incoming) -> Result<Vec<u32>, LimitError> {
        let type_id = match self.channel {
            Channel::Phi { type_id, .. } => type_id,
            Channel::Stop | Channel::Entry => self.editor.globals.u32_type(self.editor.module)?,
        };
        self.editor.phi_operands(type_id, result, incoming)
    }

    fn incoming_values(&mut self, block: BlockIndex) -> Result<Incoming, LimitError> {
        let arrivals = self.arrivals.of(block).iter();
        arrivals.map(|&arrival| Ok((self.value_on(arrival)?, arrival.label))).collect()
    }

    fn value_on(&mut self, arrival: Arrival) -> Result<Option<Id>, LimitError> {
        let number = match (self.channel, arrival.origin) {
            (Channel::Stop, Origin::Block { stop, .. } | Origin::Dispatch { stop }) => Some(stop),
            (Channel::Entry, Origin::Block { entry, .. }) => entry,
            (_, Origin::Block { edge, .. }) => return Ok(self.argument(edge as usize)),
            _ => return Ok(self.known(arrival.source()).flatten()),
        };
        number.map(|number| self.numbers.constant(self.editor, number)).transpose()
    }
}
