//! The limits that `docs/limits.md` states. Each is enforced where its comment says.

/// The largest file, by the readers, and the largest module that edits may make.
pub const MAX_BYTES: usize = 256 << 20;
/// The highest id bound that every consumer must accept, by `check` and for fresh ids.
pub const MAX_BOUND: u32 = 0x3F_FFFF;
/// The longest instruction that a word count can describe, by edits.
pub const MAX_WORDS: usize = 0xFFFF;
/// The deepest nesting of constructs that every consumer must accept, by `check`.
pub const MAX_NESTING: usize = 1023;
/// SPIR-V's limit on nested structs, applied to structs and arrays together, by admission.
pub const MAX_TYPE_DEPTH: u32 = 255;
/// The most bits of a number, components of a vector or columns of a matrix, by admission.
pub const MAX_WIDTH: u32 = 4096;
/// The most decorations that groups may hand out, by admission.
pub const MAX_GROUP_DECORATIONS: usize = 1 << 20;
/// The most parts of composites that one evaluation of constants computes.
pub const MAX_COMPUTED_PARTS: usize = 1 << 20;
/// The most faults of one kind that Python's `check` lists.
pub const MAX_FAULTS: usize = 10_000;

/// How many instructions a run of passes may add to a module that has this many.
pub fn allowed_growth(instructions: usize) -> usize {
    250_000 + 32 * instructions
}
