//! Result ids, and a table keyed by them.

use std::fmt;
use std::hint::select_unpredictable;

use rustc_hash::FxHashMap;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Id(pub u32);

impl fmt::Display for Id {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "%{}", self.0)
    }
}

impl fmt::Debug for Id {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

/// A table from ids to small values. It is an array while ids are dense, as they nearly always
/// are, and its size follows the number of entries, never the value of an id.
#[derive(Clone)]
pub struct IdMap<T> {
    dense: Vec<Option<T>>,
    sparse: FxHashMap<Id, T>,
    insertions: usize,
}

impl<T: Copy> Default for IdMap<T> {
    fn default() -> Self {
        IdMap::with_capacity(0)
    }
}

impl<T: Copy> IdMap<T> {
    /// A table with array slots for the ids below `capacity`, which must be a checked number.
    pub fn with_capacity(capacity: usize) -> Self {
        IdMap { dense: vec![None; capacity], sparse: FxHashMap::default(), insertions: 0 }
    }

    #[inline]
    pub fn get(&self, id: Id) -> Option<T> {
        match self.dense.get(id.0 as usize) {
            Some(&slot) => slot,
            None => self.sparse.get(&id).copied(),
        }
    }

    /// Sets the entry, and returns the one it replaces.
    #[inline]
    pub fn insert(&mut self, id: Id, value: T) -> Option<T> {
        self.insertions += 1;
        match self.dense.get_mut(id.0 as usize) {
            Some(slot) => slot.replace(value),
            None => self.insert_past_end(id, value),
        }
    }

    /// Sets the entry if it is wanted and there is none, and returns the entry. Which it does is
    /// hard to predict, so the usual path has no branch on that.
    #[inline(always)]
    pub fn insert_if_vacant(&mut self, id: Id, value: T, is_wanted: bool) -> Option<T> {
        let Some(slot) = self.dense.get_mut(id.0 as usize) else {
            return self.insert_past_end_if_vacant(id, value, is_wanted);
        };
        let is_set = is_wanted & slot.is_none();
        self.insertions += usize::from(is_set);
        *slot = select_unpredictable(is_set, Some(value), *slot);
        *slot
    }

    pub fn remove(&mut self, id: Id) -> Option<T> {
        match self.dense.get_mut(id.0 as usize) {
            Some(slot) => slot.take(),
            None => self.sparse.remove(&id),
        }
    }

    #[cold]
    #[inline(never)]
    fn insert_past_end_if_vacant(&mut self, id: Id, value: T, is_wanted: bool) -> Option<T> {
        if is_wanted && self.get(id).is_none() {
            self.insert(id, value);
        }
        self.get(id)
    }

    #[cold]
    fn insert_past_end(&mut self, id: Id, value: T) -> Option<T> {
        let replaced = self.sparse.insert(id, value);
        let size = (id.0 as usize).max(self.dense.len()).saturating_mul(2).max(64);
        if size <= 16 * self.insertions + 1024 {
            self.dense.resize(size, None);
            self.sparse.retain(|id, value| match self.dense.get_mut(id.0 as usize) {
                Some(slot) => {
                    *slot = Some(*value);
                    false
                }
                None => true,
            });
        }
        replaced
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_survive_growth_and_huge_ids_take_no_room() {
        let mut map = IdMap::default();
        let ids = || [u32::MAX, 5000].into_iter().chain(1..5000).chain(5001..9000);
        for id in ids() {
            assert_eq!(map.insert(Id(id), id), None);
        }
        assert!(ids().all(|id| map.get(Id(id)) == Some(id)));
        assert_eq!(map.sparse.len(), 1);
        assert_eq!(map.remove(Id(u32::MAX)), Some(u32::MAX));
        assert_eq!(map.get(Id(u32::MAX)), None);
    }
}
