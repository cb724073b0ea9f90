//! The `rewrites` target: each bulk rewrite of the core, and what it promises.

use spvkit_core::Diagnostic;
use spvkit_core::analysis::{
    self, CallGraph, Convergence, FunctionAnalyses, Interlocks, interlock_modes, shared_loops,
};
use spvkit_core::binary::{read_bytes, to_words};
use spvkit_core::check::{admit, check, is_control_flow, is_interlock, is_pointer_fault};
use spvkit_core::ir::{Instruction, Module, Slot};
use spvkit_core::rewrite::split::{self, EdgeRules};
use spvkit_core::rewrite::{self, Editor, Region};

use super::{Outcome, describe, edits, raw_text, reloaded};

/// The lowest four bits of the header's generator word choose the rewrite. Its upper three bytes
/// are the only option.
pub fn rewrites(data: &[u8]) {
    let Ok(mut module) = read_bytes(data) else { return };
    let problems = check(&module);
    let has_duplicates = has_duplicates(&module);
    let choice = module.header().generator;
    let (apply, promise) = REWRITES[choice as usize % CHOICES % REWRITES.len()];
    if let Err(refusal) = apply(&mut module, &problems, choice >> 8) {
        return describe(&module, &[refusal]);
    }
    let left = check(&reloaded(&module));
    // Which of two definitions counts depends on whether they were moved before or after loading.
    if !has_duplicates {
        assert_eq!(codes(&left), codes(&check(&module)), "an index is out of date");
    }
    // `check` knows no types, and these faults are the ones that ill-typed input can move about.
    let is_promised = |problem: &&Diagnostic| {
        !is_pointer_fault(problem) && !is_interlock(problem) && problem.code != "phi-type"
    };
    let mut left = left.iter().filter(is_promised);
    let broken = match promise {
        Promise::Repairs if problems.iter().all(is_control_flow) => left.next(),
        Promise::StaysSound if problems.is_empty() => left.next(),
        Promise::KeepsValues if problems.is_empty() => left.find(|found| !is_control_flow(found)),
        _ => None,
    };
    assert_eq!(broken, None, "in\n{}", raw_text(&module));
}

#[derive(Clone, Copy)]
enum Promise {
    Repairs,
    StaysSound,
    /// Control flow may be left unstructured.
    KeepsValues,
    /// The result need only be a module that loads.
    Loads,
}

type Rewrite = fn(&mut Module, &[Diagnostic], u32) -> Outcome;

const CHOICES: usize = 16;
const _: () = assert!(REWRITES.len() <= CHOICES);

const REWRITES: &[(Rewrite, Promise)] = &[
    (structurize, Promise::Repairs),
    (compact_ids, Promise::StaysSound),
    (split_edges, Promise::StaysSound),
    (split_blocks, Promise::StaysSound),
    (clone_region, Promise::KeepsValues),
    (split_loops, Promise::Repairs),
    (place_interlocks, Promise::StaysSound),
    (promote_variables, Promise::StaysSound),
    (split_block, Promise::StaysSound),
    (clone_functions, Promise::StaysSound),
    (prune, Promise::StaysSound),
    (survey, Promise::StaysSound),
    (edits::apply_some, Promise::Loads),
];

/// An odd option rebuilds valid functions too.
fn structurize(module: &mut Module, problems: &[Diagnostic], option: u32) -> Outcome {
    let chosen = module.functions().iter().copied().filter(|_| option % 2 == 1).collect();
    rewrite::restructure(module, problems, &chosen).map(drop)
}

fn compact_ids(module: &mut Module, _: &[Diagnostic], _: u32) -> Outcome {
    rewrite::compact_ids(module)?;
    let once = to_words(module);
    rewrite::compact_ids(module)?;
    assert_eq!(to_words(module), once);
    Ok(())
}

fn split_edges(module: &mut Module, _: &[Diagnostic], _: u32) -> Outcome {
    each_function(module, |editor, analyses| {
        let rules = EdgeRules::new(editor.module, analyses)?;
        let edges = split::critical_edges(&analyses.cfg);
        let legal: Vec<_> = edges.filter(|&(a, b)| rules.obstacle(a, b).is_none()).collect();
        split::split_edges(editor, &rules, &legal).map(drop)
    })
}

fn split_blocks(module: &mut Module, _: &[Diagnostic], mask: u32) -> Outcome {
    let is_chosen = |found: Instruction<'_>| !mask >> (found.slot().index() % 24) & 1 == 1;
    each_function(module, |editor, analyses| split::isolate(editor, analyses, is_chosen).map(drop))
}

/// Copies the blocks that the mask leaves, for the first edge into them.
fn clone_region(module: &mut Module, _: &[Diagnostic], mask: u32) -> Outcome {
    each_function(module, |editor, analyses| {
        let cfg = &analyses.cfg;
        let nodes = (1..cfg.blocks().len()).filter(|node| mask >> (node % 24) & 1 == 0);
        let id = |node| cfg.block(node).id;
        let edge_to = |node| Some((id(*cfg.graph().predecessors(node).first()?), id(node)));
        let Some(entry) = nodes.clone().find_map(edge_to) else { return Ok(()) };
        let region = Region { blocks: nodes.map(id).collect(), entries: vec![vec![entry]] };
        rewrite::clone_regions(editor, cfg.function, vec![region]).map(drop)
    })
}

