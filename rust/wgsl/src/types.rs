//! WGSL's types.

use rustc_hash::FxHashMap;
use spvkit_core::ir::NumberType;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Scalar {
    Bool,
    I32,
    U32,
    F32,
    F16,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Ty {
    Void,
    Scalar(Scalar),
    Vector(Scalar, u8),
    /// Columns, then rows.
    Matrix(Scalar, u8, u8),
    Atomic(Scalar),
    /// A position in [`Types`].
    Defined(usize),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Definition {
    Array {
        element: Ty,
        length: Length,
    },
    Struct {
        name: Option<String>,
        members: Vec<Member>,
    },
    /// A texture or a sampler, as it is spelled.
    Handle(String),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Length {
    Fixed(u32),
    /// The position of a global. Only a workgroup variable can have such a type.
    Override(usize),
    Runtime,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Member {
    pub name: Option<String>,
    pub ty: Ty,
    pub attributes: String,
}

/// Equal definitions are one type, so a struct that SPIR-V declares twice is written once.
#[derive(Default)]
pub struct Types {
    pub definitions: Vec<Definition>,
    positions: FxHashMap<Definition, usize>,
}

impl Scalar {
    /// The number that a literal's bits stand for.
    pub fn value_of(self, bits: u32) -> f64 {
        let half = NumberType::Float { width: 16, encoding: None };
        match self {
            Scalar::I32 => (bits as i32).into(),
            Scalar::Bool | Scalar::U32 => bits.into(),
            Scalar::F32 => f32::from_bits(bits).into(),
            Scalar::F16 => half.float_of_bits(bits.into()).unwrap_or(0.0),
        }
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Scalar::I32 | Scalar::U32)
    }

    pub fn is_float(self) -> bool {
        matches!(self, Scalar::F32 | Scalar::F16)
    }
}

impl Ty {
    pub const BOOL: Ty = Ty::Scalar(Scalar::Bool);
    pub const I32: Ty = Ty::Scalar(Scalar::I32);
    pub const U32: Ty = Ty::Scalar(Scalar::U32);
    pub const F32: Ty = Ty::Scalar(Scalar::F32);

    /// A vector, or with one component a scalar.
    pub fn shaped(scalar: Scalar, count: u8) -> Ty {
        if count == 1 { Ty::Scalar(scalar) } else { Ty::Vector(scalar, count) }
    }

    pub fn scalar(self) -> Option<Scalar> {
        match self {
            Ty::Scalar(scalar) | Ty::Vector(scalar, _) | Ty::Matrix(scalar, ..) => Some(scalar),
            _ => None,
        }
    }

    /// How many components it has, if it is a vector. Otherwise 1.
    pub fn count(self) -> u8 {
        if let Ty::Vector(_, count) = self { count } else { 1 }
    }

    pub fn with_scalar(self, scalar: Scalar) -> Ty {
        Ty::shaped(scalar, self.count())
    }

    pub fn is_integer(self) -> bool {
        self.scalar().is_some_and(Scalar::is_integer)
    }
}

impl Types {
    pub fn define(&mut self, definition: Definition) -> Ty {
        let position = *self.positions.entry(definition).or_insert_with_key(|definition| {
            self.definitions.push(definition.clone());
            self.definitions.len() - 1
        });
        Ty::Defined(position)
    }

    pub fn get(&self, ty: Ty) -> Option<&Definition> {
        if let Ty::Defined(position) = ty { self.definitions.get(position) } else { None }
    }

    pub fn is_struct(&self, ty: Ty) -> bool {
        matches!(self.get(ty), Some(Definition::Struct { .. }))
    }

    /// A struct's member, or else the element, whatever the index.
    pub fn part(&self, ty: Ty, index: u32) -> Option<Ty> {
        match (ty, self.get(ty)) {
            (Ty::Vector(scalar, _), _) => Some(Ty::Scalar(scalar)),
            (Ty::Matrix(scalar, _, rows), _) => Some(Ty::Vector(scalar, rows)),
            (_, Some(Definition::Array { element, .. })) => Some(*element),
            (_, Some(Definition::Struct { members, .. })) => Some(members.get(index as usize)?.ty),
            _ => None,
        }
    }

    /// How many components, columns or elements it has at least, unless it is a runtime array.
    pub fn least_length(&self, ty: Ty) -> Option<u32> {
        match (ty, self.get(ty)) {
            (Ty::Vector(_, count) | Ty::Matrix(_, count, _), _) => Some(count.into()),
            (_, Some(Definition::Array { length: Length::Fixed(length), .. })) => Some(*length),
            (_, Some(Definition::Array { length: Length::Override(_), .. })) => Some(1),
            _ => None,
        }
    }
}
