//! Constants.

use spvkit_core::ir::{Id, Instruction};
use spvkit_core::model::{Composite, Value};

use super::Lowering;
use crate::tree::{Expr, Kind, Space};
use crate::types::{Scalar, Ty};

/// An aggregate with more scalars, or with aggregates in it, gets a declaration of its own.
const MOST_INLINE_PARTS: usize = 4;

impl<'m> Lowering<'m> {
    /// The expression for a constant, or for a variable at module scope.
    pub(super) fn global(&mut self, id: Id) -> Option<Expr> {
        if let Some(known) = self.globals.get(&id) {
            return Some(known.clone());
        }
        let constant = self.module.definition(id)?;
        let ty = self.ty(constant.ty()?)?;
        let made = match self.constants.get(id)? {
            Value::Scalar(value) => literal(ty.scalar()?, value.bits() as u32),
            Value::Composite(_, Composite::Null) => Expr::zero(ty),
            Value::Composite(..) => self.composite(constant, ty)?,
        };
        self.globals.insert(id, made.clone());
        Some(made)
    }

    fn composite(&mut self, constant: Instruction<'m>, ty: Ty) -> Option<Expr> {
        let parts = constant.operand_words().iter().map(|&part| self.global(Id(part)));
        let value = Expr::construct(ty, parts.collect::<Option<_>>()?);
        let is_flat = value.args.iter().all(|part| matches!(part.ty, Ty::Scalar(_)));
        if !matches!(ty, Ty::Defined(_)) || is_flat && value.args.len() <= MOST_INLINE_PARTS {
            return Some(value);
        }
        let space = if self.is_constant(&value) { Space::Const } else { Space::Computed };
        let (name, global) = self.add_global(self.name(constant.result_id()), ty, space);
        global.initializer = Some(value);
        Some(name)
    }

    /// Whether it is a constant expression in WGSL too.
    pub(super) fn is_constant(&self, value: &Expr) -> bool {
        match value.kind {
            Kind::Literal(_) => true,
            Kind::Construct => value.args.iter().all(|part| self.is_constant(part)),
            Kind::Global(global) => self.program.globals[global].space == Space::Const,
            _ => false,
        }
    }

    /// Whether this part of a value is a null composite.
    pub(super) fn is_null(&self, whole: u32, path: &[u32]) -> bool {
        let part = self.constants.get(Id(whole)).and_then(|whole| {
            path.iter().try_fold(whole, |value, &index| self.constants.part(value, index as usize))
        });
        matches!(part, Some(Value::Composite(_, Composite::Null)))
    }

    /// The bits of an integer that specialization cannot change.
    pub(super) fn integer(&self, id: u32) -> Option<u32> {
        Some(self.constants.integer(Id(id))? as u32)
    }
}

pub(super) fn literal(scalar: Scalar, bits: u32) -> Expr {
    if scalar.is_float() {
        Expr::float(scalar, bits)
    } else {
        Expr::leaf(Ty::Scalar(scalar), Kind::Literal(bits))
    }
}
