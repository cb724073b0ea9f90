//! Renumbers ids from 1, in order of first appearance.

use super::editor::not_understood;
use crate::Diagnostic;
use crate::ir::{Id, Module};

pub fn compact_ids(module: &mut Module) -> Result<(), Diagnostic> {
    let mut numbers = module.id_map();
    let mut count = 0;
    let outcome = module.rename_ids(|id| {
        let next = Id(count + 1);
        let number = numbers.insert_if_vacant(id, next, true).unwrap_or(next);
        count += u32::from(number == next);
        number
    });
    outcome.map_err(|slot| not_understood(module.get(slot)))
}
