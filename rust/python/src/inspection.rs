//! Queries behind `spvkit cfg` and the diffs between passes.

use pyo3::prelude::*;
use spvkit_core::text;

use crate::module::Module;
use crate::state::number;

#[derive(IntoPyObject)]
pub struct BlockFault {
    code: &'static str,
    message: String,
    block: u32,
    instruction: u32,
    /// The block that the faulty edge leads to, if the fault is one edge.
    target: Option<u32>,
}

/// The faults that `check` finds inside blocks.
#[pyfunction]
pub fn block_faults(py: Python<'_>, module: &Module) -> PyResult<Vec<BlockFault>> {
    module.bulk(py, |state| {
        let (problems, names) = (state.problems(), state.names());
        let faults = problems.iter().filter_map(|problem| {
            let subject = state.module.try_get(problem.instruction?)?;
            let target = problem.target.and_then(|id| state.module.definition(id));
            Some(BlockFault {
                code: problem.code,
                message: problem.named_message(|id| names.id(id)),
                block: number(subject.block()?),
                instruction: number(subject.slot()),
                target: target.map(|label| number(label.slot())),
            })
        });
        Ok(faults.collect())
    })
}

/// Disassembles one module again and again, with the same spelling for the same definition.
#[pyclass(module = "spvkit._native")]
pub struct StableNames(text::StableNames);

#[pymethods]
impl StableNames {
    #[new]
    fn new() -> StableNames {
        StableNames(text::StableNames::default())
    }

    fn disassemble(&mut self, py: Python<'_>, module: &Module) -> PyResult<String> {
        module.bulk(py, |state| Ok(self.0.disassemble(&state.module)))
    }
}
