//! The functions and declarations that nothing which matters leads to.

use spirv::{Decoration, StorageClass};

use super::{Use, is_mention};
use crate::grammar::Op;
use crate::ir::{Annotations, Field, Instruction, Module, Slot};

/// The functions, types, constants and variables, local ones too, that no entry point or export
/// needs, in module order. Whatever the host or another stage can set or see counts as needed.
pub fn unused(module: &Module, annotations: &Annotations) -> Vec<Slot> {
    // The components of a location decide its type, which the stages must agree on.
    unused_keeping(module, annotations, |variable| {
        variable.word(Field::StorageClass) == StorageClass::Output as u32
            || has(annotations, variable, Decoration::Component)
    })
}

/// Like [`unused`], but the caller says which global variables are needed in any case.
pub fn unused_keeping(
    module: &Module,
    annotations: &Annotations,
    is_kept: impl Fn(Instruction<'_>) -> bool,
) -> Vec<Slot> {
    let mut is_needed = vec![false; module.slot_count()];
    let mut waiting = roots(module, annotations, is_kept);
    while let Some(found) = waiting.pop() {
        if std::mem::replace(&mut is_needed[found.slot().index()], true) {
            continue;
        }
        if found.op() == Op::Function {
            waiting.extend(module.function_instructions(found.slot()).filter(|&at| !may_go(at)));
        }
        let can_mention = found.op() == Op::EntryPoint || found.op().is_extended();
        found.each_use_word(|word| {
            if !(can_mention && is_mention(module, Use { user: found.slot(), word: word as _ })) {
                let need = found.operand_definition(word);
                waiting.extend(need.filter(|need| !is_needed[need.slot().index()]));
            }
        });
        if module.summary().has_opcode(Op::DecorateId) {
            let decorations = found.result().into_iter().flat_map(|id| annotations.of(module, id));
            waiting.extend(decorations.filter(|one| one.op() == Op::DecorateId));
        }
    }
    let is_alive = |slot: Slot| is_needed[slot.index()];
    let is_outermost = |found: &Instruction<'_>| {
        found.op() == Op::Function || found.function().is_none_or(is_alive)
    };
    let dead = module.instructions().filter(|&found| !is_alive(found.slot()) && may_go(found));
    dead.filter(is_outermost).map(Instruction::slot).collect()
}

fn may_go(found: Instruction<'_>) -> bool {
    let op = found.op();
    let is_declaration =
        op.is_type() || op.is_constant() || op.is_variable() || is_spec_constant(op);
    found.result().is_some() && (is_declaration || matches!(op, Op::Function | Op::Undef))
}

fn is_spec_constant(op: Op) -> bool {
    (Op::SpecConstantTrue..=Op::SpecConstantOp).contains(&op)
        || (op > Op::ExecutionModeId
            && op.info().is_some_and(|info| info.name.starts_with("OpSpecConstant")))
}

fn has(annotations: &Annotations, found: Instruction<'_>, decoration: Decoration) -> bool {
    let module = found.module();
    module.summary().has_decoration(decoration)
        && found.result().is_some_and(|id| annotations.decoration(module, id, decoration).is_some())
}

fn roots<'m>(
    module: &'m Module,
    annotations: &Annotations,
    is_kept: impl Fn(Instruction<'_>) -> bool,
) -> Vec<Instruction<'m>> {
    let is_root = |found: &Instruction<'_>| {
        let (op, has) = (found.op(), |decoration| has(annotations, *found, decoration));
        if !may_go(*found) {
            return !op.is_annotation() && op != Op::TypeForwardPointer;
        }
        has(Decoration::LinkageAttributes)
            || if op.is_variable() {
                is_kept(*found)
            } else {
                has(Decoration::SpecId) || has(Decoration::BuiltIn)
            }
    };
    let mut roots = Vec::with_capacity(module.slot_count().min(256));
    roots.extend(module.top_level().filter(is_root));
    roots
}
