//! A decoration that nothing here knows may change what a shader means, so it is refused.

use spirv::Decoration as D;
use spvkit_core::Diagnostic;
use spvkit_core::grammar::Op;
use spvkit_core::ir::Module;

use super::inexpressible;

pub(super) fn refuse_unknown(module: &Module) -> Result<(), Diagnostic> {
    for found in module.instructions().take_while(|found| found.op() != Op::Function) {
        let (number, values) = match (found.op(), found.operand_words()) {
            (Op::Decorate | Op::DecorateId | Op::DecorateString, [_, number, values @ ..])
            | (Op::MemberDecorate | Op::MemberDecorateString, [_, _, number, values @ ..]) => {
                (*number, values)
            }
            _ => continue,
        };
        let decoration = D::from_u32(number);
        if !decoration.is_some_and(|decoration| is_known(decoration, values)) {
            let name = decoration.map_or(number.to_string(), |one| format!("{one:?}"));
            return Err(inexpressible(found, &format!("the decoration {name}")));
        }
    }
    Ok(())
}

fn is_known(decoration: D, values: &[u32]) -> bool {
    match decoration {
        D::Component => values == [0],
        // Layout and binding.
        D::Block | D::BufferBlock | D::Offset | D::ArrayStride | D::MatrixStride => true,
        D::RowMajor | D::ColMajor | D::GLSLShared | D::GLSLPacked | D::SpecId => true,
        D::DescriptorSet
        | D::Binding
        | D::InputAttachmentIndex
        | D::NonWritable
        | D::NonReadable => true,
        // Stage variables.
        D::BuiltIn
        | D::Location
        | D::Index
        | D::Flat
        | D::NoPerspective
        | D::Centroid
        | D::Sample => true,
        // The target's passes keep or report what these ask for.
        D::Invariant | D::NoContraction | D::FPRoundingMode | D::Coherent | D::Volatile => true,
        // Hints.
        D::RelaxedPrecision
        | D::Restrict
        | D::Aliased
        | D::Uniform
        | D::UniformId
        | D::NonUniform => true,
        D::FPFastMathMode | D::NoSignedWrap | D::NoUnsignedWrap | D::Alignment | D::AlignmentId => {
            true
        }
        D::UserSemantic | D::UserTypeGOOGLE | D::CounterBuffer => true,
        _ => false,
    }
}
