//! Groups of opcodes that analyses and rewrites treat alike.

use super::Op;

/// The parts of a module before its functions, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Section {
    Capabilities,
    Extensions,
    Imports,
    MemoryModel,
    EntryPoints,
    ExecutionModes,
    Sources,
    Names,
    Processes,
    Decorations,
    Declarations,
}

impl Section {
    pub const COUNT: usize = Section::Declarations as usize + 1;
}

impl Op {
    /// Where it belongs if it stands before the functions.
    pub fn section(self) -> Section {
        match self {
            Op::Capability | Op::ConditionalCapabilityINTEL => Section::Capabilities,
            Op::Extension | Op::ConditionalExtensionINTEL => Section::Extensions,
            Op::ExtInstImport => Section::Imports,
            Op::MemoryModel | Op::SamplerImageAddressingModeNV => Section::MemoryModel,
            Op::EntryPoint | Op::ConditionalEntryPointINTEL => Section::EntryPoints,
            Op::ExecutionMode | Op::ExecutionModeId => Section::ExecutionModes,
            Op::String | Op::Source | Op::SourceContinued | Op::SourceExtension => Section::Sources,
            Op::Name | Op::MemberName => Section::Names,
            Op::ModuleProcessed => Section::Processes,
            _ if self.is_annotation() || self == Op::DecorationGroup => Section::Decorations,
            _ => Section::Declarations,
        }
    }

    /// Whether it defines a constant that specialization cannot change.
    pub fn is_constant(self) -> bool {
        matches!(
            self,
            Op::Constant
                | Op::ConstantTrue
                | Op::ConstantFalse
                | Op::ConstantNull
                | Op::ConstantComposite
        )
    }

    pub fn is_branch(self) -> bool {
        matches!(self, Op::Branch | Op::BranchConditional | Op::Switch)
    }

    pub fn is_terminator(self) -> bool {
        self.is_branch()
            || matches!(
                self,
                Op::Return
                    | Op::ReturnValue
                    | Op::Kill
                    | Op::Unreachable
                    | Op::TerminateInvocation
                    | Op::TerminateRayKHR
                    | Op::IgnoreIntersectionKHR
                    | Op::EmitMeshTasksEXT
                    | Op::AbortKHR
            )
    }

    pub fn is_interlock(self) -> bool {
        matches!(self, Op::BeginInvocationInterlockEXT | Op::EndInvocationInterlockEXT)
    }

    /// Whether it ends a fragment invocation. A demoted one runs on, and so reaches its end.
    pub fn is_discard(self) -> bool {
        matches!(self, Op::Kill | Op::TerminateInvocation)
    }

    pub fn is_return(self) -> bool {
        matches!(self, Op::Return | Op::ReturnValue)
    }

    pub fn is_merge(self) -> bool {
        matches!(self, Op::SelectionMerge | Op::LoopMerge)
    }

    pub fn is_line(self) -> bool {
        matches!(self, Op::Line | Op::NoLine)
    }

    pub fn is_variable(self) -> bool {
        matches!(self, Op::Variable | Op::UntypedVariableKHR)
    }

    #[inline]
    pub fn is_extended(self) -> bool {
        matches!(self, Op::ExtInst | Op::ExtInstWithForwardRefsKHR)
    }

    #[inline]
    pub fn is_access_chain(self) -> bool {
        matches!(self, Op::AccessChain | Op::InBoundsAccessChain) || self.is_offset_chain()
    }

    /// Whether it is an access chain that first steps its base through an array.
    #[inline]
    pub fn is_offset_chain(self) -> bool {
        matches!(self, Op::PtrAccessChain | Op::InBoundsPtrAccessChain)
    }

    /// Whether it defines a type.
    #[inline]
    pub fn is_type(self) -> bool {
        self.shape().is_type
    }

    /// Whether it defines a type that a module may declare only once.
    pub fn is_unique_type(self) -> bool {
        let may_repeat = [
            Op::TypeArray,
            Op::TypeRuntimeArray,
            Op::TypeStruct,
            Op::TypePointer,
            Op::TypeUntypedPointerKHR,
        ];
        self.is_type() && !may_repeat.contains(&self)
    }

    /// Whether it decorates the id in its first operand as a whole.
    #[inline]
    pub fn is_decoration(self) -> bool {
        matches!(self, Op::Decorate | Op::DecorateId | Op::DecorateString)
    }

    #[inline]
    pub fn is_member_decoration(self) -> bool {
        matches!(self, Op::MemberDecorate | Op::MemberDecorateString | Op::MemberDecorateIdEXT)
    }

    /// Whether it only names or decorates other ids.
    #[inline]
    pub fn is_annotation(self) -> bool {
        self.is_decoration()
            || self.is_member_decoration()
            || matches!(
                self,
                Op::Name | Op::MemberName | Op::GroupDecorate | Op::GroupMemberDecorate
            )
    }
}
