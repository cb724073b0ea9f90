//! Writes a module as little-endian words, with no padding.

use crate::ir::{HEADER_WORDS, Header, Module};

pub fn byte_length(module: &Module) -> usize {
    let mut words = 0;
    each_run(module, |run| words += run.len());
    words * 4
}

/// Fills `bytes`, which must be [`byte_length`] long.
pub fn write_into(module: &Module, bytes: &mut [u8]) {
    let mut rest = bytes.as_chunks_mut::<4>().0;
    each_run(module, |run| {
        let (target, after) = std::mem::take(&mut rest).split_at_mut(run.len());
        target.iter_mut().zip(run).for_each(|(chunk, word)| *chunk = word.to_le_bytes());
        rest = after;
    });
}

pub fn to_bytes(module: &Module) -> Vec<u8> {
    let mut bytes = vec![0; byte_length(module)];
    write_into(module, &mut bytes);
    bytes
}

pub fn to_words(module: &Module) -> Vec<u32> {
    let mut words = Vec::new();
    each_run(module, |run| words.extend_from_slice(run));
    words
}

fn each_run(module: &Module, mut visit: impl FnMut(&[u32])) {
    let Header { version, generator, bound, schema } = module.header();
    let header: [u32; HEADER_WORDS] = [spirv::MAGIC_NUMBER, version.0, generator, bound, schema];
    visit(&header);
    match module.contiguous_words() {
        Some(words) => visit(words),
        None => module.instructions().for_each(|instruction| visit(instruction.words())),
    }
}
