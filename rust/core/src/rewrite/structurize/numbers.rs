//! The constants that selectors are set to and compared with.

use crate::ir::{Id, LimitError};
use crate::rewrite::Editor;

/// The numbers are dense and each is asked for often, so an array beats the index of globals.
#[derive(Default)]
pub struct Numbers(Vec<Option<Id>>);

impl Numbers {
    pub fn constant(&mut self, editor: &mut Editor<'_>, number: u32) -> Result<Id, LimitError> {
        let index = number as usize;
        if index >= self.0.len() {
            self.0.resize(index + 1, None);
        }
        match self.0[index] {
            Some(id) => Ok(id),
            None => Ok(*self.0[index].insert(editor.globals.u32_constant(editor.module, number)?)),
        }
    }
}
