//! Recognizes a module that was cut between two instructions.

use spirv::{Capability, Decoration};

use crate::grammar::{Op, Section};
use crate::ir::{Id, Instruction, Module};

/// Says what shows that the module's end is missing, if anything does. A cut inside a function
/// is the reader's to find.
pub fn missing_ending(module: &Module) -> Option<String> {
    let summary = module.summary();
    if module.functions().is_empty() {
        if !summary.has_opcode(Op::MemoryModel) {
            return Some("it ends before OpMemoryModel".to_owned());
        }
        let needs_entry_point = !summary.has_capability(Capability::Linkage)
            && !summary.has_opcode(Op::GraphEntryPointARM);
        if needs_entry_point && !summary.has_opcode(Op::EntryPoint) {
            return Some("it ends before any entry point or function".to_owned());
        }
    }
    // An unknown instruction may define any id, but not a function.
    let trust_annotations = !summary.has_unknown_opcode()
        && (module.functions().is_empty()
            || summary.has_decoration(Decoration::LinkageAttributes)
            || module.definition(highest_id(module)).is_none());
    let has_calls = summary.has_opcode(Op::FunctionCall);
    let last = if trust_annotations { Section::Decorations } else { Section::EntryPoints };
    let mut references =
        module.instructions().take_while(|found| has_calls || found.op().section() <= last);
    references.find_map(|instruction| {
        let (word, what) = match instruction.op() {
            Op::EntryPoint => (2, "the entry point's function"),
            Op::FunctionCall => (3, "the called function"),
            Op::Name | Op::Decorate if trust_annotations => (1, "the named or decorated id"),
            _ => return None,
        };
        let id = instruction.id(word);
        let is_missing =
            module.definition(id).is_none() && (word != 1 || lost_its_target(instruction));
        is_missing.then(|| format!("it ends without defining {what}, {id}"))
    })
}

/// Tells an annotation whose target was cut off from one that some tool left dangling.
fn lost_its_target(annotation: Instruction<'_>) -> bool {
    let module = annotation.module();
    let is_linkage =
        annotation.op() == Op::Decorate && annotation.sets(Decoration::LinkageAttributes);
    let highest = highest_id(module);
    is_linkage
        || module.functions().is_empty()
        || (annotation.id(1) != highest && module.definition(highest).is_none())
}

fn highest_id(module: &Module) -> Id {
    Id(module.header().bound.saturating_sub(1))
}
