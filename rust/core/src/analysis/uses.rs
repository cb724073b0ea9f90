//! Where each id is used, and which uses only describe it.

use crate::grammar::Op;
use crate::ir::{Bookmark, Id, IdMap, Instruction, Module, Slot};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Use {
    pub user: Slot,
    /// The index of the word that holds the id.
    pub word: u16,
}

/// Whether a use only describes the id, and can go when its definition does.
pub fn is_mention(module: &Module, at: Use) -> bool {
    let user = module.get(at.user);
    let definition = user.operand_definition(usize::from(at.word)).map(Instruction::op);
    match (user.op(), user.extended_name()) {
        (Op::EntryPoint, _) => at.word > 2,
        (Op::TypeForwardPointer, _) => true,
        (_, Some("DebugDeclare" | "DebugValue" | "DebugFunctionDefinition")) => at.word == 6,
        (_, Some("DebugGlobalVariable")) => definition.is_some_and(Op::is_variable),
        (_, Some("DebugFunction")) => definition == Some(Op::Function),
        _ => is_annotation_of(user, at.word),
    }
}

/// Whether the id at `word` is what the instruction names or decorates.
pub fn is_annotation_of(user: Instruction<'_>, word: u16) -> bool {
    match user.op() {
        Op::GroupDecorate | Op::GroupMemberDecorate => word > 1,
        op => op.is_annotation() && word == 1,
    }
}

/// An index that follows its module's edits. Words after an unknown opcode or enumerant are not
/// counted as uses.
#[derive(Default)]
pub struct Uses {
    bookmark: Bookmark,
    latest: IdMap<u32>,
    links: Vec<Link>,
    /// By slot, how many links there were when the instruction was last written as a whole.
    written_at: Vec<u32>,
}

#[derive(Clone, Copy)]
struct Link {
    at: Use,
    /// The position of the use of the same id before it.
    earlier: Option<u32>,
}

impl Uses {
    /// Those that were loaded in file order, then the others in the order of their making.
    pub fn of(&mut self, module: &Module, id: Id) -> Vec<Use> {
        let mut uses = Vec::new();
        self.find(module, id, |at| {
            uses.push(at);
            false
        });
        uses.sort_unstable();
        uses.dedup();
        uses
    }

    /// A use that `accept` accepts. Links that edits have outdated are dropped on the way.
    pub fn find(
        &mut self,
        module: &Module,
        id: Id,
        mut accept: impl FnMut(Use) -> bool,
    ) -> Option<Use> {
        self.update(module);
        let (mut later, mut current) = (None, self.latest.get(id));
        while let Some(position) = current {
            let Link { at, earlier } = self.links[position as usize];
            let is_current = position >= self.written_at[at.user.index()]
                && module.try_get(at.user).is_some_and(|user| user.id(usize::from(at.word)) == id);
            match (is_current, later, earlier) {
                (true, ..) if accept(at) => return Some(at),
                (true, ..) => later = Some(position as usize),
                (false, Some(later), _) => self.links[later].earlier = earlier,
                (false, None, Some(earlier)) => drop(self.latest.insert(id, earlier)),
                (false, None, None) => drop(self.latest.remove(id)),
            }
            current = earlier;
        }
        None
    }

    fn update(&mut self, module: &Module) {
        let changes = self.bookmark.advance(module);
        if changes.is_none() {
            *self = Uses { bookmark: self.bookmark, latest: module.id_map(), ..Uses::default() };
        }
        self.written_at.resize(module.slot_count(), 0);
        let Some(changes) = changes else {
            return module.instructions().for_each(|user| self.record_all(user));
        };
        for change in changes {
            match (module.try_get(change.slot), change.word) {
                (Some(user), Some(word)) => self.record(user, usize::from(word)),
                (Some(user), None) => self.record_all(user),
                (None, _) => {}
            }
        }
    }

    fn record_all(&mut self, user: Instruction<'_>) {
        self.written_at[user.slot().index()] = self.links.len() as u32;
        user.each_use_word(|word| self.record(user, word));
    }

    fn record(&mut self, user: Instruction<'_>, word: usize) {
        let earlier = self.latest.insert(user.id(word), self.links.len() as u32);
        self.links.push(Link { at: Use { user: user.slot(), word: word as u16 }, earlier });
    }
}
