//! What each type holds at any depth, short of going through a pointer.

use spirv::Capability;

use crate::grammar::Op;
use crate::ir::{Id, IdMap, Module, NumberType};
use crate::model::Type;

pub const BOOL: u8 = 1;
/// An image, a sampler or an acceleration structure.
pub const HANDLE: u8 = 2;
/// Any type that has no bits to store, handles included.
pub const OPAQUE: u8 = 4;
pub const RUNTIME_ARRAY: u8 = 8;
/// These two are of numbers that the module's capabilities let it only load, store and convert.
pub const STORED_8: u8 = 16;
pub const STORED_16: u8 = 32;
pub const STORED: u8 = STORED_8 | STORED_16;
/// A struct that is decorated as a block.
pub const BLOCK: u8 = 64;
pub const COOPERATIVE: u8 = 128;

pub struct Contents {
    by_type: IdMap<u8>,
    /// What any type holds.
    anywhere: u8,
}

impl Contents {
    pub fn new(module: &Module) -> Self {
        Contents { by_type: module.id_map(), anywhere: 0 }
    }

    /// Must see the types in order.
    pub fn declare(&mut self, ty: Type<'_>, is_block: bool) {
        let of_element = ty.element().map_or(0, |element| self.of(element.id()));
        let of_members = ty.members().ids().fold(0, |all, member| all | self.of(member));
        let held = of_element | of_members | own(ty) | if is_block { BLOCK } else { 0 };
        if held != 0 {
            self.by_type.insert(ty.id(), held);
            self.anywhere |= held;
        }
    }

    #[inline]
    fn of(&self, ty: Id) -> u8 {
        self.by_type.get(ty).unwrap_or(0)
    }

    #[inline]
    pub fn holds(&self, ty: Id, any_of: u8) -> bool {
        self.is_anywhere(any_of) && self.of(ty) & any_of != 0
    }

    #[inline]
    pub fn is_anywhere(&self, any_of: u8) -> bool {
        self.anywhere & any_of != 0
    }
}

fn own(ty: Type<'_>) -> u8 {
    let is_bindless =
        || ty.declaration().module().summary().has_capability(Capability::BindlessTextureNV);
    match ty.op() {
        Op::TypeBool => BOOL,
        Op::TypeRuntimeArray => RUNTIME_ARRAY,
        Op::TypeInt | Op::TypeFloat if ty.is_storage_only() => {
            if ty.number().map(NumberType::width) == Some(8) { STORED_8 } else { STORED_16 }
        }
        Op::TypeCooperativeMatrixKHR | Op::TypeCooperativeMatrixNV => COOPERATIVE,
        Op::TypeAccelerationStructureKHR => HANDLE | OPAQUE,
        _ if ty.is_handle() && !is_bindless() => HANDLE | OPAQUE,
        _ => 0,
    }
}
