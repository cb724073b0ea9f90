//! The rules for constants, variables and the instructions of functions.

use super::kinds::{
    ANY, BOOL, COMPONENT, DATA, FLOAT, FUNCTION, IMAGE, INTEGER, Kinds, MATRIX, NUMBER,
    NUMBER_OR_POINTER, POINTER, SAMPLED_IMAGE, SAMPLER, STRUCT, length, literal, part, pointee,
    require_alike, type_of,
};
use super::{Verdict, require};
use crate::grammar::Op;
use crate::ir::Instruction;

pub fn judge(instruction: Instruction<'_>) -> Verdict {
    let (op, count) = (instruction.op(), instruction.words().len());
    let (result, operands) = signature(op);
    let shape = op.shape();
    if shape.has_type {
        result.require_type(instruction, 1)?;
    }
    let first = usize::from(shape.result_word) + 1;
    for (word, kinds) in (first..count).zip(operands) {
        kinds.require_value(instruction, word)?;
    }
    relations(instruction)
}

/// The kinds of the result and of the leading operands.
fn signature(op: Op) -> (Kinds, &'static [Kinds]) {
    let within = |first: Op, last: Op| (first..=last).contains(&op);
    match op {
        Op::ConstantTrue | Op::ConstantFalse | Op::SpecConstantTrue | Op::SpecConstantFalse => {
            (BOOL, &[])
        }
        Op::Constant | Op::SpecConstant => (NUMBER, &[]),
        Op::ConstantNull | Op::FunctionParameter => (DATA, &[]),
        Op::Variable => (POINTER, &[]),
        Op::Load => (DATA, &[POINTER]),
        Op::Store => (ANY, &[POINTER, DATA]),
        Op::CopyMemory => (ANY, &[POINTER, POINTER]),
        Op::AccessChain | Op::InBoundsAccessChain => (POINTER, &[POINTER]),
        Op::PtrAccessChain | Op::InBoundsPtrAccessChain => (POINTER, &[POINTER, INTEGER]),
        Op::ImageTexelPointer => (POINTER, &[POINTER, INTEGER, INTEGER]),
        Op::ArrayLength => (INTEGER, &[POINTER]),
        Op::CompositeExtract | Op::CopyObject | Op::CopyLogical | Op::ReturnValue => (ANY, &[ANY]),
        Op::CompositeInsert => (DATA, &[DATA, DATA]),
        Op::VectorShuffle => (COMPONENT, &[COMPONENT, COMPONENT]),
        Op::VectorExtractDynamic => (COMPONENT, &[COMPONENT, INTEGER]),
        Op::VectorInsertDynamic => (COMPONENT, &[COMPONENT, COMPONENT, INTEGER]),
        Op::Transpose => (MATRIX, &[MATRIX]),
        Op::SampledImage => (SAMPLED_IMAGE, &[IMAGE, SAMPLER]),
        Op::Image => (IMAGE, &[SAMPLED_IMAGE]),
        Op::ImageFetch | Op::ImageRead => (NUMBER, &[IMAGE, NUMBER]),
        Op::ImageWrite => (ANY, &[IMAGE, NUMBER, NUMBER]),
        Op::ImageGather | Op::ImageDrefGather => (NUMBER, &[SAMPLED_IMAGE, NUMBER, NUMBER]),
        Op::ImageQueryLod => (FLOAT, &[SAMPLED_IMAGE, NUMBER]),
        Op::ImageSparseFetch | Op::ImageSparseRead => (STRUCT, &[IMAGE, NUMBER]),
        Op::ConvertFToU | Op::ConvertFToS => (INTEGER, &[FLOAT]),
        Op::ConvertSToF | Op::ConvertUToF => (FLOAT, &[INTEGER]),
        Op::UConvert | Op::SConvert | Op::SNegate => (INTEGER, &[INTEGER]),
        Op::FConvert | Op::QuantizeToF16 | Op::FNegate => (FLOAT, &[FLOAT]),
        Op::Bitcast => (NUMBER_OR_POINTER, &[NUMBER_OR_POINTER]),
        Op::IAdd | Op::ISub | Op::IMul | Op::UDiv | Op::SDiv | Op::UMod | Op::SRem | Op::SMod => {
            (INTEGER, &[INTEGER, INTEGER])
        }
        Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::FRem | Op::FMod | Op::Dot => {
            (FLOAT, &[FLOAT, FLOAT])
        }
        Op::MatrixTimesVector => (FLOAT, &[MATRIX, FLOAT]),
        Op::VectorTimesMatrix => (FLOAT, &[FLOAT, MATRIX]),
        Op::MatrixTimesMatrix => (MATRIX, &[MATRIX, MATRIX]),
        Op::Select => (DATA, &[BOOL, DATA, DATA]),
        Op::BranchConditional => (ANY, &[BOOL]),
        Op::Switch => (ANY, &[INTEGER]),
        Op::ControlBarrier | Op::MemoryBarrier => (ANY, &[INTEGER, INTEGER, INTEGER]),
        _ if within(Op::ImageSampleImplicitLod, Op::ImageSampleProjDrefExplicitLod) => {
            (NUMBER, &[SAMPLED_IMAGE, NUMBER])
        }
        _ if within(Op::ImageSparseSampleImplicitLod, Op::ImageSparseDrefGather) => {
            (STRUCT, &[SAMPLED_IMAGE, NUMBER])
        }
        _ if within(Op::ImageQueryFormat, Op::ImageQuerySamples) => (INTEGER, &[IMAGE, INTEGER]),
        _ if within(Op::IAddCarry, Op::SMulExtended) => (STRUCT, &[INTEGER, INTEGER]),
        _ if within(Op::IsNan, Op::Unordered) => (BOOL, &[FLOAT, FLOAT]),
        _ if within(Op::LogicalEqual, Op::LogicalNot) => (BOOL, &[BOOL, BOOL]),
        _ if within(Op::IEqual, Op::SLessThanEqual) => (BOOL, &[INTEGER, INTEGER]),
        _ if within(Op::FOrdEqual, Op::FUnordGreaterThanEqual) => (BOOL, &[FLOAT, FLOAT]),
        _ if within(Op::ShiftRightLogical, Op::BitCount) => (INTEGER, &[INTEGER; 4]),
        _ if within(Op::AtomicLoad, Op::AtomicXor) => (ANY, &[POINTER, INTEGER, INTEGER, DATA]),
        _ => (ANY, &[]),
    }
}

