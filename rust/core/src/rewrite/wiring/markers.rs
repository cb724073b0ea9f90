//! Source lines and debug scopes. They end with their block, so a new block must restate them.

use crate::grammar::Op;
use crate::ir::{Instruction, LimitError, Module, Slot};
use crate::rewrite::Editor;

/// In the order in which they are restated.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Scope,
    DebugLine,
    Line,
}

/// What an instruction marks, and whether it begins that or ends it.
fn marked(instruction: Instruction<'_>) -> Option<(Kind, bool)> {
    match (instruction.op(), instruction.extended_name()) {
        (Op::Line, _) => Some((Kind::Line, true)),
        (Op::NoLine, _) => Some((Kind::Line, false)),
        (_, Some("DebugLine")) => Some((Kind::DebugLine, true)),
        (_, Some("DebugNoLine")) => Some((Kind::DebugLine, false)),
        (_, Some("DebugScope")) => Some((Kind::Scope, true)),
        (_, Some("DebugNoScope")) => Some((Kind::Scope, false)),
        _ => None,
    }
}

pub fn is_marker(instruction: Instruction<'_>) -> bool {
    marked(instruction).is_some()
}

/// Whether it ties a function to its debug information, which must be done in the entry block.
pub fn is_function_definition(instruction: Instruction<'_>) -> bool {
    instruction.extended_name() == Some("DebugFunctionDefinition")
}

/// The markers in force at some point of a block.
#[derive(Clone, Copy, Default)]
pub struct Markers([Option<Slot>; 3]);

impl Markers {
    /// A line just before a label, or before its function, applies to the block.
    pub fn at_label(module: &Module, label: Slot) -> Markers {
        let mut earlier =
            std::iter::successors(module.get(label).previous(), |found| found.previous());
        let is_heading =
            |found: &Instruction<'_>| matches!(found.op(), Op::Function | Op::FunctionParameter);
        let mut markers = Markers::default();
        if let Some(line) = earlier.find(|found| !is_heading(found))
            && line.op().is_line()
        {
            markers.pass(line);
        }
        markers
    }

    /// Those in force just before an instruction. It looks back no further than it must.
    pub fn before(instruction: Instruction<'_>) -> Markers {
        let module = instruction.module();
        let has_debug_info = module.imports_debug_info();
        let mut is_sought = [has_debug_info, has_debug_info, module.summary().has_opcode(Op::Line)];
        let mut markers = Markers::default();
        for found in std::iter::successors(instruction.previous(), |found| found.previous()) {
            if found.op() == Op::Label && is_sought[Kind::Line as usize] {
                let line = Kind::Line as usize;
                markers.0[line] = Markers::at_label(module, found.slot()).0[line];
            }
            if found.op() == Op::Label || !is_sought.contains(&true) {
                break;
            }
            if marked(found).is_some_and(|(kind, _)| std::mem::take(&mut is_sought[kind as usize]))
            {
                markers.pass(found);
            }
        }
        markers
    }

    pub fn pass(&mut self, instruction: Instruction<'_>) {
        if let Some((kind, begins)) = marked(instruction) {
            self.0[kind as usize] = begins.then_some(instruction.slot());
        }
    }

    /// Copies them to just before `first`, except those that it replaces at once.
    pub fn restate(mut self, editor: &mut Editor<'_>, first: Slot) -> Result<(), LimitError> {
        let following = std::iter::successors(Some(editor.module.get(first)), |found| found.next());
        following.map_while(marked).for_each(|(kind, _)| self.0[kind as usize] = None);
        for marker in self.0.into_iter().flatten() {
            let found = editor.module.get(marker);
            if found.op() == Op::Line {
                let operands = found.operand_words().to_vec();
                editor.module.insert_before(first, Op::Line, &operands)?;
            } else {
                editor.copy_before(first, marker)?;
            }
        }
        Ok(())
    }
}
