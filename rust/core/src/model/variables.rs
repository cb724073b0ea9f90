//! Global variables, and which of them each entry point uses.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use spirv::StorageClass;

use super::Type;
use crate::grammar::Op;
use crate::ir::{Field, Id, IdMap, Instruction, Module};

/// A global variable, typed or untyped.
#[derive(Clone, Copy)]
pub struct Variable<'m>(Instruction<'m>);

impl<'m> Variable<'m> {
    pub fn new(found: Instruction<'m>) -> Option<Self> {
        (found.op().is_variable() && found.parent().is_none()).then_some(Variable(found))
    }

    pub fn all(module: &'m Module) -> impl Iterator<Item = Self> {
        module.globals().filter_map(Variable::new)
    }

    pub fn declaration(self) -> Instruction<'m> {
        self.0
    }

    pub fn id(self) -> Id {
        self.0.result_id()
    }

    pub fn storage_class(self) -> Option<StorageClass> {
        StorageClass::from_u32(*self.0.operand_words().first()?)
    }

    /// The type of what it holds.
    pub fn data_type(self) -> Option<Type<'m>> {
        match (self.0.op(), self.0.operand_words()) {
            (Op::UntypedVariableKHR, &[_, data_type, ..]) => self.0.module().ty(Id(data_type)),
            _ => self.0.ty()?.pointee(),
        }
    }
}

/// The global variables that a function and its callees use.
#[derive(Default)]
pub struct Usage {
    /// Those that any instruction names. Vulkan calls this static use.
    pub named: BTreeSet<Id>,
    /// The same, less those whose pointers and handles are made and then left unused.
    pub accessed: BTreeSet<Id>,
    /// It lacks those whose image or sampler comes through a phi, a parameter or memory.
    pub samplings: BTreeSet<Sampling>,
}

/// An image that is read through a sampler.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Sampling {
    pub image: Id,
    pub sampler: Id,
    pub is_comparison: bool,
}

/// The variable that a pointer or a handle is from, and for a sampled image that of its sampler.
type Origin = (Id, Option<Id>);

/// Finds the usage of functions, and walks each only once.
pub struct Usages<'m> {
    module: &'m Module,
    origins: IdMap<Origin>,
    /// What each function or variable uses itself, and the functions that it names.
    direct: FxHashMap<Id, (Usage, Vec<Id>)>,
}

impl<'m> Usages<'m> {
    pub fn new(module: &'m Module) -> Self {
        Usages { module, origins: module.id_map(), direct: FxHashMap::default() }
    }

    pub fn of(&mut self, function: Id) -> Usage {
        let mut total = Usage::default();
        let (mut waiting, mut seen) = (vec![function], FxHashSet::from_iter([function]));
        while let Some(id) = waiting.pop() {
            let Some(global) = self.module.definition(id) else { continue };
            let (usage, callees) =
                self.direct.entry(id).or_insert_with(|| direct_usage(global, &mut self.origins));
            total.named.extend(&usage.named);
            total.accessed.extend(&usage.accessed);
            total.samplings.extend(&usage.samplings);
            // A variable's initializer may be a pointer to another.
            waiting.extend(callees.iter().chain(&usage.named).filter(|&&id| seen.insert(id)));
        }
        total
    }
}

fn direct_usage(global: Instruction<'_>, origins: &mut IdMap<Origin>) -> (Usage, Vec<Id>) {
    let (mut usage, mut callees) = (Usage::default(), Vec::new());
    let mut visit = |user: Instruction<'_>| {
        let mut sources = SmallVec::<[Origin; 2]>::new();
        let mut add = |word| match user.operand_definition(word) {
            Some(found) if found.op() == Op::Function => callees.push(found.result_id()),
            Some(found) if Variable::new(found).is_some() => {
                usage.named.insert(found.result_id());
                sources.push((found.result_id(), None));
            }
            _ => sources.extend(origins.get(user.id(word))),
        };
        // Words that the grammar cannot explain count as ids: a missed buffer is the worse error.
        if !user.each_use_word(&mut add) {
            (1..user.words().len()).for_each(add);
        }
        match passed_on(user, &sources) {
            Some(origin) => _ = origins.insert(user.result_id(), origin),
            None => sources.into_iter().for_each(|source| usage.access(user.op(), source)),
        }
    };
    if global.op() == Op::Function {
        let body = global.module().function_instructions(global.slot());
        body.filter(|user| !user.is_debug_info()).for_each(visit);
    } else {
        visit(global);
    }
    (usage, callees)
}

/// The origin of an instruction's result, if all that it does is make a pointer or a handle.
fn passed_on(user: Instruction<'_>, sources: &[Origin]) -> Option<Origin> {
    match (user.op(), sources) {
        (Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject, &[origin]) => Some(origin),
        (Op::Load, &[origin]) if user.ty()?.is_handle() => Some(origin),
        (Op::SampledImage, &[(image, _), (sampler, _)]) => Some((image, Some(sampler))),
        (Op::Image, &[(image, _)]) => Some((image, None)),
        _ => None,
    }
}

impl Usage {
    fn access(&mut self, op: Op, (variable, sampler): Origin) {
        self.accessed.insert(variable);
        if let Some(sampler) = sampler {
            let is_comparison = op.info().is_some_and(|info| info.name.contains("Dref"));
            self.accessed.insert(sampler);
            self.samplings.insert(Sampling { image: variable, sampler, is_comparison });
        }
    }
}

impl Instruction<'_> {
    /// Whether it is a variable or a parameter for memory that only this invocation can reach. A
    /// variable whose type misstates its storage class is none.
    pub fn is_invocation_memory(self) -> bool {
        let Some(class @ (StorageClass::Function | StorageClass::Private)) = self.storage_class()
        else {
            return false;
        };
        let is_in_place = self.function().is_some() == (class == StorageClass::Function);
        match self.op() {
            Op::Variable => is_in_place && self.word(Field::StorageClass) == class as u32,
            op => op == Op::FunctionParameter,
        }
    }
}
