//! Keeps naga's panics, recursion and appetite for memory from ending the process.

use std::any::Any;
use std::cell::Cell;
use std::panic::AssertUnwindSafe;
use std::sync::Once;
use std::{panic, thread};

use spvkit_core::Diagnostic;
use spvkit_core::grammar::Op;
use spvkit_core::ir::{Instruction, Module, Slot};

use crate::blame::refusal;

/// naga recurses over types, constants, statements and expressions, so its depth is bounded only
/// by the number of instructions. Stack that is never reached costs no memory.
const BASE_STACK: usize = 16 << 20;
const STACK_PER_INSTRUCTION: usize = 2 << 10;
const LARGEST_STACK: usize = 1 << 30;

/// What a small module needs of the caller's stack, besides twice the share of each instruction.
const SMALL_BASE_STACK: usize = 2 << 20;
const STACK_PER_TYPE_LEVEL: usize = BASE_STACK / DEEPEST_TYPE as usize;

/// SPIR-V's own limit on nested structures. Each level of a type costs naga far more stack than
/// an instruction is given.
const DEEPEST_TYPE: u32 = 255;

/// About 2 GB of naga's expressions and their analyses.
const EXPRESSION_BUDGET: u64 = 1 << 24;

thread_local! {
    static IS_QUIET: Cell<bool> = const { Cell::new(false) };
}

/// Runs naga with a deep stack, where a panic prints nothing and is a refusal.
pub fn isolated<T: Send>(
    module: &Module,
    work: impl FnOnce() -> Result<T, Diagnostic> + Send,
) -> Result<T, Diagnostic> {
    let type_depth = type_depth(module)? as usize;
    check_expansion(module)?;
    install_quiet_hook();
    let stack = module.slot_count().saturating_mul(STACK_PER_INSTRUCTION).min(LARGEST_STACK);
    let quietly = || {
        IS_QUIET.set(true);
        let outcome = panic::catch_unwind(AssertUnwindSafe(work));
        IS_QUIET.set(false);
        outcome.unwrap_or_else(|payload| Err(crash(&*payload, None)))
    };
    // A thread costs more than naga's work on a small module.
    let needed = SMALL_BASE_STACK + 2 * stack + type_depth * STACK_PER_TYPE_LEVEL;
    if stacker::remaining_stack().is_some_and(|remaining| remaining > needed) {
        return quietly();
    }
    thread::scope(|scope| {
        let builder = thread::Builder::new().stack_size(BASE_STACK + stack);
        let worker = builder.spawn_scoped(scope, quietly);
        let worker = worker.map_err(|error| {
            refusal("limit", None, format!("cannot start a thread for naga: {error}"))
        })?;
        worker.join().unwrap_or_else(|payload| Err(crash(&*payload, None)))
    })
}

pub fn crash(payload: &(dyn Any + Send), instruction: Option<Slot>) -> Diagnostic {
    refusal("naga-panic", instruction, format!("naga panics on it: {}", panic_text(payload)))
}

pub fn panic_text(payload: &(dyn Any + Send)) -> &str {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    text.or_else(|| payload.downcast_ref::<&str>().copied()).unwrap_or("no message")
}

fn install_quiet_hook() {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        let previous = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !IS_QUIET.get() {
                previous(info);
            }
        }));
    });
}

fn type_depth(module: &Module) -> Result<u32, Diagnostic> {
    let (mut depths, mut deepest) = (module.id_map(), 0);
    for global in module.globals() {
        let parts = match global.op() {
            Op::TypeArray | Op::TypeRuntimeArray | Op::TypeStruct => 2..global.words().len(),
            Op::TypePointer => 3..4,
            _ => continue,
        };
        let depth = 1 + parts.filter_map(|word| depths.get(global.id(word))).max().unwrap_or(0);
        if depth > DEEPEST_TYPE {
            let message = format!("types nest more than {DEEPEST_TYPE} deep");
            return Err(Diagnostic::new("limit", global.slot(), message));
        }
        depths.insert(global.id(1), depth);
        deepest = deepest.max(depth);
    }
    Ok(deepest)
}

/// naga copies every global into every function, and spells out each array that is inserted into,
/// so a small module can ask for any amount of time and memory.
fn check_expansion(module: &Module) -> Result<(), Diagnostic> {
    let globals = module.globals().filter(|global| global.result_type().is_some()).count() as u64;
    let mut expressions = 0;
    for instruction in module.instructions() {
        expressions += match instruction.op() {
            Op::Function => globals,
            Op::CompositeInsert => spelled_elements(instruction),
            _ => continue,
        };
        if expressions > EXPRESSION_BUDGET {
            let message = format!("naga would need over {EXPRESSION_BUDGET} expressions for it");
            return Err(Diagnostic::new("limit", instruction.slot(), message));
        }
    }
    Ok(())
}

/// The lengths of the arrays and structures on the path of an `OpCompositeInsert`, added up.
fn spelled_elements(insert: Instruction) -> u64 {
    let mut level = insert.type_definition();
    let mut count = 0;
    for &index in insert.words().iter().skip(5) {
        let Some(composite) = level else { break };
        let (length, child) = match composite.op() {
            Op::TypeArray => (composite.operand_definition(3).map_or(0, |size| size.word(3)), 2),
            Op::TypeStruct => (composite.words().len() as u32, (index as usize).saturating_add(2)),
            _ => break,
        };
        count += u64::from(length);
        level = composite.operand_definition(child);
    }
    count
}
