//! Why a module did not run.

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum GpuError {
    /// There is no loader, no driver or no suitable device.
    #[error("{0}")]
    Unavailable(String),
    /// The arguments, the module and the device do not fit together. Nothing was run.
    #[error("{0}")]
    InvalidCall(String),
    /// The driver reported an error, or the time ran out.
    #[error("{0}")]
    Failed(String),
}

/// Formats a [`GpuError::InvalidCall`].
macro_rules! invalid {
    ($($argument:tt)*) => {
        $crate::GpuError::InvalidCall(format!($($argument)*))
    };
}
pub(crate) use invalid;
