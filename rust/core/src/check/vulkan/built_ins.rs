//! The type of each built-in, and the stages that read or write it.

use rustc_hash::FxHashSet;
use spirv::{BuiltIn, Decoration, ExecutionMode, StorageClass};

use super::Vulkan;
use super::stages::*;
use super::variables::descriptor;
use crate::check::typing::{BOOL, FLOAT, INTEGER, Pattern, is_any_constant};
use crate::grammar::Op;
use crate::ir::Instruction;
use crate::model::{Constants, EntryPoint, Type, Variable};

const CODE: &str = "built-in";
const WORD: Pattern = INTEGER.bits(32).scalar();
const REAL: Pattern = FLOAT.bits(32).scalar();

#[derive(Clone, Copy)]
enum Form {
    Plain(Pattern),
    /// The same, or an array with one for each vertex or primitive.
    Each(Pattern),
    /// Of any length, if it has none.
    Array(Pattern, Option<u64>),
    /// Four columns of three floats.
    Transform,
}

/// A built-in's form, the stages where it is an input, and those where it is an output.
fn describe(built_in: BuiltIn) -> Option<(Form, Stages, Stages)> {
    use BuiltIn::*;
    use Form::{Array, Each, Plain, Transform};

    let later = TESSELLATION.or(GEOMETRY);
    let shaping = later.or(VERTEX).or(MESH);
    let input = |pattern, stages| (Plain(pattern), stages, NONE);
    Some(match built_in {
        Position => (Each(REAL.count(4)), later, shaping),
        PointSize => (Each(REAL), later, shaping),
        ClipDistance | CullDistance => (Array(REAL, None), later.or(FRAGMENT), shaping),
        PrimitiveId => (Each(WORD), later.or(FRAGMENT).or(HITS).or(MESH), GEOMETRY.or(MESH)),
        Layer | ViewportIndex => (Each(WORD), FRAGMENT, shaping.without(CONTROL)),
        PrimitiveShadingRateKHR => (Each(WORD), NONE, VERTEX.or(GEOMETRY).or(MESH)),
        TessLevelOuter => (Array(REAL, Some(4)), EVALUATION, CONTROL),
        TessLevelInner => (Array(REAL, Some(2)), EVALUATION, CONTROL),
        SampleMask => (Array(WORD, None), FRAGMENT, FRAGMENT),
        FragDepth => (Plain(REAL), NONE, FRAGMENT),
        FragStencilRefEXT => (Plain(INTEGER.scalar()), NONE, FRAGMENT),
        CullPrimitiveEXT => (Each(BOOL.scalar()), NONE, MESH),
        PrimitivePointIndicesEXT => (Array(WORD, None), NONE, MESH),
        PrimitiveLineIndicesEXT => (Array(WORD.count(2), None), NONE, MESH),
        PrimitiveTriangleIndicesEXT => (Array(WORD.count(3), None), NONE, MESH),
        VertexIndex | InstanceIndex | BaseVertex | BaseInstance => input(WORD, VERTEX),
        DrawIndex => input(WORD, VERTEX.or(TASK).or(MESH)),
        InvocationId => input(WORD, CONTROL.or(GEOMETRY)),
        PatchVertices => input(WORD, TESSELLATION),
        TessCoord => input(REAL.count(3), EVALUATION),
        FragCoord => input(REAL.count(4), FRAGMENT),
        PointCoord | SamplePosition => input(REAL.count(2), FRAGMENT),
        BaryCoordKHR | BaryCoordNoPerspKHR => input(REAL.count(3), FRAGMENT),
        FrontFacing | HelperInvocation | FullyCoveredEXT => input(BOOL.scalar(), FRAGMENT),
        SampleId | ShadingRateKHR | FragInvocationCountEXT => input(WORD, FRAGMENT),
        FragSizeEXT => input(WORD.count(2), FRAGMENT),
        NumWorkgroups | WorkgroupId | LocalInvocationId | GlobalInvocationId | WorkgroupSize => {
            input(WORD.count(3), WORKGROUPS)
        }
        LocalInvocationIndex | NumSubgroups | SubgroupId => input(WORD, WORKGROUPS),
        SubgroupSize | SubgroupLocalInvocationId | DeviceIndex => input(WORD, ALL),
        WarpsPerSMNV | SMCountNV | WarpIDNV | SMIDNV => input(WORD, ALL),
        SubgroupEqMask | SubgroupGeMask | SubgroupGtMask | SubgroupLeMask | SubgroupLtMask => {
            input(WORD.count(4), ALL)
        }
        ViewIndex => input(WORD, ALL.without(COMPUTE)),
        LaunchIdKHR | LaunchSizeKHR => input(WORD.count(3), RAYS),
        WorldRayOriginKHR | WorldRayDirectionKHR => input(REAL.count(3), HITS.or(MISS)),
        ObjectRayOriginKHR | ObjectRayDirectionKHR => input(REAL.count(3), HITS),
        RayTminKHR | RayTmaxKHR => input(REAL, HITS.or(MISS)),
        IncomingRayFlagsKHR | CullMaskKHR => input(WORD, HITS.or(MISS)),
        InstanceId | InstanceCustomIndexKHR | RayGeometryIndexKHR => input(WORD, HITS),
        HitKindKHR => input(WORD, ANY_HIT.or(CLOSEST_HIT)),
        ObjectToWorldKHR | WorldToObjectKHR => (Transform, HITS, NONE),
        _ => return None,
    })
}

