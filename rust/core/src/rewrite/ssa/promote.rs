//! Turns local variables that are only loaded and stored whole into SSA values.
//!
//! Within a block a load takes the latest stored value. Between blocks the phi placer decides,
//! from a temporary copy of each block's last stored value.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{Decoration, MemoryAccess};

use super::Read;
use super::reaching::PhiPlacer;
use crate::Diagnostic;
use crate::analysis::{ENTRY, FunctionAnalyses, Node, Use};
use crate::grammar::Op;
use crate::ir::{Field, Id, Instruction, Position, Slot};
use crate::rewrite::editor::require_own_ids;
use crate::rewrite::{Editor, require_understood};

struct Variable {
    id: Id,
    value_type: Id,
    /// Its declaration, loads and stores, in file order.
    accesses: Vec<(Node, Slot)>,
}

/// Promotes the variables that allow it, and returns their number. The candidates are `only`, of
/// whatever type, or else the scalars, vectors and matrices.
pub fn promote(
    editor: &mut Editor<'_>,
    function: Slot,
    only: Option<&FxHashSet<Slot>>,
) -> Result<usize, Diagnostic> {
    let analyses = FunctionAnalyses::new(editor.module, function);
    let variables = promotable(editor, &analyses, only)?;
    if variables.is_empty() {
        return Ok(0);
    }
    require_own_ids(editor.module, function)?;
    let no_headers = FxHashSet::default();
    let mut promoter = Promoter {
        editor,
        analyses: &analyses,
        placer: PhiPlacer::new(&analyses, &no_headers),
        aliases: BTreeMap::new(),
    };
    promoter.placer.takes_any_type = only.is_some();
    variables.values().try_for_each(|variable| promoter.promote(variable))?;
    promoter.remove_aliases(function)?;
    Ok(variables.len())
}

fn promotable(
    editor: &Editor<'_>,
    analyses: &FunctionAnalyses,
    only: Option<&FxHashSet<Slot>>,
) -> Result<BTreeMap<Id, Variable>, Diagnostic> {
    let mut variables = BTreeMap::new();
    for (node, block) in analyses.cfg.blocks().iter().enumerate() {
        for user in editor.module.block_instructions(block.label) {
            require_understood(user)?;
            user.each_use_word(|word| match variables.get_mut(&user.id(word)) {
                Some(Variable { accesses, value_type, .. })
                    if is_whole_access(user, word, *value_type) =>
                {
                    accesses.push((node, user.slot()));
                }
                _ => drop(variables.remove(&user.id(word))),
            });
            if let Some(value_type) = held_type(editor, user, only).filter(|_| node == ENTRY) {
                let (id, accesses) = (user.result_id(), vec![(node, user.slot())]);
                variables.insert(id, Variable { id, value_type, accesses });
            }
        }
    }
    Ok(variables)
}

/// For a variable that is a candidate, the type of its value.
fn held_type(
    editor: &Editor<'_>,
    variable: Instruction<'_>,
    only: Option<&FxHashSet<Slot>>,
) -> Option<Id> {
    let held = (variable.op() == Op::Variable).then(|| variable.pointee())??;
    let volatile =
        editor.annotations.decoration(editor.module, variable.result_id(), Decoration::Volatile);
    let is_candidate = match only {
        Some(chosen) => chosen.contains(&variable.slot()),
        None => held.is_arithmetic() && !held.is_storage_only(),
    };
    (is_candidate && volatile.is_none()).then(|| held.id())
}

fn is_whole_access(user: Instruction<'_>, word: usize, value_type: Id) -> bool {
    let value =
        if user.op() == Op::Load { Some(user) } else { user.operand_definition(Field::Object) };
    word == Field::Pointer.index(user.op())
        && value.and_then(Instruction::result_type) == Some(value_type)
        && user.word(Field::MemoryAccess) & MemoryAccess::VOLATILE.bits() == 0
}

struct Promoter<'a, 'm> {
    editor: &'a mut Editor<'m>,
    analyses: &'a FunctionAnalyses,
    placer: PhiPlacer<'a>,
    /// Results that are to go, each with the value that it stands for.
    aliases: BTreeMap<Id, Id>,
}

/// What one variable needs from the phi placer.
#[derive(Default)]
struct Demand {
    definitions: Vec<Id>,
    reads: Vec<Read>,
    /// The copies and phis that hold its value on entry to a block.
    arrivals: Vec<(Node, Slot)>,
}

impl Promoter<'_, '_> {
    fn promote(&mut self, variable: &Variable) -> Result<(), Diagnostic> {
        let mut demand = Demand::default();
        for accesses in variable.accesses.chunk_by(|left, right| left.0 == right.0) {
            self.promote_in_block(variable, accesses, &mut demand)?;
        }
        if demand.definitions.is_empty() {
            for read in &demand.reads {
                let filler = self.editor.globals.filler(self.editor.module, variable.value_type)?;
                read.redirect(self.editor.module, filler);
            }
        }
        self.placer.connect(self.editor, &demand.definitions, &demand.reads)?;
        for (node, slot) in demand.arrivals {
            if let Some(value) = self.only_source(node, slot) {
                self.aliases.insert(self.editor.module.get(slot).result_id(), value);
            }
        }
        for &(_, slot) in &variable.accesses {
            if self.editor.module.get(slot).op() != Op::CopyObject {
                self.editor.erase(slot)?;
            }
        }
        Ok(())
    }

