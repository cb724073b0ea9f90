//! The upkeep that single edits put off, since it takes a walk of the module.

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::StorageClass;

use crate::Diagnostic;
use crate::analysis::CallGraph;
use crate::grammar::{Op, Section};
use crate::ir::{Field, Id, IdMap, Instruction, Module, Position, Slot, Version};
use crate::rewrite::Editor;
use crate::rewrite::wiring::move_before;

impl Editor<'_> {
    /// Puts declarations before their uses, merges types that may be declared only once, and
    /// makes each entry point list the variables that it must.
    pub fn settle(&mut self) -> Result<(), Diagnostic> {
        order_declarations(self.module);
        self.merge_repeated_types()?;
        update_interfaces(self.module)
    }

    fn merge_repeated_types(&mut self) -> Result<(), Diagnostic> {
        let unique = self.module.globals().filter(|found| found.op().is_unique_type());
        let mut first = FxHashMap::default();
        for slot in unique.map(Instruction::slot).collect::<Vec<_>>() {
            let found = self.module.get(slot);
            let (id, key) = (found.result_id(), (found.op(), found.operand_words().to_vec()));
            let kept = *first.entry(key).or_insert(id);
            if kept != id {
                self.replace_uses(id, kept, None)?;
                self.erase(slot)?;
            }
        }
        Ok(())
    }
}

fn is_declaration(found: &Instruction<'_>) -> bool {
    found.function().is_none() && found.op().section() == Section::Declarations
}

/// Lifts each declaration above the first that needs it. The others keep their order.
fn order_declarations(module: &mut Module) {
    let declarations: Vec<Slot> =
        module.globals().filter(is_declaration).map(Instruction::slot).collect();
    let mut announcements = IdMap::default();
    for found in module.globals().filter(|found| found.op() == Op::TypeForwardPointer) {
        announcements.insert(found.id(Field::First), found.slot());
    }
    let mut is_seen = vec![false; module.slot_count()];
    let mut waiting = Vec::new();
    for root in declarations {
        // A slot is pushed a second time, marked, to be placed after what it needs.
        waiting.push((root, false));
        while let Some((slot, is_ready)) = waiting.pop() {
            if is_ready && slot != root {
                move_before(module, root, slot);
            } else if !std::mem::replace(&mut is_seen[slot.index()], true) {
                waiting.push((slot, true));
                each_need(module.get(slot), &announcements, |need| {
                    waiting.extend((!is_seen[need.index()]).then_some((need, false)));
                });
            }
        }
    }
}

/// Visits the declarations that must come before this one.
fn each_need(user: Instruction<'_>, announcements: &IdMap<Slot>, mut visit: impl FnMut(Slot)) {
    if user.op() == Op::TypeForwardPointer {
        return;
    }
    user.each_use_word(|word| {
        let Some(need) = user.operand_definition(word).filter(is_declaration) else { return };
        let announcement = announcements.get(user.id(word)).filter(|_| user.op().is_type());
        // Debug information may refer ahead to its own kind.
        if !need.is_debug_info() || need.extended_name() == Some("DebugInfoNone") {
            visit(announcement.unwrap_or(need.slot()));
        }
    });
}

fn update_interfaces(module: &mut Module) -> Result<(), Diagnostic> {
    let calls = CallGraph::new(module);
    let listable = |&function: &Slot| {
        let variables =
            module.global_variables_in(function).into_iter().map(|slot| module.get(slot));
        variables
            .filter(|&found| belongs_in_interface(found))
            .map(|found| found.result_id())
            .collect()
    };
    let used: Vec<Vec<Id>> = module.functions().iter().map(listable).collect();
    for slot in module.entry_points().map(Instruction::slot).collect::<Vec<_>>() {
        let entry = module.get(slot);
        let mut start = entry.words().len();
        let function = Field::EntryPoint.index(entry.op());
        entry.each_use_word(|word| start = if word > function { start.min(word) } else { start });
        let listed = entry.words()[start..].iter().map(|&word| Id(word));
        let kept = listed.filter(|&id| module.definition(id).is_none_or(belongs_in_interface));
        let needed =
            calls.reached_from(entry.id(Field::EntryPoint)).into_iter().flat_map(|f| &used[f]);
        let mut seen = FxHashSet::default();
        let interface = kept.chain(needed.copied()).filter(|&id| seen.insert(id)).map(|id| id.0);
        let operands: Vec<u32> = entry.words()[1..start].iter().copied().chain(interface).collect();
        if operands != entry.words()[1..] {
            module.replace(slot, Op::EntryPoint, &operands)?;
        }
    }
    Ok(())
}

fn belongs_in_interface(found: Instruction<'_>) -> bool {
    let is_stage_variable = || {
        [StorageClass::Input, StorageClass::Output]
            .map(|class| class as u32)
            .contains(&found.word(Field::StorageClass))
    };
    found.op().is_variable()
        && found.parent().is_none()
        && (found.module().header().version >= Version::new(1, 4) || is_stage_variable())
}
