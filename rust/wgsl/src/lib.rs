//! Writes WGSL for a module that was legalized for WebGPU.
//!
//! `lower` turns each function into a tree of statements, with a local for every value. `simplify`
//! makes the tree read like source, `rules` and `uniformity` make it obey what WGSL demands and
//! SPIR-V does not, and `print` spells it.

mod lower;
mod names;
mod print;
mod rules;
mod simplify;
mod tree;
mod types;
mod uniformity;

use spvkit_core::grammar::Op;
use spvkit_core::ir::{Annotations, Id, Module};
use spvkit_core::limits::MAX_NESTING;
use spvkit_core::{Diagnostic, check, interrupt, memory};

use lower::Hints;
pub use names::entry_point_names;
use tree::Program;

/// The walks over types and statements are recursive. Stack that is never reached costs nothing.
const BASE_STACK: usize = 128 << 10;
const STACK_PER_LEVEL: usize = 16 << 10;
const HEAP_PER_INSTRUCTION: u64 = 512;

#[derive(Clone, Copy, Default)]
pub struct Options {
    /// Add a `// file:line` comment wherever the source line changes.
    pub line_comments: bool,
    pub minify: bool,
    /// Leave out the directives for subgroups, which wgpu rejects and browsers demand.
    pub for_wgpu: bool,
    /// Whether a storage buffer that nothing writes may become read-only, which changes its layout
    /// entry, if that makes a barrier uniform.
    pub may_restrict_buffers: bool,
    /// Leave barriers as they are, so that the analysis can be compared with a browser's.
    pub skip_uniformity_repair: bool,
}

pub struct Written {
    pub text: String,
    /// The buffers that the text declares read-only and the module does not.
    pub restricted_buffers: Vec<Id>,
    /// The entry points, by position, that need a word more of workgroup memory.
    pub voting_entry_points: Vec<usize>,
    /// Whether every barrier is in uniform control flow, as WGSL's analysis sees it.
    pub is_uniform: bool,
}

/// The module must pass `check`.
pub fn write(module: &Module, options: Options) -> Result<Written, Diagnostic> {
    let type_depth = check::admit_declarations(module)? as usize;
    let is_merge = |op| matches!(op, Op::SelectionMerge | Op::LoopMerge);
    let constructs = module.instructions().filter(|found| is_merge(found.op())).count();
    let stack = BASE_STACK + STACK_PER_LEVEL * (type_depth + constructs.min(MAX_NESTING));
    require_memory(module, stack)?;
    stacker::maybe_grow(stack, 2 * stack, || write_on_deep_stack(module, options))
}

/// Refuses unless the process has room to write the module, with this much stack.
pub fn require_memory(module: &Module, stack: usize) -> Result<(), Diagnostic> {
    Ok(memory::require(stack as u64 + HEAP_PER_INSTRUCTION * module.slot_count() as u64)?)
}

fn write_on_deep_stack(module: &Module, options: Options) -> Result<Written, Diagnostic> {
    let annotations = Annotations::new(module);
    let build = |hints: &Hints| build(module, &annotations, hints, options.line_comments);
    let mut hints = Hints::default();
    let mut program = build(&hints)?;
    let is_uniform = if options.skip_uniformity_repair {
        uniformity::is_uniform(&mut program)
    } else {
        program = uniformity::repair(program, &mut hints, options.may_restrict_buffers, build)?;
        true
    };
    rules::finish(&mut program)?;
    for function in &mut program.functions {
        simplify::declare_locals(function, &program.globals);
    }
    if options.for_wgpu {
        program.extensions.retain(|&name| name != tree::SUBGROUPS);
    }
    Ok(Written {
        text: print::print(&program, options.minify),
        restricted_buffers: hints.read_only.into_iter().collect(),
        voting_entry_points: uniformity::voting_entry_points(&program),
        is_uniform,
    })
}

fn build(
    module: &Module,
    annotations: &Annotations,
    hints: &Hints,
    with_lines: bool,
) -> Result<Program, Diagnostic> {
    let mut program = lower::lower(module, annotations, hints, with_lines)?;
    simplify::pass_by_value(&mut program);
    for index in 0..program.functions.len() {
        interrupt::poll();
        let (callees, rest) = program.functions.split_at_mut(index);
        let function = &mut rest[0];
        if hints.reconverges {
            uniformity::reconverge_at_continue(function);
        }
        simplify::simplify(function, callees, &program.globals);
        rules::restrict_control_flow(function)?;
    }
    Ok(program)
}
