//! What a variable of each storage class may hold.

use spirv::StorageClass::{self, *};
use spirv::{Capability, Decoration};

use super::Vulkan;
use super::contents::{BOOL, COOPERATIVE, STORED_8, STORED_16};
use crate::grammar::Op;
use crate::ir::{Field, Instruction};
use crate::model::Type;

/// A code, and a message that goes on from the variable's name.
type Fault = Option<(&'static str, String)>;

/// The type of one descriptor, for a variable that may be an array of them.
pub fn descriptor(held: Type<'_>) -> Type<'_> {
    held.element().filter(|_| held.is_array()).unwrap_or(held)
}

impl Vulkan<'_> {
    pub(super) fn check_variable(&mut self, variable: Instruction<'_>) {
        let class = StorageClass::from_u32(variable.word(Field::StorageClass));
        let (Some(class), Some(held)) = (class, variable.pointee()) else { return };
        let faults = [
            class_fault(variable, class),
            self.resource_fault(class, held),
            self.binding_fault(variable, class),
            self.runtime_array_fault(class, held),
            self.contents_fault(variable, class, held),
            initializer_fault(variable, class),
            self.invariance_fault(class, held),
        ];
        for (code, why) in faults.into_iter().flatten() {
            self.report(code, variable, format!("{} {why}", variable.result_id()));
        }
    }

    fn resource_fault(&self, class: StorageClass, held: Type<'_>) -> Fault {
        let one = descriptor(held);
        let is_descriptor = matches!(class, UniformConstant | Uniform | StorageBuffer);
        let (code, why) = match class {
            _ if is_descriptor && one.is_array() => (
                "descriptor-type",
                "is an array of arrays, and an array of descriptors has one dimension",
            ),
            UniformConstant if !one.is_handle() && one.op() != Op::TypeTensorARM => (
                "descriptor-type",
                "must be a handle or an array of them, since it is in UniformConstant storage",
            ),
            Uniform | StorageBuffer if one.op() != Op::TypeStruct => {
                ("descriptor-type", "must be a struct or an array of them, since it is a buffer")
            }
            PushConstant if held.op() != Op::TypeStruct => {
                ("descriptor-type", "must be a struct, since it is in PushConstant storage")
            }
            Uniform if !self.is_block(one.id()) => {
                ("block", "needs Block or BufferBlock on its struct")
            }
            StorageBuffer | PushConstant if !self.is_decorated(one.id(), Decoration::Block) => {
                ("block", "needs Block on its struct")
            }
            _ => return None,
        };
        Some((code, why.into()))
    }

    fn binding_fault(&self, variable: Instruction<'_>, class: StorageClass) -> Fault {
        let id = variable.result_id();
        let is_bound = matches!(class, UniformConstant | Uniform | StorageBuffer)
            && !self.is_decorated(id, Decoration::BuiltIn);
        let mut needed = [Decoration::DescriptorSet, Decoration::Binding].into_iter();
        let missing = needed.find(|&one| is_bound && !self.is_decorated(id, one))?;
        Some(("binding", format!("is a resource, so it needs a {missing:?}")))
    }

    fn invariance_fault(&self, class: StorageClass, held: Type<'_>) -> Fault {
        if matches!(class, Input | Output)
            || !self.module.summary().has_decoration(Decoration::Invariant)
        {
            return None;
        }
        let decorations = self.annotations.member_decorations(self.module, held.id());
        let (index, _) = decorations.iter().find(|(_, found)| found.sets(Decoration::Invariant))?;
        Some((
            "decoration",
            format!("is no input or output, so member {index} cannot be Invariant"),
        ))
    }

    fn runtime_array_fault(&self, class: StorageClass, held: Type<'_>) -> Fault {
        if held.op() == Op::TypeRuntimeArray {
            if !matches!(class, UniformConstant | Uniform | StorageBuffer) {
                return Some((
                    "runtime-array",
                    format!("cannot be a runtime array in {class:?} storage"),
                ));
            } else if !self.has(Capability::RuntimeDescriptorArray) {
                return Some(("capability", "needs the capability RuntimeDescriptorArray".into()));
            }
        }
        let last = held.members().iter().last()??;
        let is_storage = class == StorageBuffer
            || (class == Uniform && self.is_decorated(held.id(), Decoration::BufferBlock));
        let why = "ends with a runtime array, which only a storage buffer can";
        (last.op() == Op::TypeRuntimeArray && !is_storage).then(|| ("runtime-array", why.into()))
    }

    fn contents_fault(
        &self,
        variable: Instruction<'_>,
        class: StorageClass,
        held: Type<'_>,
    ) -> Fault {
        let holds = |what| self.contents.holds(held.id(), what);
        if holds(BOOL) {
            if matches!(class, Uniform | StorageBuffer | PushConstant | ShaderRecordBufferKHR) {
                return Some((
                    "boolean",
                    format!("holds a Boolean, which has no size in {class:?} storage"),
                ));
            } else if matches!(class, Input | Output)
                && !self.is_built_in(variable.result_id(), held)
            {
                return Some((
                    "boolean",
                    "holds a Boolean, which only a built-in input or output can".into(),
                ));
            }
        }
        if holds(COOPERATIVE) && !matches!(class, Function | Private) {
            return Some((
                "storage-class",
                format!("holds a cooperative matrix in {class:?} storage"),
            ));
        }
        let is_storage = || {
            class == StorageBuffer
                || self.is_decorated(descriptor(held).id(), Decoration::BufferBlock)
        };
        let lacks = |needed: Option<Capability>| needed.is_none_or(|needed| !self.has(needed));
        let width = if holds(STORED_16) && lacks(stores_16_bits(class, is_storage())) {
            16
        } else if holds(STORED_8) && lacks(stores_8_bits(class)) {
            8
        } else {
            return None;
        };
        Some((
            "capability",
            format!(
                "holds {width}-bit numbers, and no capability allows them in {class:?} storage"
            ),
        ))
    }
}

fn stores_16_bits(class: StorageClass, is_storage_buffer: bool) -> Option<Capability> {
    Some(match class {
        StorageBuffer | Uniform if is_storage_buffer => Capability::StorageBuffer16BitAccess,
        Uniform => Capability::UniformAndStorageBuffer16BitAccess,
        PushConstant => Capability::StoragePushConstant16,
        Input | Output => Capability::StorageInputOutput16,
        Workgroup => Capability::WorkgroupMemoryExplicitLayout16BitAccessKHR,
        _ => return None,
    })
}

fn stores_8_bits(class: StorageClass) -> Option<Capability> {
    Some(match class {
        StorageBuffer => Capability::StorageBuffer8BitAccess,
        Uniform => Capability::UniformAndStorageBuffer8BitAccess,
        PushConstant => Capability::StoragePushConstant8,
        Workgroup => Capability::WorkgroupMemoryExplicitLayout8BitAccessKHR,
        _ => return None,
    })
}

fn class_fault(variable: Instruction<'_>, class: StorageClass) -> Fault {
    let why = match (class, variable.parent().is_some()) {
        (Function, false) => "is in Function storage, but in no function",
        (Function, true) => return None,
        (_, true) => "is in a function, so it must be in Function storage",
        (PhysicalStorageBuffer, _) => "cannot be in PhysicalStorageBuffer storage",
        _ => return None,
    };
    Some(("storage-class", why.into()))
}

fn initializer_fault(variable: Instruction<'_>, class: StorageClass) -> Fault {
    let initializer = variable.operand_definition(Field::Initializer)?;
    let why = match class {
        Function | Private | Output => return None,
        Workgroup if initializer.op() == Op::ConstantNull => return None,
        Workgroup => "can only be initialized with OpConstantNull, in Workgroup storage".into(),
        _ => format!("cannot have an initializer in {class:?} storage"),
    };
    Some(("initializer", why))
}
