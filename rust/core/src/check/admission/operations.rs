//! The rules for constants, variables and the instructions of functions.

use spirv::StorageClass;

use super::kinds::{
    ANY, BOOL, COMPONENT, DATA, FLOAT, FUNCTION, IMAGE, INTEGER, Kinds, MATRIX, NUMBER,
    NUMBER_OR_POINTER, POINTER, SAMPLED_IMAGE, SAMPLER, STRUCT, length, part, require_alike,
    type_of,
};
use super::{Verdict, require};
use crate::grammar::Op;
use crate::ir::{Field, Instruction};
use crate::model::{Type, TypeKind};

pub fn judge(instruction: Instruction<'_>) -> Verdict {
    let (result, operands) = signature(instruction.op());
    if instruction.op().shape().has_type {
        result.require_type(instruction, Field::ResultType)?;
    }
    for (word, kinds) in instruction.positions(Field::First).zip(operands) {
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
    let (result, operand) = (found.ty(), |field: Field| type_of(found, field));
    let pointee = || operand(Field::Pointer)?.pointee();
    let require_all = |kinds: Kinds, field| {
        found.positions(field).try_for_each(|at| kinds.require_value(found, at))
    };
    match found.op() {
        Op::Variable => variable(found),
        Op::Load => require_alike(result, pointee()),
        Op::Store => require_alike(operand(Field::Object), pointee()),
        Op::CopyObject | Op::CopyLogical => require_alike(operand(Field::Source), result),
        Op::Select => {
            require_alike(operand(Field::IfTrue), result)?;
            require_alike(operand(Field::IfFalse), result)
        }
        Op::Phi => found
            .positions(Field::Incoming)
            .step_by(2)
            .try_for_each(|at| ANY.require_value(found, at)),
        op if op.is_access_chain() => chain(found),
        Op::CompositeExtract => require_alike(result, indexed(found)?),
        Op::CompositeInsert => {
            require_alike(operand(Field::Composite), result)?;
            require_alike(operand(Field::Object), indexed(found)?)
        }
        Op::CompositeConstruct if result.is_some_and(|ty| ty.op() == Op::TypeVector) => {
            require_all(COMPONENT, Field::Constituents)
        }
        Op::CompositeConstruct | Op::ConstantComposite | Op::SpecConstantComposite => {
            composite(found)
        }
        Op::Function => function(found),
        Op::FunctionCall => call(found),
        Op::ExtInst if found.extended_name().is_some() && found.is_glsl() => {
            require_all(DATA, Field::Arguments)
        }
        _ => Ok(()),
    }
}

fn variable(found: Instruction<'_>) -> Verdict {
    let is_stated = |class| class as u32 == found.word(Field::StorageClass);
    let why = || "its storage class is not that of its type".into();
    require(found.storage_class().is_none_or(is_stated), why)?;
    DATA.require_value(found, Field::Initializer)?;
    require_alike(type_of(found, Field::Initializer), found.pointee())
}

fn chain(found: Instruction<'_>) -> Verdict {
    let mut level = type_of(found, Field::Base).and_then(Type::pointee);
    for word in found.positions(Field::Indexes) {
        INTEGER.require_value(found, word)?;
        let Some(whole) = level else { return Ok(()) };
        let constant = found.operand_definition(word).filter(|index| index.op().is_constant());
        level = part(whole, constant.map(|index| index.word(Field::Value)))?;
    }
    require_alike(found.pointee(), level)
}

/// The type that the literals after a composite operand lead to.
fn indexed(found: Instruction<'_>) -> Result<Option<Type<'_>>, String> {
    let mut level = type_of(found, Field::Composite);
    for &index in found.words_from(Field::Indexes) {
        let Some(whole) = level else { break };
        level = part(whole, Some(index))?;
        let why = || format!("{} has no part {index}", whole.id());
        require(length(whole).is_none_or(|length| u64::from(index) < length), why)?;
    }
    Ok(level)
}

fn composite(found: Instruction<'_>) -> Verdict {
    let Some(whole) = found.ty() else { return Ok(()) };
    let given = found.positions(Field::Constituents);
    let summary = found.module().summary();
    let may_continue = summary.has_capability(spirv::Capability::LongCompositesINTEL);
    let why = || format!("{} does not have {} parts", whole.id(), given.len());
    require(may_continue || length(whole).is_none_or(|length| length == given.len() as u64), why)?;
    (0..).zip(given).try_for_each(|(index, word)| {
        DATA.require_value(found, word)?;
        require_alike(type_of(found, word), part(whole, Some(index))?)
    })
}

fn function(found: Instruction<'_>) -> Verdict {
    FUNCTION.require_type(found, Field::FunctionType)?;
    require_signature(
        found,
        found.ty(),
        found.module().parameters(found.slot()).map(Instruction::ty),
    )
}

fn call(found: Instruction<'_>) -> Verdict {
    let Some(callee) = found.operand_definition(Field::Callee) else { return Ok(()) };
    require(callee.op() == Op::Function, || format!("{} is not a function", callee.result_id()))?;
    require_alike(found.ty(), callee.ty())?;
    let arguments = found.positions(Field::Arguments);
    arguments.clone().try_for_each(|word| DATA.require_value(found, word))?;
    let counter = missing_counter(callee, arguments.len());
    require_signature(callee, None, arguments.map(|word| type_of(found, word)).chain(counter))
}

/// The type of a buffer parameter that comes just after a call's arguments. A pass supplies it.
fn missing_counter(callee: Instruction<'_>, given: usize) -> Option<Option<Type<'_>>> {
    let parameter = callee.module().parameters(callee.slot()).nth(given)?;
    let is_block = parameter.pointee()?.op() == Op::TypeStruct;
    let class = parameter.storage_class()?;
    let is_buffer = matches!(class, StorageClass::StorageBuffer | StorageClass::Uniform);
    (given == 1 && is_block && is_buffer).then(|| parameter.ty())
}

/// Holds a result and arguments to the type that a function states.
fn require_signature<'m>(
    function: Instruction<'m>,
    given_result: Option<Type<'m>>,
    arguments: impl Iterator<Item = Option<Type<'m>>>,
) -> Verdict {
    let id = function.id(Field::FunctionType);
    let signature = function.module().ty(id).map(Type::kind);
    let Some(TypeKind::Function { result, parameters }) = signature else { return Ok(()) };
    require_alike(given_result, Some(result))?;
    let mut count = 0;
    for ty in arguments {
        require_alike(ty, parameters.get(count))?;
        count += 1;
    }
    require(count == parameters.ids().len(), || format!("{id} does not have {count} parameters"))
}
