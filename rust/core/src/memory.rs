//! Refuses work that would not fit under a cap on the process's memory.
//!
//! A failed allocation ends a Rust process, so the need is estimated beforehand. It is held against
//! the cap, and not against what is free, so that a module has the same outcome in every run.

use crate::grammar::Op;
use crate::ir::HEADER_WORDS;
use crate::{Diagnostic, Place, ReadError};

/// For the interpreter, the libraries and the allocator's slack.
const RESERVED: u64 = 256 << 20;
/// A smaller need is part of what is reserved.
const SMALL: u64 = 64 << 20;

// The peaks of address space in checking, rewriting and printing, with a copy for rolling back.
const PER_WORD: u64 = 32;
const PER_INSTRUCTION: u64 = 192;
const PER_BLOCK: u64 = 768;
/// The peak in reading assembly or hex.
const PER_TEXT_BYTE: u64 = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "the work could take {} MiB of memory, and this process is capped at {} MiB",
    (.need + RESERVED) >> 20,
    .cap >> 20
)]
pub struct Shortage {
    need: u64,
    cap: u64,
}

const HINT: &str = "raise the cap, which `ulimit -v` and `ulimit -d` set";

impl From<Shortage> for ReadError {
    fn from(shortage: Shortage) -> Self {
        ReadError::new("too-large", Place::Byte(0), shortage.to_string()).with_hint(HINT)
    }
}

impl From<Shortage> for Diagnostic {
    fn from(shortage: Shortage) -> Self {
        Diagnostic::of_module("limit", shortage.to_string()).with_hint(HINT)
    }
}

/// Requires room for the words of a file of this size, in any form.
pub fn require_for_file(bytes: usize) -> Result<(), Shortage> {
    require(PER_WORD * bytes as u64 / 4)
}

pub fn require_for_text(bytes: usize) -> Result<(), Shortage> {
    require(PER_TEXT_BYTE * bytes as u64)
}

/// Requires room to work on a module with these words, its header included.
pub fn require_for_module(words: &[u32]) -> Result<(), Shortage> {
    let most = (PER_WORD + PER_INSTRUCTION + PER_BLOCK) * words.len() as u64;
    require(most).or_else(|_| require(need_of(words)))
}

pub fn require(need: u64) -> Result<(), Shortage> {
    match (need > SMALL).then(cap).flatten() {
        Some(cap) if need + RESERVED > cap => Err(Shortage { need, cap }),
        _ => Ok(()),
    }
}

fn need_of(words: &[u32]) -> u64 {
    let (mut need, mut offset) = (PER_WORD * words.len() as u64, HEADER_WORDS);
    while let Some(&first) = words.get(offset).filter(|&&first| first >> 16 != 0) {
        need += PER_INSTRUCTION + if Op::of(first) == Op::Label { PER_BLOCK } else { 0 };
        offset += (first >> 16) as usize;
    }
    need
}

#[cfg(target_os = "linux")]
fn cap() -> Option<u64> {
    use rustix::process::{Resource, getrlimit};
    [Resource::As, Resource::Data].into_iter().filter_map(|kind| getrlimit(kind).current).min()
}

/// Other systems do not enforce one.
#[cfg(not(target_os = "linux"))]
fn cap() -> Option<u64> {
    None
}
