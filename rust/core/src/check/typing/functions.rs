//! Functions, calls, returns and branches.

use spirv::LoopControl;

use super::patterns::{BOOL, INTEGER};
use super::site::{Site, Stop, Verdict};
use crate::grammar::Op;
use crate::ir::{Field, Instruction};
use crate::model::{Type, TypeKind, Types};

pub fn judge(site: Site<'_>) -> Verdict {
    match site.op() {
        Op::Function => function(site),
        Op::FunctionCall => call(site),
        Op::Return => {
            let is_void = returned(site)?.op() == Op::TypeVoid;
            site.require(is_void, "operand-type", "gives no value, and its function needs one")
        }
        Op::ReturnValue => {
            site.operand(0)?.has(returned(site)?, "the function's result")?.require_data()
        }
        Op::BranchConditional => {
            site.operands_are(0, &[BOOL.scalar()])?;
            site.require(matches!(site.words().len(), 3 | 5), "operand-type", "needs two weights")
        }
        Op::Switch => site.operands_are(0, &[INTEGER.scalar()]),
        Op::Phi => site.result()?.require_data(),
        Op::LoopMerge => {
            let hints = LoopControl::from_bits_retain(site.word(2));
            let copies = LoopControl::UNROLL | LoopControl::PEEL_COUNT | LoopControl::PARTIAL_COUNT;
            let is_torn = hints.contains(LoopControl::DONT_UNROLL) && hints.intersects(copies);
            site.require(!is_torn, "declaration", "has hints that contradict each other")
        }
        _ => Ok(()),
    }
}

fn returned(site: Site<'_>) -> Verdict<Type<'_>> {
    let function = site.found.function().map(|slot| site.found.module().get(slot));
    function.and_then(Instruction::ty).ok_or(Stop::Unknown)
}

fn signature(function: Instruction<'_>) -> Option<(Type<'_>, Types<'_>)> {
    match function.module().ty(function.id(Field::FunctionType))?.kind() {
        TypeKind::Function { result, parameters } => Some((result, parameters)),
        _ => None,
    }
}

fn function(site: Site<'_>) -> Verdict {
    let is_signature = site.definition(1)?.op() == Op::TypeFunction;
    site.require(is_signature, "declaration", "needs an OpTypeFunction")?;
    let (result, types) = signature(site.found).ok_or(Stop::Unknown)?;
    site.result()?.has(result, "its signature's result")?;
    let mut count = 0;
    for parameter in site.found.module().parameters(site.found.slot()) {
        if let Some(ty) = types.get(count) {
            Site::new(parameter, site.is_vulkan).result()?.has(ty, "its place in the signature")?;
        }
        count += 1;
    }
    site.require(
        count == types.ids().len(),
        "declaration",
        format_args!("has {count} parameters, and its signature {}", types.ids().len()),
    )
}

fn call(site: Site<'_>) -> Verdict {
    let callee = site.definition(0)?;
    site.require(
        callee.op() == Op::Function,
        "operand-type",
        format_args!("calls {}, which is not a function", callee.result_id()),
    )?;
    let (result, types) = signature(callee).ok_or(Stop::Unknown)?;
    let (given, wanted) = (site.words().len() - 1, types.ids().len());
    site.require(
        given == wanted,
        "operand-type",
        format_args!("gives {given} arguments to a function that takes {wanted}"),
    )?;
    for (index, ty) in (1..).zip(types.iter()) {
        site.operand_has(index, ty.ok_or(Stop::Unknown)?, "its parameter")?;
    }
    site.result()?.has(result, "the callee's result").map(drop)
}
