//! SSA repair: after control flow has changed, gives every use a definition that dominates it.
//!
//! Most values travel through new phis. Pointers and handles cannot, so they are computed again
//! where they are used, and only their indices travel.

mod promote;
mod reaching;
mod recompute;
mod spill;
mod versions;

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::Editor;
use crate::Diagnostic;
use crate::analysis::{Cfg, FunctionAnalyses, Node, Use};
use crate::grammar::Op;
use crate::ir::{Id, Instruction, Module, Slot};
pub use promote::promote;
use reaching::PhiPlacer;
use recompute::Recomputer;
pub(super) use versions::Versions;

/// A use, with the block that reads it. A phi reads at the end of a predecessor.
#[derive(Clone, Copy)]
struct Read {
    at: Use,
    block: Node,
    value: Id,
}

impl Read {
    /// The instruction before which the value is needed.
    fn anchor(self, module: &Module, cfg: &Cfg) -> Slot {
        let (user, block) = (self.at.user, cfg.block(self.block));
        let is_at_end = module.get(user).op() == Op::Phi || user == block.last;
        if is_at_end { block.merge.unwrap_or(block.last) } else { user }
    }

    fn redirect(self, module: &mut Module, value: Id) {
        module.set_id(self.at.user, usize::from(self.at.word), value);
    }
}

/// Repairs a function in which every run still passes a definition before its uses, though the
/// graph no longer shows it.
///
/// `fresh_headers` are loop headers across which the caller knows that no value from inside the
/// loop is live. They need no phis.
pub(super) fn repair(
    editor: &mut Editor<'_>,
    function: Slot,
    fresh_headers: &FxHashSet<Id>,
) -> Result<(), Diagnostic> {
    reconnect(editor, function, fresh_headers, &Versions::default())
}

/// Repairs a function in which blocks were copied: each use gets the version that ran last.
pub(super) fn repair_copies(
    editor: &mut Editor<'_>,
    function: Slot,
    versions: &Versions,
) -> Result<(), Diagnostic> {
    reconnect(editor, function, &FxHashSet::default(), versions)
}

fn reconnect(
    editor: &mut Editor<'_>,
    function: Slot,
    fresh_headers: &FxHashSet<Id>,
    versions: &Versions,
) -> Result<(), Diagnostic> {
    let analyses = FunctionAnalyses::new(editor.module, function);
    let scope = Scope { analyses: &analyses, versions };
    let broken = broken_reads(editor.module, scope);
    let mut by_value: BTreeMap<Id, Vec<Read>> = BTreeMap::new();
    for read in Recomputer::new(scope).resolve(editor, broken)? {
        by_value.entry(versions.original(read.value)).or_default().push(read);
    }
    if by_value.is_empty() {
        return Ok(());
    }
    let mut placer = PhiPlacer::new(&analyses, fresh_headers);
    by_value
        .into_iter()
        .try_for_each(|(value, reads)| placer.connect(editor, &versions.all(value), &reads))
}

/// In file order, but with those of phis last: they come after all else in their block.
fn broken_reads(module: &Module, scope: Scope<'_>) -> Vec<Read> {
    let cfg = &scope.analyses.cfg;
    let (mut reads, mut phi_reads) = (Vec::new(), Vec::new());
    // Noted on the way, since finding a definition's block takes several scattered reads.
    let mut homes = cfg.id_map(module);
    cfg.blocks().iter().for_each(|block| _ = homes.insert(block.id, Home::Anywhere));
    for (node, block) in cfg.blocks().iter().enumerate() {
        for user in module.block_instructions(block.label) {
            user.each_use_word(|word| {
                let value = user.id(word);
                let home = homes.get(value).unwrap_or_else(|| {
                    let home = module.definition(value).map_or(Home::Anywhere, |it| scope.home(it));
                    homes.insert(value, home);
                    home
                });
                let (block, list) = match user.op() {
                    _ if home == Home::Anywhere => return,
                    Op::Phi => (cfg.node(user.id(word + 1)), &mut phi_reads),
                    _ => (Some(node), &mut reads),
                };
                if let Some(block) = block.filter(|&block| !scope.reaches(home, block)) {
                    let at = Use { user: user.slot(), word: word as u16 };
                    list.push(Read { at, block, value });
                }
            });
            if let Some(result) = user.result() {
                homes.insert(result, Home::of(user.op(), node));
            }
        }
    }
    reads.append(&mut phi_reads);
    reads
}

/// Where a definition is, as far as that limits its uses.
#[derive(Clone, Copy, PartialEq)]
enum Home {
    Anywhere,
    Block(u32),
    /// No other block may use it.
    Confined(u32),
}

impl Home {
    fn of(op: Op, node: Node) -> Home {
        match op {
            Op::Label => Home::Anywhere,
            Op::SampledImage => Home::Confined(node as u32),
            _ => Home::Block(node as u32),
        }
    }
}

/// Says where each definition may be used as it is.
#[derive(Clone, Copy)]
struct Scope<'a> {
    analyses: &'a FunctionAnalyses,
    versions: &'a Versions,
}

impl Scope<'_> {
    /// Whether an instruction in `block` may use a definition that comes before it.
    fn is_available(self, definition: Instruction<'_>, block: Node) -> bool {
        self.reaches(self.home(definition), block)
    }

    fn home(self, definition: Instruction<'_>) -> Home {
        let node = self.analyses.cfg.node_of(definition);
        node.map_or(Home::Anywhere, |node| Home::of(definition.op(), node))
    }

    fn reaches(self, home: Home, block: Node) -> bool {
        let home = match home {
            Home::Anywhere => return true,
            Home::Confined(home) => return home as Node == block,
            Home::Block(home) => home as Node,
        };
        let (cfg, dominators) = (&self.analyses.cfg, self.analyses.dominators());
        let is_latest = || self.versions.is_latest(cfg, home, block);
        // Dead code may use any value that comes earlier in the file.
        home == block
            || (dominators.dominates(home, block) && is_latest())
            || (!dominators.is_reachable(block) && home < block)
    }
}
