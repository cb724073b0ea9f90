//! Entry points and their execution modes.

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::ExecutionMode::{self, *};
use spirv::{BuiltIn, Decoration, ExecutionModel};

use super::Vulkan;
use super::stages::*;
use super::walk::Functions;
use crate::check::typing::{INTEGER, is_any_constant};
use crate::grammar::{Op, Section};
use crate::ir::{Field, Instruction};
use crate::model::{Constants, EntryPoint};

const CODE: &str = "execution-mode";

/// Modes of which some stages take at most one, and whether they need one.
const CHOICES: &[(Stages, &[ExecutionMode], bool)] = &[
    (FRAGMENT, &[OriginUpperLeft], true),
    (FRAGMENT, &[DepthGreater, DepthLess, DepthUnchanged], false),
    (TESSELLATION, &[SpacingEqual, SpacingFractionalEven, SpacingFractionalOdd], false),
    (TESSELLATION, &[Triangles, Quads, Isolines], false),
    (TESSELLATION, &[VertexOrderCw, VertexOrderCcw], false),
    (
        GEOMETRY,
        &[InputPoints, InputLines, InputLinesAdjacency, Triangles, InputTrianglesAdjacency],
        true,
    ),
    (GEOMETRY, &[OutputPoints, OutputLineStrip, OutputTriangleStrip], true),
    (MESH, &[OutputPoints, OutputLinesEXT, OutputTrianglesEXT], true),
    (MESH, &[OutputVertices], true),
    (MESH, &[OutputPrimitivesEXT], true),
];

