//! What each decoration may be put on.

use rustc_hash::FxHashSet;
use spirv::Decoration::{self, *};
use spirv::{Capability, StorageClass as Class};

use super::Vulkan;
use super::variables::descriptor;
use crate::check::typing::is_any_constant;
use crate::grammar::{EnumKind, Kind, Op};
use crate::ir::{Field, Id, Instruction};
use crate::model::{Type, TypeKind};

const CODE: &str = "decoration";

impl Vulkan<'_> {
    pub(super) fn check_decorations(&mut self) {
        let mut seen = FxHashSet::default();
        for found in self.module.globals().take_while(|found| !found.op().is_type()) {
            let op = found.op();
            if op == Op::MemberName || op.is_member_decoration() {
                self.check_member(found);
            }
            let decoration = found.words_from(Field::Decoration).first();
            let Some(decoration) = decoration.and_then(|&word| Decoration::from_u32(word)) else {
                continue;
            };
            let Some(target) = found.operand_definition(Field::Target) else { continue };
            let member = op.is_member_decoration().then(|| found.word(Field::Member));
            let key = |decoration| (target.result_id(), member, decoration);
            let is_repeated = !seen.insert(key(decoration))
                && !matches!(decoration, UserSemantic | FuncParamAttr);
            let why = match decoration {
                _ if is_repeated => Some("is given twice".into()),
                _ if opposite(decoration).is_some_and(|other| seen.contains(&key(other))) => {
                    Some("contradicts another decoration".into())
                }
                _ if takes_ids(decoration)
                    != matches!(op, Op::DecorateId | Op::MemberDecorateIdEXT) =>
                {
                    Some(format!("cannot be given by an {op}"))
                }
                GLSLShared | GLSLPacked => Some("is not for Vulkan".into()),
                Coherent | Volatile if self.has(Capability::VulkanMemoryModel) => {
                    Some("is not for the Vulkan memory model".into())
                }
                _ if member.is_some() => {
                    (!suits_member(decoration)).then(|| "cannot be on a member".into())
                }
                _ if target.op() == Op::DecorationGroup => None,
                _ => self
                    .wanted_target(decoration, target)
                    .map(|kind| format!("can only be on {kind}"))
                    .or_else(|| {
                        let class = target
                            .storage_class()
                            .filter(|&class| !suits_class(decoration, class))?;
                        Some(format!("cannot be on a variable in {class:?} storage"))
                    }),
            };
            match why {
                Some(why) => self.report(
                    CODE,
                    found,
                    format!("{decoration:?} on {} {why}", target.result_id()),
                ),
                None if decoration == BuiltIn => self.check_built_in_type(found, target, member),
                None if decoration == Component => self.check_component(found, target, member),
                None => {}
            }
        }
    }

    fn check_member(&mut self, found: Instruction<'_>) {
        let Some(ty) = self.module.ty(found.id(Field::Target)) else { return };
        let index = found.word(Field::Member);
        if index as usize >= ty.members().ids().len() {
            self.report(CODE, found, format!("{} has no member {index}", ty.id()));
        }
    }

    /// What a decoration is for, if its target is something else.
    fn wanted_target(
        &self,
        decoration: Decoration,
        target: Instruction<'_>,
    ) -> Option<&'static str> {
        let op = target.op();
        let is_object = (op.is_variable()
            || matches!(op, Op::FunctionParameter | Op::RawAccessChainNV | Op::BufferPointerEXT))
            && target.ty().is_some_and(|ty| ty.is_pointer());
        let (is_suited, kind) = match decoration {
            SpecId => (
                matches!(
                    op,
                    Op::SpecConstant
                        | Op::SpecConstantTrue
                        | Op::SpecConstantFalse
                        | Op::SpecConstantDataKHR
                ),
                "a scalar specialization constant",
            ),
            Block | BufferBlock | CPacked => (op == Op::TypeStruct, "a struct"),
            ArrayStride => (
                target.as_type().is_some_and(|ty| ty.is_array() || ty.is_pointer()),
                "an array or a pointer type",
            ),
            RowMajor | ColMajor | MatrixStride => (false, "a member"),
            BuiltIn => {
                (op.is_variable() || is_any_constant(op), "a variable, a member or a constant")
            }
            NonWritable | NonReadable => (
                is_object && self.may_limit_access(decoration, target),
                "a buffer or a storage image",
            ),
            NoPerspective | Flat | Patch | Centroid | Sample | Restrict | Aliased | Volatile
            | Coherent | PerPrimitiveEXT | XfbBuffer | XfbStride | Component | Stream
            | RestrictPointer | AliasedPointer => {
                (is_object, "a variable or a parameter that is a pointer")
            }
            Invariant | Constant | Location | Index | Binding | DescriptorSet
            | InputAttachmentIndex => (op.is_variable(), "a variable"),
            NoSignedWrap | NoUnsignedWrap => (
                matches!(
                    op,
                    Op::IAdd
                        | Op::ISub
                        | Op::IMul
                        | Op::ShiftLeftLogical
                        | Op::SNegate
                        | Op::ExtInst
                ),
                "arithmetic that can overflow",
            ),
            FPRoundingMode => (op == Op::FConvert, "an OpFConvert"),
            RelaxedPrecision => (!op.is_type(), "a value, a variable or a member"),
            _ => return None,
        };
        (!is_suited).then_some(kind)
    }

    fn may_limit_access(&self, decoration: Decoration, object: Instruction<'_>) -> bool {
        let Some(held) = object.pointee().map(descriptor) else { return true };
        match (object.storage_class(), held.kind()) {
            (Some(Class::Function | Class::Private), _)
                if decoration == NonWritable
                    && self.is_at_least(4)
                    && object.op().is_variable() =>
            {
                true
            }
            (_, TypeKind::Image(image)) => image.is_storage == Some(true),
            (Some(Class::Uniform | Class::StorageBuffer), _) => true,
            _ => object.op() == Op::RawAccessChainNV || held.op() == Op::TypeTensorARM,
        }
    }

    /// Whether a variable is a built-in, or a block of them or an array of such blocks.
    pub(super) fn is_built_in(&self, variable: Id, held: Type<'_>) -> bool {
        self.is_decorated(variable, BuiltIn) || !self.built_in_members(descriptor(held)).is_empty()
    }
}

