//! Queries on a function's graphs. A block is the slot of its label.

use pyo3::prelude::*;
use spvkit_core::analysis::{Dominators, FunctionAnalyses, Node};
use spvkit_core::grammar::Op;

use crate::module::Module;
use crate::state::number;

fn label(analyses: &FunctionAnalyses, node: Node) -> u32 {
    number(analyses.cfg.block(node).label)
}

fn labels(analyses: &FunctionAnalyses, nodes: impl IntoIterator<Item = Node>) -> Vec<u32> {
    nodes.into_iter().map(|node| label(analyses, node)).collect()
}

fn tree(analyses: &FunctionAnalyses, post: bool) -> &Dominators {
    if post { analyses.post_dominators() } else { analyses.dominators() }
}

#[pyfunction]
pub fn blocks(py: Python<'_>, module: &Module, function: u32) -> PyResult<Vec<u32>> {
    module.query(py, |state| {
        Ok(state.function(function)?.cfg.blocks().iter().map(|block| number(block.label)).collect())
    })
}

#[pyfunction]
pub fn parameters(py: Python<'_>, module: &Module, function: u32) -> PyResult<Vec<u32>> {
    module.query(py, |state| {
        let function = state.get(function)?.slot();
        Ok(state.module.parameters(function).map(|found| number(found.slot())).collect())
    })
}

#[pyfunction]
pub fn entry_block(py: Python<'_>, module: &Module, function: u32) -> PyResult<Option<u32>> {
    module.query(py, |state| {
        let mut body = state.module.function_instructions(state.get(function)?.slot());
        Ok(body.find(|found| found.op() == Op::Label).map(|label| number(label.slot())))
    })
}

/// A block's last instruction, and whether that is a terminator.
#[pyfunction]
pub fn block_end(py: Python<'_>, module: &Module, block: u32) -> PyResult<(u32, bool)> {
    module.query(py, |state| {
        let label = state.get(block)?.slot();
        let last = state.positions.block_end(&state.module, label);
        Ok((number(last), state.module.get(last).op().is_terminator()))
    })
}

#[derive(IntoPyObject)]
pub struct BlockFacts {
    successors: Vec<u32>,
    predecessors: Vec<u32>,
    merge: Option<u32>,
    continue_target: Option<u32>,
    is_reachable: bool,
}

#[pyfunction]
pub fn block(py: Python<'_>, module: &Module, block: u32) -> PyResult<BlockFacts> {
    module.query(py, |state| {
        let (analyses, node) = state.block(block)?;
        let (graph, declared) = (analyses.cfg.graph(), analyses.cfg.declared_merge(node));
        Ok(BlockFacts {
            successors: labels(&analyses, graph.successors(node).iter().copied()),
            predecessors: labels(&analyses, graph.predecessors(node).iter().copied()),
            merge: declared.map(|declared| label(&analyses, declared.merge)),
            continue_target: declared
                .and_then(|declared| declared.continue_target)
                .map(|target| label(&analyses, target)),
            is_reachable: analyses.dominators().is_reachable(node),
        })
    })
}

#[pyfunction]
pub fn immediate_dominator(
    py: Python<'_>,
    module: &Module,
    block: u32,
    post: bool,
) -> PyResult<Option<u32>> {
    module.query(py, |state| {
        let (analyses, node) = state.block(block)?;
        // The post-dominator tree's root is not a block.
        let parent =
            tree(&analyses, post).parent(node).and_then(|parent| analyses.cfg.blocks().get(parent));
        Ok(parent.map(|parent| number(parent.label)))
    })
}

#[pyfunction]
pub fn dominator_children(
    py: Python<'_>,
    module: &Module,
    block: u32,
    post: bool,
) -> PyResult<Vec<u32>> {
    module.query(py, |state| {
        let (analyses, node) = state.block(block)?;
        Ok(labels(&analyses, tree(&analyses, post).children(node)))
    })
}

#[pyfunction]
pub fn dominates(
    py: Python<'_>,
    module: &Module,
    above: u32,
    below: u32,
    post: bool,
) -> PyResult<bool> {
    module.query(py, |state| {
        let (analyses, above) = state.block(above)?;
        let below = analyses.cfg.node_of(state.get(below)?);
        Ok(below.is_some_and(|below| tree(&analyses, post).dominates(above, below)))
    })
}

#[derive(IntoPyObject)]
pub struct LoopFacts {
    entries: Vec<u32>,
    /// Those that are in no inner loop.
    own_blocks: Vec<u32>,
    parent: Option<usize>,
}

/// Parents come before their children.
#[pyfunction]
pub fn loops(py: Python<'_>, module: &Module, function: u32) -> PyResult<Vec<LoopFacts>> {
    module.query(py, |state| {
        let analyses = state.function(function)?;
        let forest = analyses.loops();
        let facts = forest.loops().iter().map(|found| LoopFacts {
            entries: labels(&analyses, found.entries.iter().copied()),
            own_blocks: Vec::new(),
            parent: found.parent,
        });
        let mut facts: Vec<_> = facts.collect();
        for node in 0..analyses.cfg.blocks().len() {
            if let Some(index) = forest.innermost(node) {
                facts[index].own_blocks.push(label(&analyses, node));
            }
        }
        Ok(facts)
    })
}

#[derive(IntoPyObject)]
pub struct ConstructFacts {
    kind: &'static str,
    entry: u32,
    merge: u32,
    /// Those that are in no inner construct.
    own_blocks: Vec<u32>,
    parent: Option<usize>,
}

/// Parents come before their children.
#[pyfunction]
pub fn constructs(py: Python<'_>, module: &Module, function: u32) -> PyResult<Vec<ConstructFacts>> {
    module.query(py, |state| {
        let analyses = state.function(function)?;
        let tree = analyses.constructs();
        let facts = tree.all().iter().map(|found| ConstructFacts {
            kind: found.kind.name(),
            entry: label(&analyses, found.entry),
            merge: label(&analyses, found.merge),
            own_blocks: Vec::new(),
            parent: found.parent,
        });
        let mut facts: Vec<_> = facts.collect();
        for node in 0..analyses.cfg.blocks().len() {
            if let Some(index) = tree.innermost_index(node) {
                facts[index].own_blocks.push(label(&analyses, node));
            }
        }
        Ok(facts)
    })
}

/// A function's callees and its callers.
#[pyfunction]
pub fn calls(py: Python<'_>, module: &Module, function: u32) -> PyResult<(Vec<u32>, Vec<u32>)> {
    module.query(py, |state| {
        let calls = state.analyses.calls(&state.module);
        let slots = |nodes: &[Node]| {
            nodes.iter().map(|&node| number(state.module.functions()[node])).collect()
        };
        let node = calls.node(state.get(function)?.result_id());
        Ok(node
            .map(|node| {
                (slots(calls.graph.successors(node)), slots(calls.graph.predecessors(node)))
            })
            .unwrap_or_default())
    })
}
