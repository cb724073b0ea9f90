//! What executing an instruction does, apart from giving its result.

use std::sync::LazyLock;

use spirv::{Decoration, MemoryAccess, StorageClass};

use crate::grammar::{Op, OpcodeInfo, opcodes};
use crate::ir::{Field, Instruction, Position};

/// Parts of the names of opcodes, so that new members of a family are covered too.
const DERIVATIVES: &[&str] = &["OpDPd", "OpFwidth", "ImplicitLod", "OpImageQueryLod"];
const BARRIERS: &[&str] = &["OpControlBarrier", "OpMemoryBarrier", "OpMemoryNamedBarrier"];
const OTHER_CONVERGENT: &[&str] = &[
    "OpGroup",
    "OpSubgroup",
    "OpControlBarrier",
    "NamedBarrier",
    "OpImageSampleFootprint",
    "OpImageSampleWeighted",
    "OpImageBoxFilter",
    "OpCooperative",
    "InvocationInterlock",
    "OpSetMeshOutputs",
    "OpEmitMeshTasks",
    "OpReorderThread",
];
/// Those that read or write through their first operand.
const READERS: &[&str] = &[
    "OpImageSample",
    "OpImageSparseSample",
    "OpImageRead",
    "OpImageSparseRead",
    "OpImageFetch",
    "OpImageSparseFetch",
    "Gather",
    "OpCooperativeMatrixLoad",
];
const WRITERS: &[&str] = &["OpImageWrite", "OpCooperativeMatrixStore"];

/// An instruction that is not pure may also have effects that are not listed here: a call has its
/// callee's, for example.
#[derive(Clone, Copy, Default)]
pub struct Effects {
    /// The words that hold the pointer or image that it reads through, and that it writes through.
    pub reads: Option<usize>,
    pub writes: Option<usize>,
    pub is_atomic: bool,
    pub is_barrier: bool,
    /// It takes differences between neighbouring invocations, as sampling with no level does.
    pub is_derivative: bool,
    /// It depends on which invocations execute it together. An unknown instruction may.
    pub is_convergent: bool,
    /// It ends a fragment invocation, or makes it a helper.
    pub discards: bool,
    /// It only computes a value from its operands. Declarations and rare opcodes do not count.
    pub is_pure: bool,
}

impl Instruction<'_> {
    #[inline]
    pub fn effects(self) -> Effects {
        static TABLE: LazyLock<Vec<Effects>> =
            LazyLock::new(|| opcodes().iter().map(of_opcode).collect());
        if self.op().is_extended() {
            return of_extended(self);
        }
        let known = TABLE.get(usize::from(self.op().shape().index));
        known.copied().unwrap_or(Effects { is_convergent: true, ..Effects::default() })
    }

    /// For a load, a store or a copy, whether it is sure to be neither volatile nor ordered.
    pub fn is_plain_access(self) -> bool {
        let is_private = |word: usize| {
            matches!(
                self.operand_definition(word).and_then(Instruction::storage_class),
                Some(
                    StorageClass::Function | StorageClass::Private | StorageClass::UniformConstant
                )
            )
        };
        let is_ordinary = match self.op() {
            Op::CopyMemory => self.words_from(Field::Source).len() == 1,
            _ => self.word(Field::MemoryAccess) & !MemoryAccess::ALIGNED.bits() == 0,
        };
        let Effects { reads, writes, .. } = self.effects();
        is_ordinary
            && (!self.module().summary().has_decoration(Decoration::Volatile)
                || reads.into_iter().chain(writes).all(is_private))
    }
}

fn of_opcode(&OpcodeInfo { op, name, .. }: &OpcodeInfo) -> Effects {
    let is_in = |family: &[&str]| family.iter().any(|part| name.contains(part));
    let (first, is_atomic) = (Field::First.index(op), name.starts_with("OpAtomic"));
    let (reads, writes) = match op {
        Op::Load | Op::AtomicLoad => (Some(first), None),
        Op::Store | Op::AtomicStore | Op::AtomicFlagClear => (None, Some(first)),
        Op::CopyMemory | Op::CopyMemorySized => (Some(Field::Source.index(op)), Some(first)),
        _ if is_atomic => (Some(first), Some(first)),
        _ => (is_in(READERS).then_some(first), is_in(WRITERS).then_some(first)),
    };
    Effects {
        reads,
        writes,
        is_atomic,
        is_barrier: is_in(BARRIERS),
        is_derivative: is_in(DERIVATIVES),
        is_convergent: (is_in(DERIVATIVES) || is_in(OTHER_CONVERGENT)) && !op.is_annotation(),
        discards: op.is_discard() || op == Op::DemoteToHelperInvocation,
        is_pure: name.contains("AccessChain") || is_computation(op),
    }
}

fn is_computation(op: Op) -> bool {
    (Op::VectorExtractDynamic..=Op::Transpose).contains(&op)
        || (Op::ConvertFToU..=Op::BitCount).contains(&op)
        || matches!(op, Op::Undef | Op::Phi | Op::CopyLogical | Op::SampledImage | Op::Image)
        || matches!(op, Op::ImageTexelPointer | Op::ConvertUToAccelerationStructureKHR)
}

fn of_extended(found: Instruction<'_>) -> Effects {
    let (none, first) = (Effects::default(), Field::Arguments.index(found.op()));
    let set = found.module().extended_set(found.id(Field::Set));
    match set.map(|set| set.name).zip(found.extended_name()) {
        Some(("GLSL.std.450", "Modf" | "Frexp")) => Effects { writes: Some(first + 1), ..none },
        Some((_, name)) if name.starts_with("InterpolateAt") => {
            Effects { reads: Some(first), is_convergent: true, ..none }
        }
        Some(("GLSL.std.450", _)) => Effects { is_pure: true, ..none },
        Some((set, _)) => Effects { is_convergent: set == "SPV_AMD_shader_ballot", ..none },
        None => Effects { is_convergent: !found.is_debug_info(), ..none },
    }
}
