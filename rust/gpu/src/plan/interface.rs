//! What of a module's resources a dispatch can supply, and how large each must be.

use std::fmt;

use spirv::Decoration;
use spvkit_core::ir::{Annotations, Module};
use spvkit_core::model::{
    self, Constants, EntryPoint, Layouts, Resource, ResourceKind, Rule, Type, TypeKind, Usages,
};

use crate::GpuError;
use crate::error::invalid;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BufferKind {
    Storage,
    Uniform,
}

impl fmt::Display for BufferKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            BufferKind::Storage => "storage buffer",
            BufferKind::Uniform => "uniform buffer",
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Location {
    pub set: u32,
    pub binding: u32,
}

impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "set {} binding {}", self.set, self.binding)
    }
}

/// A variable that is bound through a descriptor set.
pub struct Descriptor {
    pub location: Location,
    name: String,
    /// For anything but a single buffer, what it is instead.
    pub kind: Result<BufferKind, &'static str>,
    /// The size without a trailing runtime array.
    pub fixed_bytes: u64,
    pub is_used: bool,
}

impl fmt::Display for Descriptor {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} at {}", self.name, self.location)
    }
}

#[derive(Default)]
pub struct Interface {
    /// All that the module declares, used or not.
    pub descriptors: Vec<Descriptor>,
    /// None if the module declares no push constants, and 0 if the entry point uses none.
    pub push_constant_bytes: Option<u64>,
    /// A lower bound: drivers add padding of their own.
    pub workgroup_bytes: u64,
}

impl Interface {
    pub fn new<'m>(
        module: &'m Module,
        annotations: &'m Annotations,
        constants: &Constants<'m>,
        entry_point: &EntryPoint<'m>,
    ) -> Result<Interface, GpuError> {
        let used = Usages::new(module).of(entry_point.function).named;
        let mut layouts = Layouts::new(Rule::Stated, annotations, constants);
        let mut extent = |ty| layouts.of(ty).map_or(0, |id| layouts[id].extent);
        let is_block =
            |ty: Type| annotations.decoration(module, ty.id(), Decoration::Block).is_some();
        let mut interface = Interface::default();
        for ty in model::workgroup_memory(module, used.iter().copied()) {
            // Workgroup blocks all alias each other.
            let combine = if is_block(ty) { u64::max } else { u64::saturating_add };
            interface.workgroup_bytes = combine(interface.workgroup_bytes, extent(ty));
        }
        for resource in Resource::all(module, annotations) {
            let id = resource.variable.id();
            let is_used = used.contains(&id);
            let fixed_bytes = resource.element.filter(|_| is_used).map_or(0, &mut extent);
            let name = resource.name().map_or_else(|| id.to_string(), |name| format!("'{name}'"));
            if resource.kind == ResourceKind::PushConstants {
                interface.push_constant_bytes =
                    interface.push_constant_bytes.max(Some(fixed_bytes));
            } else if let Some((set, binding)) = resource.set.zip(resource.binding) {
                let location = Location { set, binding };
                let kind = buffer_kind(&resource, resource.element.is_some_and(is_block));
                interface.descriptors.push(Descriptor {
                    location,
                    name,
                    kind,
                    fixed_bytes,
                    is_used,
                });
            } else if is_used {
                return Err(invalid!("{name} lacks a DescriptorSet or Binding decoration"));
            }
        }
        Ok(interface)
    }
}

fn buffer_kind(resource: &Resource<'_>, is_block: bool) -> Result<BufferKind, &'static str> {
    match (resource.kind, resource.element.map(Type::kind)) {
        _ if !resource.arrays.is_empty() => Err("a descriptor array"),
        (_, Some(TypeKind::Image(_))) => Err("an image"),
        (ResourceKind::Sampler, _) => Err("a sampler"),
        (ResourceKind::CombinedImageSampler, _) => Err("a sampled image"),
        (ResourceKind::AccelerationStructure, _) => Err("an acceleration structure"),
        (ResourceKind::StorageBuffer, Some(TypeKind::Struct { .. })) => Ok(BufferKind::Storage),
        (ResourceKind::UniformBuffer, _) if is_block => Ok(BufferKind::Uniform),
        _ => Err("not a buffer block"),
    }
}
