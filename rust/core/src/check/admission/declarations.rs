//! The rules for what stands outside functions.

use super::kinds::{self, ANY, COMPONENT, DATA, FLOAT, IMAGE, INTEGER, NUMBER, STRUCT};
use super::{Verdict, require};
use crate::Diagnostic;
use crate::grammar::Op;
use crate::ir::{IdMap, Instruction, Module};
use crate::limits::{MAX_GROUP_DECORATIONS, MAX_TYPE_DEPTH, MAX_WIDTH};

/// Returns its depth as a type. `depths` holds those of the types before it.
pub fn require_limits(global: Instruction<'_>, depths: &mut IdMap<u32>) -> Result<u32, Diagnostic> {
    let refuse = |message| Err(Diagnostic::new("limit", global.slot(), message));
    let (parts, own) = match global.op() {
        Op::TypeInt | Op::TypeFloat if global.word(2) > MAX_WIDTH => {
            return refuse(format!("a number may have at most {MAX_WIDTH} bits"));
        }
        Op::TypeVector | Op::TypeMatrix if global.word(3) > MAX_WIDTH => {
            return refuse(format!("a vector or matrix may have at most {MAX_WIDTH} parts"));
        }
        Op::TypeArray | Op::TypeRuntimeArray | Op::TypeStruct => (2..global.words().len(), 1),
        Op::TypePointer => {
            let is_nested = global.operand_definition(3).is_some_and(|to| to.op() == global.op());
            (3..4, u32::from(is_nested))
        }
        _ => return Ok(0),
    };
    parts.clone().try_for_each(|word| require_address_if_ahead(global, word, depths))?;
    let depth = own + parts.filter_map(|word| depths.get(global.id(word))).max().unwrap_or(0);
    if depth > MAX_TYPE_DEPTH {
        return refuse(format!("types nest more than {MAX_TYPE_DEPTH} deep"));
    }
    depths.insert(global.id(1), depth);
    Ok(depth)
}

/// A group gives each of its decorations to each of its targets, so a few words can make millions.
pub fn require_small_groups(module: &Module) -> Result<(), Diagnostic> {
    if !module.summary().has_opcode(Op::DecorationGroup) {
        return Ok(());
    }
    let (mut sizes, mut total) = (IdMap::default(), 0);
    let is_decoration = |op| matches!(op, Op::Decorate | Op::DecorateId | Op::DecorateString);
    for target in module.globals().filter(|one| is_decoration(one.op())).map(|one| one.id(1)) {
        sizes.insert(target, 1 + sizes.get(target).unwrap_or(0usize));
    }
    for global in module.globals() {
        let targets = match global.op() {
            Op::GroupDecorate => global.words().len() - 2,
            Op::GroupMemberDecorate => global.words().len() / 2 - 1,
            _ => continue,
        };
        total += targets * sizes.get(global.id(1)).unwrap_or(0);
        if total > MAX_GROUP_DECORATIONS {
            let message = format!("groups hand out more than {MAX_GROUP_DECORATIONS} decorations");
            return Err(Diagnostic::new("limit", global.slot(), message));
        }
    }
    Ok(())
}

pub fn judge(global: Instruction<'_>) -> Verdict {
    let count = global.words().len();
    let is_a = |word, op| global.operand_definition(word).is_none_or(|found| found.op() == op);
    match global.op() {
        Op::TypeInt | Op::TypeFloat => require(global.word(2) > 0, || "it has no bits".into()),
        Op::TypeVector | Op::TypeMatrix => {
            require(global.word(3) > 0, || "it has no parts".into())?;
            let is_matrix = global.op() == Op::TypeMatrix;
            (if is_matrix { FLOAT } else { COMPONENT }).require_type(global, 2)?;
            let is_known = global.operand_definition(2).is_some();
            let why = || format!("{} cannot be a part of it", global.id(2));
            require(!is_known || is_a(2, Op::TypeVector) == is_matrix, why)
        }
        Op::TypeArray => {
            DATA.require_type(global, 2)?;
            INTEGER.require_value(global, 3)?;
            require(kinds::literal(global, 3) != Some(0), || "its length is 0".into())
        }
        Op::TypeRuntimeArray | Op::TypeStruct => {
            (2..count).try_for_each(|word| DATA.require_type(global, word))
        }
        Op::TypeFunction => (2..count).try_for_each(|word| ANY.require_type(global, word)),
        Op::TypePointer => ANY.require_type(global, 3),
        Op::TypeImage if !is_a(2, Op::TypeVoid) => NUMBER.require_type(global, 2),
        Op::TypeSampledImage => IMAGE.require_type(global, 2),
        Op::EntryPoint => entry_point(global),
        Op::ExecutionMode | Op::ExecutionModeId => {
            require(is_a(1, Op::Function), || format!("{} is not a function", global.id(1)))
        }
        Op::MemberDecorate => {
            STRUCT.require_type(global, 1)?;
            let target = global.operand_definition(1);
            target.map_or(Ok(()), |found| kinds::part(found, Some(global.word(2))).map(drop))
        }
        _ => Ok(()),
    }
}

/// A type can contain itself only through a pointer that is used before it is defined. That must
/// be an address, where the walks over types stop.
fn require_address_if_ahead(
    global: Instruction<'_>,
    word: usize,
    depths: &IdMap<u32>,
) -> Result<(), Diagnostic> {
    let part = global.operand_definition(word).filter(|_| depths.get(global.id(word)).is_none());
    match (part, kinds::pointee(part)) {
        (Some(pointer), Some(target))
            if pointer.is_logical_pointer() || target.op() == Op::TypePointer =>
        {
            let message = format!("{} is used before it is defined", global.id(word));
            Err(Diagnostic::new("dominance", global.slot(), message))
        }
        _ => Ok(()),
    }
}

fn entry_point(entry: Instruction<'_>) -> Verdict {
    let mut verdict = Ok(());
    entry.each_use_word(|word| match entry.operand_definition(word).map(Instruction::op) {
        Some(op) if word == 2 && op != Op::Function => {
            verdict = Err(format!("{} is not a function", entry.id(word)));
        }
        Some(op) if word > 2 && !op.is_variable() => {
            verdict = Err(format!("{} is not a variable", entry.id(word)));
        }
        _ => {}
    });
    verdict
}
