//! What is known of constants, and of the results of pure instructions.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirv::StorageClass;

use super::known::{Form, Known, MAX_DEPTH, MAX_WEIGHT, UNKNOWN, length, small_length};
use super::{ConstantFlow, Solver};
use crate::grammar::Op;
use crate::ir::{Field, Id, Instruction, Position, Slot};
use crate::model::{Constants, Scalar, Type};

impl ConstantFlow {
    pub(super) fn operand(&self, user: Instruction<'_>, at: impl Position) -> Known {
        user.operand_definition(at).map_or(UNKNOWN, |found| self.of(found.slot()))
    }
}

impl Solver<'_> {
    /// Declarations come after what they are made of, so one pass does.
    pub(super) fn read_constants(&mut self) {
        let (constants, mut zeros) = (Constants::fixed(self.module), FxHashMap::default());
        let has_nulls = self.module.summary().has_opcode(Op::ConstantNull);
        for global in self.module.globals() {
            let (id, ty) = (global.result_id(), global.ty());
            if let Some(ty) = global.as_type().filter(|_| has_nulls) {
                zeros.insert(id, self.zero(ty, &zeros).unwrap_or(UNKNOWN));
            }
            let flow = &mut self.flow;
            let known = match global.op() {
                Op::Constant | Op::ConstantTrue | Op::ConstantFalse => {
                    flow.table.of_scalar(constants.get(id).and_then(|value| value.scalar()))
                }
                Op::ConstantNull => {
                    let zero = zeros.get(&global.id(Field::ResultType)).copied().unwrap_or(UNKNOWN);
                    if flow.table.parts(zero).is_some() {
                        flow.nulls.insert((zero, global.id(Field::ResultType)));
                    }
                    zero
                }
                Op::ConstantComposite | Op::SpecConstantComposite => {
                    ty.and_then(|ty| self.construct(global, ty)).unwrap_or(UNKNOWN)
                }
                Op::SpecConstant
                | Op::SpecConstantTrue
                | Op::SpecConstantFalse
                | Op::SpecConstantOp => flow.table.intern(Form::Specialized(id)),
                _ => continue,
            };
            self.flow.values[global.slot().index()] = Some(known);
        }
    }

    pub(super) fn read_inputs(&mut self) {
        for variable in self.module.globals().filter(|found| found.op() == Op::Variable) {
            if variable.storage_class() == Some(StorageClass::Input) {
                let mut room = MAX_WEIGHT;
                let known = self.input(variable.slot(), variable.pointee(), &[], &mut room);
                self.flow.values[variable.slot().index()] = known;
            }
        }
    }

    fn input(
        &mut self,
        variable: Slot,
        ty: Option<Type<'_>>,
        path: &[u32],
        room: &mut usize,
    ) -> Option<Known> {
        *room = room.checked_sub(1).filter(|_| path.len() < MAX_DEPTH)?;
        let ty = ty?;
        if ty.op() == Op::TypeFloat {
            return Some(self.flow.table.intern(Form::Input(variable, path.into())));
        }
        let mut parts = Vec::new();
        for at in 0..small_length(ty)? {
            let known = self.input(variable, ty.part(at), &[path, &[at as u32]].concat(), room);
            parts.push(known.unwrap_or(UNKNOWN));
        }
        Some(self.flow.table.compose(parts))
    }

    fn zero(&mut self, ty: Type<'_>, zeros: &FxHashMap<Id, Known>) -> Option<Known> {
        if let Some(number) = ty.scalar_type() {
            return Some(self.flow.table.of_scalar(Scalar::new(number, 0)));
        }
        let parts = (0..small_length(ty)?).map(|at| zeros.get(&ty.part(at)?.id()).copied());
        Some(self.flow.table.compose(parts.collect::<Option<_>>()?))
    }

    pub(super) fn evaluate(&mut self, found: Instruction<'_>) -> Option<Known> {
        let (ty, first) = (found.ty()?, Field::First.index(found.op()));
        let [x, y, z] = [0, 1, 2].map(|at| self.flow.operand(found, first + at));
        let literals = || found.words_from(Field::Indexes).iter().map(|&at| Some(at as usize));
        let table = &mut self.flow.table;
        Some(match found.op() {
            Op::CopyObject | Op::CopyLogical => x,
            Op::CompositeExtract => literals().fold(x, |whole, at| table.part(whole, at)),
            Op::CompositeInsert => table.insert(Some(ty), y, &literals().collect::<Vec<_>>(), x),
            Op::AccessChain | Op::InBoundsAccessChain => {
                let flow = &self.flow;
                let indices = found.positions(Field::Indexes).map(|word| flow.operand(found, word));
                indices.fold(x, |whole, index| flow.table.part(whole, flow.table.index(index)))
            }
            Op::VectorExtractDynamic => table.part(x, table.index(y)),
            Op::VectorInsertDynamic => {
                let path = [table.index(z)];
                table.insert(Some(ty), x, &path, y)
            }
            Op::CompositeConstruct => self.construct(found, ty)?,
            Op::VectorShuffle => {
                let pool = [self.lanes(found, first)?, self.lanes(found, first + 1)?].concat();
                let chosen = found.operand_words().iter().skip(2);
                let lanes = chosen.map(|&at| pool.get(at as usize).copied().unwrap_or(UNKNOWN));
                self.flow.table.compose(lanes.collect())
            }
            Op::Any | Op::All => {
                let op = if found.op() == Op::Any { Op::LogicalOr } else { Op::LogicalAnd };
                self.lanes(found, first)?.into_iter().reduce(|a, b| self.logical(op, a, b))?
            }
            Op::Select if is_scalar(found, first) => self.select(x, y, z),
            _ => self.by_lanes(found, ty)?,
        })
    }

    /// The components of an operand. A scalar has one.
    fn lanes(&self, user: Instruction<'_>, word: usize) -> Option<Vec<Known>> {
        let known = self.flow.operand(user, word);
        if is_scalar(user, word) {
            return Some(vec![known]);
        }
        let ty = user.operand_definition(word)?.ty().filter(|ty| ty.op() == Op::TypeVector)?;
        Some((0..small_length(ty)?).map(|at| self.flow.table.part(known, Some(at))).collect())
    }

    fn construct(&mut self, found: Instruction<'_>, ty: Type<'_>) -> Option<Known> {
        let mut parts = Vec::new();
        for word in found.positions(Field::Constituents) {
            match ty.op() {
                Op::TypeVector => parts.extend(self.lanes(found, word)?),
                _ => parts.push(self.flow.operand(found, word)),
            }
        }
        (length(ty)? == parts.len()).then(|| self.flow.table.compose(parts))
    }

    fn select(&mut self, condition: Known, chosen: Known, other: Known) -> Known {
        match self.flow.table.scalar(condition) {
            Some(condition) if condition.bits() != 0 => chosen,
            Some(_) => other,
            None => self.flow.table.meet(chosen, other),
        }
    }

    /// One operand may decide a conjunction or a disjunction alone.
    fn logical(&mut self, op: Op, left: Known, right: Known) -> Known {
        let is = |known, value| self.flow.table.scalar(known).is_some_and(|it| it.bits() == value);
        let decisive = u64::from(op == Op::LogicalOr);
        match () {
            _ if is(left, decisive) || is(right, 1 - decisive) => left,
            _ if is(right, decisive) || is(left, 1 - decisive) => right,
            _ => UNKNOWN,
        }
    }

    fn by_lanes(&mut self, found: Instruction<'_>, ty: Type<'_>) -> Option<Known> {
        let result = ty.scalar().scalar_type().filter(|_| ty.op() != Op::TypeMatrix)?;
        let glsl = found.extended_name();
        let words = found.positions(if glsl.is_some() { Field::Arguments } else { Field::First });
        if words.clone().all(|word| self.flow.operand(found, word) == UNKNOWN) {
            return None;
        }
        let operands: Vec<_> = words.map(|word| self.lanes(found, word)).collect::<Option<_>>()?;
        let count = if ty.op() == Op::TypeVector { small_length(ty)? } else { 1 };
        let is_scaling = found.op() == Op::VectorTimesScalar;
        if !is_scaling && operands.iter().any(|lanes| lanes.len() != count) {
            return None;
        }
        let op = if is_scaling { Op::FMul } else { found.op() };
        let mut lanes = Vec::with_capacity(count);
        for lane in 0..count {
            let own = operands.iter().map(|lanes| lanes.get(lane).or(lanes.first()).copied());
            let own: SmallVec<[Known; 3]> = own.collect::<Option<_>>()?;
            lanes.push(match (op, &own[..]) {
                (Op::Select, &[condition, chosen, other]) => self.select(condition, chosen, other),
                (Op::LogicalAnd | Op::LogicalOr, &[left, right]) => self.logical(op, left, right),
                _ => {
                    let scalars = own.iter().map(|&known| self.flow.table.scalar(known));
                    let scalars: Option<SmallVec<[Scalar; 3]>> = scalars.collect();
                    self.flow.table.of_scalar(scalars.and_then(|scalars| match glsl {
                        Some(name) => Scalar::compute_glsl(name, result, &scalars),
                        None => Scalar::compute_exactly(op, result, &scalars),
                    }))
                }
            });
        }
        match ty.op() {
            Op::TypeVector => Some(self.flow.table.compose(lanes)),
            _ => lanes.pop(),
        }
    }
}

fn is_scalar(user: Instruction<'_>, word: usize) -> bool {
    user.operand_definition(word).and_then(Instruction::ty).and_then(Type::scalar_type).is_some()
}
