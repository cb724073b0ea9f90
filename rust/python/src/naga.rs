//! Validation for WebGPU, and WGSL output.

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict};
use spirv::{Decoration, StorageClass};
use spvkit_naga::{Entry, EntryPoint, Resource};

use crate::module::Module;
use crate::operands::interned;
use crate::state::number;

enum Field {
    Name(&'static str),
    Size(u32),
    Flag(bool),
}

struct Layout(Vec<(&'static str, Field)>);

impl<'py> IntoPyObject<'py> for Layout {
    type Target = PyDict;
    type Output = Bound<'py, PyDict>;
    type Error = PyErr;

    fn into_pyobject(mut self, py: Python<'py>) -> PyResult<Self::Output> {
        self.0.sort_unstable_by_key(|(name, _)| *name);
        let object = |field| match field {
            Field::Name(name) => Ok(interned(py, name).into_any()),
            Field::Size(size) => size.into_bound_py_any(py),
            Field::Flag(flag) => flag.into_bound_py_any(py),
        };
        let items =
            self.0.into_iter().map(|(name, field)| Ok((interned(py, name), object(field)?)));
        items.collect::<PyResult<Vec<_>>>()?.into_py_dict(py)
    }
}

/// Its kind, its layout, and the indices of the entry points that use it.
#[derive(IntoPyObject)]
pub struct ReflectedResource(&'static str, Layout, Vec<usize>);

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
        ReflectedResource(kind, Layout(fields), entry_points)
    }
}

#[derive(IntoPyObject)]
pub struct Reflection {
    /// Each one's name, stage and name in WGSL.
    entry_points: Vec<(String, &'static str, String)>,
    resources: Vec<ReflectedResource>,
    features: Vec<&'static str>,
    demands: Vec<(&'static str, u64)>,
}

impl From<spvkit_naga::Reflection> for Reflection {
    fn from(found: spvkit_naga::Reflection) -> Self {
        let fields = |EntryPoint { name, stage, wgsl_name }| (name, stage, wgsl_name);
        Reflection {
            entry_points: found.entry_points.into_iter().map(fields).collect(),
            resources: found.resources.into_iter().map(Into::into).collect(),
            features: found.features,
            demands: found.demands,
        }
    }
}

#[pyfunction]
pub fn validate_for_webgpu(
    py: Python<'_>,
    module: &Module,
    wgsl_only: bool,
) -> PyResult<Reflection> {
    module.bulk(py, |state| {
        let outcome = spvkit_naga::validate(&state.module, wgsl_only);
        outcome.map(Into::into).map_err(|why| state.refusal(&why))
    })
}

#[pyfunction]
pub fn reflect_for_webgpu(py: Python<'_>, module: &Module) -> PyResult<Reflection> {
    module.bulk(py, |state| {
        spvkit_naga::reflect(&state.module).map(Into::into).map_err(|why| state.refusal(&why))
    })
}

#[pyfunction]
pub fn to_wgsl(py: Python<'_>, module: &Module) -> PyResult<String> {
    module.bulk(py, |state| spvkit_naga::to_wgsl(&state.module).map_err(|why| state.refusal(&why)))
}

/// Each global variable that has a set and a binding, with those. Like naga, it ignores them on
/// inputs and outputs.
#[pyfunction]
pub fn bindings(py: Python<'_>, module: &Module) -> PyResult<Vec<(u32, (u32, u32))>> {
    module.query(py, |state| {
        if !state.module.summary().has_decoration(Decoration::Binding) {
            return Ok(Vec::new());
        }
        let (module, annotations) = state.annotations();
        let of_stages = [StorageClass::Input as u32, StorageClass::Output as u32];
        let variables = module
            .globals()
            .filter(|found| found.op().is_variable() && !of_stages.contains(&found.word(3)));
        let bound = variables.filter_map(|variable| {
            let stated = |kind| Some(annotations.decoration(module, variable.id(2), kind)?.word(3));
            let place = (stated(Decoration::DescriptorSet)?, stated(Decoration::Binding)?);
            Some((number(variable.slot()), place))
        });
        Ok(bound.collect())
    })
}
