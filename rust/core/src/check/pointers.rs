//! What may be done with a logical pointer or a handle, given the module's capabilities.

use spirv::{Capability, StorageClass};

use super::variable_pointers;
use crate::Diagnostic;
use crate::analysis::is_comparison;
use crate::grammar::Op;
use crate::ir::{Field, IdMap, Instruction, Module};
use crate::model::Type;

pub(super) const REPAIR_HINT: &str = "the direct-variable-access pass repairs this where it can";

/// Whether a fault is one that tracing a pointer or a handle to its variable may repair.
pub fn is_pointer_fault(problem: &Diagnostic) -> bool {
    problem.hint == Some(REPAIR_HINT)
}

pub(super) fn fault(code: &'static str, at: Instruction<'_>, message: String) -> Diagnostic {
    Diagnostic::new(code, at.slot(), message).with_hint(REPAIR_HINT)
}

/// The kinds of logical pointer, from the less to the more restricted.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Pointer {
    Variable,
    Fixed,
}

pub(super) struct PointerChecker<'m> {
    module: &'m Module,
    /// For each type that is or holds a logical pointer, the most restricted one.
    held: IdMap<Pointer>,
    /// The globals that some rule concerns. They wait until all types are known.
    globals: Vec<Instruction<'m>>,
    problems: Vec<Diagnostic>,
}

impl<'m> PointerChecker<'m> {
    pub fn new(module: &'m Module) -> Self {
        PointerChecker { module, held: module.id_map(), globals: Vec::new(), problems: Vec::new() }
    }

    /// Must see each global in order, before anything is checked.
    #[inline]
    pub fn declare(&mut self, global: Instruction<'m>) {
        if has_rule(global.op()) {
            self.globals.push(global);
        }
        mark_type(&mut self.held, global, |found| {
            let kind = || if is_fixed_pointer(found) { Pointer::Fixed } else { Pointer::Variable };
            found.is_logical_pointer().then(kind)
        });
    }

    pub fn check_globals(&mut self) {
        std::mem::take(&mut self.globals).into_iter().for_each(|global| self.apply_rules(global));
    }

    #[inline]
    pub fn check(&mut self, found: Instruction<'_>) {
        if has_rule(found.op()) {
            self.apply_rules(found);
        }
    }

    fn apply_rules(&mut self, found: Instruction<'_>) {
        let summary = self.module.summary();
        let problem = match found.op() {
            _ if summary.has_physical_addressing() => return,
            Op::Store if !summary.has_opcode(Op::Undef) => return,
            Op::FunctionCall => {
                let words = found.positions(Field::Arguments);
                return self.problems.extend(words.filter_map(|word| argument_fault(found, word)));
            }
            Op::ReturnValue if !summary.has_opcode(Op::SampledImage) => return,
            Op::Variable => variable_fault(found, &self.held),
            _ => result_fault(found).or_else(|| operand_fault(found)),
        };
        if let Some(problem) = problem {
            self.problems.push(problem);
        }
    }

    /// The faults of the instructions that were checked, and those of the module as a whole.
    pub fn finish(mut self) -> Vec<Diagnostic> {
        let summary = self.module.summary();
        if summary.has_capability(Capability::VariablePointersStorageBuffer)
            && !summary.has_physical_addressing()
        {
            variable_pointers::check(self.module, &mut self.problems);
        }
        self.problems
    }
}

#[inline]
fn has_rule(op: Op) -> bool {
    never_gives_pointer(op)
        || gives_only_variable_pointer(op)
        || is_comparison(op)
        || matches!(op, Op::FunctionCall | Op::Variable | Op::Store | Op::ReturnValue)
        || matches!(op, Op::CompositeConstruct | Op::CompositeInsert | Op::ConvertPtrToU)
}

