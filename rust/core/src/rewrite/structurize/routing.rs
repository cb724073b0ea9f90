//! Carries what a jump takes with it through the new blocks on its way: where it is going, and
//! the values for the phis of its target.
//!
//! Only one jump is under way at a time, so all targets share a few *channels*, and the number of
//! phis at a join does not grow with the number of targets behind it.

use rustc_hash::FxHashMap;

use super::flow::Flow;
use super::plan::{BlockIndex, Content, Plan};
use crate::Diagnostic;
use crate::analysis::{Lists, Node};
use crate::grammar::Op;
use crate::ir::{Id, Instruction, LimitError, Module, Slot};
use crate::rewrite::Editor;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Channel {
    /// The number of the jump's stop.
    Stop,
    /// The number of its target among the entries of a dispatch.
    Entry,
    /// The value for one of the target's phis of this type.
    Phi { type_id: Id, key: u32 },
}

pub struct Router<'a> {
    flow: &'a Flow<'a>,
    plan: &'a Plan,
    labels: &'a [Id],
    /// For each planned block, the edges to it, as indices into `edges`.
    incoming: Lists,
    /// Each edge's block and its position there.
    edges: Vec<(BlockIndex, usize)>,
    /// What each of the function's own edges gives to each channel.
    arguments: FxHashMap<(Node, Node, Channel), Id>,
    /// The channels' values in new blocks. None means that no jump there uses the channel.
    values: FxHashMap<(BlockIndex, Channel), Option<Id>>,
    /// The phis made for each planned block.
    pub new_phis: Vec<Vec<Slot>>,
}

impl<'a> Router<'a> {
    pub fn new(flow: &'a Flow<'a>, plan: &'a Plan, labels: &'a [Id]) -> Self {
        let edges_of = |&block: &BlockIndex| {
            (0..plan.blocks[block].edges.len()).map(move |edge| (block, edge))
        };
        let edges: Vec<_> = plan.layout.iter().flat_map(edges_of).collect();
        let by_target = edges
            .iter()
            .enumerate()
            .map(|(index, &(block, edge))| (plan.blocks[block].edges[edge].target, index));
        Router {
            flow,
            plan,
            labels,
            incoming: Lists::group(plan.blocks.len(), by_target),
            edges,
            arguments: FxHashMap::default(),
            values: FxHashMap::default(),
            new_phis: vec![Vec::new(); plan.blocks.len()],
        }
    }

    /// Gives the function's own phis an entry for each of their new predecessors.
    pub fn rewire_phis(&mut self, editor: &mut Editor<'_>) -> Result<(), Diagnostic> {
        let mut phis = Vec::new();
        for node in 0..self.flow.cfg.blocks().len() {
            if let Some(home) = self.plan.phi_homes[node] {
                for (phi, channel) in
                    assign_channels(editor.module, self.flow.cfg.block(node).label)
                {
                    self.record_arguments(node, phi, channel)?;
                    phis.push((phi.slot(), home, channel));
                }
            }
        }
        for (slot, home, channel) in phis {
            self.resolve_predecessors(editor, home, channel)?;
            let incoming = self.incoming_values(editor, home, channel)?;
            let phi = editor.module.get(slot);
            let operands = editor.phi_operands(phi.id(1), phi.id(2), incoming)?;
            editor.module.replace(slot, Op::Phi, &operands)?;
        }
        Ok(())
    }

    /// The value of a selector in a new block.
    pub fn selector(
        &mut self,
        editor: &mut Editor<'_>,
        block: BlockIndex,
        channel: Channel,
    ) -> Result<Id, LimitError> {
        self.resolve_predecessors(editor, block, channel)?;
        let value = self.join(editor, block, channel)?;
        value.map_or_else(|| editor.globals.u32_constant(editor.module, 0), Ok)
    }

    fn record_arguments(
        &mut self,
        node: Node,
        phi: Instruction<'_>,
        channel: Channel,
    ) -> Result<(), Diagnostic> {
        let cfg = self.flow.cfg;
        let is_live = |&source: &Node| {
            self.flow.dominators.is_reachable(source) && cfg.graph().has_edge(source, node)
        };
        let refuse = |fault, source| {
            let message =
                format!("the OpPhi has {fault} for the predecessor {}", cfg.block(source).id);
            Err(Diagnostic::new("phi-entries", phi.slot(), message))
        };
        for (value, label) in phi.incoming() {
            if let Some(source) = cfg.node(label).filter(is_live)
                && self
                    .arguments
                    .insert((source, node, channel), value)
                    .is_some_and(|other| other != value)
            {
                return refuse("two different values", source);
            }
        }
        let mut sources = cfg.graph().predecessors(node).iter().copied().filter(is_live);
        match sources.find(|&source| !self.arguments.contains_key(&(source, node, channel))) {
            Some(source) => refuse("no entry", source),
            None => Ok(()),
        }
    }

