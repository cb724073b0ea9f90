//! Instructions that compute a value. In WGSL an integer's type picks the operation, so operands
//! are converted to the signedness that the opcode means.

use spvkit_core::grammar::Op;
use spvkit_core::ir::{Id, Instruction};

use super::constants::literal;
use super::functions::FunctionLowering;
use super::subgroups::is_subgroup_operation;
use crate::tree::{Block, Expr, Helper, Kind, Role, Statement};
use crate::types::{Scalar, Ty};

const SIGNED: Option<Scalar> = Some(Scalar::I32);
const UNSIGNED: Option<Scalar> = Some(Scalar::U32);

/// A vector's component, or a whole operand.
type Source = (u32, Option<u8>);

impl<'m> FunctionLowering<'_, 'm> {
    pub(super) fn computed(&mut self, found: Instruction<'m>, out: &mut Block) -> Option<Expr> {
        let ty = self.shared.ty(found.ty()?)?;
        match (found.op(), found.operand_words()) {
            (Op::ExtInst, _) => self.glsl(found, ty),
            (Op::CompositeConstruct, parts) => self.construct(ty, parts),
            // wgpu would evaluate it to the kind of vector that `Expr::zero` avoids.
            (Op::CompositeExtract, &[whole, ref path @ ..]) if self.shared.is_null(whole, path) => {
                Some(Expr::zero(ty))
            }
            (Op::CompositeExtract, &[whole, ref path @ ..]) => self.extract(whole, path),
            (Op::CompositeInsert, &[part, whole, ref path @ ..]) => {
                let copy = self.copy_of(whole, out)?;
                let place =
                    path.iter().try_fold(copy.clone(), |place, &index| self.part(place, index))?;
                self.insert(place, part, out).map(|()| copy)
            }
            (Op::VectorInsertDynamic, &[whole, part, index]) => {
                let copy = self.copy_of(whole, out)?;
                let place = self.indexed(copy.clone(), index)?;
                self.insert(place, part, out).map(|()| copy)
            }
            (Op::VectorExtractDynamic, &[whole, index]) => {
                let whole = self.value(whole)?;
                self.indexed(whole, index)
            }
            (Op::VectorShuffle, &[first, second, ref lanes @ ..]) => {
                let counts =
                    [self.value(first)?.ty.count(), self.value(second)?.ty.count()].map(u32::from);
                let source = |&lane: &u32| match lane.checked_sub(counts[0]) {
                    None => (first, Some(lane as u8)),
                    Some(lane) if lane < counts[1] => (second, Some(lane as u8)),
                    // The component is undefined.
                    Some(_) => (first, Some(0)),
                };
                self.vector(ty, &lanes.iter().map(source).collect::<Vec<_>>())
            }
            (Op::ArrayLength, &[block, member]) => {
                let block = self.value(block)?;
                Some(Expr::builtin("arrayLength", Ty::U32, [self.part(block, member)?.address()]))
            }
            (op @ (Op::SDot | Op::UDot), &[left, right, _packed]) => {
                let args = [self.value(left)?, self.value(right)?].map(|one| one.cast(Scalar::U32));
                Some(match op {
                    Op::SDot => Expr::builtin("dot4I8Packed", Ty::I32, args),
                    _ => Expr::builtin("dot4U8Packed", Ty::U32, args),
                })
            }
            (op, _) if is_subgroup_operation(op) => self.subgroup_operation(found, ty),
            (op, _) if op.info()?.name.contains("Image") => self.image(found, ty),
            (op, operands) => {
                let args = operands.iter().map(|&id| self.value(id));
                operation(op, ty, args.collect::<Option<_>>()?)
            }
        }
    }

    fn copy_of(&mut self, whole: u32, out: &mut Block) -> Option<Expr> {
        let value = self.value(whole)?;
        let copy = self.function.add_local(None, value.ty, Role::Variable);
        self.push(Statement::Assign(copy.clone(), value), out);
        Some(copy)
    }

    fn insert(&mut self, place: Expr, part: u32, out: &mut Block) -> Option<()> {
        let value = self.value(part)?;
        self.push(Statement::Assign(place, value), out);
        Some(())
    }

    fn extract(&mut self, whole: u32, path: &[u32]) -> Option<Expr> {
        if let (Some(load), &[axis]) = (self.shared.module.definition(Id(whole)), path)
            && let (Op::Load, &[input, ..]) = (load.op(), load.operand_words())
            && let Some(component) = self.flat_component(input, axis)
        {
            return Some(component);
        }
        path.iter().try_fold(self.value(whole)?, |whole, &index| self.part(whole, index))
    }

    fn construct(&mut self, ty: Ty, parts: &[u32]) -> Option<Expr> {
        if !matches!(ty, Ty::Vector(..)) {
            let parts = parts.iter().map(|&id| self.value(id));
            return Some(Expr::new(ty, Kind::Construct, parts.collect::<Option<Vec<_>>>()?));
        }
        // glslang takes a vector apart to put it into a longer one.
        let module = self.shared.module;
        let component = |id: u32| {
            let extract =
                module.definition(Id(id)).filter(|one| one.op() == Op::CompositeExtract)?;
            let [whole, lane] = *extract.operand_words() else { return None };
            let ty = module.definition(Id(whole))?.ty().filter(|ty| ty.op() == Op::TypeVector)?;
            (lane < ty.component_count()?).then_some((whole, Some(lane as u8)))
        };
        let sources: Vec<Source> =
            parts.iter().map(|&id| component(id).unwrap_or((id, None))).collect();
        self.vector(ty, &sources)
    }

    fn vector(&mut self, ty: Ty, sources: &[Source]) -> Option<Expr> {
        let runs = sources.chunk_by(|left, right| left.0 == right.0 && left.1.is_some());
        let parts = runs.map(|run| {
            let value = self.value(run[0].0)?;
            Some(if run[0].1.is_some() {
                value.swizzle(run.iter().filter_map(|one| one.1))
            } else {
                value
            })
        });
        Some(Expr::construct(ty, parts.collect::<Option<_>>()?))
    }
}

