//! The single edits that Python offers, on instructions chosen without regard to sense.

use spvkit_core::Diagnostic;
use spvkit_core::check::admit;
use spvkit_core::grammar::Op;
use spvkit_core::ir::{Id, Instruction, Module, Slot};
use spvkit_core::rewrite::{Editor, Side, require_understood};

use super::Outcome;

const EDITS: usize = 4;

/// Makes a few edits, which the option chooses. One that is refused is passed over, as a user may.
pub fn apply_some(module: &mut Module, problems: &[Diagnostic], option: u32) -> Outcome {
    // A fresh id could be one that is used and never defined, and change how its users are read.
    admit(module, problems)?;
    module.instructions().try_for_each(require_understood)?;
    let mut state = option;
    let mut below = |count: usize| {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        (state >> 8) as usize % count
    };
    let mut editor = Editor::new(module);
    for _ in 0..EDITS {
        let slots: Vec<Slot> = editor.module.instructions().map(Instruction::slot).collect();
        if !slots.is_empty() {
            let [subject, other] = [(); 2].map(|()| slots[below(slots.len())]);
            apply(&mut editor, below(10), subject, other);
        }
    }
    editor.settle()
}

fn apply(editor: &mut Editor<'_>, kind: usize, subject: Slot, other: Slot) -> Option<()> {
    let (found, model) = (editor.module.get(subject), editor.module.get(other));
    let (op, operands) = (model.op(), operands(model));
    let (old, new, type_id) = (found.result(), model.result(), type_of(model));
    let (function, block) = (found.function(), found.block());
    let outcome = match kind {
        0 => editor.add_global(op, &operands).map(drop),
        1 => editor.insert(subject, Side::Before, op, &operands).map(drop),
        2 => editor.insert(subject, Side::After, op, &operands).map(drop),
        3 => editor.replace(subject, op, &operands),
        4 => editor.replace_uses(old?, new?, None),
        5 => editor.erase_all(&[subject]),
        6 => editor.prune(&[subject]),
        7 => editor.add_function(type_id?, &[type_id?]).map(drop),
        8 => editor.add_block(block.or(function)?).map(drop),
        _ => editor.add_parameter(function?, type_id?, None).map(drop),
    };
    outcome.ok()
}

fn type_of(value: Instruction<'_>) -> Option<Id> {
    value.type_definition().filter(|found| found.op() != Op::TypeFunction)?.result()
}

/// All but the result, as edits take them.
fn operands(model: Instruction<'_>) -> Vec<u32> {
    let mut words = model.words()[1..].to_vec();
    if model.result().is_some() {
        words.remove(usize::from(model.result_type().is_some()));
    }
    words
}
