//! Renumbers ids from 1, in order of first appearance.

use super::editor::not_understood;
use crate::Diagnostic;
use crate::ir::{Id, Module};

pub fn compact_ids(module: &mut Module) -> Result<(), Diagnostic> {
    let mut numbers = module.id_map();
    let mut count = 0;
    let outcome = module.rename_ids(|id| {
        numbers.get(id).unwrap_or_else(|| {
            count += 1;
            numbers.insert(id, Id(count));
            Id(count)
        })
    });
    outcome.map_err(|slot| not_understood(module.get(slot)))
}
