//! Sorts types coarsely, and follows indexes into them.

use super::{Verdict, require};
use crate::grammar::Op;
use crate::ir::Instruction;

/// A set of kinds of type, with its name. A vector is of its components' kind.
#[derive(Clone, Copy)]
pub struct Kinds(u16, &'static str);

pub const BOOL: Kinds = Kinds(1, "Boolean");
pub const INTEGER: Kinds = Kinds(2, "integer");
pub const FLOAT: Kinds = Kinds(4, "floating-point");
pub const MATRIX: Kinds = Kinds(8, "matrix");
pub const POINTER: Kinds = Kinds(16, "pointer");
pub const IMAGE: Kinds = Kinds(32, "image");
pub const SAMPLER: Kinds = Kinds(64, "sampler");
pub const SAMPLED_IMAGE: Kinds = Kinds(128, "sampled image");
pub const STRUCT: Kinds = Kinds(256, "struct");
const ARRAY: Kinds = Kinds(512, "array");
pub const FUNCTION: Kinds = Kinds(1024, "function");
const VOID: Kinds = Kinds(2048, "void");
pub const NUMBER: Kinds = Kinds(INTEGER.0 | FLOAT.0, "numeric");
pub const NUMBER_OR_POINTER: Kinds = Kinds(NUMBER.0 | POINTER.0, "numeric or pointer");
pub const COMPONENT: Kinds = Kinds(NUMBER_OR_POINTER.0 | BOOL.0, "scalar");
pub const DATA: Kinds = Kinds(!(FUNCTION.0 | VOID.0), "data");
pub const ANY: Kinds = Kinds(!0, "any");

impl Kinds {
    /// An extension's type, or an id that nothing known defines, could be of any kind.
    #[inline]
    pub fn has(self, kind: Option<Instruction<'_>>) -> bool {
        let scalar = match kind {
            Some(vector) if vector.op() == Op::TypeVector => vector.operand_definition(2),
            other => other,
        };
        let Some(scalar) = scalar else { return true };
        let found = match scalar.op() {
            Op::TypeBool => BOOL,
            Op::TypeInt => INTEGER,
            Op::TypeFloat => FLOAT,
            Op::TypeMatrix => MATRIX,
            Op::TypePointer => POINTER,
            Op::TypeImage => IMAGE,
            Op::TypeSampler => SAMPLER,
            Op::TypeSampledImage => SAMPLED_IMAGE,
            Op::TypeStruct => STRUCT,
            Op::TypeArray | Op::TypeRuntimeArray => ARRAY,
            Op::TypeFunction => FUNCTION,
            Op::TypeVoid => VOID,
            other => return other.is_type(),
        };
        self.0 & found.0 != 0
    }

    #[inline]
    pub fn require_type(self, user: Instruction<'_>, word: usize) -> Verdict {
        require(self.has(user.operand_definition(word)), || match self.0 {
            u16::MAX => format!("{} is not a type", user.id(word)),
            _ => format!("{} is no {} type", user.id(word), self.1),
        })
    }

    #[inline]
    pub fn require_value(self, user: Instruction<'_>, word: usize) -> Verdict {
        let Some(value) = user.operand_definition(word) else { return Ok(()) };
        let is_value = value.result_type().is_some() && value.op() != Op::Function;
        require(is_value, || format!("{} is not a value", user.id(word)))?;
        let why = || format!("{} is no {} value", user.id(word), self.1);
        require(self.has(value.type_definition()), why)
    }
}

pub fn type_of(user: Instruction<'_>, word: usize) -> Option<Instruction<'_>> {
    user.operand_definition(word)?.type_definition()
}

pub fn pointee(pointer: Option<Instruction<'_>>) -> Option<Instruction<'_>> {
    pointer.filter(|found| found.op() == Op::TypePointer)?.operand_definition(3)
}

/// The value of a plain constant of one word.
pub fn literal(user: Instruction<'_>, word: usize) -> Option<u32> {
    let constant = user.operand_definition(word)?;
    (constant.op() == Op::Constant && constant.words().len() == 4).then(|| constant.word(3))
}

/// How many parts a type has, if that is plain to see. A scalar counts as one.
pub fn length(kind: Instruction<'_>) -> Option<u32> {
    match kind.op() {
        Op::TypeBool | Op::TypeInt | Op::TypeFloat => Some(1),
        Op::TypeVector | Op::TypeMatrix => Some(kind.word(3)),
        Op::TypeArray => literal(kind, 3),
        Op::TypeStruct if !is_continued(kind) => Some(kind.words().len() as u32 - 2),
        _ => None,
    }
}

fn is_continued(kind: Instruction<'_>) -> bool {
    kind.module().summary().has_opcode(Op::TypeStructContinuedINTEL)
}

/// The type of a part, if it is known. An index that is not given is computed at run time.
pub fn part(kind: Instruction<'_>, index: Option<u32>) -> Result<Option<Instruction<'_>>, String> {
    match (kind.op(), index) {
        (Op::TypeVector | Op::TypeMatrix | Op::TypeArray | Op::TypeRuntimeArray, _) => {
            Ok(kind.operand_definition(2))
        }
        (Op::TypeStruct, Some(index)) if (index as usize) < kind.words().len() - 2 => {
            Ok(kind.operand_definition(2 + index as usize))
        }
        (Op::TypeStruct, _) if is_continued(kind) => Ok(None),
        (Op::TypeStruct, _) => Err(format!("an index names no member of {}", kind.id(1))),
        _ if VOID.has(Some(kind)) && kind.op() != Op::TypeVoid => Ok(None),
        _ => Err(format!("it indexes into {}, which has no parts", kind.id(1))),
    }
}

/// Refuses two types that are plainly different. Front ends mix up aggregates that differ only in
/// their decorations, and signs, so those are let through.
#[inline]
pub fn require_alike(found: Option<Instruction<'_>>, wanted: Option<Instruction<'_>>) -> Verdict {
    let (Some(found), Some(wanted)) = (found, wanted) else { return Ok(()) };
    let is_alike = found.slot() == wanted.slot() || {
        let is_typed = |kind: Instruction<'_>| kind.op() != Op::TypeUntypedPointerKHR;
        !(is_typed(found) && is_typed(wanted))
            || (found.op() == wanted.op() && length(found) == length(wanted))
    };
    require(is_alike, || format!("it has the type {} where {} belongs", found.id(1), wanted.id(1)))
}
