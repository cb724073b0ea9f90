//! What must hold for any input, with one function for each fuzz target. The core's tests run
//! these on the inputs in `fuzz/findings`.

use spvkit_core::analysis::{
    CallGraph, Convergence, FunctionAnalyses, Interlocks, interlock_modes, shared_loops,
};
use spvkit_core::binary::{read_bytes, read_words, to_bytes, to_words};
use spvkit_core::check::{check, is_control_flow, is_interlock, is_pointer_fault};
use spvkit_core::grammar::Op;
use spvkit_core::ir::{HEADER_WORDS, Instruction, Module, Slot};
use spvkit_core::rewrite::split::{self, EdgeRules};
use spvkit_core::rewrite::{self, Editor, Region};
use spvkit_core::text::{AssembleOptions, DisassembleOptions, Names, assemble, disassemble};
use spvkit_core::{Diagnostic, source};

pub fn binary(data: &[u8]) {
    _ = source::load(data, AssembleOptions::default());
    let Ok(module) = read_bytes(data) else { return };
    let written = to_bytes(&module);
    if data[0] == written[0] {
        let (start, padding) = data.split_at(written.len());
        assert!(start == written && padding.iter().all(|&byte| byte == 0));
    }
    survives_text(&module);
    describe(&module, &check(&module));
}

pub fn assembly(data: &[u8]) {
    let Ok(text) = str::from_utf8(data) else { return hex(data) };
    match assemble(text, AssembleOptions::default()) {
        Ok(module) => survives_text(&module),
        Err(_) => hex(data),
    }
}

pub fn hex(data: &[u8]) {
    source::resembles_spirv(data);
    if let Ok(module) = source::load(data, AssembleOptions::default()) {
        reloaded(&module);
    }
}

/// The header's generator word chooses the rewrite, and is its only option.
pub fn rewrites(data: &[u8]) {
    let Ok(mut module) = read_bytes(data) else { return };
    let problems = check(&module);
    let choice = module.header().generator;
    let (apply, promise) = REWRITES[(choice & 0xFF) as usize % REWRITES.len()];
    if let Err(refusal) = apply(&mut module, &problems, choice >> 8) {
        return describe(&module, &[refusal]);
    }
    let left = check(&reloaded(&module));
    // Which of two definitions counts depends on whether they were moved before or after loading.
    if !codes(&problems).contains(&"duplicate-id") {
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
}

type Outcome = Result<(), Diagnostic>;
type Rewrite = fn(&mut Module, &[Diagnostic], u32) -> Outcome;

const REWRITES: [(Rewrite, Promise); 8] = [
    (structurize, Promise::Repairs),
    (compact_ids, Promise::StaysSound),
    (split_edges, Promise::StaysSound),
    (split_blocks, Promise::StaysSound),
    (clone_region, Promise::KeepsValues),
    (split_loops, Promise::Repairs),
    (place_interlocks, Promise::StaysSound),
    (promote_variables, Promise::StaysSound),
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
        rewrite::mend(module, &[function])?;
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
        rewrite::ssa::promote(editor, analyses.cfg.function).map(drop)
    })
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

fn reloaded(module: &Module) -> Module {
    read_words(to_words(module)).unwrap_or_else(|error| panic!("{error} in\n{}", raw_text(module)))
}

fn raw_text(module: &Module) -> String {
    disassemble(module, DisassembleOptions { raw_ids: true, ..DisassembleOptions::default() })
}

/// Raw text gives the same instructions, and no name breaks out of its place in friendly text.
fn survives_text(module: &Module) {
    let opcodes = |module: &Module| module.instructions().map(Instruction::op).collect::<Vec<Op>>();
    let read = |text: &str| assemble(text, AssembleOptions::default());
    let text = raw_text(module);
    let again = read(&text).unwrap_or_else(|error| panic!("{error} in\n{text}"));
    assert_eq!(to_words(&again)[HEADER_WORDS..], to_words(module)[HEADER_WORDS..], "in\n{text}");
    let text = disassemble(module, DisassembleOptions::default());
    let again = read(&text).unwrap_or_else(|error| panic!("{error} in\n{text}"));
    assert_eq!(opcodes(&again), opcodes(module), "in\n{text}");
}

/// Does all that it takes to show diagnostics to a user.
fn describe(module: &Module, problems: &[Diagnostic]) {
    let names = Names::new(module);
    for problem in problems.iter().take(8) {
        problem.named_message(|id| names.id(id));
        if let Some(subject) = problem.instruction.and_then(|slot| module.try_get(slot)) {
            names.instruction(subject);
            subject.source_location();
        }
    }
}

fn codes(problems: &[Diagnostic]) -> Vec<&'static str> {
    let mut codes: Vec<_> = problems.iter().map(|problem| problem.code).collect();
    codes.sort_unstable();
    codes
}
