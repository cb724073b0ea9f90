//! What may be done with a logical pointer or a handle, given the module's capabilities.

use rustc_hash::FxHashSet;
use spirv::{Capability, StorageClass};

use super::variable_pointers;
use crate::Diagnostic;
use crate::analysis::{is_comparison, is_offset_chain};
use crate::grammar::Op;
use crate::ir::{Id, Instruction, Module};

pub(super) const REPAIR_HINT: &str = "the direct-variable-access pass repairs this where it can";

/// Whether a fault is one that tracing a pointer or a handle to its variable may repair.
pub fn is_pointer_fault(problem: &Diagnostic) -> bool {
    problem.hint == Some(REPAIR_HINT)
}

pub(super) fn fault(code: &'static str, at: Instruction<'_>, message: String) -> Diagnostic {
    Diagnostic::new(code, at.slot(), message).with_hint(REPAIR_HINT)
}

pub(super) fn check(module: &Module, problems: &mut Vec<Diagnostic>) {
    if module.summary().has_physical_addressing() {
        return;
    }
    let holders = types_holding(module, |found| found.is_logical_pointer());
    let unfit = types_holding(module, is_fixed_pointer);
    for found in module.instructions() {
        match found.op() {
            Op::FunctionCall => {
                let words = 4..found.words().len();
                problems.extend(words.filter_map(|word| argument_fault(found, word)));
            }
            Op::Variable => problems.extend(variable_fault(found, &holders, &unfit)),
            _ => {}
        }
        problems.extend(result_fault(found).or_else(|| operand_fault(found)));
    }
    if module.summary().has_capability(Capability::VariablePointersStorageBuffer) {
        variable_pointers::check(module, problems);
    }
}

/// The types that pass a test, and the arrays and structs with such a part at any depth.
pub(super) fn types_holding(
    module: &Module,
    test: impl Fn(Instruction<'_>) -> bool,
) -> FxHashSet<Id> {
    let mut types = FxHashSet::default();
    for found in module.globals() {
        let parts = match found.op() {
            Op::TypeStruct => found.words().get(2..),
            Op::TypeArray | Op::TypeRuntimeArray => found.words().get(2..3),
            _ => None,
        };
        if parts.map_or_else(|| test(found), |ids| ids.iter().any(|&id| types.contains(&Id(id)))) {
            types.insert(found.id(1));
        }
    }
    types
}

/// For a type, whether it is a logical pointer that may not be chosen at run time.
fn is_fixed_pointer(declared: Instruction<'_>) -> bool {
    declared.is_logical_pointer() && declared.phi_obstacle().is_some()
}

fn class_name(pointer_type: Instruction<'_>) -> String {
    let class = pointer_type.word(2);
    StorageClass::from_u32(class).map_or_else(|| class.to_string(), |known| format!("{known:?}"))
}

/// Why a value may not be passed to a function, if it may not.
pub fn argument_obstacle(argument: Instruction<'_>) -> Option<String> {
    if argument.op() == Op::SampledImage {
        argument.type_definition()?.phi_obstacle()?;
        return Some("is the result of an OpSampledImage".to_owned());
    }
    let declared = argument.type_definition().filter(|found| found.is_logical_pointer())?;
    let is_whole = argument.op().is_variable() || argument.op() == Op::FunctionParameter;
    match StorageClass::from_u32(declared.word(2))? {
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
        _ => Some(format!("points into {} storage", class_name(declared))),
    }
}

fn argument_fault(call: Instruction<'_>, word: usize) -> Option<Diagnostic> {
    let argument = call.operand_definition(word)?;
    let obstacle = argument_obstacle(argument)?;
    let kind = if call.defined_callee().is_some() { "" } else { "the imported function " };
    let (argument, callee) = (argument.id(2), call.id(3));
    let message = format!("{argument} {obstacle}, so it cannot be passed to {kind}{callee}");
    Some(fault("pointer-argument", call, message))
}

fn variable_fault(
    variable: Instruction<'_>,
    holders: &FxHashSet<Id>,
    unfit: &FxHashSet<Id>,
) -> Option<Diagnostic> {
    let held = variable.pointee()?.id(1);
    let class = StorageClass::from_u32(variable.word(3));
    let reason = if unfit.contains(&held) {
        "of this storage class, with the module's capabilities"
    } else if !matches!(class, Some(StorageClass::Function | StorageClass::Private))
        && holders.contains(&held)
    {
        "outside Function and Private storage"
    } else {
        return None;
    };
    Some(fault("pointer-variable", variable, format!("a variable cannot hold a pointer {reason}")))
}

/// Phis have a rule of their own.
fn result_fault(found: Instruction<'_>) -> Option<Diagnostic> {
    let op = found.op();
    let is_never_allowed = matches!(
        op,
        Op::InBoundsPtrAccessChain | Op::CompositeExtract | Op::Bitcast | Op::ConvertUToPtr
    );
    let needs_capability =
        matches!(op, Op::Select | Op::Function | Op::PtrAccessChain | Op::Load | Op::ConstantNull);
    let declared = (is_never_allowed || needs_capability).then(|| found.type_definition())??;
    let what = if is_never_allowed && declared.is_logical_pointer() {
        "a logical pointer"
    } else if is_fixed_pointer(declared) || (op == Op::Select && declared.is_handle()) {
        declared.phi_obstacle()?
    } else {
        return None;
    };
    let code = if is_offset_chain(op) { "pointer-offset" } else { "pointer-result" };
    Some(fault(code, found, format!("an {op} cannot give {what}")))
}

fn operand_fault(found: Instruction<'_>) -> Option<Diagnostic> {
    let op = found.op();
    let type_at = |word| found.operand_definition(word)?.type_definition();
    let is_undefined = |word| {
        found.operand_definition(word).is_some_and(|pointer| pointer.op() == Op::Undef)
            && type_at(word).is_some_and(Instruction::is_logical_pointer)
    };
    let what = match op {
        Op::Load if is_undefined(3) => "an undefined pointer",
        Op::Store if is_undefined(1) => "an undefined pointer",
        _ if is_comparison(op) => {
            type_at(3).filter(|&one| is_fixed_pointer(one))?.phi_obstacle()?
        }
        Op::CompositeConstruct | Op::CompositeInsert | Op::Bitcast | Op::ConvertPtrToU => {
            let end = if op == Op::CompositeInsert { 4 } else { found.words().len() };
            (3..end).filter_map(type_at).find(|one| one.is_logical_pointer())?;
            "a logical pointer"
        }
        _ => return None,
    };
    Some(fault("pointer-operand", found, format!("an {op} cannot take {what}")))
}
