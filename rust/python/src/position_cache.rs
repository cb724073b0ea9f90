//! Where walks along blocks last ended, so that many steps in one place stay linear.
//! Edits do not keep these true, so each is checked before it is used.

use std::iter::successors;

use rustc_hash::FxHashMap;
use spvkit_core::grammar::Op;
use spvkit_core::ir::{Instruction, Module, Slot, SourceLocation};

const NEIGHBOURHOOD: usize = 32;

#[derive(Default)]
pub struct PositionCache {
    /// By label, as is the next.
    ends: FxHashMap<Slot, Slot>,
    last_variables: FxHashMap<Slot, Slot>,
    /// The last instruction that was found to have no source line, and the revision then.
    without_line: Option<(Slot, u64)>,
}

impl PositionCache {
    /// The same as [`Module::block_end`].
    pub fn block_end(&mut self, module: &Module, label: Slot) -> Slot {
        let end = match still_in(module, label, self.ends.get(&label)) {
            Some(known) if known.op().is_terminator() => known.slot(),
            Some(known) => module.block_end(known.slot()),
            None => module.block_end(label),
        };
        self.ends.insert(label, end);
        end
    }

    pub fn note_end(&mut self, terminator: Instruction<'_>) {
        self.ends.extend(terminator.block().map(|label| (label, terminator.slot())));
    }

    /// What to insert after, in place of `anchor`: for a label, the last of its variables.
    pub fn past_variables(&mut self, anchor: Instruction<'_>, inserted: Op) -> Slot {
        let label = anchor.slot();
        if anchor.op() != Op::Label || inserted.is_variable() || inserted == Op::Phi {
            return label;
        }
        let is_variable = |found: &Instruction<'_>| found.op().is_variable();
        let known = still_in(anchor.module(), label, self.last_variables.get(&label));
        let start = known.filter(is_variable).or(anchor.next());
        let run = successors(start, |found| found.next())
            .take_while(|found| is_variable(found) || found.op().is_line());
        let Some(last) = run.filter(is_variable).last() else { return label };
        self.last_variables.insert(label, last.slot());
        last.slot()
    }

    /// The same as [`Instruction::source_location`]. Notes tend to be about neighbours, in order.
    pub fn source_location(&mut self, subject: Instruction<'_>) -> Option<SourceLocation> {
        let revision = subject.module().revision();
        let mut earlier = successors(subject.previous(), |found| found.previous())
            .take(NEIGHBOURHOOD)
            .take_while(|found| !found.is_line_marker());
        let has_none = earlier.any(|found| self.without_line == Some((found.slot(), revision)));
        let location = if has_none { None } else { subject.source_location() };
        if location.is_none() {
            self.without_line = Some((subject.slot(), revision));
        }
        location
    }
}

fn still_in<'m>(module: &'m Module, label: Slot, known: Option<&Slot>) -> Option<Instruction<'m>> {
    module.try_get(*known?).filter(|found| found.block() == Some(label))
}
