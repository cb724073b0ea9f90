//! What a trigger can look for in a module without asking Python.

use smallvec::SmallVec;
use spirv::Decoration;
use spvkit_core::grammar::{EnumKind, Op};
use spvkit_core::ir::{Instruction, Module};
use spvkit_core::rewrite::pointer_sites;
use spvkit_core::text::{enumerant_named, opcode_named};
use spvkit_wgsl::hazards;

use crate::state::State;

const LAYOUTS: [&str; 6] =
    ["row-major", "matrix-stride", "array-stride", "offset", "gap", "uniform"];

/// What a run of passes knows of its module.
#[derive(Clone, Copy, PartialEq)]
pub enum Standing {
    /// Surveys take for granted what admission checks, so they are left to the pass.
    Unknown,
    Admitted,
    /// It was admitted and passed `check`, and only built-in passes have changed it since.
    Sound,
}

#[derive(Clone)]
pub enum Sign {
    Opcode(Op),
    Capability(u32),
    Decoration(u32),
    /// An enumerant in one of the instructions that state its kind.
    Global(EnumKind, u32),
    Several(Op),
    /// A variable that one entry point lists twice.
    Repeat,
    /// Anything that `check` finds.
    Fault,
    Hazard(fn(&Module) -> bool),
    Layout(&'static str),
    /// An indirect use of a pointer in one of these storage classes.
    Indirect(Vec<u32>),
}

impl Sign {
    pub fn all_named(names: &[String]) -> Result<Vec<Sign>, String> {
        let mut signs = Vec::new();
        for name in names {
            match (Sign::named(name)?, signs.last_mut()) {
                // One walk serves them all.
                (Sign::Indirect(more), Some(Sign::Indirect(classes))) => classes.extend(more),
                (sign, _) => signs.push(sign),
            }
        }
        Ok(signs)
    }

    fn named(spelling: &str) -> Result<Sign, String> {
        let Some((kind, name)) = spelling.split_once('.') else {
            return opcode_named(spelling).map(Sign::Opcode);
        };
        let global = |kind| enumerant_named(kind, name).map(|value| Sign::Global(kind, value));
        let unknown = || format!("a trigger cannot look for {spelling}");
        match kind {
            "Capability" => enumerant_named(EnumKind::Capability, name).map(Sign::Capability),
            "Decoration" => enumerant_named(EnumKind::Decoration, name).map(Sign::Decoration),
            "BuiltIn" => global(EnumKind::BuiltIn),
            "ExecutionMode" => global(EnumKind::ExecutionMode),
            "ExecutionModel" => global(EnumKind::ExecutionModel),
            "StorageClass" => global(EnumKind::StorageClass),
            "Several" => opcode_named(name).map(Sign::Several),
            "Interface" if name == "repeat" => Ok(Sign::Repeat),
            "Check" if name == "fault" => Ok(Sign::Fault),
            "Hazard" => hazard_named(name).map(Sign::Hazard).ok_or_else(unknown),
            "Layout" => {
                LAYOUTS.into_iter().find(|&one| one == name).map(Sign::Layout).ok_or_else(unknown)
            }
            "Indirect" => Ok(Sign::Indirect(vec![enumerant_named(EnumKind::StorageClass, name)?])),
            _ => Err(unknown()),
        }
    }

    pub fn may_be_in(&self, state: &mut State, standing: Standing) -> bool {
        let module = &*state.module;
        match *self {
            Sign::Opcode(op) => module.summary().has_opcode(op),
            Sign::Capability(value) => module.summary().has_capability_value(value),
            Sign::Decoration(value) => module.summary().has_decoration_value(value),
            Sign::Global(kind, value) => {
                let index = state.by_opcode();
                let mut all = stating(kind).iter().flat_map(|&op| index.of(&state.module, op));
                all.any(|found| stated(found) == Some(value))
            }
            Sign::Several(op) => state.by_opcode().of(&state.module, op).nth(1).is_some(),
            Sign::Repeat => state.by_opcode().of(&state.module, Op::EntryPoint).any(repeats_an_id),
            _ if standing == Standing::Unknown => true,
            Sign::Fault => standing != Standing::Sound && !state.problems().is_empty(),
            Sign::Hazard(is_in) => is_in(module),
            Sign::Layout(kind) => state.unnatural_layouts().contains(kind),
            Sign::Indirect(ref classes) => {
                let sites = pointer_sites(module, &[], classes, Vec::new());
                !sites.is_ok_and(|sites| sites.instructions.is_empty())
            }
        }
    }
}

fn repeats_an_id(found: Instruction<'_>) -> bool {
    let mut ids = SmallVec::<[u32; 32]>::new();
    found.each_use_word(|word| ids.push(found.word(word)));
    ids.sort_unstable();
    ids.windows(2).any(|pair| pair[0] == pair[1])
}

fn hazard_named(name: &str) -> Option<fn(&Module) -> bool> {
    Some(match name {
        "distant-operands" => |module| !hazards::distant_operands(module).is_empty(),
        "folded-operands" => |module| !hazards::folded_operands(module).is_empty(),
        "misread-branches" => |module| !hazards::misread_branches(module).is_empty(),
        "non-finite-constants" => |module| !hazards::non_finite_constants(module).is_empty(),
        _ => return None,
    })
}

fn stating(kind: EnumKind) -> &'static [Op] {
    match kind {
        EnumKind::BuiltIn => &[Op::Decorate, Op::MemberDecorate],
        EnumKind::ExecutionMode => &[Op::ExecutionMode, Op::ExecutionModeId],
        EnumKind::ExecutionModel => &[Op::EntryPoint],
        _ => &[Op::Variable, Op::UntypedVariableKHR],
    }
}

fn stated(found: Instruction<'_>) -> Option<u32> {
    let after_built_in =
        |word| (found.word(word) == Decoration::BuiltIn as u32).then_some(word + 1);
    let word = match found.op() {
        Op::Decorate => after_built_in(2)?,
        Op::MemberDecorate => after_built_in(3)?,
        Op::EntryPoint => 1,
        Op::ExecutionMode | Op::ExecutionModeId => 2,
        _ => 3,
    };
    Some(found.word(word))
}
