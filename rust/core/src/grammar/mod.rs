//! The SPIR-V grammar as static tables, which the build script makes from rspirv's.

mod classes;

use std::fmt;

pub use classes::Section;

include!(concat!(env!("OUT_DIR"), "/tables.rs"));

/// An opcode, known to the grammar or not.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Op(pub u16);

impl Op {
    /// The opcode in an instruction's first word.
    #[inline]
    pub fn of(first_word: u32) -> Op {
        Op(first_word as u16)
    }

    #[inline]
    pub fn info(self) -> Option<&'static OpcodeInfo> {
        OPCODES.get(usize::from(self.shape().index))
    }

    #[inline]
    pub fn shape(self) -> &'static Shape {
        SHAPES.get(usize::from(self.0)).unwrap_or(&Shape::UNKNOWN)
    }
}

impl fmt::Display for Op {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.info() {
            Some(info) => formatter.write_str(info.name),
            None => write!(formatter, "opcode {}", self.0),
        }
    }
}

impl fmt::Debug for Op {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

pub struct OpcodeInfo {
    pub op: Op,
    /// With its `Op` prefix, as are the aliases.
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    /// The version that made it core; 0 too if it arrives with a capability.
    pub minor_version: u8,
    /// Extensions that offer it before that version.
    pub extensions: &'static [&'static str],
    pub operands: &'static [OperandSpec],
}

/// What the hot paths need to know about an opcode. Most instructions are *plain*: each operand
/// is one word with a fixed meaning, so they are checked and searched without the grammar.
pub struct Shape {
    /// The position in [`opcodes`], or past its end for an unknown opcode.
    pub index: u16,
    min_words: u8,
    plain_words: u8,
    /// Which word holds the result id, or 0.
    pub result_word: u8,
    pub has_type: bool,
    is_type: bool,
    id_words: u32,
}

impl Shape {
    const UNKNOWN: Shape = Shape {
        index: OPCODE_COUNT as u16,
        min_words: 1,
        plain_words: 0,
        result_word: 0,
        has_type: false,
        is_type: false,
        id_words: 0,
    };

    /// Whether an instruction of this many words is plain, and so well-formed.
    #[inline]
    pub fn is_plain(&self, word_count: usize) -> bool {
        usize::from(self.min_words) <= word_count && word_count <= usize::from(self.plain_words)
    }

    /// For a plain instruction, a bit for each word that is an id, the result included.
    #[inline]
    pub fn id_words(&self, word_count: usize) -> u32 {
        self.id_words & ((1u64 << word_count) - 1) as u32
    }
}

#[derive(Clone, Copy, Debug)]
pub struct OperandSpec {
    pub kind: Kind,
    pub repeat: Repeat,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Repeat {
    Once,
    Optional,
    Many,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    ResultType,
    Result,
    Id,
    Integer,
    String,
    Float,
    /// A literal as wide as the result type, or as a switch's selector.
    TypedNumber,
    /// The number of an extended instruction, whose own operands follow.
    ExtendedOpcode,
    /// The opcode inside `OpSpecConstantOp`, whose own operands follow.
    SpecOpcode,
    NumberIdPair,
    IdIntegerPair,
    IdPair,
    Enum(EnumKind),
    /// Words that follow an unknown opcode or enumerant.
    Unknown,
}

/// An enumeration or a set of mask bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct EnumKind(u8);

impl EnumKind {
    #[inline]
    pub fn info(self) -> &'static EnumInfo {
        &ENUMS[usize::from(self.0)]
    }

    pub fn all() -> impl Iterator<Item = EnumKind> {
        (0..ENUMS.len() as u8).map(EnumKind)
    }

    /// The enumerant with this value; for a mask, a single bit or zero.
    #[inline]
    pub fn enumerant(self, value: u32) -> Option<&'static Enumerant> {
        let enumerants = self.info().enumerants;
        // Core values are nearly dense, so the match is at its own index or just before it.
        let own = value as usize;
        for index in [own, own.wrapping_sub(1), own.wrapping_sub(2)] {
            if let Some(found) = enumerants.get(index).filter(|found| found.value == value) {
                return Some(found);
            }
        }
        let index = enumerants.binary_search_by_key(&value, |enumerant| enumerant.value);
        index.ok().map(|index| &enumerants[index])
    }
}

pub struct EnumInfo {
    pub name: &'static str,
    pub is_mask: bool,
    /// Sorted by value.
    pub enumerants: &'static [Enumerant],
}

pub struct Enumerant {
    pub value: u32,
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    /// The version that made it core, or 0.
    pub minor_version: u8,
    /// Extensions that offer it before that version.
    pub extensions: &'static [&'static str],
    pub parameters: &'static [OperandSpec],
    /// For a capability, the others that declaring it declares.
    pub implies: &'static [u32],
}

/// What offers an enumerant, or with no kind an opcode: any one of each list will do.
pub struct Requirement {
    pub kind: Option<EnumKind>,
    pub value: u32,
    pub capabilities: &'static [u32],
    pub extensions: &'static [&'static str],
}

pub struct ExtendedSet {
    pub name: &'static str,
    /// Sorted by number.
    pub instructions: &'static [ExtendedInfo],
}

impl ExtendedSet {
    /// The set that an `OpExtInstImport` names. Non-semantic sets may end in any revision.
    pub fn named(name: &[u8]) -> Option<&'static ExtendedSet> {
        let is_debug_info = name.starts_with(b"NonSemantic.Shader.DebugInfo.");
        let name = if is_debug_info { b"NonSemantic.Shader.DebugInfo.100" } else { name };
        EXTENDED_SETS.iter().find(|set| match name.strip_prefix(set.name.as_bytes()) {
            Some([]) => true,
            Some([b'.', ..]) => is_non_semantic(name),
            _ => false,
        })
    }

    pub fn instruction(&self, number: u32) -> Option<&'static ExtendedInfo> {
        let index = self.instructions.binary_search_by_key(&number, |info| info.number).ok()?;
        Some(&self.instructions[index])
    }
}

/// Whether an extended set has no effect on execution. All operands of such a set are ids.
pub fn is_non_semantic(set_name: &[u8]) -> bool {
    set_name.starts_with(b"NonSemantic.")
}

pub struct ExtendedInfo {
    pub number: u32,
    pub name: &'static str,
    pub operands: &'static [OperandSpec],
}

/// Every known opcode, sorted by number.
pub fn opcodes() -> &'static [OpcodeInfo] {
    &OPCODES
}

/// The registered tools, by the number in the high half of a header's generator word.
pub fn generators() -> &'static [(u16, &'static str)] {
    GENERATORS
}
