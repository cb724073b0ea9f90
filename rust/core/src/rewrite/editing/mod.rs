//! The single edits that Python offers. Each keeps the module well-formed, or refuses before it
//! changes anything. Operand lists have the result type but not the result.

mod erasing;
mod functions;
mod settling;

use super::Editor;
use crate::Diagnostic;
use crate::analysis::{Use, is_annotation_of};
use crate::grammar::{Op, Section};
use crate::ir::{Field, Id, Instruction, Slot};

/// Where a new instruction goes, from another.
#[derive(Clone, Copy)]
pub enum Side {
    Before,
    After,
}

impl Editor<'_> {
    /// Adds an instruction before the functions, at the end of its section.
    pub fn add_global(&mut self, op: Op, operands: &[u32]) -> Result<Slot, Diagnostic> {
        if !may_be_global(op) {
            return Err(Diagnostic::misuse(format!("{op} belongs in a function")));
        }
        Ok(self.globals.add(self.module, op, operands)?)
    }

    /// Inserts into a block, as near to `anchor` as may be: phis and variables stay first, and a
    /// merge stays next to its branch.
    pub fn insert(
        &mut self,
        anchor: Slot,
        side: Side,
        op: Op,
        operands: &[u32],
    ) -> Result<Slot, Diagnostic> {
        if !may_be_in_block(op) {
            return Err(Diagnostic::misuse(format!("{op} cannot be inserted into a block")));
        }
        let place = self.place(anchor, side, op)?;
        let slot = self.module.create_with_result(op, operands)?;
        self.module.move_after(Some(place), slot);
        Ok(slot)
    }

    /// Moves an instruction within its function, to where [`Self::insert`] would put a new one.
    pub fn relocate(&mut self, slot: Slot, anchor: Slot, side: Side) -> Result<(), Diagnostic> {
        let (found, op) = (self.module.get(slot), self.module.get(slot).op());
        let is_fixed = is_frame(op) || is_leading(op) || op.is_merge() || op.is_terminator();
        if is_fixed || found.function() != self.module.get(anchor).function() {
            return Err(Diagnostic::new(Diagnostic::MISUSE, slot, "this cannot be moved there"));
        }
        let place = self.place(anchor, side, op)?;
        if place != slot {
            self.module.move_after(Some(place), slot);
        }
        Ok(())
    }

    /// The instruction after which `op` goes.
    fn place(&self, anchor: Slot, side: Side, op: Op) -> Result<Slot, Diagnostic> {
        let anchor = self.module.get(anchor);
        let previous = match side {
            Side::After => Some(anchor),
            Side::Before => anchor.previous().filter(|_| anchor.op() != Op::Label),
        };
        let previous = previous.filter(|found| found.block().is_some() && anchor.block().is_some());
        let Some(previous) = previous.filter(|found| !found.op().is_terminator()) else {
            return Err(Diagnostic::misuse("that place is not inside a block"));
        };
        legal_place(previous, op)
    }

    /// Gives an instruction another opcode or other operands. It keeps its result and its uses.
    pub fn replace(&mut self, slot: Slot, op: Op, operands: &[u32]) -> Result<(), Diagnostic> {
        let old = self.module.get(slot);
        require_replaceable(old, op)?;
        let mut words = operands.to_vec();
        if let Some(result) = old.result() {
            words.insert(usize::from(op.shape().result_word) - 1, result.0);
        }
        if op == old.op() && words == old.words()[1..] {
            return Ok(());
        }
        if let Some(result) = old.result().filter(|_| old.result_type().is_some()) {
            let widths = [old.id(Field::ResultType), Id(words[0])].map(|id| self.literal_words(id));
            self.require_same_width(result, widths, &[Op::Switch])?;
        }
        self.module.replace(slot, op, &words)?;
        self.refresh_signature(slot)
    }

    /// Points the uses of `old` at `new`: all of them, or those in `users`. Names and decorations
    /// stay where they are, and `new` keeps its own use of `old`.
    pub fn replace_uses(
        &mut self,
        old: Id,
        new: Id,
        users: Option<&[Slot]>,
    ) -> Result<(), Diagnostic> {
        if old == new {
            return Ok(());
        }
        let kinds = [old, new].map(|id| self.module.definition(id).map(kind_of));
        if kinds[0] != kinds[1] || kinds[0] == Some(Op::ExtInstImport) {
            return Err(Diagnostic::misuse(format!("{new} cannot stand in for {old}")));
        }
        let widths = [old, new].map(|id| self.literal_words(id));
        self.require_same_width(old, widths, &[Op::Switch, Op::Constant, Op::SpecConstant])?;
        let uses = match users {
            None => self.uses.of(self.module, old),
            Some(users) => {
                users.iter().flat_map(|&user| uses_in(self.module.get(user), old)).collect()
            }
        };
        for Use { user, word } in uses {
            let found = self.module.get(user);
            if !is_annotation_of(found, word) && found.result() != Some(new) {
                self.module.set_id(user, usize::from(word), new);
            }
        }
        Ok(())
    }

    /// The words in a literal of this type, or of this value's type.
    fn literal_words(&self, id: Id) -> Option<usize> {
        let found = self.module.definition(id)?;
        Some(found.ty().or(found.as_type())?.number()?.word_count())
    }

    /// Refuses a change that would leave literals of the wrong width in some user of `id`.
    fn require_same_width(
        &mut self,
        id: Id,
        [before, after]: [Option<usize>; 2],
        with_literals: &[Op],
    ) -> Result<(), Diagnostic> {
        if before == after || before.is_none() {
            return Ok(());
        }
        let module = &*self.module;
        let mut holders = vec![id];
        if module.definition(id).is_some_and(|found| found.op().is_type()) {
            // Any value of a type may be some switch's selector.
            let users = self.uses.of(module, id).into_iter().map(|at| module.get(at.user));
            let values = users.filter(|user| user.result_type() == Some(id));
            holders.extend(values.filter_map(|value| value.result()));
        }
        let is_bound = |at: Use| with_literals.contains(&module.get(at.user).op());
        if holders.into_iter().any(|holder| self.uses.find(module, holder, is_bound).is_some()) {
            let message = format!("the width of a constant or a switch case depends on {id}");
            return Err(Diagnostic::misuse(message));
        }
        Ok(())
    }
}

