//! The instructions and storage classes that only some stages have.

use std::fmt;

use spirv::{Dim, ExecutionMode, ExecutionModel, Scope, StorageClass};

use super::Vulkan;
use super::walk::Uses;
use crate::grammar::Op;
use crate::ir::{Field, Instruction};
use crate::model::{EntryPoint, Type, TypeKind};

/// A set of stages.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Stages(u16);

pub const NONE: Stages = Stages(0);
pub const VERTEX: Stages = Stages(1);
pub const CONTROL: Stages = Stages(2);
pub const EVALUATION: Stages = Stages(4);
pub const GEOMETRY: Stages = Stages(8);
pub const FRAGMENT: Stages = Stages(16);
pub const COMPUTE: Stages = Stages(32);
pub const TASK: Stages = Stages(64);
pub const MESH: Stages = Stages(128);
pub const GENERATION: Stages = Stages(256);
pub const INTERSECTION: Stages = Stages(512);
pub const ANY_HIT: Stages = Stages(1024);
pub const CLOSEST_HIT: Stages = Stages(2048);
pub const MISS: Stages = Stages(4096);
pub const CALLABLE: Stages = Stages(8192);
pub const ALL: Stages = Stages(16383);
pub const TESSELLATION: Stages = CONTROL.or(EVALUATION);
pub const WORKGROUPS: Stages = COMPUTE.or(TASK).or(MESH);
pub const HITS: Stages = INTERSECTION.or(ANY_HIT).or(CLOSEST_HIT);
pub const RAYS: Stages = HITS.or(GENERATION).or(MISS).or(CALLABLE);
const TRACING: Stages = GENERATION.or(CLOSEST_HIT).or(MISS);

const NAMES: [&str; 14] = [
    "vertex",
    "tessellation control",
    "tessellation evaluation",
    "geometry",
    "fragment",
    "compute",
    "task",
    "mesh",
    "ray generation",
    "intersection",
    "any-hit",
    "closest-hit",
    "miss",
    "callable",
];

impl Stages {
    pub const fn or(self, other: Stages) -> Stages {
        Stages(self.0 | other.0)
    }

    pub const fn without(self, other: Stages) -> Stages {
        Stages(self.0 & !other.0)
    }

    /// An entry point whose stage is unknown is in every set.
    pub fn has(self, entry: &EntryPoint<'_>) -> bool {
        Stages::of(entry).without(self) == NONE
    }

    pub fn of(entry: &EntryPoint<'_>) -> Stages {
        use ExecutionModel::*;

        match entry.model {
            Some(Vertex) => VERTEX,
            Some(TessellationControl) => CONTROL,
            Some(TessellationEvaluation) => EVALUATION,
            Some(Geometry) => GEOMETRY,
            Some(Fragment) => FRAGMENT,
            Some(GLCompute) => COMPUTE,
            Some(TaskNV | TaskEXT) => TASK,
            Some(MeshNV | MeshEXT) => MESH,
            Some(RayGenerationKHR) => GENERATION,
            Some(IntersectionKHR) => INTERSECTION,
            Some(AnyHitKHR) => ANY_HIT,
            Some(ClosestHitKHR) => CLOSEST_HIT,
            Some(MissKHR) => MISS,
            Some(CallableKHR) => CALLABLE,
            Some(Kernel) | None => NONE,
        }
    }
}

/// As "vertex and fragment shaders".
impl fmt::Display for Stages {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = (0..).zip(NAMES).filter(|(bit, _)| self.0 >> bit & 1 != 0);
        match &names.map(|(_, name)| name).collect::<Vec<_>>()[..] {
            [] => formatter.write_str("no shaders"),
            [only] => write!(formatter, "{only} shaders"),
            [others @ .., last] => write!(formatter, "{} and {last} shaders", others.join(", ")),
        }
    }
}

/// What may run an instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Limit {
    To(Stages),
    /// Fragment shaders, and those with workgroups that say how invocations form quads.
    Derivatives,
}

