//! The exact types of each instruction's operands and result. Every rule looks at one instruction
//! and at the definitions of its operands, so the builder can apply it as it writes.

mod arithmetic;
mod atomics;
mod composites;
mod declarations;
mod functions;
mod glsl;
mod image_operands;
mod images;
mod memory;
mod patterns;
mod rays;
mod scopes;
mod site;
mod subgroups;

use crate::Diagnostic;
use crate::grammar::Op;
use crate::ir::Instruction;
pub(super) use patterns::{BOOL, FLOAT, INTEGER, Pattern};
pub(super) use site::is_any_constant;
use site::{Site, Stop, Verdict};

/// The first rule of SPIR-V's on types that an instruction breaks. One that involves an undefined
/// id, or a cooperative matrix or its like, is not judged.
pub fn type_fault(found: Instruction<'_>) -> Option<Diagnostic> {
    fault(Site::new(found, false))
}

/// Like [`type_fault`], with what Vulkan adds.
#[inline]
pub(super) fn vulkan_type_fault(found: Instruction<'_>) -> Option<Diagnostic> {
    fault(Site::new(found, true))
}

#[inline]
fn fault(site: Site<'_>) -> Option<Diagnostic> {
    match judge(site) {
        Err(Stop::Fault(problem)) => Some(*problem),
        _ => None,
    }
}

fn judge(site: Site<'_>) -> Verdict {
    let op = site.op();
    let within = |first: Op, last: Op| (first..=last).contains(&op);
    match op {
        Op::Line => {
            let is_file = site.definition(0)?.op() == Op::String;
            site.require(is_file, "operand-type", "needs an OpString as its file")
        }
        Op::Label | Op::Branch | Op::Name | Op::Decorate | Op::MemberDecorate => Ok(()),
        _ if within(Op::Variable, Op::InBoundsPtrAccessChain) => memory::judge(site),
        _ if within(Op::ConvertFToU, Op::FwidthCoarse) => arithmetic::judge(site),
        _ if within(Op::VectorExtractDynamic, Op::Transpose) => composites::judge(site),
        _ if within(Op::TypeVoid, Op::SpecConstantOp) => declarations::judge(site),
        _ if within(Op::Function, Op::FunctionCall) || within(Op::Phi, Op::ReturnValue) => {
            functions::judge(site)
        }
        _ if within(Op::SampledImage, Op::ImageQuerySamples)
            || within(Op::ImageSparseSampleImplicitLod, Op::ImageSparseTexelsResident) =>
        {
            images::judge(site)
        }
        _ if within(Op::ControlBarrier, Op::AtomicXor) => atomics::judge(site),
        _ if within(Op::GroupNonUniformElect, Op::GroupNonUniformQuadSwap) => {
            subgroups::judge(site)
        }
        _ if within(Op::SDot, Op::SUDotAccSat) => arithmetic::judge(site),
        Op::ExtInst if site.found.is_glsl() => glsl::judge(site),
        Op::CopyLogical
        | Op::CompositeConstructReplicateEXT
        | Op::ConstantCompositeReplicateEXT
        | Op::SpecConstantCompositeReplicateEXT => composites::judge(site),
        Op::PtrEqual
        | Op::PtrNotEqual
        | Op::PtrDiff
        | Op::UntypedVariableKHR
        | Op::UntypedAccessChainKHR
        | Op::UntypedInBoundsAccessChainKHR => memory::judge(site),
        Op::ImageSparseRead => images::judge(site),
        Op::AtomicFAddEXT | Op::AtomicFMinEXT | Op::AtomicFMaxEXT => atomics::judge(site),
        Op::GroupNonUniformRotateKHR => subgroups::judge(site),
        Op::Undef => site.result()?.require_data(),
        _ => rays::judge(site),
    }
}