impl Vulkan<'_> {
    pub(super) fn check_modes(
        &mut self,
        entry_points: &[EntryPoint<'_>],
        functions: &Functions<'_>,
    ) {
        let (mut names, mut stages) = (FxHashSet::default(), FxHashMap::default());
        for entry in entry_points {
            if !names.insert((entry.model, entry.name_bytes())) {
                self.report(
                    "entry-point",
                    entry.declaration,
                    "another entry point of this stage has this name",
                );
            }
            let known = stages.entry(entry.function).or_insert(NONE);
            if known.or(Stages::of(entry)) != *known {
                *known = known.or(Stages::of(entry));
                self.check_entry_function(entry, functions);
                self.check_choices(entry);
                self.check_workgroup_size(entry);
            }
        }
        let mut seen = FxHashSet::default();
        let preamble = self
            .module
            .globals()
            .take_while(|found| found.op().section() <= Section::ExecutionModes);
        for found in preamble.filter(|found| found.op().section() == Section::ExecutionModes) {
            let Some(mode) = ExecutionMode::from_u32(found.word(Field::Mode)) else { continue };
            let function = found.id(Field::EntryPoint);
            let is_per_width = matches!(
                mode,
                DenormPreserve
                    | DenormFlushToZero
                    | SignedZeroInfNanPreserve
                    | RoundingModeRTE
                    | RoundingModeRTZ
                    | FPFastMathDefault
            );
            let is_new = seen.insert((function, mode, is_per_width.then(|| found.word(3))));
            let why = match stages.get(&function) {
                None => format!("is for {function}, which is no entry point"),
                Some(used) if used.without(stages_with(mode)) != NONE => {
                    format!("is only for {}", stages_with(mode))
                }
                _ if !is_new => "is given twice".into(),
                _ if matches!(mode, OriginLowerLeft | PixelCenterInteger) => {
                    "is not for Vulkan".into()
                }
                _ => {
                    self.check_parameters(found, mode);
                    continue;
                }
            };
            self.report(CODE, found, format!("the mode {mode:?} {why}"));
        }
    }

    fn check_parameters(&mut self, found: Instruction<'_>, mode: ExecutionMode) {
        let mut takes_ids = false;
        found.each_use_word(|word| takes_ids |= word > 1);
        let is_constant = |word| {
            found.operand_definition(word).is_none_or(|size| {
                is_any_constant(size.op()) && size.ty().is_some_and(|ty| INTEGER.scalar().has(ty))
            })
        };
        if takes_ids != (found.op() == Op::ExecutionModeId) {
            self.report(
                CODE,
                found,
                format!("the mode {mode:?} cannot be given by an {}", found.op()),
            );
        } else if mode == LocalSizeId && !(3..6).all(is_constant) {
            self.report(
                "constant-operand",
                found,
                "the mode LocalSizeId takes only integer constants",
            );
        }
    }

    fn check_entry_function(&mut self, entry: &EntryPoint<'_>, functions: &Functions<'_>) {
        let Some(function) = self.module.definition(entry.function) else { return };
        let why = if function.op() != Op::Function {
            "is not a function"
        } else if function.ty().is_some_and(|ty| ty.op() != Op::TypeVoid) {
            "must not return a value"
        } else if self.module.parameters(function.slot()).next().is_some() {
            "must not have parameters"
        } else if functions.is_called(entry.function) {
            "must not be called"
        } else {
            return;
        };
        self.report(
            "entry-point",
            entry.declaration,
            format!("the entry point {} {why}", entry.function),
        );
    }

    fn check_choices(&mut self, entry: &EntryPoint<'_>) {
        // The first mesh extension leaves the modes open.
        let is_judged = !matches!(entry.model, None | Some(ExecutionModel::MeshNV));
        for &(_, choices, is_needed) in
            CHOICES.iter().filter(|choice| is_judged && choice.0.has(entry))
        {
            let is_given =
                |&&kind: &&ExecutionMode| entry.modes.iter().any(|mode| mode.kind == kind);
            let why = match choices.iter().filter(is_given).count() {
                0 if is_needed => "needs the mode",
                0 | 1 => continue,
                _ => "can have only one of the modes",
            };
            let names: Vec<String> = choices.iter().map(|mode| format!("{mode:?}")).collect();
            self.report(
                CODE,
                entry.declaration,
                format!("{} {why} {}", entry.function, names.join(" or ")),
            );
        }
    }

    fn check_workgroup_size(&mut self, entry: &EntryPoint<'_>) {
        let size = entry.workgroup_size(&Constants::fixed(self.module));
        let is_stated = entry
            .modes
            .iter()
            .any(|mode| matches!(mode.kind, LocalSize | LocalSizeId | TileShadingRateQCOM));
        let is_built_in = |found: Instruction<'_>| {
            found.sets(Decoration::BuiltIn)
                && found.decoration_value() == Some(BuiltIn::WorkgroupSize as u32)
        };
        let has_built_in =
            || entry.workgroup_size_constants().is_some() || self.module.globals().any(is_built_in);
        if entry.model.is_some() && WORKGROUPS.has(entry) && !is_stated && !has_built_in() {
            self.report(
                CODE,
                entry.declaration,
                format!("{} needs a workgroup size", entry.function),
            );
        } else if size.is_some_and(|size| size.contains(&0)) {
            self.report(
                CODE,
                entry.declaration,
                format!("the workgroups of {} are empty", entry.function),
            );
        }
    }
}

fn stages_with(mode: ExecutionMode) -> Stages {
    match mode {
        Invocations
        | InputPoints
        | InputLines
        | InputLinesAdjacency
        | InputTrianglesAdjacency
        | OutputLineStrip
        | OutputTriangleStrip => GEOMETRY,
        OutputPoints => GEOMETRY.or(MESH),
        SpacingEqual
        | SpacingFractionalEven
        | SpacingFractionalOdd
        | VertexOrderCw
        | VertexOrderCcw
        | PointMode
        | Quads
        | Isolines => TESSELLATION,
        Triangles => GEOMETRY.or(TESSELLATION),
        OutputVertices => GEOMETRY.or(TESSELLATION).or(MESH),
        OutputLinesEXT | OutputTrianglesEXT | OutputPrimitivesEXT => MESH,
        PixelCenterInteger
        | OriginUpperLeft
        | OriginLowerLeft
        | EarlyFragmentTests
        | DepthReplacing
        | DepthGreater
        | DepthLess
        | DepthUnchanged
        | PostDepthCoverage
        | StencilRefReplacingEXT
        | EarlyAndLateFragmentTestsAMD
        | RequireFullQuadsKHR => FRAGMENT,
        QuadDerivativesKHR => FRAGMENT.or(COMPUTE),
        LocalSize | LocalSizeId => WORKGROUPS,
        _ => ALL,
    }
}