impl Form {
    /// What the type should be, if it is not.
    fn demand(self, ty: Type<'_>, built_in: BuiltIn, is_variable: bool) -> Option<String> {
        let single = if is_variable { descriptor(ty) } else { ty };
        let is_array_of = |ty: Type<'_>, pattern: Pattern, length: Option<u64>| {
            ty.is_array()
                && pattern.has(descriptor(ty))
                && length.is_none_or(|_| {
                    Constants::fixed(ty.declaration().module()).length(ty) == length
                })
        };
        let is_distance = matches!(built_in, BuiltIn::ClipDistance | BuiltIn::CullDistance);
        match self {
            Form::Plain(pattern) => (!pattern.has(ty)).then(|| pattern.to_string()),
            Form::Each(pattern) => (!pattern.has(single)).then(|| pattern.to_string()),
            Form::Array(pattern, length) if is_array_of(ty, pattern, length) => None,
            Form::Array(pattern, _) if is_distance && is_array_of(single, pattern, None) => None,
            Form::Array(pattern, None) => Some(format!("an array whose element is {pattern}")),
            Form::Array(pattern, Some(length)) => {
                Some(format!("an array of {length} whose element is {pattern}"))
            }
            Form::Transform => {
                let is_it = ty.component_count() == Some(4)
                    && ty.element().is_some_and(|column| REAL.count(3).has(column));
                (!is_it).then(|| "a matrix of 4 columns and 3 rows".into())
            }
        }
    }
}

/// A built-in, on a variable or on a member of its block.
#[derive(Clone, Copy)]
struct Placed<'m> {
    built_in: BuiltIn,
    ty: Type<'m>,
    is_variable: bool,
}

/// Whether it is of `gl_PerVertex`, whose types are judged only if it is used.
fn is_per_vertex(built_in: BuiltIn) -> bool {
    built_in <= BuiltIn::CullDistance
}

impl<'m> Vulkan<'m> {
    /// The built-ins among a struct's members, each with its member.
    pub(super) fn built_in_members(&self, ty: Type<'_>) -> Vec<(u32, u32)> {
        if ty.op() != Op::TypeStruct {
            return Vec::new();
        }
        let decorations = self.annotations.member_decorations(self.module, ty.id()).into_iter();
        let built_ins = decorations.filter(|(_, found)| found.sets(Decoration::BuiltIn));
        built_ins.filter_map(|(index, found)| Some((index, found.decoration_value()?))).collect()
    }

    fn built_ins_of(&self, variable: Variable<'m>) -> impl Iterator<Item = Placed<'m>> + use<'m> {
        let held = variable.data_type();
        let own = self.value(variable.id(), Decoration::BuiltIn).map(|value| (value, held, true));
        let block = held.map(descriptor);
        let members = block.map(|block| self.built_in_members(block)).unwrap_or_default();
        let members = members.into_iter().map(move |(index, value)| {
            (value, block.and_then(|block| block.part(index as usize)), false)
        });
        own.into_iter().chain(members).filter_map(|(value, ty, is_variable)| {
            Some(Placed { built_in: BuiltIn::from_u32(value)?, ty: ty?, is_variable })
        })
    }

