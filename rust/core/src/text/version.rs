//! Which SPIR-V version a text is assembled for.

use rustc_hash::FxHashSet;
use spirv::{Decoration, StorageClass};

use super::vocabulary::values_in;
use crate::grammar::{EnumKind, Kind, Op};
use crate::ir::{Field, Instruction, Module, Version, decode_string};

/// Each environment, with the highest minor version that it takes.
const MINOR_VERSIONS: [(&str, u8); 26] = [
    ("vulkan1.0", 0),
    ("vulkan1.1", 3),
    ("vulkan1.1spv1.4", 4),
    ("vulkan1.2", 5),
    ("vulkan1.3", 6),
    ("vulkan1.4", 6),
    ("spv1.0", 0),
    ("spv1.1", 1),
    ("spv1.2", 2),
    ("spv1.3", 3),
    ("spv1.4", 4),
    ("spv1.5", 5),
    ("spv1.6", 6),
    ("opencl1.2", 0),
    ("opencl1.2embedded", 0),
    ("opencl2.0", 0),
    ("opencl2.0embedded", 0),
    ("opencl2.1", 0),
    ("opencl2.1embedded", 0),
    ("opencl2.2", 2),
    ("opencl2.2embedded", 2),
    ("opengl4.0", 0),
    ("opengl4.1", 0),
    ("opengl4.2", 0),
    ("opengl4.3", 0),
    ("opengl4.5", 0),
];

/// The names that `--target-env` takes in SPIRV-Tools.
pub const ENVIRONMENTS: &[&str] = &{
    let mut names = [""; MINOR_VERSIONS.len()];
    let mut index = 0;
    while index < names.len() {
        names[index] = MINOR_VERSIONS[index].0;
        index += 1;
    }
    names
};

/// The version that `spirv-as --target-env NAME` writes.
pub fn environment_version(name: &str) -> Option<Version> {
    let entry = MINOR_VERSIONS.iter().find(|&&(known, _)| known == name);
    entry.map(|&(_, minor)| Version::new(1, minor))
}

/// Extensions whose specifications ask for a minor version. The grammar does not record this.
const EXTENSION_NEEDS: &[(&str, u8)] = &[
    ("SPV_KHR_vulkan_memory_model", 3),
    ("SPV_EXT_mesh_shader", 4),
    ("SPV_EXT_shader_invocation_reorder", 4),
    ("SPV_KHR_ray_tracing", 4),
    ("SPV_KHR_workgroup_memory_explicit_layout", 4),
    ("SPV_NV_cluster_acceleration_structure", 4),
    ("SPV_NV_linear_swept_spheres", 4),
    ("SPV_NV_shader_invocation_reorder", 4),
    ("SPV_QCOM_image_processing", 4),
    ("SPV_QCOM_image_processing2", 4),
];

/// The lowest version that has everything the module uses.
pub fn lowest_version(module: &Module) -> Version {
    let declarations = module.globals().filter(|found| found.op() == Op::Extension);
    let extensions = declarations.map(|found| decode_string(&found.words()[1..])).collect();
    let mut needs = Needs { extensions, minor: 0 };
    for &(extension, minor) in EXTENSION_NEEDS {
        if needs.is_declared(extension) {
            needs.require(minor, &[]);
        }
    }
    module.instructions().for_each(|instruction| needs.instruction(instruction));
    Version::new(1, needs.minor)
}

struct Needs {
    extensions: FxHashSet<Vec<u8>>,
    minor: u8,
}

impl Needs {
    fn is_declared(&self, extension: &str) -> bool {
        self.extensions.contains(extension.as_bytes())
    }

    fn require(&mut self, minor: u8, unless: &[&str]) {
        if minor > self.minor && !unless.iter().any(|extension| self.is_declared(extension)) {
            self.minor = minor;
        }
    }

    fn instruction(&mut self, instruction: Instruction<'_>) {
        let Some(info) = instruction.op().info() else { return };
        self.require(info.minor_version, info.extensions);
        if info.operands.iter().any(|operand| matches!(operand.kind, Kind::Enum(_))) {
            instruction.each_operand(|operand| {
                if let Kind::Enum(kind) = operand.kind {
                    self.enumerants(kind, operand.words[0]);
                }
            });
        }
        if self.minor < 4 && is_allowed_from_1_4(instruction) {
            self.minor = 4;
        }
        match info.op {
            Op::TerminateInvocation => self.require(6, &["SPV_KHR_terminate_invocation"]),
            Op::ExtInstImport
                if instruction.module().is_non_semantic_set(instruction.result_id()) =>
            {
                self.require(6, &["SPV_KHR_non_semantic_info"]);
            }
            _ => {}
        }
    }

    fn enumerants(&mut self, kind: EnumKind, word: u32) {
        for enumerant in values_in(kind, word).filter_map(|value| kind.enumerant(value)) {
            self.require(enumerant.minor_version, enumerant.extensions);
        }
    }
}

/// Whether it uses an older opcode in a way that SPIR-V 1.4 introduced.
fn is_allowed_from_1_4(instruction: Instruction<'_>) -> bool {
    let variable_class = |index| {
        let variable = instruction.operand_definition(index).filter(|v| v.op().is_variable())?;
        StorageClass::from_u32(variable.word(Field::StorageClass))
    };
    match instruction.op() {
        Op::EntryPoint => {
            let name_words = decode_string(&instruction.words()[3..]).len() / 4 + 1;
            let mut classes =
                (3 + name_words..instruction.words().len()).filter_map(variable_class);
            classes.any(|class| !matches!(class, StorageClass::Input | StorageClass::Output))
        }
        Op::Decorate if instruction.sets(Decoration::NonWritable) => {
            matches!(variable_class(1), Some(StorageClass::Function | StorageClass::Private))
        }
        Op::Select => selects_whole_composites(instruction).unwrap_or(false),
        Op::CopyMemory | Op::CopyMemorySized => {
            let mut masks = 0;
            instruction
                .each_operand(|found| masks += u32::from(matches!(found.kind, Kind::Enum(_))));
            masks > 1
        }
        Op::SpecConstantOp if instruction.word(Field::First) == Op::UConvert.0.into() => {
            !instruction.module().summary().has_capability(spirv::Capability::Kernel)
        }
        Op::PtrDiff => true,
        _ => false,
    }
}

fn selects_whole_composites(select: Instruction<'_>) -> Option<bool> {
    let condition = select.operand_definition(Field::Condition)?.type_definition()?.op();
    let result = select.type_definition()?.op();
    let is_composite =
        matches!(result, Op::TypeVector | Op::TypeMatrix | Op::TypeArray | Op::TypeStruct);
    Some(is_composite && condition == Op::TypeBool)
}
