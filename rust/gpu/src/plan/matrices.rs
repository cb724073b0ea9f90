//! The cooperative matrices that a device takes. Drivers crash on others.

use spirv::Scope;
use spvkit_core::grammar::Op;
use spvkit_core::ir::Module;
use spvkit_core::model::Constants;

use crate::GpuError;
use crate::error::invalid;

#[derive(Clone, Copy, Debug)]
pub struct MatrixType {
    /// 0 and 1 for the factors of a product, and 2 for its accumulator.
    pub usage: u32,
    pub rows: u32,
    pub columns: u32,
}

#[derive(Clone, Debug, Default)]
pub struct MatrixLimits {
    pub types: Vec<MatrixType>,
    pub has_workgroup_scope: bool,
    /// Whether it takes multiples of the sizes in `types`.
    pub has_flexible_sizes: bool,
    pub subgroup_size: u32,
}

impl MatrixLimits {
    /// `width` is the local size along x.
    pub(super) fn check(
        &self,
        module: &Module,
        constants: &Constants<'_>,
        width: u64,
    ) -> Result<(), GpuError> {
        for ty in module.globals().filter(|found| found.op() == Op::TypeCooperativeMatrixKHR) {
            let number = |word: usize| u32::try_from(constants.integer(ty.id(word))?).ok();
            let [Some(scope), Some(rows), Some(columns), Some(usage)] = [3, 4, 5, 6].map(number)
            else {
                continue;
            };
            if scope == Scope::Workgroup as u32 && !self.has_workgroup_scope {
                return Err(invalid!("the device lacks cooperative matrices with workgroup scope"));
            }
            let fits = |size: u32, unit: u32| {
                size == unit || (self.has_flexible_sizes && size.is_multiple_of(unit))
            };
            let is_like = |listed: &MatrixType| {
                listed.usage == usage && fits(rows, listed.rows) && fits(columns, listed.columns)
            };
            if !self.types.iter().any(is_like) {
                let id = ty.result_id();
                return Err(invalid!(
                    "the device lacks the cooperative matrix {id}, of {rows} by {columns}"
                ));
            }
            if !width.is_multiple_of(self.subgroup_size.into()) {
                return Err(invalid!(
                    "cooperative matrices need whole subgroups of {}, and the local size along x \
                     is {width}",
                    self.subgroup_size
                ));
            }
        }
        Ok(())
    }
}