/// An instruction whose operands are all values. The result may have the other signedness.
pub(super) fn operation(op: Op, ty: Ty, mut args: Vec<Expr>) -> Option<Expr> {
    let scalar = ty.scalar()?;
    if let Some((operator, signedness)) = operator(op, ty) {
        let [mut left, mut right] = <[Expr; 2]>::try_from(args).ok()?;
        if left.ty.is_integer() {
            // A literal can take the other operand's type for nothing.
            let typed = if let Kind::Literal(_) = left.kind { right.ty } else { left.ty };
            let common =
                signedness.or(if ty.is_integer() { ty.scalar() } else { typed.scalar() })?;
            left = left.cast(common);
            right = right.cast(if matches!(operator, "<<" | ">>") { Scalar::U32 } else { common });
        }
        let result = left.binary(operator, right);
        return Some(if scalar.is_float() { Expr { ty, ..result } } else { result });
    }
    if let Some(name) = function(op) {
        return Some(Expr::builtin(name, ty, args));
    }
    let first = args.first_mut()?.take();
    let mut rest = args.into_iter().skip(1);
    let unary = |operator, operand: Expr| Expr::new(operand.ty, Kind::Unary(operator), [operand]);
    Some(match op {
        Op::FNegate => unary("-", first),
        Op::SNegate => unary("-", first.cast(Scalar::I32)),
        Op::Not => unary("~", first),
        Op::LogicalNot => unary("!", first),
        Op::FMod => Expr::new(ty, Kind::Helper(Helper::FloorModulo), [first, rest.next()?]),
        Op::Select if !matches!(ty, Ty::Matrix(..)) => {
            let (chosen, other) = (rest.next()?, rest.next()?);
            Expr::builtin("select", ty, [other, chosen, first])
        }
        Op::ConvertFToS => first.cast(Scalar::I32),
        Op::ConvertFToU => first.cast(Scalar::U32),
        Op::ConvertSToF => first.cast(Scalar::I32).cast(scalar),
        Op::ConvertUToF => first.cast(Scalar::U32).cast(scalar),
        Op::FConvert => first.cast(scalar),
        Op::Bitcast => match first.kind {
            _ if first.ty == ty || first.ty.is_integer() && ty.is_integer() => first,
            Kind::Literal(bits) if ty.count() == 1 => literal(scalar, bits),
            _ => Expr::new(ty, Kind::Bitcast, [first]),
        },
        Op::BitCount => Expr::builtin("countOneBits", first.ty, [first]),
        Op::BitReverse => Expr::builtin("reverseBits", first.ty, [first]),
        Op::BitFieldSExtract | Op::BitFieldUExtract => {
            let base =
                first.cast(if op == Op::BitFieldSExtract { Scalar::I32 } else { Scalar::U32 });
            let [offset, count] = [rest.next()?, rest.next()?].map(|one| one.cast(Scalar::U32));
            Expr::builtin("extractBits", base.ty, [base, offset, count])
        }
        Op::BitFieldInsert => {
            let inserted = rest.next()?;
            let [offset, count] = [rest.next()?, rest.next()?].map(|one| one.cast(Scalar::U32));
            Expr::builtin("insertBits", ty, [first, inserted, offset, count])
        }
        _ => return None,
    })
}

