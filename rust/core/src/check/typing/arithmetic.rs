//! Arithmetic, bit operations, comparisons, conversions and derivatives.

use spirv::{Capability, StorageClass};

use super::patterns::{BOOL, FLOAT, INTEGER, NUMBER, PLAIN, Pattern, UNSIGNED};
use super::site::{Site, Typed, Verdict};
use crate::grammar::Op;

const RESULT: &str = "the result";

pub fn judge(site: Site<'_>) -> Verdict {
    let (op, result) = (site.op(), site.result()?);
    let within = |first: Op, last: Op| (first..=last).contains(&op);
    let uniform = |pattern| site.operands_have(0, result.is(pattern)?.ty, RESULT);
    match op {
        Op::FNegate | Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::FRem | Op::FMod => {
            uniform(FLOAT)
        }
        Op::UDiv | Op::UMod => uniform(UNSIGNED),
        Op::QuantizeToF16 => uniform(FLOAT.bits(32)),
        _ if within(Op::SNegate, Op::SMod) || within(Op::BitwiseOr, Op::Not) => {
            let alike = INTEGER.like(result.is(INTEGER)?.components);
            (0..site.words().len()).try_for_each(|index| site.operand(index)?.is(alike).map(drop))
        }
        _ if within(Op::ShiftRightLogical, Op::ShiftLeftLogical) => {
            let base = INTEGER.like(result.is(INTEGER)?.components);
            site.operands_are(0, &[base, INTEGER.count(result.count())])
        }
        _ if within(Op::IEqual, Op::SLessThanEqual) => {
            let left = site.operand(0)?.is(INTEGER.count(result.is(BOOL)?.count()))?;
            site.operands_are(1, &[INTEGER.like(left.components)])
        }
        _ if within(Op::IsNan, Op::Unordered)
            || within(Op::FOrdEqual, Op::FUnordGreaterThanEqual) =>
        {
            let left = site.operand(0)?.is(FLOAT.count(result.is(BOOL)?.count()))?;
            site.operands_have(1, left.ty, "the other operand")
        }
        _ if within(Op::LogicalEqual, Op::LogicalNot) => uniform(BOOL),
        Op::Any | Op::All => result.is(BOOL.scalar()).and(site.operands_are(0, &[BOOL.vector()])),
        Op::Select => select(site, result),
        _ if within(Op::ConvertFToU, Op::Bitcast) => conversion(site, result),
        _ if within(Op::VectorTimesScalar, Op::Dot) => product(site, result),
        _ if within(Op::IAddCarry, Op::SMulExtended) => {
            let [low, high] = result.pair()?;
            result.must(low == high, "have two members of one type")?;
            result.narrowed(low)?.is(if op == Op::SMulExtended { INTEGER } else { UNSIGNED })?;
            site.operands_have(0, low, "the result's members")
        }
        _ if within(Op::BitFieldInsert, Op::BitCount) => bit_field(site, result),
        _ if within(Op::DPdx, Op::FwidthCoarse) => uniform(FLOAT.bits(32)),
        _ if within(Op::SDot, Op::SUDotAccSat) => integer_dot(site, result),
        _ => Ok(()),
    }
}

fn select<'m>(site: Site<'m>, result: Typed<'m>) -> Verdict {
    let (takes_composites, condition) = (site.is_at_least(4), site.operand(0)?.is(BOOL)?);
    // Pointers and handles have rules of their own.
    if !(result.ty.is_pointer() || result.ty.is_handle()) {
        let is_composite =
            matches!(result.ty.op(), Op::TypeMatrix | Op::TypeArray | Op::TypeStruct);
        result.must(result.fits(PLAIN) || is_composite, "be a scalar or a composite")?;
        result
            .must(takes_composites || !is_composite, "be a scalar or a vector before SPIR-V 1.4")?;
    }
    if !(takes_composites && condition.count() == 1) {
        condition.is(BOOL.count(result.count()))?;
    }
    site.operands_have(1, result.ty, RESULT)
}

fn conversion<'m>(site: Site<'m>, result: Typed<'m>) -> Verdict {
    let source = site.operand(0)?;
    let convert = |from: Pattern, to| source.is(from.count(result.is(to)?.count()));
    let resize = |from, to| {
        convert(from, to)?.must(source.width() != result.width(), "differ from the result in width")
    };
    match site.op() {
        Op::ConvertFToU => convert(FLOAT, UNSIGNED),
        Op::ConvertFToS => convert(FLOAT, INTEGER),
        Op::ConvertSToF | Op::ConvertUToF => convert(INTEGER, FLOAT),
        Op::UConvert => resize(INTEGER, UNSIGNED),
        Op::SConvert => resize(INTEGER, INTEGER),
        Op::FConvert => {
            convert(FLOAT, FLOAT)?.must(source.ty != result.ty, "differ from the result in type")
        }
        Op::ConvertPtrToU => address(site, source, result.is(UNSIGNED.scalar())?),
        Op::ConvertUToPtr => address(site, result, source.is(INTEGER.scalar())?),
        Op::Bitcast => bitcast(result, source),
        _ => Ok(result),
    }
    .map(drop)
}

