//! Copies sets of blocks within their function, and sends chosen edges to the copies.
//!
//! Every run still passes the same instructions in the same order, in one version or another. So
//! any blocks and edges keep the behaviour, though not all keep control flow structured.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::editor::require_own_ids;
use super::split::require_graph;
use super::ssa::{self, Versions};
use super::wiring::{self, Junctions, add_jump, end_of_previous, phi_slots, retarget_block};
use super::{Copies, Editor, clone_instructions, require_understood};
use crate::Diagnostic;
use crate::analysis::{Cfg, FunctionAnalyses, Node};
use crate::grammar::Op;
use crate::ir::{Field, Id, LimitError, Module, Slot};

/// Blocks are named by their labels' ids.
pub struct Region {
    pub blocks: Vec<Id>,
    /// For each copy to make, the edges that go to it. Their targets are among the blocks.
    pub entries: Vec<Vec<(Id, Id)>>,
}

/// Copies regions of one function that do not overlap and do not hold its entry block. An edge
/// that leaves a copy goes where the original's now goes. Returns the copies in order.
pub fn clone_regions(
    editor: &mut Editor<'_>,
    function: Slot,
    mut regions: Vec<Region>,
) -> Result<Vec<Copies>, Diagnostic> {
    editor.module.function_instructions(function).try_for_each(require_understood)?;
    require_own_ids(editor.module, function)?;
    take_in_merges(editor, function, &mut regions)?;
    let analyses = FunctionAnalyses::new(editor.module, function);
    let mut cloner = Cloner::new(&analyses);
    regions.iter().try_for_each(|region| cloner.copy(editor, region))?;
    cloner.redirect_edges(editor.module);
    cloner.share_out_phis(editor.module)?;
    wiring::put_dominators_first(editor.module, function);
    ssa::repair_copies(editor, function, &cloner.versions)?;
    Ok(cloner.copies)
}

/// Two headers cannot share a merge block, so one that is copied without its merge gets a new one
/// inside the region.
fn take_in_merges(
    editor: &mut Editor<'_>,
    function: Slot,
    regions: &mut [Region],
) -> Result<(), Diagnostic> {
    let analyses = FunctionAnalyses::new(editor.module, function);
    require_graph(editor.module, &analyses)?;
    let (cfg, dominators) = (&analyses.cfg, &analyses.constructs().dominators);
    let mut taken: FxHashSet<Id> =
        regions.iter().flat_map(|region| &region.blocks).copied().collect();
    let mut junctions = Junctions::default();
    for region in regions {
        let members: FxHashSet<Id> = region.blocks.iter().copied().collect();
        for header in nodes(cfg, &region.blocks) {
            if let (Some(declared), Some(slot)) =
                (cfg.declared_merge(header), cfg.block(header).merge)
                && dominators.strictly_dominates(header, declared.merge)
                && taken.insert(cfg.block(declared.merge).id)
            {
                let inside = |&&source: &&Node| {
                    dominators.dominates(header, source)
                        && !dominators.dominates(declared.merge, source)
                };
                let sources = cfg.graph().predecessors(declared.merge).iter().filter(inside);
                let sources: Vec<Id> = sources
                    .map(|&source| cfg.block(source).id)
                    .filter(|id| members.contains(id))
                    .collect();
                let old = cfg.block(declared.merge).id;
                let merge = add_jump(editor.module, end_of_previous(cfg, declared.merge), old)?.id;
                editor.module.set_id(slot, Field::MergeBlock, merge);
                junctions.divert(editor, &sources, old, merge)?;
                region.blocks.push(merge);
            }
        }
    }
    Ok(junctions.finish(editor, function)?)
}

/// In file order, each once.
fn nodes(cfg: &Cfg, blocks: &[Id]) -> Vec<Node> {
    let mut nodes: Vec<Node> = blocks.iter().filter_map(|&id| cfg.node(id)).collect();
    nodes.sort_unstable();
    nodes.dedup();
    nodes
}

/// An index into [`Cloner::copies`], or none for the original.
type Version = Option<usize>;

struct Cloner<'a> {
    /// Of the function as it was before any copy.
    analyses: &'a FunctionAnalyses,
    copies: Vec<Copies>,
    /// For each block, the copies of its region.
    copies_of: Vec<Range<usize>>,
    /// The copy that each entry edge goes to.
    entries: FxHashMap<(Node, Node), usize>,
    versions: Versions,
}

impl<'a> Cloner<'a> {
    fn new(analyses: &'a FunctionAnalyses) -> Self {
        Cloner {
            analyses,
            copies: Vec::new(),
            copies_of: vec![0..0; analyses.cfg.blocks().len()],
            entries: FxHashMap::default(),
            versions: Versions::default(),
        }
    }

