//! WGSL takes a barrier only where its analysis proves control flow uniform. Vulkan only asks that
//! it be so at run time. The repairs come in order of their cost, and the last always works.

mod analysis;
mod predication;
mod values;

use std::collections::BTreeSet;

use spvkit_core::{Diagnostic, interrupt};

use crate::lower::Hints;
use crate::tree::{
    Block, Expr, Function, GlobalId, Helper, Jump, Kind, Label, Program, Space, Statement, Stmt,
    each_expression, each_statement,
};
use crate::types::Ty;
use analysis::{Loads, Summary, analyze};
use predication::Predication;

/// Passing one variable can bring to light the next that it was computed from.
const MOST_ROUNDS: usize = 8;

pub fn is_uniform(program: &mut Program) -> bool {
    causes(program).is_none()
}

/// `build` makes the program anew under other hints.
pub fn repair(
    mut program: Program,
    hints: &mut Hints,
    may_restrict_buffers: bool,
    build: impl Fn(&Hints) -> Result<Program, Diagnostic>,
) -> Result<Program, Diagnostic> {
    for _ in 0..MOST_ROUNDS {
        let Some(causes) = causes(&mut program) else { return Ok(program) };
        if !add_hints(hints, &causes, &program, may_restrict_buffers) {
            break;
        }
        program = build(hints)?;
    }
    let mut predication = Predication::new(&program);
    let mut summaries = Vec::new();
    for position in 0..program.functions.len() {
        interrupt::poll();
        let summary = repair_function(&mut program, position, &summaries, &mut predication)?;
        summaries.push(summary);
    }
    predication.add_variants(&mut program)?;
    Ok(program)
}

/// If some barrier fails, the globals that the control flow around any such barrier depends on.
fn causes(program: &mut Program) -> Option<BTreeSet<GlobalId>> {
    if !program.functions.iter().any(|function| function.effects.has_barrier) {
        return None;
    }
    let (mut summaries, mut causes) = (Vec::new(), None);
    for function in &mut program.functions {
        interrupt::poll();
        let summary = analyze(function, &program.globals, &summaries, Loads::Plain);
        if summary.required.varies {
            causes.get_or_insert_with(BTreeSet::new).extend(&summary.required.globals);
        }
        summaries.push(summary);
    }
    causes
}

/// Returns whether there was anything new to try.
fn add_hints(
    hints: &mut Hints,
    causes: &BTreeSet<GlobalId>,
    program: &Program,
    may_restrict_buffers: bool,
) -> bool {
    let sources = |wanted: fn(Space) -> bool| {
        let found = causes.iter().filter(move |&&global| wanted(program.globals[global].space));
        found.filter_map(|&global| Some((global, program.globals[global].source?)))
    };
    let mut is_new = !std::mem::replace(&mut hints.reconverges, true);
    hints.uses_flat_axes = true;
    for (_, id) in sources(|space| space == Space::Private) {
        is_new |= hints.passed.len() < MOST_PASSED && hints.passed.insert(id);
    }
    // This comes last, since it is the only one that the host notices.
    if !is_new && may_restrict_buffers {
        let written = written_globals(program);
        for (global, id) in sources(|space| matches!(space, Space::Storage { .. })) {
            is_new |= !written.contains(&global) && hints.read_only.insert(id);
        }
    }
    is_new
}

/// WGSL allows a function 255 parameters.
const MOST_PASSED: usize = 64;

fn written_globals(program: &Program) -> BTreeSet<GlobalId> {
    let mut written = BTreeSet::new();
    for function in &program.functions {
        each_statement(&function.body, &mut |stmt| {
            if let Statement::Assign(place, _) = &stmt.kind {
                written.extend(place.global());
            }
        });
        each_expression(&function.body, &mut |part| {
            if let (Ty::Atomic(_), Some(global)) = (part.ty, part.global()) {
                written.insert(global);
            }
        });
    }
    written
}

fn repair_function(
    program: &mut Program,
    position: usize,
    summaries: &[Summary],
    predication: &mut Predication,
) -> Result<Summary, Diagnostic> {
    let (function, globals) = (&mut program.functions[position], &program.globals);
    let mut summary = analyze(function, globals, summaries, Loads::Plain);
    if summary.required.varies {
        let uniform_loads = std::mem::take(&mut summary.uniform_loads);
        summary = analyze(function, globals, summaries, Loads::Uniform(&uniform_loads));
    }
    if summary.required.varies {
        predication.predicate_failures(function)?;
        summary = analyze(function, globals, summaries, Loads::Plain);
    }
    // Predication has made values vary that a later barrier depends on.
    if summary.required.varies {
        *function = predication.predicate_whole(position, false)?;
        summary = analyze(function, globals, summaries, Loads::Plain);
    }
    Ok(summary)
}

/// WGSL takes `continue` to leave control flow divergent for the rest of the loop. A break from a
/// block around the rest of the body means the same, and joins the invocations again.
pub fn reconverge_at_continue(function: &mut Function) {
    let mut body = std::mem::take(&mut function.body);
    let mut visit = |stmt: &mut Stmt| {
        if let Statement::Loop { label, body, .. } = &mut stmt.kind {
            break_instead(body, *label, function.add_label());
        }
    };
    body.iter_mut().for_each(|stmt| stmt.each_mut(&mut visit));
    function.body = body;
}

fn break_instead(body: &mut Block, of_loop: Label, block: Label) {
    let mut first = None;
    for (position, stmt) in body.iter_mut().enumerate() {
        stmt.each_mut(&mut |inner| {
            if matches!(inner.kind, Statement::Jump(jump) if jump == Jump::Continue(of_loop)) {
                inner.kind = Statement::Jump(Jump::Break(block));
                first = first.or(Some(position));
            }
        });
    }
    if let Some(first) = first {
        let rest = body.split_off(first);
        body.push(Stmt::labelled(block, rest));
    }
}

/// The entry points that use the word of workgroup memory in which invocations vote.
pub fn voting_entry_points(program: &Program) -> Vec<usize> {
    let votes = |function: &Function| {
        let mut found = false;
        each_expression(&function.body, &mut |part: &Expr| {
            found |= part.kind == Kind::Helper(Helper::WorkgroupAny)
        });
        found
    };
    let voters: Vec<bool> =
        program.functions.iter().map(|one| one.effects.has_barrier && votes(one)).collect();
    if !voters.contains(&true) {
        return Vec::new();
    }
    let reaches_one = |&entry: &usize| {
        let is_reached = program.reached_from([program.entry_points[entry].function]);
        is_reached.into_iter().zip(&voters).any(|(is_reached, &votes)| is_reached && votes)
    };
    (0..program.entry_points.len()).filter(reaches_one).collect()
}
