//! The instruction that is being judged, and the words that the rules are written in.

use std::fmt::Display;

use spirv::{Capability, StorageClass};

use super::patterns::{Components, Pattern};
use crate::Diagnostic;
use crate::grammar::Op;
use crate::ir::{Field, Id, Instruction, Version};
use crate::model::Type;

/// Why no more rules are applied to an instruction.
pub enum Stop {
    /// It has an undefined id, or a type whose extension has rules of its own.
    Unknown,
    Fault(Box<Diagnostic>),
}

pub type Verdict<T = ()> = Result<T, Stop>;

#[derive(Clone, Copy)]
pub struct Site<'m> {
    pub found: Instruction<'m>,
    pub is_vulkan: bool,
    op: Op,
    words: &'m [u32],
}

/// The result of an instruction or one of its operands, with a type.
#[derive(Clone, Copy)]
pub struct Typed<'m> {
    user: Instruction<'m>,
    /// `None` for the result.
    operand: Option<Id>,
    pub ty: Type<'m>,
    pub components: Components,
}

/// Whether it defines a constant, which specialization may or may not change.
pub fn is_any_constant(op: Op) -> bool {
    (Op::ConstantTrue..=Op::SpecConstantOp).contains(&op)
        || op.info().is_some_and(|info| {
            op > Op::SpecConstantOp
                && (info.name.starts_with("OpConstant") || info.name.starts_with("OpSpecConstant"))
        })
}

impl<'m> Site<'m> {
    #[inline]
    pub fn new(found: Instruction<'m>, is_vulkan: bool) -> Self {
        let words = match found.op() {
            Op::ExtInst => found.words_from(Field::Arguments),
            _ => found.operand_words(),
        };
        Site { found, is_vulkan, op: found.op(), words }
    }

    /// For an `OpSpecConstantOp`, the operation inside it.
    pub fn operation(self) -> Self {
        let words = self.words.get(1..).unwrap_or_default();
        Site { op: Op(self.word(0) as u16), words, ..self }
    }

    #[inline]
    pub fn op(self) -> Op {
        self.op
    }

    /// The words after the result. Operands are numbered by their place among these.
    #[inline]
    pub fn words(self) -> &'m [u32] {
        self.words
    }

    #[inline]
    pub fn word(self, index: usize) -> u32 {
        self.words().get(index).copied().unwrap_or(0)
    }

    pub fn has(self, capability: Capability) -> bool {
        self.found.module().summary().has_capability(capability)
    }

    pub fn is_at_least(self, minor: u8) -> bool {
        self.found.module().header().version >= Version::new(1, minor)
    }

    #[inline]
    pub fn definition(self, index: usize) -> Verdict<Instruction<'m>> {
        let id = self.words().get(index).map(|&id| Id(id));
        id.and_then(|id| self.found.module().definition(id)).ok_or(Stop::Unknown)
    }

    #[inline]
    pub fn result(self) -> Verdict<Typed<'m>> {
        let ty = self.found.ty().ok_or(Stop::Unknown)?;
        if !ty.op().is_type() {
            return self.fail("result-type", format_args!("has {} in place of a type", ty.id()));
        }
        Typed::new(self.found, None, ty)
    }

    #[inline]
    pub fn operand(self, index: usize) -> Verdict<Typed<'m>> {
        let value = self.definition(index)?;
        let id = Id(self.word(index));
        if !value.op().shape().has_type || value.op() == Op::Function {
            return self.fail("operand-type", format_args!("takes {id}, which is not a value"));
        }
        Typed::new(self.found, Some(id), value.ty().ok_or(Stop::Unknown)?)
    }

    /// An operand that names a type.
    pub fn named_type(self, index: usize) -> Verdict<Type<'m>> {
        self.definition(index)?.as_type().map_or_else(
            || {
                self.fail(
                    "declaration",
                    format_args!("takes {}, which is not a type", Id(self.word(index))),
                )
            },
            Ok,
        )
    }

    /// Holds the operands from this one on to a type, which `what` describes.
    #[inline]
    pub fn operands_have(self, first: usize, ty: Type<'m>, what: &str) -> Verdict {
        (first..self.words().len()).try_for_each(|index| self.operand_has(index, ty, what))
    }

    #[inline]
    pub fn operand_has(self, index: usize, ty: Type<'m>, what: &str) -> Verdict {
        let value = self.definition(index)?;
        if value.result_type() == Some(ty.id()) && value.op() != Op::Function {
            return Ok(());
        }
        self.operand(index)?.has(ty, what).map(drop)
    }

    /// Holds the leading operands to a pattern each.
    pub fn operands_are(self, first: usize, patterns: &[Pattern]) -> Verdict {
        (first..).zip(patterns).try_for_each(|(index, &one)| self.operand(index)?.is(one).map(drop))
    }

    /// The low word of an operand that specialization cannot change.
    pub fn literal(self, index: usize) -> Option<u32> {
        let constant = self.definition(index).ok()?;
        matches!(constant.op(), Op::Constant | Op::ConstantNull)
            .then(|| constant.word(Field::Value))
    }

    /// `role` is what the operand is to the instruction.
    pub fn require_constant(self, index: usize, role: &str) -> Verdict {
        let value = self.definition(index)?;
        self.require(
            is_any_constant(value.op()),
            "constant-operand",
            format_args!("needs a constant as its {role}, and {} is none", value.result_id()),
        )
    }

    pub fn require_capability(self, capability: Capability, what: impl Display) -> Verdict {
        self.require(
            self.has(capability),
            "capability",
            format_args!("needs the capability {capability:?} for {what}"),
        )
    }

    /// `why` goes on from "this OpName".
    #[inline]
    pub fn require(self, holds: bool, code: &'static str, why: impl Display) -> Verdict {
        if holds { Ok(()) } else { self.fail(code, why) }
    }

    #[cold]
    pub fn fail<T>(self, code: &'static str, why: impl Display) -> Verdict<T> {
        stop(code, self.found, format!("this {} {why}", name_of(self.found)))
    }
}

