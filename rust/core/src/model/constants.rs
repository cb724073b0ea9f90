//! The values of constants, before or after specialization.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Scalar, Type, TypeKind};
use crate::grammar::Op;
use crate::ir::{Id, Instruction, Module, NumberType};
use crate::limits::{MAX_COMPUTED_PARTS, MAX_TYPE_DEPTH, MAX_WORDS};

/// In an `OpVectorShuffle`.
const UNDEFINED_COMPONENT: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub enum Value<'m> {
    Scalar(Scalar),
    /// Any other value, a null pointer included. [`Constants::part`] reads its parts.
    Composite(Type<'m>, Composite<'m>),
}

/// Where the parts of a value are. None is copied until an operation changes it.
#[derive(Clone, Copy)]
pub enum Composite<'m> {
    Null,
    /// In the operands of a constant, which lists them or replicates one.
    Declared(Instruction<'m>),
    /// In the [`Constants`] that computed it, at this position.
    Computed(usize),
}

impl<'m> Value<'m> {
    pub fn scalar(self) -> Option<Scalar> {
        if let Value::Scalar(scalar) = self { Some(scalar) } else { None }
    }

    fn zero(ty: Type<'m>) -> Option<Value<'m>> {
        match ty.scalar_type() {
            Some(number) => Scalar::new(number, 0).map(Value::Scalar),
            None => Some(Value::Composite(ty, Composite::Null)),
        }
    }
}

impl Type<'_> {
    /// The type that a [`Scalar`] has for its values, if it is a number or a Boolean.
    pub fn scalar_type(self) -> Option<NumberType> {
        self.number().or((self.op() == Op::TypeBool).then_some(Scalar::BOOL))
    }
}

/// The evaluator. `OpUndef` counts as zero, and [`Scalar::compute`] says what other undefined
/// results are.
pub struct Constants<'m> {
    module: &'m Module,
    specialized: FxHashMap<Id, Value<'m>>,
    computed: Vec<Box<[Value<'m>]>>,
    computed_parts: usize,
}

impl<'m> Constants<'m> {
    /// Knows only what specialization cannot change. It costs nothing to make.
    pub fn fixed(module: &'m Module) -> Self {
        let specialized = FxHashMap::default();
        Constants { module, specialized, computed: Vec::new(), computed_parts: 0 }
    }

    /// Knows every constant. `given` has the bits for the result id of a scalar specialization
    /// constant, or `None` to keep its default.
    pub fn specialized(module: &'m Module, given: impl Fn(Id) -> Option<u64>) -> Self {
        let mut constants = Constants::fixed(module);
        // Constants come after their operands, so one pass evaluates them all.
        for global in module.globals() {
            let value = match global.op() {
                Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse => {
                    scalar(global, given(global.result_id()))
                }
                Op::SpecConstantOp => constants.evaluate(global),
                _ => continue,
            };
            constants.specialized.extend(value.map(|value| (global.result_id(), value)));
        }
        constants
    }

