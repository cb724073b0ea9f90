//! Questions about types.

use spirv::{Capability, StorageClass};

use super::Instruction;
use crate::grammar::Op;

/// A scalar type, as far as it decides how a literal is stored and spelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NumberType {
    Integer {
        width: u32,
        signed: bool,
    },
    /// `encoding` is an `FPEncoding`, or none for IEEE 754.
    Float {
        width: u32,
        encoding: Option<u32>,
    },
}

impl NumberType {
    /// The type that these words declare, if it is a number.
    #[inline]
    pub fn declared_by(words: &[u32]) -> Option<NumberType> {
        match (Op::of(*words.first()?), words.get(2..)?) {
            (Op::TypeInt, &[width, signed]) => {
                Some(NumberType::Integer { width, signed: signed != 0 })
            }
            (Op::TypeFloat, &[width, ref rest @ ..]) => {
                Some(NumberType::Float { width, encoding: rest.first().copied() })
            }
            _ => None,
        }
    }

    pub fn width(self) -> u32 {
        let (NumberType::Integer { width, .. } | NumberType::Float { width, .. }) = self;
        width
    }

    pub fn word_count(self) -> usize {
        self.width().div_ceil(32).max(1) as usize
    }
}

impl Instruction<'_> {
    /// The type of its `TypedNumber` operands: the selector's for a switch, else the result's.
    #[inline]
    pub fn literal_type(self) -> Option<NumberType> {
        let value = if self.op() == Op::Switch { self.operand_definition(1)? } else { self };
        NumberType::declared_by(value.type_definition()?.words())
    }

    /// For a pointer type, its storage class.
    pub fn pointer_storage_class(self) -> Option<u32> {
        matches!(self.op(), Op::TypePointer | Op::TypeUntypedPointerKHR).then(|| self.word(2))
    }

    /// For a type, whether it is a pointer that is not an address.
    pub fn is_logical_pointer(self) -> bool {
        let is_logical = |class| class != StorageClass::PhysicalStorageBuffer as u32;
        self.pointer_storage_class().is_some_and(is_logical)
            && !self.module.summary().has_physical_addressing()
    }

    /// For a type, whether it is a scalar, a vector or a matrix.
    pub fn is_arithmetic(self) -> bool {
        matches!(
            self.op(),
            Op::TypeBool | Op::TypeInt | Op::TypeFloat | Op::TypeVector | Op::TypeMatrix
        )
    }

    /// For a type, whether its values are handles to resources.
    pub fn is_handle(self) -> bool {
        matches!(
            self.op(),
            Op::TypeImage
                | Op::TypeSampler
                | Op::TypeSampledImage
                | Op::TypeAccelerationStructureKHR
        )
    }

    /// For a type, whether it is made of narrow numbers that the module may only load, store and
    /// convert.
    pub fn is_storage_only(self) -> bool {
        let mut scalar = self;
        for container in [Op::TypeMatrix, Op::TypeVector] {
            if scalar.op() == container {
                scalar = scalar.operand_definition(2).unwrap_or(scalar);
            }
        }
        let needed = match NumberType::declared_by(scalar.words()) {
            Some(NumberType::Integer { width: 8, .. }) => Capability::Int8,
            Some(NumberType::Integer { width: 16, .. }) => Capability::Int16,
            Some(NumberType::Float { width: 16, encoding: None }) => Capability::Float16,
            _ => return false,
        };
        let summary = self.module.summary();
        summary.has_capability(Capability::Shader) && !summary.has_capability(needed)
    }

    /// For a type that this module's phis cannot carry, what it is.
    pub fn phi_obstacle(self) -> Option<&'static str> {
        let has = |capability| self.module.summary().has_capability(capability);
        let is_variable_pointer =
            match self.pointer_storage_class().and_then(StorageClass::from_u32) {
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