    /// Finds a channel's value in all the new blocks through which it reaches `start`.
    fn resolve_predecessors(
        &mut self,
        editor: &mut Editor<'_>,
        start: BlockIndex,
        channel: Channel,
    ) -> Result<(), LimitError> {
        // Every cycle holds one of the function's own blocks, where the walk ends.
        let mut stack = vec![(start, 0)];
        while let Some((block, position)) = stack.pop() {
            if let Some(&edge) = self.incoming.of(block).get(position) {
                stack.push((block, position + 1));
                let source = self.edges[edge].0;
                if self.origin(source, channel).is_none()
                    && !self.values.contains_key(&(source, channel))
                {
                    stack.push((source, 0));
                }
            } else if !stack.is_empty() {
                self.join(editor, block, channel)?;
            }
        }
        Ok(())
    }

    /// The node in a block, if its edges give the channel a new value.
    fn origin(&self, block: BlockIndex, channel: Channel) -> Option<Node> {
        let Content::Node(node) = self.plan.blocks[block].content else { return None };
        (channel == Channel::Stop || self.flow.dispatch(node).is_none()).then_some(node)
    }

    /// A channel's value in a new block whose predecessors are resolved.
    fn join(
        &mut self,
        editor: &mut Editor<'_>,
        block: BlockIndex,
        channel: Channel,
    ) -> Result<Option<Id>, LimitError> {
        if let Some(&known) = self.values.get(&(block, channel)) {
            return Ok(known);
        }
        let incoming = self.incoming_values(editor, block, channel)?;
        let mut value = incoming.iter().find_map(|&(value, _)| value);
        let is_global = value
            .and_then(|id| editor.module.definition(id))
            .is_some_and(|found| found.parent().is_none() && found.op() != Op::Phi);
        if !incoming.iter().all(|&(other, _)| other == value || (other.is_none() && is_global)) {
            let type_id = match channel {
                Channel::Phi { type_id, .. } => type_id,
                Channel::Stop | Channel::Entry => editor.globals.u32_type(editor.module)?,
            };
            let result = editor.module.fresh_id()?;
            let operands = editor.phi_operands(type_id, result, incoming)?;
            self.new_phis[block].push(editor.module.create(Op::Phi, &operands)?);
            value = Some(result);
        }
        self.values.insert((block, channel), value);
        Ok(value)
    }

    fn incoming_values(
        &self,
        editor: &mut Editor<'_>,
        block: BlockIndex,
        channel: Channel,
    ) -> Result<Vec<(Option<Id>, Id)>, LimitError> {
        let entry = |&edge: &usize| {
            let (source, position) = self.edges[edge];
            Ok((self.value_on_edge(editor, source, position, channel)?, self.labels[source]))
        };
        self.incoming.of(block).iter().map(entry).collect()
    }

    fn value_on_edge(
        &self,
        editor: &mut Editor<'_>,
        source: BlockIndex,
        position: usize,
        channel: Channel,
    ) -> Result<Option<Id>, LimitError> {
        let Some(node) = self.origin(source, channel) else {
            return Ok(self.values.get(&(source, channel)).copied().flatten());
        };
        let target = || self.flow.cfg.graph().successors(node)[position];
        let number = match channel {
            Channel::Stop => self.plan.blocks[source].edges[position]
                .stop
                .map(|stop| self.plan.stop_numbers[stop]),
            Channel::Entry => self.flow.entry_number(target()).map(|number| number as u32),
            Channel::Phi { .. } => {
                return Ok(self.arguments.get(&(node, target(), channel)).copied());
            }
        };
        number.map(|number| editor.globals.u32_constant(editor.module, number)).transpose()
    }
}

/// A block's nth phi of a type takes that type's nth channel. A variable pointer must stay within
/// one buffer, so each has a channel to itself.
fn assign_channels(
    module: &Module,
    label: Slot,
) -> impl Iterator<Item = (Instruction<'_>, Channel)> {
    let mut counts: FxHashMap<Id, u32> = FxHashMap::default();
    module.block_instructions(label).filter(|found| found.op() == Op::Phi).map(move |phi| {
        let count = counts.entry(phi.id(1)).or_default();
        *count += 1;
        let is_pointer = phi.type_definition().is_some_and(Instruction::is_logical_pointer);
        (
            phi,
            Channel::Phi { type_id: phi.id(1), key: if is_pointer { phi.word(2) } else { *count } },
        )
    })
}
