//! Splitting edges and blocks, and the liveness that it serves. A block is the slot of its label.

use std::collections::HashSet;

use pyo3::prelude::*;
use pyo3::types::PyTuple;
use spvkit_core::Diagnostic;
use spvkit_core::analysis::{FunctionAnalyses, Node};
use spvkit_core::grammar::Op;
use spvkit_core::ir::{self, Instruction, Slot};
use spvkit_core::rewrite::split::{self, Cut, EdgeRules};
use spvkit_core::rewrite::{Editor, require_understood};
use spvkit_core::text::opcode_named;

use crate::errors::Failure;
use crate::instructions::look_up;
use crate::module::Module;
use crate::state::{State, number};

#[pyfunction]
pub fn split_block(py: Python<'_>, module: &Module, before: u32) -> PyResult<u32> {
    module.edit(py, |state| {
        let before = state.get(before)?.slot();
        Ok(number(cut(state, before, split::split_block)?.label))
    })
}

/// Returns the branch that ends the first half, and the place after which code goes in the second.
#[pyfunction]
pub fn split_for_construct(
    py: Python<'_>,
    module: &Module,
    anchor: u32,
    is_after: bool,
) -> PyResult<(u32, u32)> {
    module.edit(py, |state| {
        let anchor = state.get(anchor)?;
        let place = if is_after { anchor.next().unwrap_or(anchor) } else { anchor }.slot();
        let Cut { branch, label } = cut(state, place, split::split_for_construct)?;
        let start = state.module.get(split::piece_start(&state.module, label)).previous();
        Ok((number(branch), number(start.map_or(label, Instruction::slot))))
    })
}

fn cut(
    state: &mut State,
    place: Slot,
    split: fn(&mut Editor<'_>, Slot, Slot) -> Result<Cut, Diagnostic>,
) -> Result<Cut, Failure> {
    let Some(label) = state.module.get(place).block().filter(|&label| label != place) else {
        return Err(state.refusal(&Diagnostic::misuse("that place is not inside a finished block")));
    };
    let last = state.positions.block_end(&state.module, label);
    let made = state.rewrite(|editor| split(editor, place, last))?;
    [made.branch, last].into_iter().for_each(|end| state.positions.note_end(state.module.get(end)));
    Ok(made)
}

/// `after` is a terminator, and so is the result.
#[pyfunction]
pub fn add_arm(py: Python<'_>, module: &Module, after: u32, target: u32) -> PyResult<u32> {
    module.edit(py, |state| {
        let (after, target) = (state.get(after)?.slot(), state.id(target)?);
        state.make(|editor| split::add_arm(editor, after, target))
    })
}

/// The edge must exist.
#[pyfunction]
pub fn split_edge(py: Python<'_>, module: &Module, source: u32, target: u32) -> PyResult<u32> {
    module.edit(py, |state| {
        let ((analyses, source), (_, target)) = (state.block(source)?, state.block(target)?);
        let rules = edge_rules(state, &analyses)?;
        let labels =
            state.rewrite(|editor| split::split_edges(editor, &rules, &[(source, target)]))?;
        Ok(number(labels[0]))
    })
}

/// The edge must exist.
#[pyfunction]
pub fn can_split_edge(py: Python<'_>, module: &Module, source: u32, target: u32) -> PyResult<bool> {
    module.query(py, |state| {
        let ((analyses, source), (_, target)) = (state.block(source)?, state.block(target)?);
        let rules = EdgeRules::new(&state.module, &analyses);
        Ok(rules.is_ok_and(|rules| rules.obstacle(source, target).is_none()))
    })
}

fn edge_rules<'a>(
    state: &mut State,
    analyses: &'a FunctionAnalyses,
) -> Result<EdgeRules<'a>, Failure> {
    EdgeRules::new(&state.module, analyses).map_err(|why| state.refusal(&why))
}

