//! Overrides, and the sizes that are computed from them when a pipeline is made.

use std::collections::BTreeMap;

use spvkit_core::Diagnostic;
use spvkit_core::grammar::Op;
use spvkit_core::ir::{Id, Instruction};
use spvkit_core::model::{self, Constants, EntryPoint, Value};

use super::values::operation;
use super::{Lowering, unsupported};
use crate::tree::{Expr, Kind, Space};
use crate::types::{Length, Scalar, Ty};

/// The default of an id whose constants have several, by which they tell that the host did not set
/// it. No size is so large, and `f32` holds it exactly. `freeze-spec-constants` reports it.
const UNSET: u32 = 0x7fff_ff80;

impl<'m> Lowering<'m> {
    /// Each stays, even if nothing reads it, since the host may set it.
    pub(super) fn declare_overrides(&mut self) -> Result<(), Diagnostic> {
        let mut defaults = None;
        let mut sharers: BTreeMap<u32, Vec<(Id, Expr)>> = BTreeMap::new();
        for (spec_id, constant) in model::spec_constants(self.module, self.annotations) {
            let id = constant.result_id();
            let defaults =
                defaults.get_or_insert_with(|| Constants::specialized(self.module, |_| None));
            let bits = defaults.get(id).and_then(Value::scalar).map(|value| value.bits() as u32);
            let (ty, bits) =
                self.type_of(constant).zip(bits).ok_or_else(|| unsupported(constant))?;
            sharers.entry(spec_id).or_default().push((id, Expr::leaf(ty, Kind::Literal(bits))));
        }
        for (spec_id, constants) in sharers {
            self.declare_id(spec_id, constants);
        }
        let is_derived = |op| matches!(op, Op::SpecConstantOp | Op::SpecConstantComposite);
        for constant in self.module.globals().filter(|global| is_derived(global.op())) {
            self.declare_derived(constant).ok_or_else(|| unsupported(constant))?;
        }
        Ok(())
    }

    /// WGSL allows one override for an id, so constants that share it are derived from that one.
    fn declare_id(&mut self, spec_id: u32, constants: Vec<(Id, Expr)>) {
        let attributes = format!("@id({spec_id}) ");
        if let [(id, default)] = &constants[..] {
            let value = self.add_override(self.name(*id), attributes, default.clone());
            self.globals.insert(*id, value);
            return;
        }
        let unset = match constants[0].1.ty {
            Ty::F32 => Expr::float(Scalar::F32, (UNSET as f32).to_bits()),
            Ty::I32 => Expr::i32(UNSET),
            _ => Expr::u32(UNSET),
        };
        let given = self.add_override(Some(format!("id_{spec_id}")), attributes, unset.clone());
        for (id, default) in constants {
            let own = match default.ty.scalar() {
                Some(Scalar::Bool) | None => given.clone().binary("!=", Expr::zero(given.ty)),
                Some(scalar) => given.clone().cast(scalar),
            };
            let value = select(own, default, given.clone().binary("==", unset.clone()));
            let value = self.add_override(self.name(id), String::new(), value);
            self.globals.insert(id, value);
        }
    }

    fn add_override(&mut self, name: Option<String>, attributes: String, value: Expr) -> Expr {
        let (made, global) = self.add_global(name, value.ty, Space::Override);
        (global.attributes, global.initializer) = (attributes, Some(value));
        made
    }

    /// An override is a scalar, so a vector is computed component by component.
    fn declare_derived(&mut self, constant: Instruction<'m>) -> Option<()> {
        let (id, ty) = (constant.result_id(), self.type_of(constant)?);
        let (op, operands) = match (constant.op(), constant.operand_words()) {
            (Op::SpecConstantOp, &[opcode, ref operands @ ..]) => (Op::of(opcode), operands),
            (_, parts) => (Op::CompositeConstruct, parts),
        };
        let components = match (op, operands) {
            (Op::CompositeConstruct, parts) => self.joined(parts)?,
            (Op::CompositeExtract, &[whole, lane]) => {
                vec![self.components(whole)?.get(lane as usize)?.clone()]
            }
            (Op::CompositeInsert, &[part, whole, lane]) => {
                let mut components = self.components(whole)?;
                *components.get_mut(lane as usize)? = self.global(Id(part))?;
                components
            }
            (Op::VectorShuffle, &[first, second, ref lanes @ ..]) => {
                let both = self.joined(&[first, second])?;
                let chosen = |&lane: &u32| both.get(lane as usize).or(both.first()).cloned();
                lanes.iter().map(chosen).collect::<Option<_>>()?
            }
            _ => {
                let operands = operands.iter().map(|&operand| self.components(operand));
                let operands = operands.collect::<Option<Vec<_>>>()?;
                let component = |lane: usize| {
                    let args = operands.iter().map(|one| one.get(lane).or(one.first()).cloned());
                    let value = total_operation(op, ty.scalar()?, args.collect::<Option<_>>()?)?;
                    let name = self.name(id).unwrap_or_else(|| "size".to_owned());
                    Some(self.add_override(Some(name), String::new(), value))
                };
                (0..ty.count().into()).map(component).collect::<Option<_>>()?
            }
        };
        self.globals.insert(id, Expr::construct(ty, components));
        Some(())
    }

