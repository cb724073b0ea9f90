//! Replaces each value that is known with a constant, and takes the branches that those decide.

use rustc_hash::FxHashMap;
use spirv::Decoration;

use super::Editor;
use super::constant_branches::fold_branches;
use super::dead_code::require_editable;
use super::fold::scalar_constant;
use crate::Diagnostic;
use crate::analysis::{ConstantFlow, Form, Known, Use, is_annotation_of};
use crate::grammar::Op;
use crate::ir::{Field, Id, Instruction, Slot};
use crate::model::{Constants, Scalar, Type};

#[derive(Clone, Copy, Default)]
pub struct Folded {
    pub values: usize,
    pub branches: usize,
}

impl Editor<'_> {
    pub fn constant_flow(&mut self, with_inputs: bool) -> Result<ConstantFlow, Diagnostic> {
        require_editable(self.module)?;
        self.annotations.update(self.module);
        Ok(ConstantFlow::new(self.module, &self.annotations, &mut self.uses, with_inputs))
    }

    /// Erases a phi or a select in favour of the one value that it can have. One that is
    /// NonUniform stays, since that says something of its result alone.
    pub(super) fn forward(&mut self, slot: Slot, value: Id) -> Result<bool, Diagnostic> {
        let id = self.module.get(slot).result_id();
        if self.annotations.decoration(self.module, id, Decoration::NonUniform).is_some() {
            return Ok(false);
        }
        for at in self.operand_uses(id) {
            self.module.set_id(at.user, usize::from(at.word), value);
        }
        self.erase(slot)?;
        Ok(true)
    }

    fn operand_uses(&mut self, id: Id) -> Vec<Use> {
        let mut uses = self.uses.of(self.module, id);
        uses.retain(|at| !is_annotation_of(self.module.get(at.user), at.word));
        uses
    }
}

pub fn fold_constants(editor: &mut Editor<'_>) -> Result<Folded, Diagnostic> {
    let mut folded = Folded::default();
    // A choice of pointers that is gone may let the next round follow their variables.
    loop {
        let (revision, flow) = (editor.module.revision(), editor.constant_flow(false)?);
        let mut writer = Writer { flow: &flow, declared: FxHashMap::default() };
        let mut replaced = Vec::new();
        for function in editor.module.functions().to_vec() {
            let body = editor.module.function_instructions(function).map(Instruction::slot);
            for slot in body.collect::<Vec<_>>() {
                if writer.substitute(editor, slot)? {
                    replaced.push(slot);
                } else if fold_select(editor, slot)? {
                    folded.values += 1;
                }
            }
            folded.branches += fold_branches(editor, function)?;
        }
        folded.values += replaced.len();
        editor.prune(&replaced)?;
        if editor.module.revision() == revision {
            return Ok(folded);
        }
    }
}

/// The value of an operand that is a scalar constant.
pub(super) fn constant_operand(user: Instruction<'_>, field: Field) -> Option<Scalar> {
    let constant = user.operand_definition(field).filter(|found| found.op().is_constant())?;
    Constants::fixed(user.module()).get(constant.result_id())?.scalar()
}

fn fold_select(editor: &mut Editor<'_>, slot: Slot) -> Result<bool, Diagnostic> {
    let select = editor.module.get(slot);
    let condition = || constant_operand(select, Field::Condition);
    let Some(condition) = (select.op() == Op::Select).then(condition).flatten() else {
        return Ok(false);
    };
    let chosen = select.id(if condition.bits() != 0 { Field::IfTrue } else { Field::IfFalse });
    editor.forward(slot, chosen)
}

struct Writer<'a> {
    flow: &'a ConstantFlow,
    /// By value and type, the constant if there can be one, and whether it can be specialized.
    declared: FxHashMap<(Known, Id), Option<(Id, bool)>>,
}

impl Writer<'_> {
    /// Points the uses of a known value at a constant, and says whether there were any.
    fn substitute(&mut self, editor: &mut Editor<'_>, slot: Slot) -> Result<bool, Diagnostic> {
        let (found, known) = (editor.module.get(slot), self.flow.of(slot));
        if !self.flow.table.is_complete(known) || found.ty().is_none_or(Type::is_pointer) {
            return Ok(false);
        }
        let (id, ty) = (found.result_id(), found.id(Field::ResultType));
        let mut uses = editor.operand_uses(id);
        uses.retain(|at| self.may_be_constant(editor.module.get(at.user), at.word.into(), known));
        if uses.is_empty() {
            return Ok(false);
        }
        let Some((constant, _)) = self.declare(editor, known, ty)? else { return Ok(false) };
        for at in uses {
            editor.module.set_id(at.user, usize::from(at.word), constant);
        }
        Ok(true)
    }

    /// An index that is out of bounds is invalid as a constant, even in code that never runs. So
    /// is a size of zero.
    fn may_be_constant(&self, user: Instruction<'_>, word: usize, known: Known) -> bool {
        let (table, indices) = (&self.flow.table, user.positions(Field::Indexes));
        if !user.op().is_access_chain() || !indices.contains(&word) {
            return user.op() != Op::CopyMemorySized;
        }
        let Some(index) = table.index(known) else { return table.scalar(known).is_none() };
        let base = user.operand_definition(Field::Base).and_then(Instruction::pointee);
        let level = (indices.start..word).fold(base, |level, word| {
            let member = Constants::fixed(user.module()).integer(user.id(word));
            level?.part(member.unwrap_or(0) as usize)
        });
        let length = level.and_then(|level| Constants::fixed(user.module()).length(level));
        length.is_none_or(|length| (index as u64) < length)
    }

    /// The recursion is as deep as the value, which the analysis bounds.
    fn declare(
        &mut self,
        editor: &mut Editor<'_>,
        known: Known,
        type_id: Id,
    ) -> Result<Option<(Id, bool)>, Diagnostic> {
        if let Some(&declared) = self.declared.get(&(known, type_id)) {
            return Ok(declared);
        }
        let Some(ty) = editor.module.ty(type_id).filter(|ty| !ty.is_storage_only()) else {
            return Ok(None);
        };
        let (mut op, mut operands) = (Op::ConstantComposite, vec![type_id.0]);
        match self.flow.table.form(known) {
            &Form::Scalar(scalar) if Some(scalar.ty()) == ty.scalar_type() => {
                let (scalar_op, words) = scalar_constant(scalar);
                op = scalar_op;
                operands.extend(words);
            }
            &Form::Specialized(id) => {
                let own = editor.module.definition(id).and_then(Instruction::result_type);
                return Ok((own == Some(type_id)).then_some((id, true)));
            }
            Form::Parts(_) if self.flow.nulls.contains(&(known, type_id)) => op = Op::ConstantNull,
            Form::Parts(parts)
                if Constants::fixed(editor.module).length(ty) == Some(parts.len() as u64) =>
            {
                let types = (0..parts.len()).map(|at| ty.part(at).map_or(Id(0), Type::id));
                for (&part, part_type) in parts.iter().zip(types.collect::<Vec<_>>()) {
                    let Some((id, is_specialized)) = self.declare(editor, part, part_type)? else {
                        self.declared.insert((known, type_id), None);
                        return Ok(None);
                    };
                    op = if is_specialized { Op::SpecConstantComposite } else { op };
                    operands.push(id.0);
                }
            }
            _ => return Ok(None),
        }
        let id = editor.globals.declare(editor.module, op, &operands)?;
        let declared = Some((id, op == Op::SpecConstantComposite));
        self.declared.insert((known, type_id), declared);
        Ok(declared)
    }
}
