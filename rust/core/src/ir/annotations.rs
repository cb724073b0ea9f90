//! The names and decorations of each id.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirv::Decoration;

use super::{Id, Instruction, LimitError, Module, Slot};
use crate::grammar::Op;

/// An index of a module's annotations. While one is in use, changes to them must go through it.
pub struct Annotations {
    by_target: FxHashMap<Id, SmallVec<[Slot; 2]>>,
}

impl Annotations {
    pub fn new(module: &Module) -> Annotations {
        let mut by_target: FxHashMap<Id, SmallVec<_>> = FxHashMap::default();
        for annotation in module.globals().filter(|global| global.op().is_annotation()) {
            let words = annotation.words();
            let (targets, step) = match annotation.op() {
                Op::GroupDecorate => (&words[2..], 1),
                Op::GroupMemberDecorate => (&words[2..], 2),
                _ => (&words[1..2], 1),
            };
            for &target in targets.iter().step_by(step) {
                let slots = by_target.entry(Id(target)).or_default();
                if slots.last() != Some(&annotation.slot()) {
                    slots.push(annotation.slot());
                }
            }
        }
        Annotations { by_target }
    }

    /// The instructions that name or decorate an id or its members.
    pub fn of<'a>(&'a self, module: &'a Module, id: Id) -> impl Iterator<Item = Instruction<'a>> {
        self.by_target.get(&id).into_iter().flatten().map(|&slot| module.get(slot))
    }

    pub fn name(&self, module: &Module, id: Id) -> Option<String> {
        self.of(module, id).find(|found| found.op() == Op::Name).map(|name| name.string(2))
    }

    /// The decorations on an id as a whole, those that come through groups included.
    pub fn decorations<'a>(
        &'a self,
        module: &'a Module,
        id: Id,
    ) -> impl Iterator<Item = Instruction<'a>> {
        let groups = self.of(module, id).filter(|found| found.op() == Op::GroupDecorate);
        let inherited = groups.flat_map(|group| self.of(module, group.id(1)));
        self.of(module, id).chain(inherited).filter(|found| found.op().is_decoration())
    }

    pub fn decoration<'a>(
        &'a self,
        module: &'a Module,
        id: Id,
        decoration: Decoration,
    ) -> Option<Instruction<'a>> {
        self.decorations(module, id).find(|found| found.word(2) == decoration as u32)
    }

    /// Gives a copy of an instruction the names and decorations of the original.
    pub fn copy(&mut self, module: &mut Module, from: Id, to: Id) -> Result<(), LimitError> {
        let names = self.of(module, from).filter(|found| found.op() == Op::Name);
        let sources = names.chain(self.decorations(module, from)).map(Instruction::slot).collect();
        self.repeat_for(module, sources, to)
    }

    /// Gives an instruction that passes a value on the decorations that describe that value.
    pub fn forward(&mut self, module: &mut Module, from: Id, to: Id) -> Result<(), LimitError> {
        let kinds = [Decoration::NonUniform, Decoration::RelaxedPrecision];
        let found = kinds.into_iter().filter_map(|kind| self.decoration(module, from, kind));
        let sources = found.map(Instruction::slot).collect();
        self.repeat_for(module, sources, to)
    }

    fn repeat_for(
        &mut self,
        module: &mut Module,
        sources: Vec<Slot>,
        target: Id,
    ) -> Result<(), LimitError> {
        for source in sources {
            let mut operands = module.get(source).words()[1..].to_vec();
            operands[0] = target.0;
            let copy = module.insert_after(source, module.get(source).op(), &operands)?;
            self.by_target.entry(target).or_default().push(copy);
        }
        Ok(())
    }

    /// Erases an instruction together with the names and decorations of its result.
    pub fn erase(&mut self, module: &mut Module, slot: Slot) -> Result<(), LimitError> {
        if let Some(id) = module.get(slot).result() {
            for annotation in self.by_target.remove(&id).unwrap_or_default() {
                remove_target(module, annotation, id)?;
            }
        }
        module.erase(slot);
        Ok(())
    }
}

fn remove_target(module: &mut Module, slot: Slot, id: Id) -> Result<(), LimitError> {
    let annotation = module.get(slot);
    let step = match annotation.op() {
        Op::GroupDecorate => 1,
        Op::GroupMemberDecorate => 2,
        _ => {
            module.erase(slot);
            return Ok(());
        }
    };
    let others = annotation.words()[2..].chunks(step).filter(|target| target[0] != id.0);
    let operands: Vec<u32> =
        [annotation.word(1)].into_iter().chain(others.flatten().copied()).collect();
    module.replace(slot, annotation.op(), &operands)
}