#[derive(IntoPyObject)]
pub struct SplitEdges {
    function: u32,
    count: usize,
    /// A terminator, the ids of targets whose edges stay, and why.
    left: Vec<(u32, Vec<u32>, &'static str)>,
}

/// One result for each function that has a critical edge.
#[pyfunction]
pub fn split_critical_edges(py: Python<'_>, module: &Module) -> PyResult<Vec<SplitEdges>> {
    module.bulk(py, |state| {
        let mut results = Vec::new();
        for function in functions_if_any(&state.module, &[Op::BranchConditional, Op::Switch]) {
            let analyses = FunctionAnalyses::new(&state.module, function);
            if split::critical_edges(&analyses.cfg).next().is_some() {
                results.push(split_edges_of(state, &analyses)?);
            }
        }
        Ok(results)
    })
}

fn split_edges_of(state: &mut State, analyses: &FunctionAnalyses) -> Result<SplitEdges, Failure> {
    let (cfg, rules) = (&analyses.cfg, edge_rules(state, analyses)?);
    let mut legal: Vec<(Node, Node)> = Vec::new();
    let mut left: Vec<(u32, Vec<u32>, &'static str)> = Vec::new();
    for (source, target) in split::critical_edges(cfg) {
        let Some(obstacle) = rules.obstacle(source, target) else {
            legal.push((source, target));
            continue;
        };
        let (branch, id) = (number(cfg.block(source).last), cfg.block(target).id.0);
        match left.last_mut() {
            Some(last) if (last.0, last.2) == (branch, obstacle.reason()) => last.1.push(id),
            _ => left.push((branch, vec![id], obstacle.reason())),
        }
    }
    if !legal.is_empty() {
        state.rewrite(|editor| split::split_edges(editor, &rules, &legal))?;
    }
    Ok(SplitEdges { function: number(cfg.function), count: legal.len(), left })
}

#[derive(IntoPyObject)]
pub struct Isolated {
    function: u32,
    added_blocks: usize,
    /// For each reason to leave instructions where they are: the first, their count, the reason.
    left: Vec<(u32, usize, &'static str)>,
}

/// One result for each function that has a chosen instruction.
#[pyfunction]
pub fn isolate(
    py: Python<'_>,
    module: &Module,
    opcodes: &Bound<'_, PyTuple>,
    slots: Vec<u32>,
) -> PyResult<Vec<Isolated>> {
    let opcodes = look_up(opcodes, opcode_named)?;
    module.bulk(py, |state| {
        let mut sought = opcodes.clone();
        for &slot in &slots {
            sought.push(state.get(slot)?.op());
        }
        let slots: HashSet<u32> = slots.into_iter().collect();
        let is_chosen = |found: Instruction<'_>| {
            opcodes.contains(&found.op()) || slots.contains(&number(found.slot()))
        };
        let mut results = Vec::new();
        for function in functions_if_any(&state.module, &sought) {
            if state.module.function_instructions(function).any(is_chosen) {
                let analyses = FunctionAnalyses::new(&state.module, function);
                let done = state.rewrite(|editor| split::isolate(editor, &analyses, is_chosen))?;
                let left =
                    done.left.into_iter().map(|(first, count, why)| (number(first), count, why));
                let (function, added_blocks) = (number(function), done.added_blocks);
                results.push(Isolated { function, added_blocks, left: left.collect() });
            }
        }
        Ok(results)
    })
}

/// All functions, or none if the module has none of the opcodes.
fn functions_if_any(module: &ir::Module, opcodes: &[Op]) -> Vec<ir::Slot> {
    let is_present = opcodes.iter().any(|&op| module.summary().has_opcode(op));
    if is_present { module.functions().to_vec() } else { Vec::new() }
}

#[pyfunction]
pub fn live_values(
    py: Python<'_>,
    module: &Module,
    block: u32,
    at_end: bool,
) -> PyResult<Vec<u32>> {
    module.query(py, |state| {
        let (analyses, node) = state.block(block)?;
        let liveness = analyses.liveness(&state.module);
        if let Some(slot) = liveness.unknown_instruction {
            require_understood(state.module.get(slot)).map_err(|why| state.refusal(&why))?;
        }
        let live =
            if at_end { liveness.live_out(&analyses.cfg, node) } else { liveness.live_in(node) };
        Ok(live.into_iter().map(number).collect())
    })
}