fn uses_in(user: Instruction<'_>, id: Id) -> Vec<Use> {
    let mut uses = Vec::new();
    user.each_use_word(|word| {
        uses.extend((user.id(word) == id).then_some(Use { user: user.slot(), word: word as u16 }));
    });
    uses
}

/// One opcode for each kind of result: a type, a block, a function, an import or a value.
fn kind_of(definition: Instruction<'_>) -> Op {
    match definition.op() {
        op @ (Op::Label | Op::Function | Op::ExtInstImport) => op,
        op if op.is_type() => Op::TypeVoid,
        _ => Op::Undef,
    }
}

fn is_frame(op: Op) -> bool {
    matches!(op, Op::Function | Op::FunctionParameter | Op::Label | Op::FunctionEnd)
}

fn is_only_global(op: Op) -> bool {
    let name = op.info().map_or("", |info| info.name);
    op.section() != Section::Declarations
        || ["OpType", "OpConstant", "OpSpecConstant"].iter().any(|start| name.starts_with(start))
}

fn may_be_global(op: Op) -> bool {
    is_only_global(op) || op.is_variable() || op.is_extended() || op == Op::Undef
}

fn may_be_in_block(op: Op) -> bool {
    !is_frame(op) && !is_only_global(op)
}

fn is_leading(op: Op) -> bool {
    op == Op::Phi || op.is_variable()
}

/// The instruction after which `op` may stand, at or near `previous`.
fn legal_place(previous: Instruction<'_>, op: Op) -> Result<Slot, Diagnostic> {
    let is_marker = |found: &Instruction<'_>| found.op().is_line() || found.is_debug_info();
    let mut following = std::iter::successors(previous.next(), |found| found.next());
    if op.is_terminator() {
        let next = following.find(|found| !is_marker(found));
        if !next.is_some_and(|next| matches!(next.op(), Op::Label | Op::FunctionEnd)) {
            return Err(Diagnostic::misuse(format!("{op} must be the last in its block")));
        }
    } else if is_leading(op) {
        if previous.op() != op {
            return Ok(previous.block().unwrap_or(previous.slot()));
        }
    } else if previous.op().is_merge() {
        return Ok(previous.previous().unwrap_or(previous).slot());
    } else {
        let start = following.take_while(|found| is_leading(found.op()) || is_marker(found));
        return Ok(start.filter(|found| is_leading(found.op())).last().unwrap_or(previous).slot());
    }
    Ok(previous.slot())
}

fn require_replaceable(old: Instruction<'_>, op: Op) -> Result<(), Diagnostic> {
    let was = old.op();
    // Other instructions are decoded by what these say.
    let is_fixed = matches!(was, Op::TypeInt | Op::TypeFloat | Op::ExtInstImport);
    let fits_place = match old.function() {
        _ if is_frame(was) => op == was,
        Some(_) => may_be_in_block(op) && op.is_terminator() == was.is_terminator(),
        None => may_be_global(op) && op.section() == was.section(),
    };
    if is_fixed || !fits_place || op.shape().result_word != was.shape().result_word {
        let message = format!("{op} cannot take the place of this {was}: make a new instruction");
        return Err(Diagnostic::new(Diagnostic::MISUSE, old.slot(), message));
    }
    Ok(())
}
