//! What the host supplies: resources, push constants and specialization constants.

use std::iter::successors;

use spirv::{Decoration, Dim, StorageClass};

use super::{Image, Layouts, Type, TypeKind, Variable};
use crate::grammar::Op;
use crate::ir::{Annotations, Instruction, Module};
use crate::limits::MAX_TYPE_DEPTH;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResourceKind {
    StorageBuffer,
    UniformBuffer,
    PushConstants,
    ShaderRecord,
    Sampler,
    CombinedImageSampler,
    SampledImage,
    StorageImage,
    UniformTexelBuffer,
    StorageTexelBuffer,
    InputAttachment,
    AccelerationStructure,
    Other,
}

/// What the decorations of a storage resource allow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
    ReadWrite,
}

/// A global variable whose contents come from the host. [`super::Usages`] says who uses it.
pub struct Resource<'m> {
    pub variable: Variable<'m>,
    pub kind: ResourceKind,
    pub set: Option<u32>,
    pub binding: Option<u32>,
    /// The descriptor arrays that it is, outermost first.
    pub arrays: Vec<Type<'m>>,
    /// The type inside those arrays. An image's kind has its dimension, format and the rest.
    pub element: Option<Type<'m>>,
    annotations: &'m Annotations,
}

impl<'m> Resource<'m> {
    pub fn all(module: &'m Module, annotations: &'m Annotations) -> impl Iterator<Item = Self> {
        Variable::all(module).filter_map(|variable| Resource::new(variable, annotations))
    }

    fn new(variable: Variable<'m>, annotations: &'m Annotations) -> Option<Self> {
        let module = variable.declaration().module();
        let inside = |ty: &Type<'m>| ty.element().filter(|_| ty.is_array());
        // The limit ends a type that contains itself.
        let levels = successors(variable.data_type(), inside).take(MAX_TYPE_DEPTH as usize + 1);
        let mut arrays: Vec<_> = levels.collect();
        let element = arrays.pop();
        let is_buffer_block =
            |ty: Type| annotations.decoration(module, ty.id(), Decoration::BufferBlock).is_some();
        let kind = match variable.storage_class()? {
            StorageClass::StorageBuffer => ResourceKind::StorageBuffer,
            StorageClass::Uniform if element.is_some_and(is_buffer_block) => {
                ResourceKind::StorageBuffer
            }
            StorageClass::Uniform => ResourceKind::UniformBuffer,
            StorageClass::PushConstant => ResourceKind::PushConstants,
            StorageClass::ShaderRecordBufferKHR => ResourceKind::ShaderRecord,
            StorageClass::UniformConstant => element.map_or(ResourceKind::Other, handle_kind),
            _ => return None,
        };
        let [set, binding] = [Decoration::DescriptorSet, Decoration::Binding]
            .map(|decoration| annotations.value(module, variable.id(), decoration));
        Some(Resource { variable, kind, set, binding, arrays, element, annotations })
    }

    /// GLSL leaves a block's instance unnamed as often as not, so its type's name stands in.
    pub fn name(&self) -> Option<String> {
        let module = self.variable.declaration().module();
        let ids = [Some(self.variable.id()), self.element.map(Type::id)].into_iter().flatten();
        ids.filter_map(|id| self.annotations.name(module, id)).find(|name| !name.is_empty())
    }

    /// Only storage resources have one.
    pub fn access(&self) -> Option<Access> {
        use ResourceKind::{StorageBuffer, StorageImage, StorageTexelBuffer};
        matches!(self.kind, StorageBuffer | StorageImage | StorageTexelBuffer).then(|| {
            if self.has_throughout(Decoration::NonWritable) {
                Access::Read
            } else if self.has_throughout(Decoration::NonReadable) {
                Access::Write
            } else {
                Access::ReadWrite
            }
        })
    }

    /// Whether the variable has a decoration, or else every member of its block.
    fn has_throughout(&self, decoration: Decoration) -> bool {
        let (module, annotations) = (self.variable.declaration().module(), self.annotations);
        let is_on_members = |block: Type| {
            let is_on = |member| {
                let found = annotations.decorations_of_members(module, block.id(), member..=member);
                found.iter().any(|(_, found)| found.sets(decoration))
            };
            let count = block.members().ids().len() as u32;
            count > 0 && (0..count).all(is_on)
        };
        annotations.decoration(module, self.variable.id(), decoration).is_some()
            || self.element.is_some_and(is_on_members)
    }

    /// The size of its block with one element in any runtime array, and with each struct padded
    /// to its alignment. This is the least that WebGPU binds.
    pub fn padded_size(&self, layouts: &mut Layouts<'_, 'm>) -> Option<u64> {
        let block = layouts.of(self.element?).ok()?;
        let last_parts = successors(Some(&layouts[block]), |outer| {
            outer.members.last().map(|member| &layouts[member.layout])
        });
        let mut structs: Vec<_> = last_parts.collect();
        let innermost = structs.pop()?;
        structs.into_iter().try_rfold(innermost.size.or(innermost.stride)?, |size, outer| {
            let end = outer.members.last()?.offset?.checked_add(size)?;
            end.checked_next_multiple_of(outer.alignment)
        })
    }
}

fn handle_kind(ty: Type<'_>) -> ResourceKind {
    match ty.kind() {
        TypeKind::Image(Image { dim, is_storage, .. }) => match (dim, is_storage) {
            (Dim::DimSubpassData, _) => ResourceKind::InputAttachment,
            (Dim::DimBuffer, Some(true)) => ResourceKind::StorageTexelBuffer,
            (Dim::DimBuffer, _) => ResourceKind::UniformTexelBuffer,
            (_, Some(true)) => ResourceKind::StorageImage,
            _ => ResourceKind::SampledImage,
        },
        TypeKind::Sampler => ResourceKind::Sampler,
        TypeKind::SampledImage { .. } => ResourceKind::CombinedImageSampler,
        _ if ty.op() == Op::TypeAccelerationStructureKHR => ResourceKind::AccelerationStructure,
        _ => ResourceKind::Other,
    }
}

/// The constants that the host can set, each with its `SpecId`. Several may share one.
pub fn spec_constants<'m>(
    module: &'m Module,
    annotations: &Annotations,
) -> impl Iterator<Item = (u32, Instruction<'m>)> {
    let scalars = module.globals().filter(|global| {
        matches!(global.op(), Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse)
    });
    scalars.filter_map(move |constant| {
        Some((annotations.value(module, constant.result_id(), Decoration::SpecId)?, constant))
    })
}
