//! The instructions of GLSL.std.450.

use spirv::{Capability, GlslStd450Op as Glsl, StorageClass};

use super::patterns::{FLOAT, INTEGER, Pattern};
use super::site::{Site, Stop, Typed, Verdict};
use crate::ir::Field;

const RESULT: &str = "the result";
const WORD: Pattern = INTEGER.scalar().bits(32);

pub fn judge(site: Site<'_>) -> Verdict {
    use Glsl::*;

    let op = Glsl::from_u32(site.found.word(Field::ExtendedOpcode)).ok_or(Stop::Unknown)?;
    let (result, first) = (site.result()?, site.operand(0)?);
    let uniform = |pattern| site.operands_have(0, result.is(pattern)?.ty, RESULT);
    let converts = |from, to| result.is(to).and(first.is(from)).map(drop);
    let floats = |count| FLOAT.bits(32).count(count);
    match op {
        SAbs | SSign | UMin | SMin | UMax | SMax | UClamp | SClamp | FindILsb | FindSMsb
        | FindUMsb => {
            result.is(INTEGER.bits(if matches!(op, FindSMsb | FindUMsb) { 32 } else { 0 }))?;
            site.operands_are(0, &[INTEGER.like(result.components); 3])
        }
        _ if (Radians as u32..=Log2 as u32).contains(&(op as u32)) => {
            result.is(FLOAT)?.must(result.width() <= 32, "have 16 or 32 bits")?;
            uniform(FLOAT)
        }
        Cross => uniform(FLOAT.count(3)),
        Determinant => square(first).and(result.has(first.ty.scalar(), "a component")).map(drop),
        MatrixInverse => square(result).and(first.has(result.ty, RESULT)).map(drop),
        Length | Distance => {
            first.is(FLOAT)?.is_made_of(result.is(FLOAT.scalar())?.ty)?;
            site.operands_have(1, first.ty, "the other operand")
        }
        Refract => {
            first.has(result.is(FLOAT)?.ty, RESULT)?;
            site.operand_has(1, result.ty, RESULT).and(site.operands_are(2, &[FLOAT.scalar()]))
        }
        Ldexp => {
            first.has(result.is(FLOAT)?.ty, RESULT)?;
            site.operands_are(1, &[INTEGER.count(result.count())])
        }
        Modf | Frexp => {
            first.has(result.is(FLOAT)?.ty, RESULT)?;
            let pointer = site.operand(1)?;
            second_part(op == Modf, first, pointer.narrowed(pointer.pointer()?.1)?)
        }
        ModfStruct | FrexpStruct => {
            let [fraction, rest] = result.pair()?;
            first.is(FLOAT)?.has(fraction, "the result's first member")?;
            second_part(op == ModfStruct, first, result.narrowed(rest)?)
        }
        PackSnorm4x8 | PackUnorm4x8 => converts(floats(4), WORD),
        PackSnorm2x16 | PackUnorm2x16 | PackHalf2x16 => converts(floats(2), WORD),
        UnpackSnorm4x8 | UnpackUnorm4x8 => converts(WORD, floats(4)),
        UnpackSnorm2x16 | UnpackUnorm2x16 | UnpackHalf2x16 => converts(WORD, floats(2)),
        PackDouble2x32 => converts(WORD.count(2), FLOAT.scalar().bits(64)),
        UnpackDouble2x32 => converts(FLOAT.scalar().bits(64), WORD.count(2)),
        InterpolateAtCentroid | InterpolateAtSample | InterpolateAtOffset => {
            site.require_capability(Capability::InterpolationFunction, "interpolating")?;
            if first.ty.storage_class() != Some(StorageClass::Input) {
                return first.fail("interpolant", "point to an input");
            }
            result.is(FLOAT.bits(32))?.has(first.pointer()?.1, "the input")?;
            site.operands_are(1, &[if op == InterpolateAtSample { WORD } else { floats(2) }])
        }
        IMix => site.fail("version", "is reserved"),
        _ => uniform(FLOAT),
    }
}

fn square(matrix: Typed<'_>) -> Verdict<Typed<'_>> {
    let (columns, rows) = matrix.matrix()?;
    matrix.must(columns == rows, "be a square matrix")
}

/// The whole part of a number, or else its exponent.
fn second_part<'m>(is_whole: bool, number: Typed<'m>, part: Typed<'m>) -> Verdict {
    if is_whole {
        return part.has(number.ty, "the number").map(drop);
    }
    // SPV_AMD_gpu_shader_int16 allows 16 bits.
    let width = if part.width() == 16 { 16 } else { 32 };
    part.is(INTEGER.bits(width).count(number.count())).map(drop)
}
