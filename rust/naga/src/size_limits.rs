//! Refuses the small modules on which naga would spend any amount of time or memory.

use spvkit_core::Diagnostic;
use spvkit_core::grammar::Op;
use spvkit_core::ir::{Id, Instruction, Module};
use spvkit_core::model::{Constants, TypeKind};

/// About 500 MB of naga's expressions and their analyses.
const EXPRESSION_BUDGET: u64 = 1 << 22;
/// The parts of constants that are read from WGSL.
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
    let constants = Constants::specialized(module, |_| None);
    for ty in module.globals().filter_map(Instruction::as_type) {
        let of = |id: Id| extents.get(id).unwrap_or_default();
        let extent = match (ty.kind(), ty.element()) {
            (TypeKind::Bool, _) => Extent { members: 0, bytes: 1 },
            (TypeKind::Number(number), _) => {
                Extent { members: 0, bytes: (number.width() / 8).into() }
            }
            (TypeKind::Struct { members }, _) => Extent {
                members: members.ids().map(|id| 1 + of(id).members).sum(),
                bytes: members.ids().map(|id| of(id).bytes).sum(),
            },
            (_, Some(element)) => {
                let (one, count) = (of(element.id()), constants.length(ty).unwrap_or(1));
                Extent { bytes: one.bytes.saturating_mul(count), ..one }
            }
            _ => continue,
        };
        let excess = if extent.bytes > MOST_BYTES {
            "this type takes 2 GiB or more, which is too much for WebGPU".to_owned()
        } else if extent.members > MOST_MEMBERS {
            format!("this type has over {MOST_MEMBERS} members in all, which is too many for naga")
        } else {
            extents.insert(ty.id(), extent);
            continue;
        };
        return Err(Diagnostic::new("limit", ty.declaration().slot(), excess));
    }
    Ok(())
}

/// From WGSL, naga copies a composite constant to wherever it is used, in other constants too.
/// Returns the count of their parts.
pub fn check_spelling(module: &Module) -> Result<u64, Diagnostic> {
    let (mut sizes, mut total) = (module.id_map::<u64>(), 0);
    for user in module.instructions().filter(|found| !found.op().is_annotation()) {
        let mut size = 0;
        user.each_use_word(|word| size += sizes.get(user.id(word)).unwrap_or(0));
        if matches!(user.op(), Op::ConstantComposite | Op::SpecConstantComposite) {
            sizes.insert(user.result_id(), size + user.operand_words().len() as u64);
        }
        total += size;
        if total > SPELLING_BUDGET {
            let message = format!("its constants would have over {SPELLING_BUDGET} parts in WGSL");
            return Err(Diagnostic::new("limit", user.slot(), message));
        }
    }
    Ok(total)
}

/// naga copies every global into every function, and spells out each array that is inserted into,
/// so a small module can ask for any amount of time and memory. Returns the count of expressions.
pub fn check_expansion(module: &Module) -> Result<u64, Diagnostic> {
    let globals = module.globals().filter(|global| global.result_type().is_some()).count() as u64;
    let constants = Constants::specialized(module, |_| None);
    let mut expressions = 0;
    for instruction in module.instructions() {
        expressions += match instruction.op() {
            Op::Function => globals,
            Op::CompositeInsert => spelled_elements(instruction, &constants),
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
fn spelled_elements(insert: Instruction<'_>, constants: &Constants<'_>) -> u64 {
    let (mut level, mut count) = (insert.ty(), 0_u64);
    let [_object, _composite, path @ ..] = insert.operand_words() else { return 0 };
    for &index in path {
        let Some(aggregate) = level.filter(|ty| ty.is_aggregate()) else { break };
        count += constants.length(aggregate).unwrap_or(0).min(EXPRESSION_BUDGET + 1);
        level = aggregate.part(index as usize);
    }
    count
}