/// The rules that tie one operand's type to another's.
fn relations(found: Instruction<'_>) -> Verdict {
    let (count, result) = (found.words().len(), found.type_definition());
    match found.op() {
        Op::Variable => variable(found),
        Op::Load => require_alike(result, pointee(type_of(found, 3))),
        Op::Store => require_alike(type_of(found, 2), pointee(type_of(found, 1))),
        Op::CopyObject | Op::CopyLogical => require_alike(type_of(found, 3), result),
        Op::Select => (4..6).try_for_each(|word| require_alike(type_of(found, word), result)),
        Op::Phi => (3..count).step_by(2).try_for_each(|word| ANY.require_value(found, word)),
        Op::AccessChain | Op::InBoundsAccessChain => chain(found, 4),
        Op::PtrAccessChain | Op::InBoundsPtrAccessChain => chain(found, 5),
        Op::CompositeExtract => require_alike(result, indexed(found, 3)?),
        Op::CompositeInsert => {
            require_alike(type_of(found, 4), result)?;
            require_alike(type_of(found, 3), indexed(found, 4)?)
        }
        Op::CompositeConstruct if result.is_some_and(|kind| kind.op() == Op::TypeVector) => {
            (3..count).try_for_each(|word| COMPONENT.require_value(found, word))
        }
        Op::CompositeConstruct | Op::ConstantComposite | Op::SpecConstantComposite => {
            composite(found)
        }
        Op::Function => function(found),
        Op::FunctionCall => call(found),
        Op::ExtInst if found.extended_name().is_some() && is_glsl(found) => {
            (5..count).try_for_each(|word| DATA.require_value(found, word))
        }
        _ => Ok(()),
    }
}

