//! The several definitions that a value has once its block has been copied.

use rustc_hash::FxHashMap;

use crate::analysis::{Cfg, Node};
use crate::ir::Id;

#[derive(Default)]
pub struct Versions {
    originals: FxHashMap<Id, Id>,
    copies: FxHashMap<Id, Vec<Id>>,
    /// For each copied block and each copy, the first block of its enclosure.
    enclosures: FxHashMap<Id, Id>,
}

impl Versions {
    pub fn add_value(&mut self, original: Id, copy: Id) {
        self.originals.insert(copy, original);
        self.copies.entry(original).or_default().push(copy);
    }

    /// Records a block whose values have versions. Its enclosure is a set of blocks that control
    /// enters only at `door`, and that holds one version of each value. It may be the block alone.
    pub fn add_block(&mut self, block: Id, door: Id) {
        self.enclosures.insert(block, door);
    }

    pub(super) fn original(&self, value: Id) -> Id {
        self.originals.get(&value).copied().unwrap_or(value)
    }

    pub(super) fn all(&self, original: Id) -> Vec<Id> {
        let copies = self.copies.get(&original).into_iter().flatten().copied();
        std::iter::once(original).chain(copies).collect()
    }

    /// Whether no other version can run between a definition in `home` and a use that it dominates.
    pub(super) fn is_latest(&self, cfg: &Cfg, home: Node, user: Node) -> bool {
        let door = |node| self.enclosures.get(&cfg.block(node).id);
        self.enclosures.is_empty() || door(home).is_none_or(|own| door(user) == Some(own))
    }
}
