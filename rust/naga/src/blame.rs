//! Turns naga's errors and positions into diagnostics on SPIR-V instructions.

use std::error::Error;

use naga::Span;
use spvkit_core::Diagnostic;
use spvkit_core::grammar::Op;
use spvkit_core::ir::{HEADER_WORDS, Instruction, Module, Slot};

pub fn refusal(code: &'static str, instruction: Option<Slot>, message: String) -> Diagnostic {
    Diagnostic { code, instruction, message, hint: None, target: None }
}

/// An error and all its causes, outermost first, on one line.
pub fn causes(error: &dyn Error) -> String {
    let chain = std::iter::successors(Some(error), |&error| error.source());
    let mut texts: Vec<_> = chain.map(ToString::to_string).collect();
    texts.dedup();
    texts.join(": ").split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The instruction that holds a word of the binary.
pub fn at_word(module: &Module, word: usize) -> Option<Slot> {
    find(module, word, |instruction| instruction.words().len())
}

/// The instruction at which a span starts.
pub fn at_span(module: &Module, span: Span) -> Option<Slot> {
    find(module, span.to_range()?.start / 4, counted_words)
}

fn find(module: &Module, word: usize, length: impl Fn(Instruction) -> usize) -> Option<Slot> {
    let mut end = HEADER_WORDS;
    let holder = module.instructions().find(|&instruction| {
        end += length(instruction);
        word < end
    });
    holder.map(Instruction::slot)
}

/// naga's spans leave out the trailing operands of three instructions.
fn counted_words(instruction: Instruction) -> usize {
    match instruction.op() {
        Op::EntryPoint => 4 + instruction.string(3).len() / 4,
        Op::ExecutionMode | Op::TypeFunction => 3,
        _ => instruction.words().len(),
    }
}
