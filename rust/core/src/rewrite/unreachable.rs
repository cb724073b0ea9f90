//! Removes unreachable blocks. One that a merge instruction names stays, as an empty stub.

use std::collections::BTreeMap;

use super::Editor;
use super::wiring::phi_slots;
use crate::Diagnostic;
use crate::analysis::{ConstructKind, FunctionAnalyses, Node};
use crate::grammar::Op;
use crate::ir::{Field, Id, Instruction, Module, Slot};

/// Each stub with the block that it branches to, if any.
type Stubs = BTreeMap<Node, Option<Node>>;

pub fn remove_unreachable_blocks(
    editor: &mut Editor<'_>,
    function: Slot,
) -> Result<(), Diagnostic> {
    let analyses = FunctionAnalyses::new(editor.module, function);
    let (cfg, count) = (&analyses.cfg, analyses.cfg.blocks().len());
    let is_reachable = |node: &Node| analyses.dominators().is_reachable(*node);
    if (0..count).all(|node| is_reachable(&node)) {
        return Ok(());
    }
    let stubs = stubs(editor.module, &analyses);
    let mut arrivals = vec![Vec::new(); count];
    for (&stub, &target) in &stubs {
        target.into_iter().for_each(|target| arrivals[target].push(cfg.block(stub).id));
    }
    for node in (0..count).filter(is_reachable) {
        for phi in phi_slots(editor.module, cfg.block(node).id) {
            update_phi(editor, &analyses, phi, &arrivals[node])?;
        }
    }
    let mut doomed = Vec::new();
    for node in (0..count).filter(|node| !is_reachable(node)) {
        let block = cfg.block(node);
        let Some(&target) = stubs.get(&node) else {
            doomed.push(block.label);
            continue;
        };
        let body = editor.module.block_instructions(block.label).map(Instruction::slot);
        doomed.extend(body.take_while(|&slot| slot != block.last));
        match target {
            Some(target) => editor.replace(block.last, Op::Branch, &[cfg.block(target).id.0])?,
            None => editor.replace(block.last, Op::Unreachable, &[])?,
        }
    }
    editor.erase_all(&doomed)
}

fn stubs(module: &Module, analyses: &FunctionAnalyses) -> Stubs {
    let (cfg, dominators) = (&analyses.cfg, analyses.dominators());
    let mut stubs = Stubs::new();
    for (header, block) in cfg.blocks().iter().enumerate() {
        let Some(merge) = block.merge.filter(|_| dominators.is_reachable(header)) else { continue };
        let unreachable = |field: Field| {
            cfg.node(module.get(merge).id(field)).filter(|&node| !dominators.is_reachable(node))
        };
        if let Some(node) = unreachable(Field::MergeBlock) {
            stubs.entry(node).or_insert_with(|| way_to_the_back_edge(analyses, node));
        }
        stubs.extend(unreachable(Field::ContinueTarget).map(|node| (node, Some(header))));
    }
    stubs
}

/// No path may end inside a continue construct, so a stub there leads out of what holds it.
fn way_to_the_back_edge(analyses: &FunctionAnalyses, stub: Node) -> Option<Node> {
    let around = analyses.constructs().enclosing(stub)?;
    around.nearest_continue?;
    Some(if around.kind == ConstructKind::Continue { around.header } else { around.merge })
}

/// Drops the entries for unreachable blocks, other than the `stubs` that lead here.
fn update_phi(
    editor: &mut Editor<'_>,
    analyses: &FunctionAnalyses,
    slot: Slot,
    stubs: &[Id],
) -> Result<(), Diagnostic> {
    let (module, cfg) = (&*editor.module, &analyses.cfg);
    let is_dead =
        |node: Option<Node>| node.is_some_and(|node| !analyses.dominators().is_reachable(node));
    let survives = |value| module.definition(value).is_some_and(|one| !is_dead(cfg.node_of(one)));
    let phi = module.get(slot);
    let stays = |&(value, source): &(Id, Id)| {
        !is_dead(cfg.node(source)) || (stubs.contains(&source) && survives(value))
    };
    let mut entries: Vec<_> = phi.incoming().filter(stays).map(|(a, b)| (Some(a), b)).collect();
    for &stub in stubs {
        if entries.iter().all(|&(_, source)| source != stub) {
            entries.push((None, stub));
        }
    }
    let (type_id, result) = (phi.id(Field::ResultType), phi.result_id());
    let operands = editor.phi_operands(type_id, result, entries)?;
    if operands != editor.module.get(slot).words()[1..] {
        editor.module.replace(slot, Op::Phi, &operands)?;
    }
    Ok(())
}