    pub fn get(&self, id: Id) -> Option<Value<'m>> {
        let constant = self.module.definition(id)?;
        match constant.op() {
            Op::Constant | Op::ConstantTrue | Op::ConstantFalse => scalar(constant, None),
            Op::ConstantNull | Op::Undef => Value::zero(constant.ty()?),
            op if matches!(op, Op::ConstantComposite | Op::SpecConstantComposite)
                || is_replicated(op) =>
            {
                Some(Value::Composite(constant.ty()?, Composite::Declared(constant)))
            }
            _ => self.specialized.get(&id).copied(),
        }
    }

    /// The value of an integer, read with the signedness of its type.
    pub fn integer(&self, id: Id) -> Option<i128> {
        self.get(id)?.scalar()?.integer()
    }

    /// How many components, columns, elements or members a type has.
    pub fn length(&self, ty: Type<'_>) -> Option<u64> {
        match ty.kind() {
            TypeKind::Array { length, .. } => self.integer(length)?.try_into().ok(),
            TypeKind::Struct { members } => Some(members.ids().len() as u64),
            _ => ty.component_count().map(u64::from),
        }
    }

    pub fn part(&self, whole: Value<'m>, index: usize) -> Option<Value<'m>> {
        let Value::Composite(ty, parts) = whole else { return None };
        if self.length(ty).is_some_and(|length| index as u64 >= length) {
            return None;
        }
        match parts {
            Composite::Null => Value::zero(ty.part(index)?),
            Composite::Declared(constant) => {
                let position = if is_replicated(constant.op()) { 0 } else { index };
                self.get(Id(*constant.operand_words().get(position)?))
            }
            Composite::Computed(position) => self.computed.get(position)?.get(index).copied(),
        }
    }

    /// All parts, unless they are more than an instruction could list.
    pub fn parts(&self, whole: Value<'m>) -> Option<Vec<Value<'m>>> {
        let Value::Composite(ty, _) = whole else { return None };
        let length = self.length(ty).filter(|&length| length < MAX_WORDS as u64)?;
        (0..length as usize).map(|index| self.part(whole, index)).collect()
    }

    /// The result of an `OpSpecConstantOp` whose operands are known.
    pub fn evaluate(&mut self, operation: Instruction<'m>) -> Option<Value<'m>> {
        let (ty, (&opcode, operands)) = (operation.ty()?, operation.operand_words().split_first()?);
        let get = |&id: &u32| self.get(Id(id));
        match (Op::of(opcode), operands) {
            (Op::CompositeExtract, [whole, path @ ..]) => {
                path.iter().try_fold(get(whole)?, |whole, &index| self.part(whole, index as usize))
            }
            (Op::CompositeInsert, [part, whole, path @ ..]) => {
                let (part, whole) = (get(part)?, get(whole)?);
                (path.len() <= MAX_TYPE_DEPTH as usize + 2)
                    .then(|| self.insert(part, whole, path))?
            }
            (Op::VectorShuffle, [first, second, indices @ ..]) => {
                let pool = [self.parts(get(first)?)?, self.parts(get(second)?)?].concat();
                let chosen = indices.iter().map(|&index| match index {
                    UNDEFINED_COMPONENT => Value::zero(ty.element()?),
                    _ => pool.get(index as usize).copied(),
                });
                self.compose(ty, chosen.collect::<Option<_>>()?)
            }
            (op, _) => {
                let operands: SmallVec<[_; 3]> = operands.iter().map(get).collect::<Option<_>>()?;
                self.compute(op, ty, &operands)
            }
        }
    }

    fn compute(&mut self, op: Op, ty: Type<'m>, operands: &[Value<'m>]) -> Option<Value<'m>> {
        if let (Op::Select, &[Value::Scalar(condition), chosen, other]) = (op, operands) {
            return Some(if condition.bits() != 0 { chosen } else { other });
        }
        let result = ty.scalar().scalar_type()?;
        let of_lane = |lane: Option<usize>| {
            let scalar = |&one| lane.map_or(Some(one), |lane| self.part(one, lane))?.scalar();
            let scalars: SmallVec<[_; 3]> = operands.iter().map(scalar).collect::<Option<_>>()?;
            Scalar::compute(op, result, &scalars).map(Value::Scalar)
        };
        let Some(count) = ty.component_count() else { return of_lane(None) };
        let lanes = (0..count as usize).take(MAX_WORDS).map(Some).map(of_lane);
        self.compose(ty, lanes.collect::<Option<_>>()?)
    }

    fn insert(&mut self, part: Value<'m>, whole: Value<'m>, path: &[u32]) -> Option<Value<'m>> {
        let Some((&index, rest)) = path.split_first() else { return Some(part) };
        let Value::Composite(ty, _) = whole else { return None };
        let changed = self.insert(part, self.part(whole, index as usize)?, rest)?;
        let mut parts = self.has_room().then(|| self.parts(whole))??;
        *parts.get_mut(index as usize)? = changed;
        self.compose(ty, parts)
    }

    fn has_room(&self) -> bool {
        self.computed_parts < MAX_COMPUTED_PARTS
    }

    fn compose(&mut self, ty: Type<'m>, parts: Vec<Value<'m>>) -> Option<Value<'m>> {
        let value = Value::Composite(ty, Composite::Computed(self.computed.len()));
        self.has_room().then(|| {
            self.computed_parts += parts.len();
            self.computed.push(parts.into());
            value
        })
    }
}

fn is_replicated(op: Op) -> bool {
    matches!(op, Op::ConstantCompositeReplicateEXT | Op::SpecConstantCompositeReplicateEXT)
}

/// The value of a scalar constant: the given bits, or else those that it states.
fn scalar<'m>(constant: Instruction<'m>, given: Option<u64>) -> Option<Value<'m>> {
    let stated = match constant.op() {
        Op::ConstantTrue | Op::SpecConstantTrue => 1,
        _ => constant.operand_words().iter().rfold(0, |bits, &word| bits << 32 | u64::from(word)),
    };
    Scalar::new(constant.ty()?.scalar_type()?, given.unwrap_or(stated)).map(Value::Scalar)
}