fn address<'m>(site: Site<'m>, pointer: Typed<'m>, number: Typed<'m>) -> Verdict<Typed<'m>> {
    let is_address = pointer.pointer()?.0 == StorageClass::PhysicalStorageBuffer;
    number.is(INTEGER.bits(if site.is_vulkan && is_address { 64 } else { 0 }))
}

fn bitcast<'m>(result: Typed<'m>, source: Typed<'m>) -> Verdict<Typed<'m>> {
    let size = |side: Typed<'m>| u64::from(side.width()) * u64::from(side.count());
    match (result.ty.is_pointer(), source.ty.is_pointer()) {
        (true, true) if result.ty.storage_class() != source.ty.storage_class() => {
            source.fail("storage-class", "have the storage class of the result")
        }
        (true, true) => Ok(result),
        (true, false) => source.is(INTEGER),
        (false, true) => result.is(INTEGER),
        (false, false) => {
            let is_as_large = size(result.is(NUMBER)?) == size(source.is(NUMBER)?);
            source.must(is_as_large, "have as many bits as the result")
        }
    }
}

fn product<'m>(site: Site<'m>, result: Typed<'m>) -> Verdict {
    let (left, right) = (site.operand(0)?, site.operand(1)?);
    let sized = |matrix: Typed<'m>, (columns, rows)| {
        matrix.must(
            matrix.matrix()? == (columns, rows),
            format_args!("have {columns} columns and {rows} rows"),
        )
    };
    match site.op() {
        Op::VectorTimesScalar => {
            left.has(result.is(FLOAT.vector())?.ty, RESULT)?;
            right.is(FLOAT.scalar())
        }
        Op::MatrixTimesScalar => {
            result.matrix()?;
            left.has(result.ty, RESULT)?;
            right.is(FLOAT.scalar())
        }
        Op::VectorTimesMatrix => {
            let (columns, rows) = right.matrix()?;
            result.is(FLOAT.count(columns)).and(left.is(FLOAT.count(rows)))
        }
        Op::MatrixTimesVector => {
            let (columns, rows) = left.matrix()?;
            result.is(FLOAT.count(rows)).and(right.is(FLOAT.count(columns)))
        }
        Op::MatrixTimesMatrix => {
            let ((columns, rows), (inner, _)) = (result.matrix()?, left.matrix()?);
            sized(left, (inner, rows)).and(sized(right, (columns, inner)))
        }
        Op::OuterProduct => {
            let (columns, rows) = result.matrix()?;
            left.is(FLOAT.count(rows)).and(right.is(FLOAT.count(columns)))
        }
        _ => {
            result.is(FLOAT.scalar())?;
            right.is(FLOAT.count(left.is(FLOAT.vector())?.count()))
        }
    }?;
    left.is_made_of(result.ty).and(right.is_made_of(result.ty)).map(drop)
}

fn bit_field<'m>(site: Site<'m>, result: Typed<'m>) -> Verdict {
    let base = site.operand(0)?.is(INTEGER.bits(if site.is_vulkan { 32 } else { 0 }))?;
    let range = [INTEGER.scalar(); 2];
    match site.op() {
        Op::BitCount => return result.is(INTEGER.count(base.count())).map(drop),
        Op::BitReverse => {}
        Op::BitFieldInsert => {
            site.operand_has(1, result.ty, RESULT)?;
            site.operands_are(2, &range)?;
        }
        _ => site.operands_are(1, &range)?,
    }
    base.has(result.ty, RESULT).map(drop)
}

fn integer_dot<'m>(site: Site<'m>, result: Typed<'m>) -> Verdict {
    let is_unsigned = matches!(site.op(), Op::UDot | Op::UDotAccSat);
    result.is(if is_unsigned { UNSIGNED } else { INTEGER }.scalar())?;
    let left = site.operand(0)?.is(INTEGER)?;
    site.operands_are(1, &[INTEGER.like(left.components)])?;
    if left.count() == 1 {
        left.is(INTEGER.bits(32))?;
        site.require_capability(Capability::DotProductInput4x8BitPacked, "packed vectors")?;
    } else {
        left.must(left.width() <= result.width(), "be no wider than the result")?;
    }
    if site.op() >= Op::SDotAccSat { site.operand_has(2, result.ty, RESULT) } else { Ok(()) }
}