/// With the signedness that it means, if that matters.
fn operator(op: Op, ty: Ty) -> Option<(&'static str, Option<Scalar>)> {
    Some(match op {
        Op::IAdd | Op::FAdd => ("+", None),
        Op::ISub | Op::FSub => ("-", None),
        Op::IMul | Op::FMul | Op::VectorTimesScalar | Op::MatrixTimesScalar => ("*", None),
        Op::VectorTimesMatrix | Op::MatrixTimesVector | Op::MatrixTimesMatrix => ("*", None),
        Op::FDiv => ("/", None),
        Op::SDiv => ("/", SIGNED),
        Op::UDiv => ("/", UNSIGNED),
        Op::FRem => ("%", None),
        Op::SRem => ("%", SIGNED),
        Op::UMod => ("%", UNSIGNED),
        Op::ShiftLeftLogical => ("<<", None),
        Op::ShiftRightArithmetic => (">>", SIGNED),
        Op::ShiftRightLogical => (">>", UNSIGNED),
        Op::LogicalAnd if ty == Ty::BOOL => ("&&", None),
        Op::LogicalOr if ty == Ty::BOOL => ("||", None),
        Op::BitwiseAnd | Op::LogicalAnd => ("&", None),
        Op::BitwiseOr | Op::LogicalOr => ("|", None),
        Op::BitwiseXor => ("^", None),
        Op::IEqual | Op::LogicalEqual | Op::FOrdEqual => ("==", None),
        Op::INotEqual | Op::LogicalNotEqual | Op::FUnordNotEqual => ("!=", None),
        Op::FOrdLessThan => ("<", None),
        Op::SLessThan => ("<", SIGNED),
        Op::ULessThan => ("<", UNSIGNED),
        Op::FOrdLessThanEqual => ("<=", None),
        Op::SLessThanEqual => ("<=", SIGNED),
        Op::ULessThanEqual => ("<=", UNSIGNED),
        Op::FOrdGreaterThan => (">", None),
        Op::SGreaterThan => (">", SIGNED),
        Op::UGreaterThan => (">", UNSIGNED),
        Op::FOrdGreaterThanEqual => (">=", None),
        Op::SGreaterThanEqual => (">=", SIGNED),
        Op::UGreaterThanEqual => (">=", UNSIGNED),
        _ => return None,
    })
}

/// The built-in function that takes the same operands.
fn function(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::Dot => "dot",
        Op::Transpose => "transpose",
        Op::Any => "any",
        Op::All => "all",
        Op::DPdx => "dpdx",
        Op::DPdy => "dpdy",
        Op::Fwidth => "fwidth",
        Op::DPdxFine => "dpdxFine",
        Op::DPdyFine => "dpdyFine",
        Op::FwidthFine => "fwidthFine",
        Op::DPdxCoarse => "dpdxCoarse",
        Op::DPdyCoarse => "dpdyCoarse",
        Op::FwidthCoarse => "fwidthCoarse",
        _ => return None,
    })
}
