//! What a compute entry point asks of its caller.

use std::ffi::CString;
use std::fmt;

use rustc_hash::FxHashSet;
use spirv::{BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, StorageClass};
use spvkit_core::grammar::{Kind, Op};
use spvkit_core::ir::{Annotations, Id, Instruction, Module, decode_string};

use super::{Constants, Layout, listed};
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

/// The `OpEntryPoint` of a compute shader.
#[derive(Clone, Copy)]
pub struct EntryPoint<'m>(Instruction<'m>);

impl<'m> EntryPoint<'m> {
    pub fn find(module: &'m Module, name: Option<&str>) -> Result<EntryPoint<'m>, GpuError> {
        if module.summary().has_capability(Capability::Kernel) {
            return Err(invalid!("this is a Kernel (OpenCL) module, and Vulkan runs only shaders"));
        }
        let is_compute = |entry: &Instruction| entry.word(1) == ExecutionModel::GLCompute as u32;
        let all: Vec<_> = module.entry_points().filter(is_compute).collect();
        let names = || listed(all.iter().map(|entry| format!("'{}'", entry.string(3))));
        let found = match (name, all.as_slice()) {
            (_, []) => Err(invalid!("the module has no compute entry point")),
            (None, [only]) => Ok(only),
            (None, _) => Err(invalid!(
                "the module has several compute entry points; name one of {}",
                names()
            )),
            (Some(name), _) => all.iter().find(|entry| entry.string(3) == name).ok_or_else(|| {
                invalid!("the module has no compute entry point '{name}'; it has {}", names())
            }),
        };
        found.copied().map(EntryPoint)
    }

    pub fn name(self) -> CString {
        // A decoded string ends before its first zero byte, so the conversion cannot fail.
        CString::new(decode_string(self.0.words().get(3..).unwrap_or_default())).unwrap_or_default()
    }

    /// The size of a workgroup. A `WorkgroupSize` constant overrides the execution modes.
    pub fn local_size(
        self,
        annotations: &Annotations,
        constants: &Constants,
    ) -> Result<[u64; 3], GpuError> {
        let module = self.0.module();
        let is_built_in = |constant: &Instruction| {
            matches!(constant.op(), Op::ConstantComposite | Op::SpecConstantComposite)
                && literal(annotations, *constant, Decoration::BuiltIn)
                    == Some(BuiltIn::WorkgroupSize as u32)
        };
        let built_in = module.globals().find(is_built_in);
        let Some(source) = built_in.or_else(|| self.local_size_mode()) else {
            return Err(invalid!("the entry point declares no local size"));
        };
        let dimension = |index| match source.op() {
            Op::ExecutionMode => Ok(u64::from(source.word(index))),
            _ => constants.unsigned(source.id(index)).ok_or_else(|| {
                invalid!("the local size depends on {}, whose value is unknown", source.id(index))
            }),
        };
        Ok([dimension(3)?, dimension(4)?, dimension(5)?])
    }

    fn local_size_mode(self) -> Option<Instruction<'m>> {
        let modes = [ExecutionMode::LocalSize as u32, ExecutionMode::LocalSizeId as u32];
        self.0.module().globals().find(|mode| {
            matches!(mode.op(), Op::ExecutionMode | Op::ExecutionModeId)
                && mode.id(1) == self.0.id(2)
                && modes.contains(&mode.word(2))
        })
    }

    pub fn interface(
        self,
        annotations: &Annotations,
        layout: &Layout,
    ) -> Result<Interface, GpuError> {
        let used = self.reachable_ids();
        let mut interface = Interface::default();
        for instruction in self.0.module().globals().filter(|global| global.op().is_variable()) {
            let is_used = used.contains(&instruction.id(2));
            interface.add(Variable { instruction, annotations, layout, is_used })?;
        }
        Ok(interface)
    }

    /// The ids that the entry point's function and its callees mention.
    fn reachable_ids(self) -> FxHashSet<Id> {
        let module = self.0.module();
        let mut reached = FxHashSet::from_iter([self.0.id(2)]);
        let mut pending = vec![self.0.id(2)];
        while let Some(id) = pending.pop() {
            let mut visit = |user| {
                each_used_id(user, |id| pending.extend(reached.insert(id).then_some(id)));
            };
            match module.definition(id) {
                Some(function) if function.op() == Op::Function => {
                    module.function_instructions(function.slot()).for_each(visit);
                }
                // Its initializer may be a pointer to a buffer.
                Some(variable) if variable.op().is_variable() => visit(variable),
                _ => {}
            }
        }
        reached
    }
}