/// Gives an array or a struct the greatest mark among its parts, and any other type its `own`.
#[inline]
pub(super) fn mark_type<T: Copy + Ord>(
    marks: &mut IdMap<T>,
    global: Instruction<'_>,
    own: impl Fn(Type<'_>) -> Option<T>,
) {
    let Some(ty) = global.as_type() else { return };
    let mark = match ty.op() {
        Op::TypeStruct => ty.members().ids().filter_map(|id| marks.get(id)).max(),
        _ if ty.is_array() => ty.element().and_then(|element| marks.get(element.id())),
        _ => own(ty),
    };
    if let Some(new) = mark {
        marks.insert(ty.id(), marks.get(ty.id()).map_or(new, |old| new.max(old)));
    }
}

/// Whether it is a logical pointer that may not be chosen at run time.
fn is_fixed_pointer(ty: Type<'_>) -> bool {
    ty.is_logical_pointer() && ty.phi_obstacle().is_some()
}

/// Why a value may not be passed to a function, if it may not.
pub fn argument_obstacle(argument: Instruction<'_>) -> Option<String> {
    if argument.op() == Op::SampledImage {
        argument.ty()?.phi_obstacle()?;
        return Some("is the result of an OpSampledImage".to_owned());
    }
    let declared = argument.ty().filter(|found| found.is_logical_pointer())?;
    let is_whole = argument.op().is_variable() || argument.op() == Op::FunctionParameter;
    match declared.storage_class()? {
        _ if !is_fixed_pointer(declared) => None,
        StorageClass::UniformConstant => None,
        StorageClass::Function
        | StorageClass::Private
        | StorageClass::Workgroup
        | StorageClass::AtomicCounter
        | StorageClass::TileImageEXT
        | StorageClass::ShaderRecordBufferKHR => {
            (!is_whole).then(|| "is not a whole variable or parameter".to_owned())
        }
        class => Some(format!("points into {class:?} storage")),
    }
}

fn argument_fault(call: Instruction<'_>, word: usize) -> Option<Diagnostic> {
    let argument = call.operand_definition(word)?;
    let obstacle = argument_obstacle(argument)?;
    let kind = if call.defined_callee().is_some() { "" } else { "the imported function " };
    let (argument, callee) = (argument.result_id(), call.id(Field::Callee));
    let message = format!("{argument} {obstacle}, so it cannot be passed to {kind}{callee}");
    Some(fault("pointer-argument", call, message))
}

fn variable_fault(variable: Instruction<'_>, held: &IdMap<Pointer>) -> Option<Diagnostic> {
    let pointer = held.get(variable.pointee()?.id())?;
    let reason = match (pointer, StorageClass::from_u32(variable.word(Field::StorageClass))) {
        (Pointer::Fixed, _) => "of this storage class, with the module's capabilities",
        (_, Some(StorageClass::Function | StorageClass::Private)) => return None,
        _ => "outside Function and Private storage",
    };
    Some(fault("pointer-variable", variable, format!("a variable cannot hold a pointer {reason}")))
}

fn never_gives_pointer(op: Op) -> bool {
    matches!(
        op,
        Op::InBoundsPtrAccessChain | Op::CompositeExtract | Op::Bitcast | Op::ConvertUToPtr
    )
}

/// Phis have a rule of their own.
fn gives_only_variable_pointer(op: Op) -> bool {
    matches!(op, Op::Select | Op::Function | Op::PtrAccessChain | Op::Load | Op::ConstantNull)
}

fn result_fault(found: Instruction<'_>) -> Option<Diagnostic> {
    let op = found.op();
    let has_rule = never_gives_pointer(op) || gives_only_variable_pointer(op);
    let declared = has_rule.then(|| found.ty())??;
    let what = if never_gives_pointer(op) && declared.is_logical_pointer() {
        "a logical pointer"
    } else if is_fixed_pointer(declared) || (op == Op::Select && declared.is_handle()) {
        declared.phi_obstacle()?
    } else {
        return None;
    };
    let code = if op.is_offset_chain() { "pointer-offset" } else { "pointer-result" };
    Some(fault(code, found, format!("an {op} cannot give {what}")))
}

fn operand_fault(found: Instruction<'_>) -> Option<Diagnostic> {
    let op = found.op();
    let types =
        || found.positions(Field::First).filter_map(|word| found.operand_definition(word)?.ty());
    let is_undefined = |pointer: Instruction<'_>| {
        pointer.op() == Op::Undef && pointer.ty().is_some_and(Type::is_logical_pointer)
    };
    // The indices of an insert are no ids.
    let count = if op == Op::CompositeInsert { 1 } else { usize::MAX };
    let takes_combined = || {
        let words = found.positions(Field::First).take(count);
        let mut operands = words.filter_map(|word| found.operand_definition(word));
        operands.any(|one| one.op() == Op::SampledImage && argument_obstacle(one).is_some())
    };
    let what = match op {
        Op::ReturnValue | Op::CompositeConstruct | Op::CompositeInsert
            if found.module().summary().has_opcode(Op::SampledImage) && takes_combined() =>
        {
            "the result of an OpSampledImage"
        }
        Op::Load | Op::Store if is_undefined(found.operand_definition(Field::Pointer)?) => {
            "an undefined pointer"
        }
        _ if is_comparison(op) => {
            types().take(1).find(|&one| is_fixed_pointer(one))?.phi_obstacle()?
        }
        Op::CompositeConstruct | Op::CompositeInsert | Op::Bitcast | Op::ConvertPtrToU => {
            types().take(count).find(|one| one.is_logical_pointer())?;
            "a logical pointer"
        }
        _ => return None,
    };
    Some(fault("pointer-operand", found, format!("an {op} cannot take {what}")))
}
