//! Where each id is used.

use crate::ir::{Id, IdMap, Module, Slot};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Use {
    pub user: Slot,
    /// The index of the word that holds the id.
    pub word: u16,
}

/// Words that follow an unknown opcode or enumerant are not counted as uses.
pub struct Uses {
    latest: IdMap<u32>,
    /// Each use, with the position of the use of the same id before it.
    links: Vec<(Use, Option<u32>)>,
}

impl Uses {
    pub fn new(module: &Module) -> Uses {
        let mut uses = Uses { latest: module.id_map(), links: Vec::new() };
        for instruction in module.instructions() {
            instruction.each_use_word(|word| {
                let earlier = uses.latest.insert(instruction.id(word), uses.links.len() as u32);
                uses.links.push((Use { user: instruction.slot(), word: word as u16 }, earlier));
            });
        }
        uses
    }

    /// In file order.
    pub fn of(&self, id: Id) -> Vec<Use> {
        let positions = std::iter::successors(self.latest.get(id), |&at| self.links[at as usize].1);
        let mut uses: Vec<Use> = positions.map(|at| self.links[at as usize].0).collect();
        uses.reverse();
        uses
    }
}
