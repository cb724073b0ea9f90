//! Handles that are kept as data, which SPIR-V allows and Vulkan does not.

use rustc_hash::FxHashSet;
use spirv::{Capability, StorageClass};

use crate::grammar::Op;
use crate::ir::{Field, Id, Instruction, Module};
use crate::model::Type;

/// The types that `is_leaf` accepts, and the arrays and structs that have one in them.
pub fn types_holding(module: &Module, is_leaf: impl Fn(Type<'_>) -> bool) -> FxHashSet<Id> {
    let mut holders = FxHashSet::default();
    for ty in module.globals().filter_map(Instruction::as_type) {
        let holds = match ty.op() {
            Op::TypeStruct => ty.members().ids().any(|id| holders.contains(&id)),
            _ if ty.is_array() => ty.element().is_some_and(|part| holders.contains(&part.id())),
            _ => is_leaf(ty),
        };
        holders.extend(holds.then(|| ty.id()));
    }
    holders
}

/// The structs with a handle in them, the stores of handles, and the choices between their arrays.
pub fn stored_handles(module: &Module) -> Vec<Instruction<'_>> {
    let summary = module.summary();
    let kinds = [Op::TypeImage, Op::TypeSampler, Op::TypeAccelerationStructureKHR];
    if !kinds.into_iter().any(|op| summary.has_opcode(op))
        || !summary.has_capability(Capability::Shader)
        || summary.has_capability(Capability::BindlessTextureNV)
    {
        return Vec::new();
    }
    let holders = types_holding(module, |ty| ty.is_handle());
    let holds = |ty: Option<Type<'_>>| ty.is_some_and(|ty| holders.contains(&ty.id()));
    // Most modules have no type for a handle to be kept in, and so need no walk of their functions.
    let is_container = |ty: Type<'_>| match ty.storage_class() {
        Some(class) => class != StorageClass::UniformConstant && holds(ty.pointee()),
        None => ty.is_aggregate() && holds(Some(ty)),
    };
    if !module.globals().filter_map(Instruction::as_type).any(is_container) {
        return Vec::new();
    }
    let is_fault = |found: &Instruction<'_>| match found.op() {
        Op::TypeStruct => holds(found.as_type()),
        Op::Store => holds(found.operand_definition(Field::Object).and_then(Instruction::ty)),
        Op::Phi | Op::Select => holds(found.ty().filter(|ty| ty.is_aggregate())),
        _ => false,
    };
    module.instructions().filter(is_fault).collect()
}
