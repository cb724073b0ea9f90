//! A module under edit, with the indexes that every rewrite needs.

use crate::Diagnostic;
use crate::analysis::Uses;
use crate::grammar::Op;
use crate::ir::{Annotations, Field, Globals, Id, Instruction, LimitError, Module, Slot};
use crate::model::Type;

pub struct Editor<'m> {
    pub module: &'m mut Module,
    pub globals: Globals,
    pub annotations: Annotations,
    pub uses: Uses,
}

/// An editor's indexes between edits, kept so that a small edit never walks the whole module.
#[derive(Default)]
pub struct Indexes {
    pub globals: Globals,
    pub annotations: Annotations,
    pub uses: Uses,
}

impl Indexes {
    pub fn edit<T>(&mut self, module: &mut Module, work: impl FnOnce(&mut Editor<'_>) -> T) -> T {
        let mut editor = Editor::with(module, std::mem::take(self));
        let outcome = work(&mut editor);
        let Editor { globals, annotations, uses, .. } = editor;
        *self = Indexes { globals, annotations, uses };
        outcome
    }
}

impl<'m> Editor<'m> {
    pub fn new(module: &'m mut Module) -> Self {
        Editor::with(module, Indexes::default())
    }

    fn with(module: &'m mut Module, Indexes { globals, mut annotations, uses }: Indexes) -> Self {
        annotations.update(module);
        Editor { module, globals, annotations, uses }
    }

    /// Erases an instruction with its names and decorations.
    pub fn erase(&mut self, slot: Slot) -> Result<(), LimitError> {
        self.annotations.erase(self.module, slot)
    }

    /// Copies an instruction that has a result, with a fresh id and the same annotations.
    pub(crate) fn copy_before(
        &mut self,
        anchor: Slot,
        source: Slot,
    ) -> Result<(Slot, Id), LimitError> {
        let id = self.module.fresh_id()?;
        let source = self.module.get(source);
        let (op, mut words) = (source.op(), source.words().to_vec());
        let original = std::mem::replace(&mut words[usize::from(op.shape().result_word)], id.0);
        let slot = self.module.insert_before(anchor, op, &words[1..])?;
        self.annotations.copy(self.module, Id(original), id)?;
        Ok((slot, id))
    }

    /// The operands of an `OpPhi`, from each value and its block. A missing value is never read.
    pub(crate) fn phi_operands(
        &mut self,
        type_id: Id,
        result: Id,
        incoming: impl IntoIterator<Item = (Option<Id>, Id)>,
    ) -> Result<Vec<u32>, LimitError> {
        let mut operands = vec![type_id.0, result.0];
        for (value, label) in incoming {
            let value = value.map_or_else(|| self.globals.filler(self.module, type_id), Ok)?;
            operands.extend([value.0, label.0]);
        }
        Ok(operands)
    }
}

/// Refuses a function that defines an id anew, since a rewrite would edit the first definition.
pub(super) fn require_own_ids(module: &Module, function: Slot) -> Result<(), Diagnostic> {
    module.function_instructions(function).try_for_each(|found| match found.result() {
        Some(id) if module.defining_slot(id) != Some(found.slot()) => {
            Err(Diagnostic::new("duplicate-id", found.slot(), format!("{id} is defined twice")))
        }
        _ => Ok(()),
    })
}

/// Refuses an instruction in which a rewrite could miss an id.
pub fn require_understood(instruction: Instruction<'_>) -> Result<(), Diagnostic> {
    if instruction.is_understood() {
        return Ok(());
    }
    Err(not_understood(instruction))
}

#[cold]
pub(super) fn not_understood(instruction: Instruction<'_>) -> Diagnostic {
    let op = instruction.op();
    let subject = match op.info() {
        None => format!("{op} is unknown"),
        Some(_) if op.is_extended() => {
            format!(
                "instruction {} of the set {} is unknown",
                instruction.word(Field::ExtendedOpcode),
                instruction.id(Field::Set)
            )
        }
        Some(_) => format!("this {op} has an unknown operand"),
    };
    let message = format!("{subject}, so spvkit cannot tell which of its words are ids");
    Diagnostic::new("unknown-instruction", instruction.slot(), message)
}

impl Globals {
    /// A value for a phi to take on paths where nothing reads it.
    pub(super) fn filler(&mut self, module: &mut Module, type_id: Id) -> Result<Id, LimitError> {
        // A variable pointer may be null, but may not mix a buffer with an undefined value.
        let is_variable_pointer = module.ty(type_id).is_some_and(Type::is_logical_pointer);
        let op = if is_variable_pointer { Op::ConstantNull } else { Op::Undef };
        self.declare(module, op, &[type_id.0])
    }
}
