//! Making composites, and taking them apart.

use rustc_hash::FxHashSet;

use super::patterns::{INTEGER, PLAIN};
use super::site::{Site, Stop, Typed, Verdict, is_foreign};
use crate::grammar::Op;
use crate::ir::Field;
use crate::model::{Constants, Type};

const RESULT: &str = "the result";

pub fn judge(site: Site<'_>) -> Verdict {
    let result = site.result()?;
    match site.op() {
        Op::CompositeExtract => {
            result.has(indexed(site, site.operand(0)?.ty, 1)?, "the part").map(drop)
        }
        Op::CompositeInsert => {
            site.operand_has(1, result.ty, RESULT)?;
            site.operand_has(0, indexed(site, result.ty, 2)?, "the part")
        }
        Op::CompositeConstruct if result.ty.op() == Op::TypeVector => vector(site, result),
        Op::CompositeConstruct => constituents(site, result),
        Op::CompositeConstructReplicateEXT
        | Op::ConstantCompositeReplicateEXT
        | Op::SpecConstantCompositeReplicateEXT => {
            result.must(result.ty.part(0).is_some(), "be a composite")?;
            let mut parts =
                result.ty.element().into_iter().chain(result.ty.members().iter().flatten());
            parts.try_for_each(|part| site.operand_has(0, part, "its part"))
        }
        Op::VectorShuffle => shuffle(site, result),
        Op::VectorExtractDynamic => {
            let vector = site.operand(0)?.is(PLAIN.vector())?;
            result.has(vector.ty.scalar(), "a component")?;
            site.operands_are(1, &[INTEGER.scalar()])
        }
        Op::VectorInsertDynamic => {
            site.operand_has(0, result.is(PLAIN.vector())?.ty, RESULT)?;
            site.operand_has(1, result.ty.scalar(), "a component")?;
            site.operands_are(2, &[INTEGER.scalar()])
        }
        Op::CopyObject => result.require_data().and(site.operand_has(0, result.ty, RESULT)),
        Op::CopyLogical => {
            let source = site.operand(0)?;
            let is_like = source.ty != result.ty && match_logically(source.ty, result.ty);
            source.must(is_like, "have another type than the result, of the same shape").map(drop)
        }
        Op::Transpose => {
            let ((columns, rows), source) = (result.matrix()?, site.operand(0)?);
            source.must(
                source.matrix()? == (rows, columns),
                format_args!("have {rows} columns and {columns} rows"),
            )?;
            source.is_made_of(result.ty).map(drop)
        }
        _ => Ok(()),
    }
}

/// How many parts a type has, unless specialization decides that.
fn length(ty: Type<'_>) -> Option<u64> {
    Constants::fixed(ty.declaration().module()).length(ty)
}

/// The type that the literals from this operand on lead to.
fn indexed<'m>(site: Site<'m>, mut ty: Type<'m>, first: usize) -> Verdict<Type<'m>> {
    let indexes = site.words().get(first..).unwrap_or_default();
    site.require(!indexes.is_empty(), "index", "has no index")?;
    for &index in indexes {
        if is_foreign(ty) {
            return Err(Stop::Unknown);
        }
        let is_within = length(ty).is_none_or(|length| u64::from(index) < length);
        ty = match ty.part(index as usize).filter(|_| is_within) {
            Some(part) => part,
            None => {
                return site.fail("index", format_args!("finds no part {index} in {}", ty.id()));
            }
        };
    }
    Ok(ty)
}

fn vector<'m>(site: Site<'m>, result: Typed<'m>) -> Verdict {
    let mut count = 0u64;
    for index in 0..site.words().len() {
        count += u64::from(site.operand(index)?.is(PLAIN)?.is_made_of(result.ty)?.count());
    }
    site.require(
        count == u64::from(result.count()),
        "operand-type",
        format_args!("gives {count} components to {}", result.ty.id()),
    )?;
    site.require(site.words().len() > 1, "operand-type", "needs at least two operands")
}

/// Holds the operands to the parts of the result, one for one.
pub fn constituents<'m>(site: Site<'m>, result: Typed<'m>) -> Verdict {
    let (whole, count) = (result.ty, site.words().len());
    let is_composite =
        matches!(whole.op(), Op::TypeVector | Op::TypeMatrix | Op::TypeArray | Op::TypeStruct);
    result.must(is_composite, "be a composite")?;
    let is_complete = length(whole).is_none_or(|length| length == count as u64)
        || site.has(spirv::Capability::LongCompositesINTEL);
    site.require(
        is_complete,
        "operand-type",
        format_args!("gives {count} parts to {}", whole.id()),
    )?;
    (0..count).try_for_each(|index| {
        site.operand_has(index, whole.part(index).ok_or(Stop::Unknown)?, "its part")
    })
}

fn shuffle<'m>(site: Site<'m>, result: Typed<'m>) -> Verdict {
    let picks = site.words().get(2..).unwrap_or_default();
    result.is(PLAIN.vector())?.is(PLAIN.count(picks.len() as u32))?;
    let count = |index| -> Verdict<u32> {
        Ok(site.operand(index)?.is(PLAIN.vector())?.is_made_of(result.ty)?.count())
    };
    let total = count(0)?.saturating_add(count(1)?);
    match picks.iter().find(|&&pick| pick >= total && pick != u32::MAX) {
        Some(pick) => site.fail("index", format_args!("picks component {pick} of {total}")),
        None => Ok(()),
    }
}

/// Whether two types differ only in the identity and decorations of their arrays and structs.
fn match_logically<'m>(left: Type<'m>, right: Type<'m>) -> bool {
    let (mut waiting, mut seen) = (vec![(left, right)], FxHashSet::default());
    while let Some((left, right)) = waiting.pop() {
        if left == right || !seen.insert((left.id(), right.id())) {
            continue;
        }
        let length_id = |ty: Type<'_>| ty.declaration().id(Field::Length);
        match (left.op(), right.op()) {
            (Op::TypeArray, Op::TypeArray) if length_id(left) == length_id(right) => {
                waiting.extend(left.element().zip(right.element()));
            }
            (Op::TypeStruct, Op::TypeStruct) if length(left) == length(right) => {
                waiting
                    .extend(left.members().iter().flatten().zip(right.members().iter().flatten()));
            }
            _ => return false,
        }
    }
    true
}