    fn promote_in_block(
        &mut self,
        variable: &Variable,
        accesses: &[(Node, Slot)],
        demand: &mut Demand,
    ) -> Result<(), Diagnostic> {
        let node = accesses[0].0;
        let is_written =
            accesses.iter().any(|&(_, slot)| stored(self.editor.module.get(slot)).is_some());
        let mut current = None;
        for &(_, slot) in accesses {
            let access = self.editor.module.get(slot);
            if access.op() != Op::Load {
                current = stored(access);
                continue;
            }
            let loaded = access.result_id();
            let value = match current {
                Some(value) => value,
                None => *current.insert(self.arrival(variable, node, is_written, demand)?),
            };
            let Editor { module, annotations, .. } = &mut *self.editor;
            module.replace(slot, Op::CopyObject, &[variable.value_type.0, loaded.0, value.0])?;
            // A decoration such as NonUniform says something of this result alone.
            if annotations.of(module, loaded).all(|found| found.op() == Op::Name) {
                self.aliases.insert(loaded, value);
            }
        }
        if let Some(value) = current.filter(|_| is_written) {
            demand.definitions.push(self.copy_at_end(variable, node, value)?);
        }
        Ok(())
    }

    /// Makes a stand-in for the variable's value on entry to a block. The placer knows values at
    /// the ends of blocks, so a block that writes the variable asks its predecessors.
    fn arrival(
        &mut self,
        variable: &Variable,
        node: Node,
        is_written: bool,
        demand: &mut Demand,
    ) -> Result<Id, Diagnostic> {
        let (cfg, editor) = (&self.analyses.cfg, &mut *self.editor);
        if node == ENTRY || !self.analyses.dominators().is_reachable(node) {
            return Ok(editor.globals.filler(editor.module, variable.value_type)?);
        }
        let (id, value) = (editor.module.fresh_id()?, variable.id);
        let (label, sources) = (cfg.block(node).label, cfg.graph().predecessors(node));
        let read =
            |user, word: usize, block| Read { at: Use { user, word: word as u16 }, block, value };
        let slot = if is_written {
            let incoming = sources.iter().map(|&source| (Some(value), cfg.block(source).id));
            let operands = editor.phi_operands(variable.value_type, id, incoming)?;
            let phi = editor.module.insert_after(label, Op::Phi, &operands)?;
            let reads = sources.iter().enumerate();
            demand.reads.extend(reads.map(|(index, &source)| read(phi, 3 + 2 * index, source)));
            phi
        } else {
            let first_load = variable.accesses.partition_point(|access| access.0 < node);
            let operands = [variable.value_type.0, id.0, value.0];
            let anchor = variable.accesses[first_load].1;
            let copy = editor.module.insert_before(anchor, Op::CopyObject, &operands)?;
            demand.reads.push(read(copy, 3, node));
            copy
        };
        editor.annotations.forward(editor.module, variable.id, id)?;
        demand.arrivals.push((node, slot));
        Ok(id)
    }

    fn copy_at_end(
        &mut self,
        variable: &Variable,
        node: Node,
        value: Id,
    ) -> Result<Id, Diagnostic> {
        let Editor { module, annotations, .. } = &mut *self.editor;
        let (block, id) = (self.analyses.cfg.block(node), module.fresh_id()?);
        let operands = [variable.value_type.0, id.0, value.0];
        module.insert_before(block.merge.unwrap_or(block.last), Op::CopyObject, &operands)?;
        // The phis take their decorations from the definitions.
        annotations.forward(module, variable.id, id)?;
        self.aliases.insert(id, value);
        Ok(id)
    }

    /// The one value that a copy or a phi can take, if there is but one.
    fn only_source(&self, node: Node, slot: Slot) -> Option<Id> {
        let found = self.editor.module.get(slot);
        if found.op() != Op::Phi {
            return Some(found.id(Field::Source));
        }
        let sources = self.analyses.cfg.graph().predecessors(node).iter().enumerate();
        let live = sources.filter(|&(_, &source)| self.analyses.dominators().is_reachable(source));
        let first = Field::Incoming.index(Op::Phi);
        let mut values = live.map(|(index, _)| found.id(first + 2 * index));
        values.next().filter(|&first| values.all(|value| value == first))
    }

    fn remove_aliases(self, function: Slot) -> Result<(), Diagnostic> {
        let Promoter { editor, aliases, .. } = self;
        let ends = chain_ends(&aliases);
        let (mut changes, mut doomed) = (Vec::new(), Vec::new());
        for user in editor.module.function_instructions(function) {
            if user.result().is_some_and(|id| ends.get(&id).is_some_and(|&end| end != id)) {
                doomed.push(user.slot());
                continue;
            }
            user.each_use_word(|word| {
                changes.extend(ends.get(&user.id(word)).map(|&end| (user.slot(), word, end)));
            });
        }
        changes.into_iter().for_each(|(user, word, id)| editor.module.set_id(user, word, id));
        Ok(doomed.into_iter().try_for_each(|slot| editor.erase(slot))?)
    }
}

/// The value that a store or an initializer gives.
fn stored(access: Instruction<'_>) -> Option<Id> {
    match access.op() {
        Op::Store => Some(access.id(Field::Object)),
        Op::Variable => access.words_from(Field::Initializer).first().map(|&word| Id(word)),
        _ => None,
    }
}

/// Where each chain of aliases ends. A cycle, which only a faulty module has, ends in itself.
fn chain_ends(aliases: &BTreeMap<Id, Id>) -> FxHashMap<Id, Id> {
    let mut ends = FxHashMap::default();
    let mut path = Vec::new();
    for mut id in aliases.keys().copied() {
        while let Some(&next) = aliases.get(&id).filter(|_| !ends.contains_key(&id)) {
            ends.insert(id, id);
            path.push(id);
            id = next;
        }
        let end = ends.get(&id).copied().unwrap_or(id);
        ends.extend(path.drain(..).map(|id| (id, end)));
    }
    ends
}
