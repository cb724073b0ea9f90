//! Prints the stages of one module so that they can be compared line by line.

use rustc_hash::{FxHashMap, FxHashSet};

use super::disassemble::{DisassembleOptions, disassemble_with, names_for};
use super::names::Names;
use crate::ir::{Id, Module, Slot};

/// A definition keeps the spelling that it had when first printed, whatever its number becomes.
#[derive(Default)]
pub struct StableNames {
    known: FxHashMap<Slot, (Id, String)>,
    /// Every spelling so far, so that none comes to mean something else.
    taken: FxHashSet<String>,
}

impl StableNames {
    pub fn disassemble(&mut self, module: &Module) -> String {
        let results =
            module.instructions().filter_map(|found| Some((found.slot(), found.result()?)));
        let defines =
            |&(slot, id): &(Slot, Id)| module.definition(id).map(|it| it.slot()) == Some(slot);
        let results: Vec<_> = results.filter(defines).collect();
        let is_renumbered =
            results.iter().any(|(slot, id)| self.known.get(slot).is_some_and(|old| old.0 != *id));
        let before = std::mem::take(&mut self.known);
        // A rewrite may erase a definition and make another with the same id.
        let by_id: FxHashMap<_, _> =
            before.values().filter(|_| !is_renumbered).map(|(id, name)| (*id, name)).collect();
        let proposed = names_for(module, DisassembleOptions::default());
        for (slot, id) in results {
            let old = before.get(&slot).map(|(_, name)| name).or_else(|| by_id.get(&id).copied());
            let name = old.cloned().unwrap_or_else(|| self.claim(&proposed.id(id)[1..]));
            self.known.insert(slot, (id, name));
        }
        let names =
            Names::given(module, self.known.values().map(|(id, name)| (*id, name.as_str())));
        disassemble_with(module, &names, DisassembleOptions::default())
    }

    fn claim(&mut self, stem: &str) -> String {
        let (mut name, mut suffix) = (stem.to_owned(), 0);
        while !self.taken.insert(name.clone()) {
            suffix += 1;
            name = format!("{stem}_new{suffix}");
        }
        name
    }
}