    /// Those of a constant scalar or vector.
    fn components(&mut self, constant: u32) -> Option<Vec<Expr>> {
        let value = self.global(Id(constant))?;
        let (scalar, count) = (Ty::Scalar(value.ty.scalar()?), value.ty.count().into());
        let mut components = if value.ty == scalar { vec![value] } else { value.args };
        components.resize(count, components.first().cloned().unwrap_or(Expr::zero(scalar)));
        Some(components)
    }

    fn joined(&mut self, constants: &[u32]) -> Option<Vec<Expr>> {
        let parts = constants.iter().map(|&constant| self.components(constant));
        Some(parts.collect::<Option<Vec<_>>>()?.concat())
    }

    /// The length of an array whose constant can be specialized.
    pub(super) fn overridable_length(&self, array: Instruction<'m>) -> Option<Length> {
        match self.globals.get(&Id(*array.operand_words().get(1)?))?.kind {
            Kind::Global(global) => Some(Length::Override(global)),
            Kind::Literal(length) => Some(Length::Fixed(length)),
            _ => None,
        }
    }

    /// Three unsigned literals or expressions of overrides.
    pub(super) fn workgroup_size(&mut self, entry: &EntryPoint<'m>) -> Option<[Expr; 3]> {
        let size: Vec<Expr> = match entry.workgroup_size(self.constants) {
            Some(fixed) => fixed.map(|length| Expr::u32(length as u32)).into(),
            None => self.joined(&entry.workgroup_size_constants()?)?,
        };
        Some(<[Expr; 3]>::try_from(size).ok()?.map(|length| length.cast(Scalar::U32)))
    }
}

fn select(otherwise: Expr, chosen: Expr, condition: Expr) -> Expr {
    Expr::builtin("select", chosen.ty, [otherwise, chosen, condition])
}

/// An operation on scalars that has a value for any operands. Where SPIR-V's result is undefined or
/// wraps, WGSL would fail the pipeline, even if a `select` then takes another value.
fn total_operation(op: Op, scalar: Scalar, args: Vec<Expr>) -> Option<Expr> {
    let ty = Ty::Scalar(scalar);
    let [left, right] = match <[Expr; 2]>::try_from(args) {
        Ok(pair) => pair,
        Err(args) => return Some(operation(op, ty, args)?.cast(scalar)),
    };
    let divisor = || match right.kind {
        Kind::Literal(1..) => right.clone(),
        _ => {
            let is_zero = right.clone().binary("==", Expr::zero(right.ty));
            select(right.clone(), Expr::leaf(right.ty, Kind::Literal(1)), is_zero)
        }
    };
    let distance = || match right.kind {
        Kind::Literal(bits) => Expr::u32(bits & 31),
        _ => right.clone().cast(Scalar::U32).binary("&", Expr::u32(31)),
    };
    let value = match op {
        Op::UDiv | Op::SDiv | Op::UMod | Op::SRem => operation(op, ty, vec![left, divisor()])?,
        Op::SMod => {
            let divisor = divisor().cast(Scalar::I32);
            let remainder = left.cast(Scalar::I32).binary("%", divisor.clone());
            remainder.binary("+", divisor.clone()).binary("%", divisor)
        }
        Op::ShiftLeftLogical => {
            left.cast(Scalar::U32).binary("*", Expr::u32(1).binary("<<", distance()))
        }
        Op::ShiftRightLogical | Op::ShiftRightArithmetic => {
            operation(op, ty, vec![left, distance()])?
        }
        // naga takes no `&&` or `||` of overrides outside a function.
        Op::LogicalAnd => select(Expr::bool(false), right, left),
        Op::LogicalOr => select(right, Expr::bool(true), left),
        _ => operation(op, ty, vec![left, right])?,
    };
    Some(value.cast(scalar))
}