fn is_glsl(found: Instruction<'_>) -> bool {
    found.module().extended_set(found.id(3)).is_some_and(|set| set.name == "GLSL.std.450")
}

fn variable(found: Instruction<'_>) -> Verdict {
    let class = found.type_definition().and_then(Instruction::pointer_storage_class);
    let why = || "its storage class is not that of its type".into();
    require(class.is_none_or(|class| class == found.word(3)), why)?;
    if found.words().len() > 4 {
        DATA.require_value(found, 4)?;
        require_alike(type_of(found, 4), pointee(found.type_definition()))?;
    }
    Ok(())
}

fn chain(found: Instruction<'_>, first_index: usize) -> Verdict {
    let mut level = pointee(type_of(found, 3));
    for word in first_index..found.words().len() {
        INTEGER.require_value(found, word)?;
        let Some(whole) = level else { return Ok(()) };
        let constant = found.operand_definition(word).filter(|index| index.op().is_constant());
        level = part(whole, literal(found, word).or(constant.map(|index| index.word(3))))?;
    }
    require_alike(pointee(found.type_definition()), level)
}

/// The type that the literals after a composite operand lead to.
fn indexed(found: Instruction<'_>, composite: usize) -> Result<Option<Instruction<'_>>, String> {
    let mut level = type_of(found, composite);
    for &index in &found.words()[composite + 1..] {
        let Some(whole) = level else { break };
        level = part(whole, Some(index))?;
        let why = || format!("{} has no part {index}", whole.id(1));
        require(length(whole).is_none_or(|length| index < length), why)?;
    }
    Ok(level)
}

fn composite(found: Instruction<'_>) -> Verdict {
    let Some(whole) = found.type_definition() else { return Ok(()) };
    let given = found.words().len() as u32 - 3;
    let summary = found.module().summary();
    let may_continue = summary.has_capability(spirv::Capability::LongCompositesINTEL);
    let why = || format!("{} does not have {given} parts", whole.id(1));
    require(may_continue || length(whole).is_none_or(|length| length == given), why)?;
    (0..given).try_for_each(|index| {
        let word = 3 + index as usize;
        DATA.require_value(found, word)?;
        require_alike(type_of(found, word), part(whole, Some(index))?)
    })
}

fn function(found: Instruction<'_>) -> Verdict {
    FUNCTION.require_type(found, 4)?;
    let Some(kind) = found.operand_definition(4) else { return Ok(()) };
    require_alike(found.type_definition(), kind.operand_definition(2))?;
    let parameters = found.module().parameters(found.slot());
    require_arguments(kind, parameters.map(Instruction::type_definition))
}

fn call(found: Instruction<'_>) -> Verdict {
    let Some(callee) = found.operand_definition(3) else { return Ok(()) };
    require(callee.op() == Op::Function, || format!("{} is not a function", found.id(3)))?;
    require_alike(found.type_definition(), callee.type_definition())?;
    let arguments = 4..found.words().len();
    arguments.clone().try_for_each(|word| DATA.require_value(found, word))?;
    let Some(kind) = callee.operand_definition(4) else { return Ok(()) };
    require_arguments(kind, arguments.map(|word| type_of(found, word)))
}

fn require_arguments<'m>(
    signature: Instruction<'m>,
    types: impl Iterator<Item = Option<Instruction<'m>>>,
) -> Verdict {
    let mut word = 3;
    for kind in types {
        require_alike(kind, signature.operand_definition(word))?;
        word += 1;
    }
    let why = || format!("{} does not have {} parameters", signature.id(1), word - 3);
    require(word == signature.words().len(), why)
}
