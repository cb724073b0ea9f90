//! A typed view of the instructions that declare types.

use spirv::{Capability, Dim, ImageFormat, StorageClass};

use crate::grammar::Op;
use crate::ir::{Field, Id, Instruction, Module, NumberType, Position};

#[derive(Clone, Copy)]
pub struct Type<'m>(Instruction<'m>);

#[derive(Clone, Copy)]
pub enum TypeKind<'m> {
    Void,
    Bool,
    Number(NumberType),
    Vector {
        component: Type<'m>,
        count: u32,
    },
    Matrix {
        column: Type<'m>,
        count: u32,
    },
    /// `length` is a constant, which [`super::Constants`] evaluates.
    Array {
        element: Type<'m>,
        length: Id,
    },
    RuntimeArray {
        element: Type<'m>,
    },
    Struct {
        members: Types<'m>,
    },
    /// An untyped pointer has no pointee.
    Pointer {
        class: StorageClass,
        pointee: Option<Type<'m>>,
    },
    Image(Image<'m>),
    Sampler,
    SampledImage {
        image: Type<'m>,
    },
    Function {
        result: Type<'m>,
        parameters: Types<'m>,
    },
    /// A type from an extension, or one with an undefined part or an unknown enumerant.
    Other,
}

#[derive(Clone, Copy)]
pub struct Image<'m> {
    pub sampled_type: Type<'m>,
    pub dim: Dim,
    /// Each of these two is `None` where the type leaves it open.
    pub is_depth: Option<bool>,
    pub is_storage: Option<bool>,
    pub is_arrayed: bool,
    pub is_multisampled: bool,
    pub format: ImageFormat,
}

/// The members of a struct, or the parameters of a function.
#[derive(Clone, Copy)]
pub struct Types<'m> {
    module: &'m Module,
    ids: &'m [u32],
}

impl<'m> Types<'m> {
    pub fn ids(self) -> impl ExactSizeIterator<Item = Id> + use<'m> {
        self.ids.iter().map(|&id| Id(id))
    }

    pub fn get(self, index: usize) -> Option<Type<'m>> {
        self.module.ty(Id(*self.ids.get(index)?))
    }

    /// One that is undefined is `None`.
    pub fn iter(self) -> impl ExactSizeIterator<Item = Option<Type<'m>>> + use<'m> {
        self.ids().map(move |id| self.module.ty(id))
    }
}

impl Module {
    /// The type with this id. If the id defines something else, its kind is `Other`.
    #[inline]
    pub fn ty(&self, id: Id) -> Option<Type<'_>> {
        self.definition(id).map(Type)
    }
}

impl<'m> Instruction<'m> {
    /// The type of its result.
    #[inline]
    pub fn ty(self) -> Option<Type<'m>> {
        self.type_definition().map(Type)
    }

    /// For a pointer, the storage class of its type.
    #[inline]
    pub fn storage_class(self) -> Option<StorageClass> {
        self.ty()?.storage_class()
    }

    /// The type that it declares.
    #[inline]
    pub fn as_type(self) -> Option<Type<'m>> {
        self.op().is_type().then_some(Type(self))
    }
}

impl PartialEq for Type<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.0.slot() == other.0.slot()
    }
}

