//! Sorts types coarsely, and follows indexes into them.

use super::{Verdict, require};
use crate::grammar::Op;
use crate::ir::{Instruction, Position};
use crate::model::{Constants, Type};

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
    pub fn has(self, ty: Option<Type<'_>>) -> bool {
        let scalar = match ty {
            Some(vector) if vector.op() == Op::TypeVector => vector.element(),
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
    pub fn require_type(self, user: Instruction<'_>, at: impl Position) -> Verdict {
        require(self.has(user.module().ty(user.id(at))), || match self.0 {
            u16::MAX => format!("{} is not a type", user.id(at)),
            _ => format!("{} is no {} type", user.id(at), self.1),
        })
    }

    #[inline]
    pub fn require_value(self, user: Instruction<'_>, at: impl Position) -> Verdict {
        let Some(value) = user.operand_definition(at) else { return Ok(()) };
        let is_value = value.result_type().is_some() && value.op() != Op::Function;
        require(is_value, || format!("{} is not a value", user.id(at)))?;
        let why = || format!("{} is no {} value", user.id(at), self.1);
        require(self.has(value.ty()), why)
    }
}

#[inline]
pub fn type_of(user: Instruction<'_>, at: impl Position) -> Option<Type<'_>> {
    user.operand_definition(at)?.ty()
}

/// How many parts a type has, if that is plain to see. A scalar counts as one.
pub fn length(ty: Type<'_>) -> Option<u64> {
    match ty.op() {
        Op::TypeBool | Op::TypeInt | Op::TypeFloat => Some(1),
        Op::TypeStruct if is_continued(ty) => None,
        _ => Constants::fixed(ty.declaration().module()).length(ty),
    }
}

fn is_continued(ty: Type<'_>) -> bool {
    ty.declaration().module().summary().has_opcode(Op::TypeStructContinuedINTEL)
}

/// The type of a part, if it is known. An index that is not given is computed at run time.
pub fn part(ty: Type<'_>, index: Option<u32>) -> Result<Option<Type<'_>>, String> {
    match (ty.op(), index.map(|index| index as usize)) {
        (Op::TypeVector | Op::TypeMatrix | Op::TypeArray | Op::TypeRuntimeArray, _) => {
            Ok(ty.element())
        }
        (Op::TypeStruct, Some(index)) if index < ty.members().ids().len() => Ok(ty.part(index)),
        (Op::TypeStruct, _) if is_continued(ty) => Ok(None),
        (Op::TypeStruct, _) => Err(format!("an index names no member of {}", ty.id())),
        _ if VOID.has(Some(ty)) && ty.op() != Op::TypeVoid => Ok(None),
        _ => Err(format!("it indexes into {}, which has no parts", ty.id())),
    }
}

/// Refuses two types that are plainly different. Front ends mix up aggregates that differ only in
/// their decorations, and signs, so those are let through.
#[inline]
pub fn require_alike(found: Option<Type<'_>>, wanted: Option<Type<'_>>) -> Verdict {
    let (Some(found), Some(wanted)) = (found, wanted) else { return Ok(()) };
    let is_alike = found == wanted
        || [found.op(), wanted.op()].contains(&Op::TypeUntypedPointerKHR)
        || (found.op() == wanted.op() && length(found) == length(wanted));
    require(is_alike, || format!("it has the type {} where {} belongs", found.id(), wanted.id()))
}
