//! The one walk over the module, and what it learns about each function.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Vulkan;
use super::features::Features;
use super::placement::Placement;
use super::stages::{Limit, limit_of};
use crate::check::typing::vulkan_type_fault;
use crate::grammar::Op;
use crate::interrupt;
use crate::ir::{Field, Id, IdMap, Instruction};

/// What some code uses.
#[derive(Default)]
pub struct Uses<'m> {
    /// The global variables that it names, each once.
    pub variables: Vec<Id>,
    /// The first instruction with each limit on the stages that may run it.
    pub limits: Vec<(Limit, Instruction<'m>)>,
    callees: Vec<Id>,
}

impl<'m> Uses<'m> {
    fn add_limit(&mut self, limit: Limit, found: Instruction<'m>) {
        if self.limits.iter().all(|&(known, _)| known != limit) {
            self.limits.push((limit, found));
        }
    }
}

#[derive(Default)]
pub struct Functions<'m> {
    uses: FxHashMap<Id, Uses<'m>>,
    called: FxHashSet<Id>,
}

impl<'m> Functions<'m> {
    pub fn is_called(&self, function: Id) -> bool {
        self.called.contains(&function)
    }

    /// What a function and all that it calls use.
    pub fn reached_from(&self, function: Id) -> Uses<'m> {
        interrupt::poll();
        let mut total = Uses::default();
        let (mut waiting, mut seen) = (vec![function], FxHashSet::from_iter([function]));
        while let Some(next) = waiting.pop() {
            let Some(uses) = self.uses.get(&next) else { continue };
            total.variables.extend(uses.variables.iter().filter(|&&id| seen.insert(id)));
            uses.limits.iter().for_each(|&(limit, found)| total.add_limit(limit, found));
            waiting.extend(uses.callees.iter().filter(|&&id| seen.insert(id)));
        }
        total
    }
}

impl<'m> Vulkan<'m> {
    pub(super) fn walk(&mut self) -> Functions<'m> {
        let module = self.module;
        let (mut features, mut placement) = (Features::new(module), Placement::default());
        let (mut functions, mut uses) = (Functions::default(), Uses::default());
        let (mut function, mut declared) = (None, FxHashSet::default());
        // For each global variable, the last function that named it.
        let mut users: IdMap<Option<Id>> = module.id_map();
        for (count, found) in module.instructions().enumerate() {
            interrupt::step(count);
            let op = found.op();
            self.check_placement(found, &mut placement);
            self.check_features(found, &mut features);
            match vulkan_type_fault(found) {
                Some(problem) => self.problems.push(problem),
                None => self.check_values(found),
            }
            match op {
                Op::Function => function = found.result(),
                Op::FunctionEnd => {
                    functions
                        .uses
                        .extend(function.take().map(|id| (id, std::mem::take(&mut uses))));
                }
                Op::FunctionCall => {
                    uses.callees.push(found.id(Field::Callee));
                    functions.called.insert(found.id(Field::Callee));
                }
                _ if op.is_variable() => {
                    self.check_variable(found);
                    if function.is_none() {
                        users.insert(found.result_id(), None);
                    }
                }
                _ if function.is_none() => self.check_global(found, &mut declared),
                _ => limit_of(found).into_iter().for_each(|limit| uses.add_limit(limit, found)),
            }
            if function.is_some() {
                found.each_use_word(|word| {
                    let id = found.id(word);
                    if users.get(id).is_some_and(|last| last != function) {
                        users.insert(id, function);
                        uses.variables.push(id);
                    }
                });
            }
        }
        self.check_presence(&placement);
        self.check_decorations();
        functions
    }

    /// `declared` has the types so far that may be declared only once.
    fn check_global(&mut self, found: Instruction<'m>, declared: &mut FxHashSet<(Op, &'m [u32])>) {
        if found.op() == Op::MemoryModel {
            self.check_memory_model(found);
        }
        let Some(ty) = found.as_type() else { return };
        let is_struct = ty.op() == Op::TypeStruct;
        self.contents.declare(ty, is_struct && self.is_block(ty.id()));
        if is_struct {
            self.check_struct(ty);
        } else if ty.op().is_unique_type() && !declared.insert((ty.op(), found.operand_words())) {
            self.report("declaration", found, "this type is already declared");
        }
    }
}