impl<'m> Type<'m> {
    #[inline]
    pub fn declaration(self) -> Instruction<'m> {
        self.0
    }

    #[inline]
    pub fn id(self) -> Id {
        self.0.result_id()
    }

    #[inline]
    pub fn op(self) -> Op {
        self.0.op()
    }

    #[inline]
    pub fn kind(self) -> TypeKind<'m> {
        self.known_kind().unwrap_or(TypeKind::Other)
    }

    #[inline]
    fn known_kind(self) -> Option<TypeKind<'m>> {
        let word = |index: usize| self.0.word(index);
        Some(match self.op() {
            Op::TypeVoid => TypeKind::Void,
            Op::TypeBool => TypeKind::Bool,
            Op::TypeInt | Op::TypeFloat => TypeKind::Number(self.number()?),
            Op::TypeVector => TypeKind::Vector { component: self.at(2)?, count: word(3) },
            Op::TypeMatrix => TypeKind::Matrix { column: self.at(2)?, count: word(3) },
            Op::TypeArray => TypeKind::Array { element: self.at(2)?, length: Id(word(3)) },
            Op::TypeRuntimeArray => TypeKind::RuntimeArray { element: self.at(2)? },
            Op::TypeStruct => TypeKind::Struct { members: self.members() },
            Op::TypePointer | Op::TypeUntypedPointerKHR => {
                TypeKind::Pointer { class: self.storage_class()?, pointee: self.pointee() }
            }
            Op::TypeImage => TypeKind::Image(Image {
                sampled_type: self.at(2)?,
                dim: Dim::from_u32(word(3))?,
                is_depth: (word(4) < 2).then(|| word(4) == 1),
                is_arrayed: word(5) != 0,
                is_multisampled: word(6) != 0,
                is_storage: (word(7) != 0).then(|| word(7) == 2),
                format: ImageFormat::from_u32(word(8))?,
            }),
            Op::TypeSampler => TypeKind::Sampler,
            Op::TypeSampledImage => TypeKind::SampledImage { image: self.at(2)? },
            Op::TypeFunction => {
                TypeKind::Function { result: self.at(2)?, parameters: self.listed_from(3) }
            }
            _ => return None,
        })
    }

    #[inline]
    fn at(self, word: impl Position) -> Option<Type<'m>> {
        self.0.operand_definition(word).map(Type)
    }

    fn listed_from(self, word: usize) -> Types<'m> {
        Types { module: self.0.module(), ids: self.0.words().get(word..).unwrap_or_default() }
    }

    #[inline]
    pub fn number(self) -> Option<NumberType> {
        NumberType::declared_by(self.0.words())
    }

    /// A struct's members. Other types have none.
    #[inline]
    pub fn members(self) -> Types<'m> {
        self.listed_from(if self.op() == Op::TypeStruct { 2 } else { usize::MAX })
    }

    /// A vector's component, a matrix's column or an array's element.
    #[inline]
    pub fn element(self) -> Option<Type<'m>> {
        self.at(Field::Element)
    }

    /// A struct's member, or else the element, whatever the index.
    pub fn part(self, index: usize) -> Option<Type<'m>> {
        self.element().or_else(|| self.members().get(index))
    }

    /// What a vector or a matrix is made of. Any other type gives itself.
    #[inline]
    pub fn scalar(self) -> Type<'m> {
        let inside = |ty: Self, op| if ty.op() == op { ty.element().unwrap_or(ty) } else { ty };
        inside(inside(self, Op::TypeMatrix), Op::TypeVector)
    }

    /// How many components a vector has, or columns a matrix.
    pub fn component_count(self) -> Option<u32> {
        matches!(self.op(), Op::TypeVector | Op::TypeMatrix).then(|| self.0.word(Field::Length))
    }

    #[inline]
    pub fn pointee(self) -> Option<Type<'m>> {
        self.at(Field::Pointee)
    }

    #[inline]
    pub fn is_pointer(self) -> bool {
        matches!(self.op(), Op::TypePointer | Op::TypeUntypedPointerKHR)
    }

    /// A pointer's storage class, if it is a known one.
    #[inline]
    pub fn storage_class(self) -> Option<StorageClass> {
        StorageClass::from_u32(self.is_pointer().then(|| self.0.word(2))?)
    }

    /// Whether it is an array, with a length or without.
    #[inline]
    pub fn is_array(self) -> bool {
        matches!(self.op(), Op::TypeArray | Op::TypeRuntimeArray)
    }

    /// Whether it is an array or a struct.
    pub fn is_aggregate(self) -> bool {
        self.is_array() || self.op() == Op::TypeStruct
    }

    /// Whether it is a pointer that is not an address.
    #[inline]
    pub fn is_logical_pointer(self) -> bool {
        self.is_pointer()
            && self.0.word(2) != StorageClass::PhysicalStorageBuffer as u32
            && !self.0.module().summary().has_physical_addressing()
    }

    /// Whether it is a scalar, a vector or a matrix.
    pub fn is_arithmetic(self) -> bool {
        matches!(
            self.op(),
            Op::TypeBool | Op::TypeInt | Op::TypeFloat | Op::TypeVector | Op::TypeMatrix
        )
    }

    /// Whether its values are handles to resources.
    pub fn is_handle(self) -> bool {
        matches!(
            self.op(),
            Op::TypeImage
                | Op::TypeSampler
                | Op::TypeSampledImage
                | Op::TypeAccelerationStructureKHR
        )
    }

    /// Whether it is made of narrow numbers that the module may only load, store and convert.
    pub fn is_storage_only(self) -> bool {
        let needed = match self.scalar().number() {
            Some(NumberType::Integer { width: 8, .. }) => Capability::Int8,
            Some(NumberType::Integer { width: 16, .. }) => Capability::Int16,
            Some(NumberType::Float { width: 16, encoding: None }) => Capability::Float16,
            _ => return false,
        };
        let summary = self.0.module().summary();
        summary.has_capability(Capability::Shader) && !summary.has_capability(needed)
    }

    /// What it is, if this module's phis cannot carry it.
    pub fn phi_obstacle(self) -> Option<&'static str> {
        let has = |capability| self.0.module().summary().has_capability(capability);
        let is_variable_pointer = match self.storage_class() {
            Some(StorageClass::StorageBuffer) => has(Capability::VariablePointersStorageBuffer),
            Some(StorageClass::Workgroup) => has(Capability::VariablePointers),
            _ => false,
        };
        match self.op() {
            Op::TypeVoid => Some("void"),
            _ if has(Capability::BindlessTextureNV) && self.is_handle() => None,
            Op::TypeSampledImage => Some("a sampled image"),
            Op::TypeImage if has(Capability::Shader) => Some("an image"),
            Op::TypeSampler if has(Capability::Shader) => Some("a sampler"),
            _ if self.is_logical_pointer() && !is_variable_pointer => {
                Some("a pointer of this storage class, with the module's capabilities")
            }
            _ => None,
        }
    }
}
