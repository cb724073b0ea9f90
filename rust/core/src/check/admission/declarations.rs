//! The rules for what stands outside functions.

use super::kinds::{self, ANY, COMPONENT, DATA, FLOAT, IMAGE, INTEGER, NUMBER, STRUCT};
use super::{Verdict, require};
use crate::Diagnostic;
use crate::grammar::Op;
use crate::ir::{Field, Id, IdMap, Instruction, Module, Position};
use crate::limits::{MAX_GROUP_DECORATIONS, MAX_TYPE_DEPTH, MAX_WIDTH};
use crate::model::Type;

/// Returns its depth as a type. `depths` holds those of the types before it.
pub fn require_limits(global: Instruction<'_>, depths: &mut IdMap<u32>) -> Result<u32, Diagnostic> {
    let refuse = |message| Err(Diagnostic::new("limit", global.slot(), message));
    let (parts, own) = match global.op() {
        Op::TypeInt | Op::TypeFloat if global.word(Field::Width) > MAX_WIDTH => {
            return refuse(format!("a number may have at most {MAX_WIDTH} bits"));
        }
        Op::TypeVector | Op::TypeMatrix if global.word(Field::Length) > MAX_WIDTH => {
            return refuse(format!("a vector or matrix may have at most {MAX_WIDTH} parts"));
        }
        Op::TypeArray | Op::TypeRuntimeArray | Op::TypeStruct => {
            (global.positions(Field::First), 1)
        }
        Op::TypePointer => {
            let is_nested =
                global.operand_definition(Field::Pointee).is_some_and(|to| to.op() == global.op());
            (global.positions(Field::Pointee), u32::from(is_nested))
        }
        _ => return Ok(0),
    };
    parts.clone().try_for_each(|word| require_address_if_ahead(global, word, depths))?;
    let depth = own + parts.filter_map(|word| depths.get(global.id(word))).max().unwrap_or(0);
    if depth > MAX_TYPE_DEPTH {
        return refuse(format!("types nest more than {MAX_TYPE_DEPTH} deep"));
    }
    depths.insert(global.result_id(), depth);
    Ok(depth)
}

/// A group gives each of its decorations to each of its targets, so a few words can make millions.
pub fn require_small_groups(module: &Module) -> Result<(), Diagnostic> {
    if !module.summary().has_opcode(Op::DecorationGroup) {
        return Ok(());
    }
    let (mut sizes, mut total) = (IdMap::default(), 0);

    for target in
        module.globals().filter(|one| one.op().is_decoration()).map(|one| one.id(Field::Target))
    {
        sizes.insert(target, 1 + sizes.get(target).unwrap_or(0usize));
    }
    for global in module.globals() {
        if let Some(&group) = global.words_from(Field::DecorationGroup).first() {
            total += global.annotation_targets().count() * sizes.get(Id(group)).unwrap_or(0);
        }
        if total > MAX_GROUP_DECORATIONS {
            let message = format!("groups hand out more than {MAX_GROUP_DECORATIONS} decorations");
            return Err(Diagnostic::new("limit", global.slot(), message));
        }
    }
    Ok(())
}

pub fn judge(global: Instruction<'_>) -> Verdict {
    let is_a =
        |field: Field, op| global.operand_definition(field).is_none_or(|found| found.op() == op);
    match global.op() {
        Op::TypeInt | Op::TypeFloat => {
            require(global.word(Field::Width) > 0, || "it has no bits".into())
        }
        Op::TypeVector | Op::TypeMatrix => {
            require(global.word(Field::Length) > 0, || "it has no parts".into())?;
            let is_matrix = global.op() == Op::TypeMatrix;
            (if is_matrix { FLOAT } else { COMPONENT }).require_type(global, Field::Element)?;
            let is_known = global.operand_definition(Field::Element).is_some();
            let why = || format!("{} cannot be a part of it", global.id(Field::Element));
            require(!is_known || is_a(Field::Element, Op::TypeVector) == is_matrix, why)
        }
        Op::TypeArray => {
            DATA.require_type(global, Field::Element)?;
            INTEGER.require_value(global, Field::Length)?;
            let length =
                global.operand_definition(Field::Length).filter(|at| at.op() == Op::Constant);
            require(length.is_none_or(|at| at.operand_words() != [0]), || "its length is 0".into())
        }
        Op::TypeRuntimeArray | Op::TypeStruct => {
            global.positions(Field::First).try_for_each(|word| DATA.require_type(global, word))
        }
        Op::TypeFunction => {
            global.positions(Field::First).try_for_each(|word| ANY.require_type(global, word))
        }
        Op::TypePointer => ANY.require_type(global, Field::Pointee),
        Op::TypeImage if !is_a(Field::First, Op::TypeVoid) => {
            NUMBER.require_type(global, Field::First)
        }
        Op::TypeSampledImage => IMAGE.require_type(global, Field::First),
        Op::EntryPoint => entry_point(global),
        Op::ExecutionMode | Op::ExecutionModeId => {
            require(is_a(Field::EntryPoint, Op::Function), || {
                format!("{} is not a function", global.id(Field::EntryPoint))
            })
        }
        Op::MemberDecorate => {
            STRUCT.require_type(global, Field::Target)?;
            let target = global.module().ty(global.id(Field::Target));
            target.map_or(Ok(()), |found| {
                kinds::part(found, Some(global.word(Field::Member))).map(drop)
            })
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
    let part =
        global.module().ty(global.id(word)).filter(|_| depths.get(global.id(word)).is_none());
    match (part, part.and_then(Type::pointee)) {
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
    let (mut verdict, function) = (Ok(()), Field::EntryPoint.index(entry.op()));
    entry.each_use_word(|word| match entry.operand_definition(word).map(Instruction::op) {
        Some(op) if word == function && op != Op::Function => {
            verdict = Err(format!("{} is not a function", entry.id(word)));
        }
        Some(op) if word > function && !op.is_variable() => {
            verdict = Err(format!("{} is not a variable", entry.id(word)));
        }
        _ => {}
    });
    verdict
}