    pub(super) fn check_built_in_type(
        &mut self,
        decoration: Instruction<'_>,
        target: Instruction<'_>,
        member: Option<u32>,
    ) {
        let Some(built_in) = decoration.decoration_value().and_then(BuiltIn::from_u32) else {
            return;
        };
        if built_in == BuiltIn::VertexId {
            return self.report(
                CODE,
                target,
                "Vulkan has the built-in VertexIndex in place of VertexId",
            );
        }
        let Some((form, inputs, outputs)) = describe(built_in) else { return };
        let ty = match member {
            Some(index) => target.as_type().and_then(|ty| ty.members().get(index as usize)),
            None => target.pointee().or(target.ty()),
        };
        let is_constant = is_any_constant(target.op());
        let is_level = matches!(built_in, BuiltIn::TessLevelInner | BuiltIn::TessLevelOuter);
        let demand = match target.storage_class() {
            _ if is_constant != (built_in == BuiltIn::WorkgroupSize) => {
                Some(if is_constant { "a variable" } else { "a constant" }.into())
            }
            Some(StorageClass::Input) if inputs == NONE && outputs != NONE => {
                Some("an output".into())
            }
            Some(StorageClass::Output) if outputs == NONE => Some("an input".into()),
            Some(_) if is_level && !self.is_decorated(target.result_id(), Decoration::Patch) => {
                Some("decorated Patch".into())
            }
            Some(StorageClass::Input | StorageClass::Output) | None => ty
                .filter(|_| !is_per_vertex(built_in))
                .and_then(|ty| form.demand(ty, built_in, member.is_none())),
            Some(_) => Some("an input or an output".into()),
        };
        if let Some(demand) = demand {
            self.report(CODE, target, format!("the built-in {built_in:?} must be {demand}"));
        }
    }

    pub(super) fn check_built_in_use(&mut self, entry: &EntryPoint<'_>, variable: Variable<'m>) {
        let is_output = match variable.storage_class() {
            Some(StorageClass::Input) => false,
            Some(StorageClass::Output) => true,
            _ => return,
        };
        for Placed { built_in, ty, is_variable } in self.built_ins_of(variable) {
            let Some((form, inputs, outputs)) = describe(built_in) else { continue };
            if let Some(demand) =
                form.demand(ty, built_in, is_variable).filter(|_| is_per_vertex(built_in))
            {
                self.report(
                    CODE,
                    variable.declaration(),
                    format!("the built-in {built_in:?} must be {demand}"),
                );
            }
            let (stages, kind) = if is_output { (outputs, "output") } else { (inputs, "input") };
            let replaces_depth =
                || entry.modes.iter().any(|mode| mode.kind == ExecutionMode::DepthReplacing);
            let (code, why) = match built_in {
                _ if !stages.has(entry) => {
                    (CODE, format!("is no {kind} of {} in Vulkan", Stages::of(entry)))
                }
                BuiltIn::FragDepth if !replaces_depth() => {
                    ("execution-mode", "needs the mode DepthReplacing".into())
                }
                BuiltIn::Layer | BuiltIn::ViewportIndex
                    if VERTEX.or(EVALUATION).has(entry) && !self.may_pick_layer(built_in) =>
                {
                    (
                        "capability",
                        format!(
                            "needs the capability ShaderViewportIndexLayerEXT in {}",
                            Stages::of(entry)
                        ),
                    )
                }
                _ => continue,
            };
            self.report(code, variable.declaration(), format!("the built-in {built_in:?} {why}"));
        }
    }

    fn may_pick_layer(&self, built_in: BuiltIn) -> bool {
        use spirv::Capability::{ShaderLayer, ShaderViewportIndex, ShaderViewportIndexLayerEXT};
        self.has(ShaderViewportIndexLayerEXT)
            || self.has(if built_in == BuiltIn::Layer { ShaderLayer } else { ShaderViewportIndex })
    }

    /// `variables` are the inputs and outputs that the entry point lists.
    pub(super) fn check_built_ins_differ(
        &mut self,
        entry: &EntryPoint<'_>,
        variables: &[Variable<'m>],
    ) {
        let mut seen = FxHashSet::default();
        for &variable in variables {
            for Placed { built_in, .. } in self.built_ins_of(variable) {
                if !seen.insert((variable.storage_class(), built_in)) {
                    let message = format!("{} has the built-in {built_in:?} twice", entry.function);
                    self.report(CODE, variable.declaration(), message);
                }
            }
            let Some(held) = variable.data_type() else { continue };
            let (block, count) = (descriptor(held), self.built_in_members(descriptor(held)).len());
            let is_block = held.is_array() || self.is_decorated(block.id(), Decoration::Block);
            if count > 0 && (count < block.members().ids().len() || !is_block) {
                let message =
                    format!("{} has a built-in, so it must be a Block of nothing else", block.id());
                self.report(CODE, block.declaration(), message);
            }
        }
    }
}