impl<'m> Typed<'m> {
    #[inline]
    fn new(user: Instruction<'m>, operand: Option<Id>, ty: Type<'m>) -> Verdict<Self> {
        if is_foreign(ty) {
            return Err(Stop::Unknown);
        }
        Ok(Typed { user, operand, ty, components: Components::of(ty) })
    }

    pub fn count(self) -> u32 {
        self.components.count
    }

    pub fn width(self) -> u32 {
        self.components.width
    }

    pub fn fits(self, pattern: Pattern) -> bool {
        pattern.fits(self.components)
    }

    #[inline]
    pub fn is(self, pattern: Pattern) -> Verdict<Self> {
        self.must(self.fits(pattern), format_args!("be {pattern}"))
    }

    /// `what` names the kind of type that the opcode declares.
    #[inline]
    pub fn is_a(self, op: Op, what: &str) -> Verdict<Self> {
        self.must(self.ty.op() == op, format_args!("be {what}"))
    }

    /// `what` says whose type it is.
    #[inline]
    pub fn has(self, ty: Type<'m>, what: &str) -> Verdict<Self> {
        if self.ty == ty {
            return Ok(self);
        }
        let demand = format!("have the type of {what}, {}", ty.id());
        let classes = self.ty.storage_class().zip(ty.storage_class());
        if classes.is_some_and(|(found, wanted)| found != wanted) {
            return self.fail("storage-class", demand);
        }
        self.must(false, demand)
    }

    /// Holds a vector's or a matrix's components, or a scalar, to a type.
    pub fn is_made_of(self, scalar: Type<'m>) -> Verdict<Self> {
        let scalar = scalar.scalar();
        self.must(self.ty.scalar() == scalar, format_args!("be made of {}", scalar.id()))
    }

    pub fn require_data(self) -> Verdict {
        let is_data = !matches!(self.ty.op(), Op::TypeVoid | Op::TypeFunction);
        self.must(is_data, "be data").map(drop)
    }

    /// A pointer's storage class and pointee. An untyped one is not judged.
    #[inline]
    pub fn pointer(self) -> Verdict<(StorageClass, Type<'m>)> {
        let (class, pointee) = self.any_pointer()?;
        Ok((class, pointee.ok_or(Stop::Unknown)?))
    }

    #[inline]
    pub fn any_pointer(self) -> Verdict<(StorageClass, Option<Type<'m>>)> {
        self.must(self.ty.is_pointer(), "be a pointer")?;
        Ok((self.ty.storage_class().ok_or(Stop::Unknown)?, self.ty.pointee()))
    }

    /// A matrix's columns and rows.
    pub fn matrix(self) -> Verdict<(u32, u32)> {
        let ty = self.is_a(Op::TypeMatrix, "a matrix")?.ty;
        let rows = ty.element().and_then(Type::component_count);
        ty.component_count().zip(rows).ok_or(Stop::Unknown)
    }

    /// A struct's two members.
    pub fn pair(self) -> Verdict<[Type<'m>; 2]> {
        let members = self.ty.members();
        self.must(members.ids().len() == 2, "be a struct of two members")?;
        members.get(0).zip(members.get(1)).map(Into::into).ok_or(Stop::Unknown)
    }

    /// The same value, to be judged by the type of a part of it.
    pub fn narrowed(self, part: Type<'m>) -> Verdict<Self> {
        Typed::new(self.user, self.operand, part)
    }

    #[inline]
    pub fn must(self, holds: bool, demand: impl Display) -> Verdict<Self> {
        if holds {
            return Ok(self);
        }
        self.fail(if self.operand.is_some() { "operand-type" } else { "result-type" }, demand)
    }

    #[cold]
    pub fn fail<T>(self, code: &'static str, demand: impl Display) -> Verdict<T> {
        let subject = self.operand.map_or("result".into(), |id| format!("operand {id}"));
        let (name, ty) = (name_of(self.user), self.ty.id());
        let message = format!("the {subject} of this {name} must {demand}, but its type is {ty}");
        stop(code, self.user, message)
    }
}

/// Whether it is a type that extensions let into the core's arithmetic and composites.
#[inline]
pub fn is_foreign(ty: Type<'_>) -> bool {
    matches!(
        ty.op(),
        Op::TypeCooperativeMatrixKHR | Op::TypeCooperativeMatrixNV | Op::TypeVectorIdEXT
    )
}

fn name_of(found: Instruction<'_>) -> String {
    found.extended_name().map_or_else(|| found.op().to_string(), str::to_owned)
}

fn stop<T>(code: &'static str, found: Instruction<'_>, message: String) -> Verdict<T> {
    Err(Stop::Fault(Box::new(Diagnostic::new(code, found.slot(), message))))
}
