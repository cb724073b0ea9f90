//! Names for operands, and the word that holds each.

use std::ops::Range;

use super::Instruction;
use crate::grammar::Op;

/// An operand, named as in the specification. One whose name is plural is the first of a list
/// that runs to the end of the instruction.
#[derive(Clone, Copy)]
pub enum Field {
    ResultType,
    /// What a name or a decoration is for, or where an `OpBranch` goes.
    Target,
    Member,
    Decoration,
    DecorationGroup,
    /// The string of an `OpName` or an `OpExtension`.
    Name,
    Capability,
    ExecutionModel,
    /// The function of an `OpEntryPoint` or an execution mode.
    EntryPoint,
    Mode,
    /// Of a variable.
    StorageClass,
    Initializer,
    /// Of a constant: its lowest word.
    Value,
    /// Of a number's type.
    Width,
    /// Of a vector, a matrix or an array: its component, column or element type.
    Element,
    /// Of a vector or a matrix, a literal. Of an array, the id of a constant.
    Length,
    Pointee,
    FunctionType,
    Callee,
    Arguments,
    /// These two are of an extended instruction, which also has `Arguments`.
    Set,
    ExtendedOpcode,
    /// What is loaded from or stored to. For a copy, its target.
    Pointer,
    /// What is stored, or inserted into a composite.
    Object,
    /// What an `OpCopyObject` or an `OpCopyMemory` copies.
    Source,
    MemoryAccess,
    /// The pointer that an access chain or an `OpArrayLength` starts from.
    Base,
    Composite,
    Indexes,
    Constituents,
    /// Of a branch or an `OpSelect`. For an `OpSwitch`, its selector.
    Condition,
    /// The labels or values that a condition chooses between.
    IfTrue,
    IfFalse,
    MergeBlock,
    ContinueTarget,
    /// The hints of a merge instruction.
    Control,
    /// The pairs of a value and a label in an `OpPhi`.
    Incoming,
    /// For an instruction of any kind, the first operand after its result.
    First,
}

/// A way to pick a word of an instruction: a [`Field`], or the word's index.
pub trait Position: Copy {
    /// It is past the end of any instruction if the opcode has no such operand.
    fn index(self, op: Op) -> usize;
}

impl Position for usize {
    #[inline(always)]
    fn index(self, _: Op) -> usize {
        self
    }
}

impl Position for Field {
    #[inline(always)]
    fn index(self, op: Op) -> usize {
        use Field::*;

        let first = || usize::from(op.shape().result_word) + 1;
        match (self, op) {
            (First, _) => first(),
            (ResultType, _) if op.shape().has_type => 1,
            (DecorationGroup, Op::GroupDecorate | Op::GroupMemberDecorate) => 1,
            (Target, _) if op == Op::Branch || op.is_annotation() => 1,
            (Member, _) if op == Op::MemberName || op.is_member_decoration() => 2,
            (Decoration, _) if op.is_decoration() => 2,
            (Decoration, _) if op.is_member_decoration() => 3,
            (Name, Op::Extension) | (Capability, Op::Capability) => 1,
            (Name, Op::Name) => 2,
            (ExecutionModel, Op::EntryPoint) => 1,
            (EntryPoint, Op::EntryPoint) => 2,
            (EntryPoint, Op::ExecutionMode | Op::ExecutionModeId) => 1,
            (Mode, Op::ExecutionMode | Op::ExecutionModeId) => 2,
            (StorageClass, Op::Variable | Op::UntypedVariableKHR) => 3,
            (Initializer, Op::Variable) | (FunctionType, Op::Function) => 4,
            (Value, Op::Constant | Op::SpecConstant) => 3,
            (Width, Op::TypeInt | Op::TypeFloat) => 2,
            (Element, Op::TypeVector | Op::TypeMatrix | Op::TypeArray | Op::TypeRuntimeArray) => 2,
            (Length, Op::TypeVector | Op::TypeMatrix | Op::TypeArray)
            | (Pointee, Op::TypePointer) => 3,
            (Callee, Op::FunctionCall) => 3,
            (Arguments, Op::FunctionCall) => 4,
            (Set, _) if op.is_extended() => 3,
            (ExtendedOpcode, _) if op.is_extended() => 4,
            (Arguments, _) if op.is_extended() => 5,
            (Pointer, Op::Load | Op::Store | Op::CopyMemory | Op::CopyMemorySized) => first(),

            (Object, Op::Store) | (Source, Op::CopyMemory | Op::CopyMemorySized) => 2,
            (Object, Op::CompositeInsert) | (Source, Op::CopyObject | Op::CopyLogical) => 3,
            (MemoryAccess, Op::Store) => 3,
            (MemoryAccess, Op::Load) => 4,
            (Base, _) if op.is_access_chain() || op == Op::ArrayLength => 3,
            (Composite, Op::CompositeExtract) => 3,
            (Composite, Op::CompositeInsert) => 4,
            (Indexes, Op::AccessChain | Op::InBoundsAccessChain | Op::CompositeExtract) => 4,
            (Indexes, _) if op.is_offset_chain() || op == Op::CompositeInsert => 5,
            (
                Constituents,
                Op::CompositeConstruct | Op::ConstantComposite | Op::SpecConstantComposite,
            ) => 3,
            (Condition, Op::BranchConditional | Op::Switch | Op::Select) => first(),
            (IfTrue, Op::BranchConditional | Op::Select) => first() + 1,
            (IfFalse, Op::BranchConditional | Op::Select) => first() + 2,
            (MergeBlock, Op::SelectionMerge | Op::LoopMerge) => 1,
            (ContinueTarget, Op::LoopMerge) | (Control, Op::SelectionMerge) => 2,
            (Control, Op::LoopMerge) | (Incoming, Op::Phi) => 3,
            _ => usize::MAX,
        }
    }
}

impl<'m> Instruction<'m> {
    /// The indexes of the words from this operand to the end.
    #[inline]
    pub fn positions(self, field: Field) -> Range<usize> {
        field.index(self.op()).min(self.words().len())..self.words().len()
    }

    /// The words from this operand to the end.
    #[inline]
    pub fn words_from(self, field: Field) -> &'m [u32] {
        &self.words()[self.positions(field)]
    }
}