/// One round of `split-multi-entry-loops`, and the structurizer for what that leaves.
fn split_loops(module: &mut Module, problems: &[Diagnostic], _: u32) -> Outcome {
    const BUDGET: usize = 64;
    let convergence = Convergence::new(module, CallGraph::new(module));
    for (function, obstacle) in rewrite::unstructured_functions(module, problems) {
        let analyses = FunctionAnalyses::new(module, function);
        let found = shared_loops(module, &analyses, &convergence, BUDGET);
        let Some(shared) = found.first().filter(|_| obstacle.is_none()) else { continue };
        let Some(extent) = shared.extents.first() else { continue };
        let id = |node| analyses.cfg.block(node).id;
        let edges = |edges: &Vec<_>| edges.iter().map(|&(from, to)| (id(from), id(to))).collect();
        let region = Region {
            blocks: extent.blocks.iter().copied().map(id).collect(),
            entries: shared.entries.iter().map(edges).collect(),
        };
        rewrite::clone_regions(&mut Editor::new(module), function, vec![region])?;
        rewrite::repair_structure(module, &[function])?;
    }
    structurize(module, &check(module), 0)
}

fn place_interlocks(module: &mut Module, _: &[Diagnostic], _: u32) -> Outcome {
    let Some(interlocks) = Interlocks::new(module) else { return Ok(()) };
    if interlocks.recurses.contains(&true) {
        return Ok(());
    }
    let modes = interlock_modes(module).filter_map(|mode| interlocks.calls.node(mode.id(1)));
    let mut entries: Vec<Slot> = modes.map(|node| module.functions()[node]).collect();
    entries.sort_unstable();
    entries.dedup();
    let holders = module.functions().iter().zip(&interlocks.holds).filter(|(_, holds)| **holds);
    let cleared: Vec<Slot> = holders.map(|(&function, _)| function).collect();
    rewrite::interlocks::place(&mut Editor::new(module), &interlocks, &entries, &cleared).map(drop)
}

fn promote_variables(module: &mut Module, _: &[Diagnostic], _: u32) -> Outcome {
    each_function(module, |editor, analyses| {
        rewrite::ssa::promote(editor, analyses.cfg.function, None).map(drop)
    })
}

/// Cuts each function once, before the instruction that the option counts to.
fn split_block(module: &mut Module, _: &[Diagnostic], option: u32) -> Outcome {
    each_function(module, |editor, analyses| {
        let body: Vec<_> = editor.module.function_instructions(analyses.cfg.function).collect();
        let before = body[option as usize % body.len()];
        let Some(node) = analyses.cfg.node_of(before) else { return Ok(()) };
        split::split_block(editor, before.slot(), analyses.cfg.block(node).last).map(drop)
    })
}

fn clone_functions(module: &mut Module, _: &[Diagnostic], _: u32) -> Outcome {
    each_function(module, |editor, analyses| {
        rewrite::clone_function(editor, analyses.cfg.function).map(drop)
    })
}

/// An odd option offers every instruction, and an even one those that are found unused.
fn prune(module: &mut Module, problems: &[Diagnostic], option: u32) -> Outcome {
    admit(module, problems)?;
    module.instructions().try_for_each(rewrite::require_understood)?;
    let mut editor = Editor::new(module);
    if option % 2 == 1 {
        let all: Vec<Slot> = editor.module.instructions().map(Instruction::slot).collect();
        editor.prune(&all)?;
    } else {
        editor.erase_all(&analysis::unused(editor.module, &editor.annotations))?;
    }
    editor.settle()
}

/// The queries from which passes plan their edits. The option is a set of storage classes.
fn survey(module: &mut Module, problems: &[Diagnostic], option: u32) -> Outcome {
    let editor = Editor::new(module);
    analysis::unused(editor.module, &editor.annotations);
    analysis::unnatural_layouts(editor.module, &editor.annotations);
    analysis::feature_use(module, &[]);
    for &function in module.functions() {
        let analyses = FunctionAnalyses::new(module, function);
        for node in 0..analyses.cfg.blocks().len() {
            analyses.liveness(module).live_out(&analyses.cfg, node);
        }
    }
    let classes: Vec<u32> = (0..24).filter(|class| !option >> class & 1 == 1).collect();
    rewrite::pointer_sites(module, problems, &classes, Vec::new()).map(drop)
}

fn each_function(
    module: &mut Module,
    work: impl Fn(&mut Editor<'_>, &FunctionAnalyses) -> Outcome,
) -> Outcome {
    let functions = module.functions().to_vec();
    let mut editor = Editor::new(module);
    functions.into_iter().try_for_each(|function| {
        let analyses = FunctionAnalyses::new(editor.module, function);
        work(&mut editor, &analyses)
    })
}

/// `check` does not look for them in a function whose blocks are misshapen.
fn has_duplicates(module: &Module) -> bool {
    module.instructions().any(|found| {
        let first = found.result().and_then(|id| module.definition(id));
        first.is_some_and(|first| first.slot() != found.slot())
    })
}

fn codes(problems: &[Diagnostic]) -> Vec<&'static str> {
    let mut codes: Vec<_> = problems.iter().map(|problem| problem.code).collect();
    codes.sort_unstable();
    codes
}
