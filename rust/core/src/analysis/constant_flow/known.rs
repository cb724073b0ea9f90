//! What is known of a value: nothing, all of it, or some of its parts.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::ir::{Id, Slot};
use crate::limits::MAX_COMPUTED_PARTS;
use crate::model::{Constants, Scalar, Type};

/// The deepest composite that is followed, which bounds every recursion here.
pub const MAX_DEPTH: usize = 16;
/// The most parts, at all levels, of a composite that is edited or merged with another.
pub const MAX_WEIGHT: usize = 512;

/// An entry of a [`Table`]. Two are equal if and only if they say the same.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Known(pub u32);

pub const UNKNOWN: Known = Known(0);

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Form {
    Unknown,
    Scalar(Scalar),
    /// The value of this specialization constant, which is passed on but never computed with.
    Specialized(Id),
    /// The float that these indices select from this Input variable.
    Input(Slot, Rc<[u32]>),
    Parts(Rc<[Known]>),
}

struct Entry {
    form: Form,
    weight: usize,
    depth: usize,
    is_complete: bool,
}

pub struct Table {
    entries: Vec<Entry>,
    index: FxHashMap<Form, Known>,
    stored_parts: usize,
}

impl Default for Table {
    fn default() -> Table {
        let mut table = Table { entries: Vec::new(), index: FxHashMap::default(), stored_parts: 0 };
        table.intern(Form::Unknown);
        table
    }
}

impl Table {
    pub fn form(&self, known: Known) -> &Form {
        &self.entry(known).form
    }

    /// Whether a constant can stand for it.
    pub fn is_complete(&self, known: Known) -> bool {
        self.entry(known).is_complete
    }

    fn entry(&self, known: Known) -> &Entry {
        &self.entries[known.0 as usize]
    }

    pub fn scalar(&self, known: Known) -> Option<Scalar> {
        if let Form::Scalar(scalar) = self.form(known) { Some(*scalar) } else { None }
    }

    pub fn parts(&self, known: Known) -> Option<&Rc<[Known]>> {
        if let Form::Parts(parts) = self.form(known) { Some(parts) } else { None }
    }

    pub fn index(&self, known: Known) -> Option<usize> {
        self.scalar(known)?.as_integer(true)?.try_into().ok()
    }

    pub(super) fn intern(&mut self, form: Form) -> Known {
        if let Some(&known) = self.index.get(&form) {
            return known;
        }
        let is_complete = !matches!(form, Form::Unknown | Form::Input(..));
        let mut entry = Entry { form: form.clone(), weight: 1, depth: 0, is_complete };
        if let Form::Parts(parts) = &form {
            for part in parts.iter().map(|&part| self.entry(part)) {
                entry.weight = entry.weight.saturating_add(part.weight);
                entry.depth = entry.depth.max(part.depth + 1);
                entry.is_complete &= part.is_complete;
            }
            if entry.depth > MAX_DEPTH || self.stored_parts > 8 * MAX_COMPUTED_PARTS {
                return UNKNOWN;
            }
            self.stored_parts += parts.len();
        }
        let known = Known(self.entries.len() as u32);
        self.entries.push(entry);
        self.index.insert(form, known);
        known
    }

    pub(super) fn of_scalar(&mut self, scalar: Option<Scalar>) -> Known {
        scalar.map_or(UNKNOWN, |scalar| self.intern(Form::Scalar(scalar)))
    }

    pub(super) fn compose(&mut self, parts: Vec<Known>) -> Known {
        let says_nothing = !parts.is_empty() && parts.iter().all(|&part| part == UNKNOWN);
        if says_nothing { UNKNOWN } else { self.intern(Form::Parts(parts.into())) }
    }

    pub(super) fn part(&self, whole: Known, index: Option<usize>) -> Known {
        index.and_then(|index| self.parts(whole)?.get(index).copied()).unwrap_or(UNKNOWN)
    }

    /// Replaces a part. An index that is unknown or out of bounds spoils all that it selects from.
    pub(super) fn insert(
        &mut self,
        ty: Option<Type<'_>>,
        whole: Known,
        path: &[Option<usize>],
        part: Known,
    ) -> Known {
        let Some((&index, rest)) = path.split_first() else { return part };
        let (Some(ty), Some(index)) = (ty, index) else { return UNKNOWN };
        let is_too_much = path.len() > MAX_DEPTH || self.entry(whole).weight > MAX_WEIGHT;
        if is_too_much || (whole == UNKNOWN && part == UNKNOWN) {
            return UNKNOWN;
        }
        let Some(length) = small_length(ty).filter(|&length| index < length) else {
            return UNKNOWN;
        };
        let mut parts: Vec<Known> = (0..length).map(|at| self.part(whole, Some(at))).collect();
        parts[index] = self.insert(ty.part(index), parts[index], rest, part);
        self.compose(parts)
    }

    /// What holds of a value that may be either.
    pub(super) fn meet(&mut self, first: Known, second: Known) -> Known {
        if first == second {
            return first;
        }
        let (Some(left), Some(right)) = (self.parts(first).cloned(), self.parts(second).cloned())
        else {
            return UNKNOWN;
        };
        if left.len() != right.len() || self.entry(first).weight > MAX_WEIGHT {
            return UNKNOWN;
        }
        let parts = left.iter().zip(right.iter()).map(|(&a, &b)| self.meet(a, b)).collect();
        self.compose(parts)
    }
}

pub fn length(ty: Type<'_>) -> Option<usize> {
    Constants::fixed(ty.declaration().module()).length(ty)?.try_into().ok()
}

pub fn small_length(ty: Type<'_>) -> Option<usize> {
    length(ty).filter(|&length| length < MAX_WEIGHT)
}