#[inline]
pub fn limit_of(found: Instruction<'_>) -> Option<Limit> {
    let op = found.op();
    let has_scope = |scope: Scope, index: usize| {
        let constant = found.operand_definition(usize::from(op.shape().result_word) + 1 + index);
        constant.is_some_and(|found| {
            found.op() == Op::Constant && found.operand_words() == [scope as u32]
        })
    };
    Some(Limit::To(match op {
        Op::ImageSampleImplicitLod
        | Op::ImageSampleDrefImplicitLod
        | Op::ImageSampleProjImplicitLod
        | Op::ImageSampleProjDrefImplicitLod
        | Op::ImageSparseSampleImplicitLod
        | Op::ImageSparseSampleDrefImplicitLod
        | Op::ImageQueryLod => return Some(Limit::Derivatives),
        Op::ImageRead if reads_subpass(found) => FRAGMENT,
        _ if op < Op::DPdx => return None,
        _ if op <= Op::FwidthCoarse => return Some(Limit::Derivatives),
        Op::Kill
        | Op::TerminateInvocation
        | Op::DemoteToHelperInvocation
        | Op::IsHelperInvocationEXT => FRAGMENT,
        Op::EmitVertex | Op::EndPrimitive | Op::EmitStreamVertex | Op::EndStreamPrimitive => {
            GEOMETRY
        }
        Op::ControlBarrier
            if has_scope(Scope::Workgroup, 0)
                || has_scope(Scope::Workgroup, 1)
                || found.module().header().version.minor() < 3 =>
        {
            WORKGROUPS.or(CONTROL)
        }
        Op::MemoryBarrier if has_scope(Scope::Workgroup, 0) => WORKGROUPS.or(CONTROL),
        _ if (Op::AtomicLoad..=Op::AtomicXor).contains(&op) && has_scope(Scope::Workgroup, 1) => {
            WORKGROUPS.or(CONTROL)
        }
        Op::SetMeshOutputsEXT => MESH,
        Op::EmitMeshTasksEXT => TASK,
        Op::TraceRayKHR => TRACING,
        Op::ExecuteCallableKHR => TRACING.or(CALLABLE),
        Op::ReportIntersectionKHR => INTERSECTION,
        Op::IgnoreIntersectionKHR | Op::TerminateRayKHR => ANY_HIT,
        _ => return None,
    }))
}

fn reads_subpass(read: Instruction<'_>) -> bool {
    let kind = read.operand_definition(Field::First).and_then(Instruction::ty).map(Type::kind);
    matches!(kind, Some(TypeKind::Image(image)) if image.dim == Dim::DimSubpassData)
}

fn stages_with(class: StorageClass) -> Stages {
    match class {
        StorageClass::Output => ALL.without(COMPUTE).without(RAYS),
        StorageClass::Workgroup => WORKGROUPS,
        StorageClass::TaskPayloadWorkgroupEXT => TASK.or(MESH),
        StorageClass::RayPayloadKHR => TRACING,
        StorageClass::IncomingRayPayloadKHR => ANY_HIT.or(CLOSEST_HIT).or(MISS),
        StorageClass::HitAttributeKHR => HITS,
        StorageClass::CallableDataKHR => TRACING.or(CALLABLE),
        StorageClass::IncomingCallableDataKHR => CALLABLE,
        StorageClass::ShaderRecordBufferKHR => RAYS,
        _ => ALL,
    }
}

impl Vulkan<'_> {
    pub(super) fn check_stage(&mut self, entry: &EntryPoint<'_>, reached: &Uses<'_>) {
        use ExecutionMode::{DerivativeGroupLinearKHR, DerivativeGroupQuadsKHR};

        let has_quads = entry
            .modes
            .iter()
            .any(|mode| matches!(mode.kind, DerivativeGroupLinearKHR | DerivativeGroupQuadsKHR));
        let stage = Stages::of(entry);
        for &(limit, found) in &reached.limits {
            let why = match limit {
                Limit::To(stages) if !stages.has(entry) => format!("is only for {stages}"),
                Limit::Derivatives
                    if !(FRAGMENT.has(entry) || (WORKGROUPS.has(entry) && has_quads)) =>
                {
                    "needs derivatives, which take a fragment shader or a DerivativeGroup mode"
                        .into()
                }
                _ => continue,
            };
            self.report(
                "stage",
                found,
                format!("this {} {why}, and is used in {stage}", found.op()),
            );
        }
        for variable in reached.variables.iter().filter_map(|&id| self.module.definition(id)) {
            if let Some(class) =
                variable.storage_class().filter(|&class| !stages_with(class).has(entry))
            {
                let message = format!(
                    "{} is in {class:?} storage, which {stage} do not have",
                    variable.result_id()
                );
                self.report("stage", variable, message);
            }
        }
    }
}
