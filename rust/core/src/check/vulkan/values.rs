//! The rules that depend on what a type holds at any depth: handles, runtime arrays, blocks, and
//! numbers that are only for storage.

use spirv::{Decoration, StorageClass};

use super::Vulkan;
use super::contents::{BLOCK, HANDLE, OPAQUE, RUNTIME_ARRAY, STORED};
use crate::check::typing::is_any_constant;
use crate::grammar::Op;
use crate::ir::{Field, Id, Instruction};
use crate::model::Type;

/// How many access chains are followed to the variable that a store writes.
const LONGEST_TRACE: usize = 64;

impl Vulkan<'_> {
    pub(super) fn check_struct(&mut self, ty: Type<'_>) {
        let (found, count) = (ty.declaration(), ty.members().ids().len());
        let is_block = self.is_block(ty.id());
        for (index, member) in ty.members().iter().enumerate() {
            let Some(member) = member else { continue };
            let (code, why) =
                if member.op() == Op::TypeRuntimeArray && (index + 1 < count || !is_block) {
                    ("runtime-array", "is a runtime array, which can only end a block")
                } else if self.contents.holds(member.id(), OPAQUE) {
                    ("opaque-member", "is or holds a handle, which no struct can hold")
                } else if is_block && self.contents.holds(member.id(), BLOCK) {
                    ("block", "is or holds a block, which no other block can hold")
                } else {
                    continue;
                };
            self.report(code, found, format!("member {index} of {} {why}", ty.id()));
        }
    }

    #[inline]
    pub(super) fn check_values(&mut self, found: Instruction<'_>) {
        match found.op() {
            Op::Load if self.contents.holds(found.id(Field::ResultType), RUNTIME_ARRAY) => {
                self.report("runtime-array", found, "a runtime array cannot be loaded whole");
            }
            Op::Store => self.check_store(found),
            Op::ConstantNull
                if self.contents.holds(found.id(Field::ResultType), OPAQUE | RUNTIME_ARRAY) =>
            {
                self.report("result-type", found, "handles and runtime arrays have no null value");
            }
            op if op.is_offset_chain() => self.check_stride(found),
            _ => {}
        }
        if self.contents.is_anywhere(STORED) {
            self.check_narrow_numbers(found);
        }
    }

    fn check_store(&mut self, store: Instruction<'_>) {
        let Some(mut pointer) = store.operand_definition(Field::Pointer) else { return };
        let Some(ty) = pointer.ty() else { return };
        if self.contents.holds(ty.declaration().id(Field::Pointee), HANDLE) {
            let message = "an image, a sampler or an acceleration structure cannot be stored";
            return self.report("opaque-store", store, message);
        }
        if ty.storage_class() != Some(StorageClass::Uniform) {
            return;
        }
        for _ in 0..LONGEST_TRACE {
            let is_derived = pointer.op().is_access_chain() || pointer.op() == Op::CopyObject;
            let Some(base) = pointer.operand_definition(Field::First).filter(|_| is_derived) else {
                break;
            };
            pointer = base;
        }
        let held = pointer.pointee().filter(|_| pointer.op() == Op::Variable);
        if held.is_some_and(|held| {
            self.is_decorated(held.element().unwrap_or(held).id(), Decoration::Block)
        }) {
            self.report(
                "read-only",
                store,
                format!("this writes to the uniform buffer {}", pointer.result_id()),
            );
        }
    }

    fn check_stride(&mut self, chain: Instruction<'_>) {
        use StorageClass::{PhysicalStorageBuffer, PushConstant, StorageBuffer, Uniform};

        let Some(base) = chain.operand_definition(Field::Base).and_then(Instruction::ty) else {
            return;
        };
        let is_explicit = matches!(
            base.storage_class(),
            Some(PhysicalStorageBuffer | PushConstant | StorageBuffer | Uniform)
        );
        if is_explicit && !self.is_decorated(base.id(), Decoration::ArrayStride) {
            let message = format!(
                "this {} needs an ArrayStride on its base's type, {}",
                chain.op(),
                base.id()
            );
            self.report("layout-missing", chain, message);
        }
    }

    fn check_narrow_numbers(&mut self, found: Instruction<'_>) {
        let op = found.op();
        let is_narrow = |ty: Option<Id>| ty.is_some_and(|ty| self.contents.holds(ty, STORED));
        let is_allowed = match op {
            Op::Load => {
                !is_narrow(found.result_type()) || found.ty().is_some_and(Type::is_arithmetic)
            }
            Op::Store => found.operand_definition(Field::Object).is_none_or(|object| {
                !is_narrow(object.result_type()) || object.ty().is_some_and(Type::is_arithmetic)
            }),
            Op::CopyObject | Op::FConvert | Op::UConvert | Op::SConvert => true,
            _ if op.is_annotation() || found.is_debug_info() => true,
            Op::Undef | Op::CompositeConstruct | Op::Bitcast if is_narrow(found.result_type()) => {
                false
            }
            _ if is_any_constant(op) => !is_narrow(found.result_type()),
            _ => {
                let mut takes_narrow = false;
                found.each_use_word(|word| {
                    takes_narrow |= is_narrow(
                        found.operand_definition(word).and_then(Instruction::result_type),
                    );
                });
                !takes_narrow
            }
        };
        if !is_allowed {
            let message = format!(
                "this {op} needs Int8, Int16 or Float16: without them, narrow scalars and vectors \
                 can only be loaded, stored and converted"
            );
            self.report("capability", found, message);
        }
    }
}