/// Words that the grammar cannot explain count as ids, since a missed buffer is the worse error.
fn each_used_id(instruction: Instruction<'_>, mut visit: impl FnMut(Id)) {
    if instruction.is_debug_info() {
        return;
    }
    instruction.each_operand(|operand| {
        if matches!(operand.kind, Kind::Id | Kind::Unknown) {
            operand.words.iter().for_each(|&word| visit(Id(word)));
        }
    });
}

/// The first operand of a decoration on an instruction's result.
pub fn literal(annotations: &Annotations, target: Instruction, kind: Decoration) -> Option<u32> {
    annotations.decoration(target.module(), target.result()?, kind).map(|found| found.word(3))
}

impl Interface {
    fn add(&mut self, variable: Variable<'_>) -> Result<(), GpuError> {
        let bytes = if variable.is_used { variable.fixed_bytes() } else { 0 };
        match StorageClass::from_u32(variable.instruction.word(3)) {
            Some(StorageClass::PushConstant) => {
                self.push_constant_bytes = self.push_constant_bytes.max(Some(bytes));
            }
            // Workgroup blocks all alias each other.
            Some(StorageClass::Workgroup) if variable.has_type_with(Decoration::Block) => {
                self.workgroup_bytes = self.workgroup_bytes.max(bytes);
            }
            Some(StorageClass::Workgroup) => {
                self.workgroup_bytes = self.workgroup_bytes.saturating_add(bytes);
            }
            Some(
                class @ (StorageClass::StorageBuffer
                | StorageClass::Uniform
                | StorageClass::UniformConstant),
            ) => self.descriptors.extend(variable.descriptor(class)?),
            _ => {}
        }
        Ok(())
    }
}

#[derive(Clone, Copy)]
struct Variable<'a> {
    instruction: Instruction<'a>,
    annotations: &'a Annotations,
    layout: &'a Layout,
    is_used: bool,
}

impl<'a> Variable<'a> {
    fn data_type(self) -> Option<Instruction<'a>> {
        match self.instruction.op() {
            Op::Variable => self.instruction.type_definition()?.operand_definition(3),
            _ => self.instruction.operand_definition(4),
        }
    }

    fn has_type_with(self, decoration: Decoration) -> bool {
        self.data_type().and_then(|found| literal(self.annotations, found, decoration)).is_some()
    }

    fn fixed_bytes(self) -> u64 {
        self.data_type().map_or(0, |found| self.layout.fixed_bytes(found.id(1)))
    }

    /// GLSL leaves a block's instance unnamed as often as not, so its type's name stands in.
    fn name(self) -> String {
        let id = self.instruction.id(2);
        let candidates = [Some(id), self.data_type().and_then(Instruction::result)];
        let name_of = |id| self.annotations.name(self.instruction.module(), id);
        let name =
            candidates.into_iter().flatten().filter_map(name_of).find(|name| !name.is_empty());
        name.map_or_else(|| id.to_string(), |name| format!("'{name}'"))
    }

    fn descriptor(self, class: StorageClass) -> Result<Option<Descriptor>, GpuError> {
        let number = |decoration| literal(self.annotations, self.instruction, decoration);
        match (number(Decoration::DescriptorSet), number(Decoration::Binding)) {
            (Some(set), Some(binding)) => Ok(Some(Descriptor {
                location: Location { set, binding },
                name: self.name(),
                kind: self.kind(class),
                fixed_bytes: self.fixed_bytes(),
                is_used: self.is_used,
            })),
            _ if self.is_used => {
                Err(invalid!("{} lacks a DescriptorSet or Binding decoration", self.name()))
            }
            _ => Ok(None),
        }
    }

    fn kind(self, class: StorageClass) -> Result<BufferKind, &'static str> {
        match (self.data_type().map(Instruction::op), class) {
            (Some(Op::TypeArray | Op::TypeRuntimeArray), _) => Err("a descriptor array"),
            (Some(Op::TypeImage), _) => Err("an image"),
            (Some(Op::TypeSampler), _) => Err("a sampler"),
            (Some(Op::TypeSampledImage), _) => Err("a sampled image"),
            (Some(Op::TypeAccelerationStructureKHR), _) => Err("an acceleration structure"),
            (Some(Op::TypeStruct), StorageClass::StorageBuffer) => Ok(BufferKind::Storage),
            (_, StorageClass::Uniform) if self.has_type_with(Decoration::BufferBlock) => {
                Ok(BufferKind::Storage)
            }
            (_, StorageClass::Uniform) if self.has_type_with(Decoration::Block) => {
                Ok(BufferKind::Uniform)
            }
            _ => Err("not a buffer block"),
        }
    }
}
