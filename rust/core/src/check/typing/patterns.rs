//! Sets of scalar and vector types, which can name themselves in a message.

use std::fmt;

use crate::grammar::Op;
use crate::ir::Field;
use crate::model::Type;

const BOOLS: u8 = 1;
const UNSIGNED_INTEGERS: u8 = 2;
const INTEGERS: u8 = UNSIGNED_INTEGERS | 4;
const FLOATS: u8 = 8;

pub const BOOL: Pattern = Pattern::of(BOOLS);
pub const UNSIGNED: Pattern = Pattern::of(UNSIGNED_INTEGERS);
pub const INTEGER: Pattern = Pattern::of(INTEGERS);
pub const FLOAT: Pattern = Pattern::of(FLOATS);
pub const NUMBER: Pattern = Pattern::of(INTEGERS | FLOATS);
pub const PLAIN: Pattern = Pattern::of(BOOLS | INTEGERS | FLOATS);

/// What a scalar or a vector is made of. Any other type fits no pattern.
#[derive(Clone, Copy)]
pub struct Components {
    kind: u8,
    pub width: u32,
    /// A scalar has one.
    pub count: u32,
}

impl Components {
    #[inline]
    pub fn of(ty: Type<'_>) -> Components {
        let (scalar, count) = match ty.op() {
            Op::TypeVector => (ty.element().unwrap_or(ty), ty.declaration().word(Field::Length)),
            _ => (ty, 1),
        };
        let (kind, width) = match (scalar.op(), scalar.declaration().operand_words()) {
            (Op::TypeBool, _) => (BOOLS, 0),
            (Op::TypeInt, &[width, 0]) => (UNSIGNED_INTEGERS, width),
            (Op::TypeInt, &[width, _]) => (INTEGERS & !UNSIGNED_INTEGERS, width),
            (Op::TypeFloat, &[width, ..]) => (FLOATS, width),
            _ => (0, 0),
        };
        Components { kind, width, count }
    }
}

#[derive(Clone, Copy)]
pub struct Pattern {
    kinds: u8,
    /// 0 for any.
    width: u32,
    least: u32,
    most: u32,
}

impl Pattern {
    const fn of(kinds: u8) -> Pattern {
        Pattern { kinds, width: 0, least: 1, most: u32::MAX }
    }

    pub const fn bits(self, width: u32) -> Pattern {
        Pattern { width, ..self }
    }

    pub const fn count(self, count: u32) -> Pattern {
        Pattern { least: count, most: count, ..self }
    }

    pub const fn at_least(self, least: u32) -> Pattern {
        Pattern { least, ..self }
    }

    pub const fn scalar(self) -> Pattern {
        self.count(1)
    }

    pub const fn vector(self) -> Pattern {
        self.at_least(2)
    }

    /// With as many components as another type has, and as wide.
    pub const fn like(self, other: Components) -> Pattern {
        self.count(other.count).bits(other.width)
    }

    #[inline]
    pub fn fits(self, found: Components) -> bool {
        self.kinds & found.kind != 0
            && (self.width == 0 || self.width == found.width)
            && (self.least..=self.most).contains(&found.count)
    }

    pub fn has(self, ty: Type<'_>) -> bool {
        self.fits(Components::of(ty))
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self.kinds {
            BOOLS => "Boolean",
            UNSIGNED_INTEGERS => "unsigned integer",
            INTEGERS => "integer",
            FLOATS => "float",
            kinds if kinds & BOOLS == 0 => "number",
            _ => "number or Boolean",
        };
        let noun = match self.width {
            0 => kind.to_owned(),
            width => format!("{width}-bit {kind}"),
        };
        let article = if noun.starts_with(['i', 'u', '8']) { "an" } else { "a" };
        match (self.least, self.most) {
            (1, 1) => write!(formatter, "{article} {noun}"),
            (0 | 1, _) => write!(formatter, "{article} {noun} or a vector of them"),
            (2, u32::MAX) => write!(formatter, "a vector of {noun}s"),
            (least, u32::MAX) => write!(formatter, "a vector of at least {least} {noun}s"),
            (count, _) => write!(formatter, "a vector of {count} {noun}s"),
        }
    }
}