fn takes_ids(decoration: Decoration) -> bool {
    let known = EnumKind::Decoration.enumerant(decoration as u32);
    known.is_some_and(|known| known.parameters.iter().any(|one| one.kind == Kind::Id))
}

fn opposite(decoration: Decoration) -> Option<Decoration> {
    let pairs = [(Block, BufferBlock), (RowMajor, ColMajor), (Restrict, Aliased)];
    pairs
        .into_iter()
        .flat_map(|(one, other)| [(one, other), (other, one)])
        .find_map(|(one, other)| (one == decoration).then_some(other))
}

fn suits_member(decoration: Decoration) -> bool {
    !matches!(
        decoration,
        SpecId
            | Block
            | BufferBlock
            | ArrayStride
            | CPacked
            | Aliased
            | Constant
            | Uniform
            | UniformId
            | SaturatedConversion
            | Index
            | Binding
            | DescriptorSet
            | FuncParamAttr
            | FPRoundingMode
            | FPFastMathMode
            | LinkageAttributes
            | NoContraction
            | InputAttachmentIndex
            | Alignment
            | MaxByteOffset
            | AlignmentId
            | MaxByteOffsetId
            | NoSignedWrap
            | NoUnsignedWrap
            | NonUniform
            | CounterBuffer
            | RestrictPointer
            | AliasedPointer
    )
}

fn suits_class(decoration: Decoration, class: Class) -> bool {
    use Class::*;

    match decoration {
        Location | Component => !matches!(
            class,
            UniformConstant
                | Class::Uniform
                | StorageBuffer
                | PushConstant
                | Workgroup
                | Private
                | Function
                | TaskPayloadWorkgroupEXT
        ),
        Index => class == Output,
        Binding | DescriptorSet => {
            matches!(class, UniformConstant | Class::Uniform | StorageBuffer | TileAttachmentQCOM)
        }
        InputAttachmentIndex => class == UniformConstant,
        Flat | NoPerspective | Centroid | Sample | Invariant => matches!(class, Input | Output),
        PerVertexKHR => class == Input,
        _ => true,
    }
}
