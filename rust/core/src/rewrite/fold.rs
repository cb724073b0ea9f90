//! Turns operations on constants into constants.

use super::Editor;
use crate::Diagnostic;
use crate::grammar::Op;
use crate::ir::{Field, Id, Slot};
use crate::model::{Composite, Constants, Scalar, Type, Value};

/// A value that no longer borrows the module, with the id of its type.
enum Constant {
    Declared(Id),
    Simple(Op, Id, Vec<u32>),
    Composite(Id, Vec<Constant>),
}

impl Editor<'_> {
    /// Makes an `OpSpecConstantOp` on ordinary constants an ordinary constant.
    pub fn fold(&mut self, slot: Slot) -> Result<(), Diagnostic> {
        let (operation, mut constants) = (self.module.get(slot), Constants::fixed(self.module));
        if operation.op() != Op::SpecConstantOp {
            return Err(Diagnostic::misuse("only an OpSpecConstantOp can be folded"));
        }
        let (id, result) =
            (operation.result_id(), operation.ty().zip(constants.evaluate(operation)));
        let unknown = || {
            Diagnostic::new(
                "spec-constant",
                slot,
                format!("the value of {id} cannot be worked out"),
            )
        };
        let constant = result.and_then(|(ty, value)| detach(&constants, ty, value));
        let declared = self.declare_constant(constant.ok_or_else(unknown)?)?;
        let declared = self.module.definition(declared).ok_or_else(unknown)?;
        let ty = self.module.get(slot).word(Field::ResultType);
        self.replace(slot, declared.op(), &[&[ty], declared.operand_words()].concat())
    }

    fn declare_constant(&mut self, constant: Constant) -> Result<Id, Diagnostic> {
        let (op, ty, operands) = match constant {
            Constant::Declared(id) => return Ok(id),
            Constant::Simple(op, ty, words) => (op, ty, words),
            Constant::Composite(ty, parts) => {
                let ids = parts.into_iter().map(|part| Ok(self.declare_constant(part)?.0));
                (Op::ConstantComposite, ty, ids.collect::<Result<_, Diagnostic>>()?)
            }
        };
        Ok(self.globals.declare(self.module, op, &[&[ty.0], &operands[..]].concat())?)
    }
}

/// The recursion is as deep as the path of one `OpCompositeInsert`, which the evaluator bounds.
fn detach<'m>(constants: &Constants<'m>, ty: Type<'m>, value: Value<'m>) -> Option<Constant> {
    let simple = |op, words| Some(Constant::Simple(op, ty.id(), words));
    match value {
        Value::Scalar(scalar) if Some(scalar.ty()) != ty.scalar_type() => None,
        Value::Scalar(scalar) => {
            let (op, words) = scalar_constant(scalar);
            simple(op, words)
        }
        Value::Composite(_, Composite::Null) => simple(Op::ConstantNull, vec![]),
        Value::Composite(_, Composite::Declared(found)) => {
            Some(Constant::Declared(found.result_id()))
        }
        Value::Composite(_, Composite::Computed(_)) => {
            let parts = constants.parts(value)?.into_iter().enumerate();
            let parts = parts.map(|(index, part)| detach(constants, ty.part(index)?, part));
            Some(Constant::Composite(ty.id(), parts.collect::<Option<_>>()?))
        }
    }
}

/// The opcode and the literal words of the constant with this value.
pub(super) fn scalar_constant(scalar: Scalar) -> (Op, Vec<u32>) {
    if scalar.ty() == Scalar::BOOL {
        return (if scalar.bits() == 0 { Op::ConstantFalse } else { Op::ConstantTrue }, vec![]);
    }
    let bits = scalar.integer().map_or(scalar.bits(), |extended| extended as u64);
    (Op::Constant, [bits as u32, (bits >> 32) as u32][..scalar.ty().word_count()].to_vec())
}
