//! The arguments of a dispatch.

use std::fmt;
use std::time::Duration;

#[derive(Clone, Debug, PartialEq)]
pub struct Dispatch {
    /// May be left out when the module has one compute entry point.
    pub entry_point: Option<String>,
    pub groups: [u32; 3],
    pub buffers: Vec<Buffer>,
    pub push_constants: Vec<u8>,
    /// Values by `SpecId`. The other constants keep their defaults.
    pub specialization: Vec<(u32, SpecValue)>,
    /// How long to wait for the device. Compiling the module does not count.
    pub timeout: Duration,
}

impl Default for Dispatch {
    fn default() -> Dispatch {
        Dispatch {
            entry_point: None,
            groups: [1; 3],
            buffers: Vec::new(),
            push_constants: Vec::new(),
            specialization: Vec::new(),
            timeout: Duration::from_secs(60),
        }
    }
}

/// A storage or uniform buffer; the module says which.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Buffer {
    pub set: u32,
    pub binding: u32,
    /// For a storage buffer, a successful dispatch overwrites it with the result.
    pub data: Vec<u8>,
}

/// A value for a specialization constant. An integer also serves for a float constant.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SpecValue {
    Bool(bool),
    Int(i128),
    Float(f64),
}

impl fmt::Display for SpecValue {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            SpecValue::Bool(value) => write!(formatter, "{value}"),
            SpecValue::Int(value) => write!(formatter, "{value}"),
            SpecValue::Float(value) => write!(formatter, "{value:?}"),
        }
    }
}
