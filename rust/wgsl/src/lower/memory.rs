//! Variables, pointers and handles. A pointer is no value of its own: each use spells its place
//! again, which is sound since its indices are SSA values.

use spirv::BuiltIn;
use spvkit_core::grammar::Op;
use spvkit_core::ir::{Id, Instruction};

use super::functions::FunctionLowering;
use super::variables::initializer_of;
use crate::tree::{Block, Expr, Kind, Role, Statement};
use crate::types::{Scalar, Ty};

impl<'m> FunctionLowering<'_, 'm> {
    pub(super) fn memory_or_value(
        &mut self,
        found: Instruction<'m>,
        out: &mut Block,
    ) -> Option<()> {
        let same = match (found.op(), found.operand_words()) {
            (Op::Variable, _) => self.local_variable(found, out)?,
            (Op::Undef, _) => Expr::zero(self.shared.ty(found.ty()?)?),
            (Op::CopyObject, &[source]) => self.value(source)?,
            (Op::AccessChain | Op::InBoundsAccessChain, &[base, ref indices @ ..]) => {
                let place = self.value(base)?;
                indices.iter().try_fold(place, |place, &index| self.indexed(place, index))?
            }
            (Op::Load, &[pointer, ..]) if found.ty()?.is_handle() => self.value(pointer)?,
            (Op::Load, &[pointer, ..]) => return self.load(found, pointer, out),
            (Op::Store, &[pointer, value, ..]) => return self.store(pointer, value, out),
            (Op::SampledImage, &[image, sampler]) => {
                Expr::new(Ty::Void, Kind::Construct, [self.value(image)?, self.value(sampler)?])
            }
            (Op::Image, &[sampled]) => self.value(sampled)?.first()?.clone(),
            _ => {
                let value = self.computed(found, out)?;
                return self.define_as_declared(found, value, out);
            }
        };
        self.values.insert(found.result_id(), same);
        Some(())
    }

    /// A variable of the function, or a global that only this entry point uses.
    pub(super) fn local_variable(
        &mut self,
        variable: Instruction<'m>,
        out: &mut Block,
    ) -> Option<Expr> {
        let (name, ty) =
            (self.shared.variable_name(variable.result_id()), self.shared.type_of(variable)?);
        let local = self.function.add_local(name.as_deref(), ty, Role::Variable);
        self.initialize(&local, variable, out)?;
        Some(local)
    }

    pub(super) fn initialize(
        &mut self,
        place: &Expr,
        variable: Instruction<'m>,
        out: &mut Block,
    ) -> Option<()> {
        if let Some(initializer) = initializer_of(variable) {
            let value = self.value(initializer.0)?;
            self.push(Statement::Assign(place.clone(), value), out);
        }
        Some(())
    }

    fn load(&mut self, load: Instruction<'m>, pointer: u32, out: &mut Block) -> Option<()> {
        let mut place = self.value(pointer)?;
        if let Some(component) = self.on_flat_axis(pointer) {
            place = component;
        }
        if let Ty::Atomic(scalar) = place.ty {
            place = Expr::builtin("atomicLoad", Ty::Scalar(scalar), [place.address()]);
        }
        // An input never changes, so it needs no copy.
        if place.args.is_empty() && self.shared.is_input(Id(pointer)) {
            self.values.insert(load.result_id(), place);
            return Some(());
        }
        self.define_as_declared(load, place, out)
    }

    fn store(&mut self, pointer: u32, value: u32, out: &mut Block) -> Option<()> {
        let (place, value) = (self.value(pointer)?, self.value(value)?);
        let statement = match place.ty {
            Ty::Atomic(_) => {
                Statement::Eval(Expr::builtin("atomicStore", Ty::Void, [place.address(), value]))
            }
            ty if ty == value.ty => Statement::Assign(place, value),
            _ => return None,
        };
        self.push(statement, out);
        Some(())
    }

    /// The part that an id selects.
    pub(super) fn indexed(&mut self, whole: Expr, index: u32) -> Option<Expr> {
        if let Some(index) = self.shared.integer(index) {
            return self.part(whole, index);
        }
        let ty = self.shared.program.types.part(whole.ty, 0)?;
        Some(Expr::new(ty, Kind::Index, [whole, self.value(index)?]))
    }

    pub(super) fn part(&self, whole: Expr, index: u32) -> Option<Expr> {
        let types = &self.shared.program.types;
        let ty = types.part(whole.ty, index)?;
        Some(match whole.ty {
            Ty::Vector(_, count) if index < count.into() => whole.swizzle([index as u8]),
            _ if types.is_struct(whole.ty) => Expr::new(ty, Kind::Member(index), [whole]),
            _ => Expr::new(ty, Kind::Index, [whole, Expr::i32(index)]),
        })
    }

    fn on_flat_axis(&mut self, pointer: u32) -> Option<Expr> {
        self.shared.variables.flat_axes?;
        let chain =
            self.shared.module.definition(Id(pointer)).filter(|one| one.op().is_access_chain())?;
        let [input, axis] = *chain.operand_words() else { return None };
        self.flat_component(input, self.shared.integer(axis)?)
    }

    /// A component of an invocation's id that is the same throughout its workgroup.
    pub(super) fn flat_component(&mut self, input: u32, axis: u32) -> Option<Expr> {
        let (workgroup_id, axes) = self.shared.variables.flat_axes?;
        if axes.get(axis as usize) != Some(&true) {
            return None;
        }
        if self.shared.is_built_in(Id(input), BuiltIn::GlobalInvocationId) {
            return Some(self.value(workgroup_id.0)?.swizzle([axis as u8]).cast(Scalar::U32));
        }
        self.shared.is_built_in(Id(input), BuiltIn::LocalInvocationId).then(|| Expr::u32(0))
    }
}
