//! Takes the branches whose conditions are constants, and keeps structured control flow valid.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Editor;
use super::propagate::constant_operand;
use super::unreachable::remove_unreachable_blocks;
use super::wiring::{phi_slots, put_dominators_first};
use crate::Diagnostic;
use crate::analysis::{Cfg, FunctionAnalyses, Node, branch_target};
use crate::grammar::Op;
use crate::ir::{Field, Id, Module, Slot};

/// Returns how many it took.
pub fn fold_branches(editor: &mut Editor<'_>, function: Slot) -> Result<usize, Diagnostic> {
    let analyses = FunctionAnalyses::new(editor.module, function);
    let (cfg, decided) = (&analyses.cfg, decided_branches(editor.module, &analyses));
    if decided.is_empty() {
        return Ok(0);
    }
    let mut lost: FxHashMap<Node, FxHashSet<Id>> = FxHashMap::default();
    for &(node, target) in &decided {
        let (block, label) = (cfg.block(node), cfg.block(target).id);
        for &other in cfg.graph().successors(node).iter().filter(|&&other| other != target) {
            lost.entry(other).or_default().insert(block.id);
        }
        match selection_merge(editor.module, cfg, node) {
            // The construct stays, for the breaks inside it.
            Some(_) if block.ending == Op::Switch => {
                let selector = editor.module.get(block.last).word(Field::Condition);
                editor.module.replace(block.last, Op::Switch, &[selector, label.0])?;
            }
            merge => {
                merge.into_iter().for_each(|merge| editor.module.erase(merge));
                editor.module.replace(block.last, Op::Branch, &[label.0])?;
            }
        }
    }
    for (node, block) in cfg.blocks().iter().enumerate() {
        if let Some(sources) = lost.get(&node) {
            drop_entries(editor.module, block.id, sources)?;
        }
    }
    remove_unreachable_blocks(editor, function)?;
    put_dominators_first(editor.module, function);
    resolve_phis(editor, function)?;
    Ok(decided.len())
}

fn selection_merge(module: &Module, cfg: &Cfg, node: Node) -> Option<Slot> {
    cfg.block(node).merge.filter(|&merge| module.get(merge).op() == Op::SelectionMerge)
}

/// Each block whose branch can be replaced, with the only block that it goes to.
fn decided_branches(module: &Module, analyses: &FunctionAnalyses) -> Vec<(Node, Node)> {
    let (cfg, graph) = (&analyses.cfg, analyses.cfg.graph());
    let is_back_edge = |source, target| analyses.dominators().dominates(target, source);
    let taken = |node: Node| {
        let branch = module.get(cfg.block(node).last);
        let target =
            cfg.node(branch_target(branch, constant_operand(branch, Field::Condition)?))?;
        // A loop must keep its back edge.
        let may_go = |&other: &Node| other == target || !is_back_edge(node, other);
        let is_open = branch.target_words().count() > 1 && analyses.dominators().is_reachable(node);
        (is_open && graph.successors(node).iter().all(may_go)).then_some(target)
    };
    let targets: Vec<Option<Node>> = (0..cfg.blocks().len()).map(taken).collect();
    // A conditional branch with no merge of its own relies on a header to name one of its targets.
    let is_relied_on = |named: Node| {
        graph.predecessors(named).iter().any(|&source| {
            cfg.block(source).ending == Op::BranchConditional
                && selection_merge(module, cfg, source).is_none()
                && targets[source].is_none()
                && !is_back_edge(source, named)
        })
    };
    let must_stay = |node: Node| {
        let declared = selection_merge(module, cfg, node).and(cfg.declared_merge(node));
        declared.is_some_and(|declared| match cfg.block(node).ending {
            Op::Switch => {
                graph.successors(node).iter().any(|&to| to != declared.merge && is_relied_on(to))
            }
            _ => is_relied_on(declared.merge),
        })
    };
    let decided = targets.iter().enumerate().filter_map(|(node, &target)| Some((node, target?)));
    decided.filter(|&(node, _)| !must_stay(node)).collect()
}

fn drop_entries(module: &mut Module, block: Id, sources: &FxHashSet<Id>) -> Result<(), Diagnostic> {
    for slot in phi_slots(module, block) {
        let phi = module.get(slot);
        let mut operands = vec![phi.word(Field::ResultType), phi.result_id().0];
        let kept = phi.incoming().filter(|(_, source)| !sources.contains(source));
        operands.extend(kept.flat_map(|(value, source)| [value.0, source.0]));
        module.replace(slot, Op::Phi, &operands)?;
    }
    Ok(())
}

/// Replaces each phi that has one value on all the edges that are left.
fn resolve_phis(editor: &mut Editor<'_>, function: Slot) -> Result<(), Diagnostic> {
    let analyses = FunctionAnalyses::new(editor.module, function);
    let (cfg, dominators) = (&analyses.cfg, analyses.dominators());
    let is_live = |source| cfg.node(source).is_some_and(|node| dominators.is_reachable(node));
    let blocks = dominators.reverse_postorder().iter().rev().map(|&node| cfg.block(node).id);
    let mut waiting: Vec<Slot> = blocks.flat_map(|block| phi_slots(editor.module, block)).collect();
    while let Some(slot) = waiting.pop() {
        let Some(phi) = editor.module.try_get(slot).filter(|found| found.op() == Op::Phi) else {
            continue;
        };
        let id = phi.result_id();
        let live = phi.incoming().filter(|&(value, source)| value != id && is_live(source));
        let values: Vec<Id> = live.map(|(value, _)| value).collect();
        if let Some(&only) = values.first().filter(|first| values.iter().all(|one| one == *first)) {
            let users = editor.uses.of(editor.module, id);
            if editor.forward(slot, only)? {
                waiting.extend(users.into_iter().map(|at| at.user));
            }
        }
    }
    Ok(())
}