    fn copy(&mut self, editor: &mut Editor<'_>, region: &Region) -> Result<(), Diagnostic> {
        let cfg = &self.analyses.cfg;
        let members = nodes(cfg, &region.blocks);
        let Some(&last) = members.last() else { return Ok(()) };
        let range = self.copies.len()..self.copies.len() + region.entries.len();
        members.iter().for_each(|&node| self.copies_of[node] = range.clone());
        let slots: Vec<Slot> = members
            .iter()
            .flat_map(|&node| wiring::block_slots(editor.module, cfg, node))
            .collect();
        for (index, entries) in range.zip(&region.entries) {
            let edges = entries.iter().filter_map(|&(from, to)| cfg.node(from).zip(cfg.node(to)));
            self.entries.extend(edges.clone().map(|edge| (edge, index)));
            let after = edges.map(|(source, _)| source).max().unwrap_or(last);
            let copies = clone_instructions(editor, &slots, cfg.block(after).last)?;
            if let Some(&(_, terminator)) = copies.slots.last() {
                wiring::adopt(editor.module, terminator);
            }
            self.copies.push(copies);
            for value in slots.iter().filter_map(|&slot| editor.module.get(slot).result()) {
                self.versions.add_value(value, self.renamed(value, Some(index)));
            }
        }
        let door = self.only_door(&members);
        for &node in &members {
            for version in self.versions_of(node) {
                self.versions.add_block(
                    self.label(node, version),
                    self.label(door.unwrap_or(node), version),
                );
            }
        }
        Ok(())
    }

    /// The one block at which control enters a region or changes to another version of it.
    fn only_door(&self, members: &[Node]) -> Option<Node> {
        let (graph, dominators) = (self.analyses.cfg.graph(), self.analyses.dominators());
        let enters = |source: Node, node: Node| {
            let is_outside = self.copies_of[source] != self.copies_of[node];
            dominators.is_reachable(source)
                && (is_outside || self.entries.contains_key(&(source, node)))
        };
        let is_door =
            |&&node: &&Node| graph.predecessors(node).iter().any(|&from| enters(from, node));
        let mut doors = members.iter().filter(is_door);
        doors.next().filter(|_| doors.next().is_none()).copied()
    }

    fn versions_of(&self, node: Node) -> impl Iterator<Item = Version> + use<> {
        std::iter::once(None).chain(self.copies_of[node].clone().map(Some))
    }

    fn renamed(&self, id: Id, version: Version) -> Id {
        version.map_or(id, |index| self.copies[index].id(id))
    }

    fn label(&self, node: Node, version: Version) -> Id {
        self.renamed(self.analyses.cfg.block(node).id, version)
    }

    /// The version of `target` that an edge from this version of `source` goes to.
    fn destination(&self, source: Node, version: Version, target: Node) -> Version {
        let stays = version.filter(|index| self.copies_of[target].contains(index));
        stays.or_else(|| self.entries.get(&(source, target)).copied())
    }

    fn redirect_edges(&self, module: &mut Module) {
        let sources: FxHashSet<Node> = self.entries.keys().map(|&(source, _)| source).collect();
        for source in sources {
            for version in self.versions_of(source) {
                retarget_block(module, self.label(source, version), |old| {
                    let target = self.analyses.cfg.node(old)?;
                    Some(self.label(target, self.destination(source, version, target)))
                });
            }
        }
    }

    /// Gives each version of a phi the entries of the edges that now lead to it.
    fn share_out_phis(&self, module: &mut Module) -> Result<(), LimitError> {
        let cfg = &self.analyses.cfg;
        let is_copied = |&node: &Node| !self.copies_of[node].is_empty();
        let is_affected =
            |node: &Node| is_copied(node) || cfg.graph().predecessors(*node).iter().any(is_copied);
        for node in (0..cfg.blocks().len()).filter(is_affected) {
            for phi in phi_slots(module, cfg.block(node).id) {
                self.share_out_phi(module, node, phi)?;
            }
        }
        Ok(())
    }

    fn share_out_phi(&self, module: &mut Module, node: Node, slot: Slot) -> Result<(), LimitError> {
        let phi = module.get(slot);
        let start =
            |version| vec![phi.word(Field::ResultType), self.renamed(phi.result_id(), version).0];
        let mut lists: Vec<Vec<u32>> = self.versions_of(node).map(start).collect();
        for (value, label) in phi.incoming() {
            let Some(source) = self.analyses.cfg.node(label) else { continue };
            for version in self.versions_of(source) {
                let destination = self.destination(source, version, node);
                let position =
                    destination.map_or(0, |index| 1 + index - self.copies_of[node].start);
                lists[position]
                    .extend([self.renamed(value, version).0, self.label(source, version).0]);
            }
        }
        for operands in lists {
            let slot = module.definition(Id(operands[1])).map_or(slot, |found| found.slot());
            module.replace(slot, Op::Phi, &operands)?;
        }
        Ok(())
    }
}
