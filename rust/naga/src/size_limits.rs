//! Refuses the small modules on which naga would spend any amount of time or memory.

use spvkit_core::Diagnostic;
use spvkit_core::grammar::Op;
use spvkit_core::ir::{Instruction, Module};

/// About 500 MB of naga's expressions and their analyses.
const EXPRESSION_BUDGET: u64 = 1 << 22;
/// The parts of constants in WGSL, which are written and then read back.
const SPELLING_BUDGET: u64 = 1 << 21;
/// naga walks a type's members anew wherever they occur in it.
const MOST_MEMBERS: u64 = 1 << 18;
const MOST_BYTES: u64 = i32::MAX as u64;

/// A type's members at every depth, and the least bytes that any layout gives it.
#[derive(Clone, Copy, Default)]
struct Extent {
    members: u64,
    bytes: u64,
}

pub fn check_types(module: &Module) -> Result<(), Diagnostic> {
    let mut extents = module.id_map::<Extent>();
    for global in module.globals() {
        let part = |word| extents.get(global.id(word)).unwrap_or_default();
        let repeated = |count: u32| Extent { bytes: part(2).bytes * u64::from(count), ..part(2) };
        let extent = match global.op() {
            Op::TypeBool => Extent { members: 0, bytes: 1 },
            Op::TypeInt | Op::TypeFloat => {
                Extent { members: 0, bytes: (global.word(2) / 8).into() }
            }
            Op::TypeVector | Op::TypeMatrix => repeated(global.word(3)),
            Op::TypeArray => repeated(array_length(global)),
            Op::TypeRuntimeArray => repeated(1),
            Op::TypeStruct => Extent {
                members: (2..global.words().len()).map(|word| 1 + part(word).members).sum(),
                bytes: (2..global.words().len()).map(|word| part(word).bytes).sum(),
            },
            _ => continue,
        };
        let excess = if extent.bytes > MOST_BYTES {
            "this type takes 2 GiB or more, which is too much for WebGPU".to_owned()
        } else if extent.members > MOST_MEMBERS {
            format!("this type has over {MOST_MEMBERS} members in all, which is too many for naga")
        } else {
            extents.insert(global.id(1), extent);
            continue;
        };
        return Err(Diagnostic::new("limit", global.slot(), excess));
    }
    Ok(())
}

fn array_length(array: Instruction) -> u32 {
    let length = array.operand_definition(3);
    let is_number = |found: &Instruction| matches!(found.op(), Op::Constant | Op::SpecConstant);
    length.filter(is_number).map_or(0, |found| found.word(3))
}

/// WGSL spells a composite constant out wherever it is used, in other constants too.
pub fn check_spelling(module: &Module) -> Result<(), Diagnostic> {
    let (mut sizes, mut total) = (module.id_map::<u64>(), 0);
    for user in module.instructions().filter(|found| !found.op().is_annotation()) {
        let mut size = 0;
        user.each_use_word(|word| size += sizes.get(user.id(word)).unwrap_or(0));
        if matches!(user.op(), Op::ConstantComposite | Op::SpecConstantComposite) {
            sizes.insert(user.id(2), size + user.words().len() as u64 - 3);
        }
        total += size;
        if total > SPELLING_BUDGET {
            let message = format!("its constants would have over {SPELLING_BUDGET} parts in WGSL");
            return Err(Diagnostic::new("limit", user.slot(), message));
        }
    }
    Ok(())
}

/// naga copies every global into every function, and spells out each array that is inserted into,
/// so a small module can ask for any amount of time and memory. Returns the count of expressions.
pub fn check_expansion(module: &Module) -> Result<u64, Diagnostic> {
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
    Ok(expressions)
}

/// The lengths of the arrays and structures on the path of an `OpCompositeInsert`, added up.
fn spelled_elements(insert: Instruction) -> u64 {
    let mut level = insert.type_definition();
    let mut count = 0;
    for &index in insert.words().iter().skip(5) {
        let Some(composite) = level else { break };
        let (length, child) = match composite.op() {
            Op::TypeArray => (array_length(composite), 2),
            Op::TypeStruct => (composite.words().len() as u32, (index as usize).saturating_add(2)),
            _ => break,
        };
        count += u64::from(length);
        level = composite.operand_definition(child);
    }
    count
}
