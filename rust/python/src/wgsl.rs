//! Validation for WebGPU, and WGSL output.

use std::collections::BTreeMap;

use pyo3::prelude::*;
use spvkit_wgsl::{Entry, Resource};

use crate::module::Module;

#[derive(IntoPyObject)]
enum Field {
    Name(&'static str),
    Size(u32),
    Flag(bool),
}

#[derive(IntoPyObject)]
pub struct ReflectedResource {
    kind: &'static str,
    layout: BTreeMap<&'static str, Field>,
    entry_points: Vec<usize>,
}

impl From<Resource> for ReflectedResource {
    fn from(Resource { entry, entry_points }: Resource) -> Self {
        use Field::{Flag, Name, Size};
        let (kind, fields) = match entry {
            None => ("unknown", vec![]),
            Some(Entry::Buffer { kind, min_binding_size }) => {
                ("buffer", vec![("type", Name(kind)), ("min_binding_size", Size(min_binding_size))])
            }
            Some(Entry::Sampler { kind }) => ("sampler", vec![("type", Name(kind))]),
            Some(Entry::Texture { sample_type, view_dimension, multisampled }) => (
                "texture",
                vec![
                    ("sample_type", Name(sample_type)),
                    ("view_dimension", Name(view_dimension)),
                    ("multisampled", Flag(multisampled)),
                ],
            ),
            Some(Entry::StorageTexture { access, format, view_dimension }) => (
                "storage_texture",
                vec![
                    ("access", Name(access)),
                    ("format", Name(format)),
                    ("view_dimension", Name(view_dimension)),
                ],
            ),
        };
        ReflectedResource { kind, layout: fields.into_iter().collect(), entry_points }
    }
}

#[derive(IntoPyObject)]
pub struct Verdict {
    features: Vec<&'static str>,
    resources: Vec<ReflectedResource>,
    demands: Vec<(&'static str, u64)>,
}

#[pyfunction]
pub fn validate_for_webgpu(py: Python<'_>, module: &Module, wgsl_only: bool) -> PyResult<Verdict> {
    module.bulk(py, |state| {
        let spvkit_wgsl::Verdict { features, resources, demands } =
            spvkit_wgsl::validate(&state.module, wgsl_only).map_err(|why| state.refusal(&why))?;
        Ok(Verdict {
            features,
            resources: resources.into_iter().map(Into::into).collect(),
            demands,
        })
    })
}

#[pyfunction]
pub fn reflect_for_webgpu(py: Python<'_>, module: &Module) -> PyResult<Vec<ReflectedResource>> {
    module.bulk(py, |state| {
        let resources = spvkit_wgsl::reflect(&state.module).map_err(|why| state.refusal(&why))?;
        Ok(resources.into_iter().map(Into::into).collect())
    })
}

/// The text, and each entry point's old and new name.
#[pyfunction]
pub fn to_wgsl(py: Python<'_>, module: &Module) -> PyResult<(String, Vec<(String, String)>)> {
    module.bulk(py, |state| {
        let wgsl = spvkit_wgsl::to_wgsl(&state.module).map_err(|why| state.refusal(&why))?;
        Ok((wgsl.text, wgsl.entry_points))
    })
}
