//! The variables whose contents can be followed, and what they hold at one point of a function.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::Decoration;

use super::known::{Known, Table, UNKNOWN};
use crate::analysis::dead_code::parameters_of;
use crate::analysis::{Uses, is_mention};
use crate::grammar::Op;
use crate::ir::{Annotations, Field, Instruction, Module, Position, Slot};

const CHUNK: usize = 32;
/// Of the Private variables, and of those of one function. Nothing is known of any others.
const MAX_CELLS: usize = 2048;

/// A *cell* is a Private variable, a local variable or a pointer parameter which is only loaded,
/// stored and passed to other cells. No two cells that one function sees share any memory, so a
/// call can be treated as copying its arguments in and out.
#[derive(Default)]
pub struct Cells {
    /// For a cell, and for each pointer that is derived from one, that cell.
    roots: FxHashMap<Slot, Slot>,
    positions: FxHashMap<Slot, usize>,
    /// They come first in every function's memory, in whole chunks.
    pub privates: Vec<Slot>,
}

impl Cells {
    /// `closed` has the functions all of whose calls are in sight.
    pub fn new(
        module: &Module,
        annotations: &Annotations,
        uses: &mut Uses,
        closed: &FxHashSet<Slot>,
        with_privates: bool,
    ) -> Cells {
        let is_candidate = |found: &Instruction<'_>| {
            let is_own = match (found.op(), found.function()) {
                (Op::Variable, function) => function.is_some() || with_privates,
                (Op::FunctionParameter, Some(function)) => closed.contains(&function),
                _ => false,
            };
            let has = |decoration| annotations.decoration(module, found.result_id(), decoration);
            is_own && found.is_invocation_memory() && has(Decoration::Volatile).is_none()
        };
        let candidates: Vec<Instruction<'_>> = module.instructions().filter(is_candidate).collect();
        let mut escapes = Escapes::default();
        candidates.iter().for_each(|&root| escapes.follow(root, uses));
        let (escaped, mut roots) = escapes.finish(module);
        roots.retain(|_, root| !escaped.contains(root));

        let mut cells = Cells { roots, ..Cells::default() };
        let mut counts = FxHashMap::default();
        for root in candidates.into_iter().filter(|root| !escaped.contains(&root.slot())) {
            let count = counts.entry(root.function()).or_insert(0);
            if *count < MAX_CELLS {
                let start = root.function().map_or(0, |_| cells.private_chunks() * CHUNK);
                cells.positions.insert(root.slot(), start + *count);
                cells.privates.extend(root.function().is_none().then_some(root.slot()));
                *count += 1;
            }
        }
        cells
    }

    fn private_chunks(&self) -> usize {
        self.privates.len().div_ceil(CHUNK)
    }

    pub fn root(&self, pointer: Slot) -> Option<Slot> {
        self.roots.get(&pointer).copied()
    }

    pub fn get(&self, memory: &Memory, cell: Slot) -> Known {
        let held = |&at: &usize| Some(memory.0.get(at / CHUNK)?[at % CHUNK]);
        self.positions.get(&cell).and_then(held).unwrap_or(UNKNOWN)
    }

    pub fn set(&self, memory: &mut Memory, cell: Slot, known: Known) {
        if let Some(&at) = self.positions.get(&cell).filter(|_| self.get(memory, cell) != known) {
            if memory.0.len() <= at / CHUNK {
                memory.0.resize(at / CHUNK + 1, Rc::new([UNKNOWN; CHUNK]));
            }
            Rc::make_mut(&mut memory.0[at / CHUNK])[at % CHUNK] = known;
        }
    }

    /// The part of a caller's memory that its callee sees as it is.
    pub fn only_privates(&self, memory: &Memory) -> Memory {
        Memory(memory.0.iter().take(self.private_chunks()).cloned().collect())
    }
}

/// Finds the candidates that are no cells.
#[derive(Default)]
struct Escapes {
    roots: FxHashMap<Slot, Slot>,
    /// Each call with the candidates that it passes.
    passed: FxHashSet<(Slot, Slot)>,
    escaped: Vec<Slot>,
}

impl Escapes {
    fn follow(&mut self, root: Instruction<'_>, uses: &mut Uses) {
        let (module, mut waiting) = (root.module(), vec![root]);
        while let Some(pointer) = waiting.pop() {
            self.roots.insert(pointer.slot(), root.slot());
            for at in uses.of(module, pointer.result_id()) {
                let (user, word) = (module.get(at.user), usize::from(at.word));
                let is_first = word == Field::First.index(user.op());
                let is_followed = match user.op() {
                    Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject if is_first => {
                        waiting.push(user);
                        true
                    }
                    Op::Load | Op::Store => is_first && user.is_plain_access(),
                    Op::CopyMemory => user.is_plain_access(),
                    // The callee would see a Private variable, or one passed twice, by two names.
                    Op::FunctionCall => {
                        root.function().is_some() && self.passed.insert((at.user, root.slot()))
                    }
                    _ => is_mention(module, at),
                };
                self.escaped.extend((!is_followed).then_some(root.slot()));
            }
        }
    }

    /// An argument and its parameter escape together.
    fn finish(mut self, module: &Module) -> (FxHashSet<Slot>, FxHashMap<Slot, Slot>) {
        let mut partners: FxHashMap<Slot, Vec<Slot>> = FxHashMap::default();
        for call in module.instructions().filter(|found| found.op() == Op::FunctionCall) {
            let parameters = parameters_of(call).unwrap_or_default();
            for (position, word) in call.positions(Field::Arguments).enumerate() {
                let root_of = |slot: Option<Slot>| self.roots.get(&slot?).copied();
                let argument = root_of(call.operand_definition(word).map(Instruction::slot));
                match (argument, root_of(parameters.get(position).copied())) {
                    (Some(argument), Some(parameter)) => {
                        partners.entry(argument).or_default().push(parameter);
                        partners.entry(parameter).or_default().push(argument);
                    }
                    (argument, parameter) => self.escaped.extend(argument.or(parameter)),
                }
            }
        }
        let mut escaped = FxHashSet::default();
        while let Some(root) = self.escaped.pop() {
            escaped.insert(root);
            self.escaped.extend(partners.remove(&root).unwrap_or_default());
        }
        (escaped, self.roots)
    }
}

/// What each cell holds. Copies share the chunks in which they agree, and those missing at the end
/// are unknown.
#[derive(Clone, Default)]
pub struct Memory(Vec<Rc<[Known; CHUNK]>>);

impl Memory {
    /// Keeps what holds in both, and says whether that is less than before.
    pub fn meet(&mut self, other: &Memory, table: &mut Table) -> bool {
        let mut has_changed = self.0.len() > other.0.len();
        self.0.truncate(other.0.len());
        for (own, other) in self.0.iter_mut().zip(&other.0) {
            if !Rc::ptr_eq(own, other) {
                let met: [Known; CHUNK] = std::array::from_fn(|at| table.meet(own[at], other[at]));
                if met != **own {
                    (*own, has_changed) = (Rc::new(met), true);
                }
            }
        }
        has_changed
    }
}
