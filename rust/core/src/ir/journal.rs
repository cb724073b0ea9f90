//! A record of the words that edits wrote, so that an index can catch up instead of starting over.

use super::{Module, Slot};

#[derive(Clone, Copy)]
pub struct Change {
    pub slot: Slot,
    /// The one word that changed, if the instruction is otherwise as it was.
    pub word: Option<u16>,
}

#[derive(Clone, Default)]
pub(super) struct Journal {
    /// Differs after each change that `changes` does not describe.
    pub epoch: u64,
    pub changes: Vec<Change>,
}

/// How far an index has read. Erasures are not recorded: an index checks what it returns.
#[derive(Clone, Copy, Default)]
pub struct Bookmark {
    epoch: Option<u64>,
    position: usize,
}

impl Bookmark {
    /// The changes since the last call; or nothing, if the index must be built anew.
    pub fn advance<'m>(&mut self, module: &'m Module) -> Option<&'m [Change]> {
        let Journal { epoch, changes } = &module.journal;
        let now = Bookmark { epoch: Some(*epoch), position: changes.len() };
        let before = std::mem::replace(self, now);
        changes.get(before.position..).filter(|_| before.epoch == now.epoch)
    }
}
