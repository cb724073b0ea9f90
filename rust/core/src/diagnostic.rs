//! A fault that `check` found, or the reason why a rewrite refused.

use crate::ir::{Id, LimitError, Module, Slot};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Diagnostic {
    /// A stable name for the rule that is broken, or for the kind of refusal.
    pub code: &'static str,
    pub instruction: Option<Slot>,
    /// Has ids as numbers, and no text from the module.
    pub message: String,
    pub hint: Option<&'static str>,
    /// If the fault is one edge of a branch, the block that it leads to.
    pub target: Option<Id>,
}

impl Diagnostic {
    /// The code of an edit that the caller should not have asked for.
    pub const MISUSE: &'static str = "usage";

    #[cold]
    pub fn misuse(message: impl Into<String>) -> Self {
        Diagnostic::of_module(Self::MISUSE, message)
    }

    /// A fault of no one instruction.
    #[cold]
    pub(crate) fn of_module(code: &'static str, message: impl Into<String>) -> Self {
        Diagnostic { code, instruction: None, message: message.into(), hint: None, target: None }
    }

    #[cold]
    pub fn new(code: &'static str, instruction: Slot, message: impl Into<String>) -> Self {
        Diagnostic { instruction: Some(instruction), ..Diagnostic::of_module(code, message) }
    }

    pub fn with_hint(self, hint: &'static str) -> Self {
        Diagnostic { hint: Some(hint), ..self }
    }

    /// The function that the fault is in.
    pub(crate) fn function(&self, module: &Module) -> Option<Slot> {
        module.get(self.instruction?).function()
    }

    /// The message, with each id replaced by its name.
    pub fn named_message(&self, name: impl Fn(Id) -> String) -> String {
        let mut pieces = self.message.split('%');
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let rest = piece.trim_start_matches(|character: char| character.is_ascii_digit());
            match piece[..piece.len() - rest.len()].parse() {
                Ok(number) => text.extend([&name(Id(number)), rest]),
                Err(_) => text.extend(["%", piece]),
            }
        }
        text
    }
}

impl From<LimitError> for Diagnostic {
    fn from(error: LimitError) -> Self {
        let hint = match error {
            LimitError::Ids => Some("run the compact-ids pass first"),
            LimitError::Memory(shortage) => return shortage.into(),
            _ => None,
        };
        Diagnostic { hint, ..Diagnostic::of_module("limit", error.to_string()) }
    }
}
