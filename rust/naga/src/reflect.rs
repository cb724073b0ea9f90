//! What a host needs to know of a shader, as naga, and so wgpu, sees it.

use naga::common::wgsl::ToWgsl;
use naga::valid::ModuleInfo;
use naga::{
    AddressSpace, Binding, FastHashSet, GlobalVariable, Handle, ImageClass, ImageDimension,
    ScalarKind, ShaderStage, StorageAccess, TypeInner,
};

use crate::features::Validated;
use crate::names;

pub struct Reflection {
    /// In the order of their functions.
    pub entry_points: Vec<EntryPoint>,
    pub resources: Vec<Resource>,
    /// The optional features that it needs.
    pub features: Vec<&'static str>,
    /// How much it takes of some device limits.
    pub demands: Vec<(&'static str, u64)>,
}

impl Reflection {
    pub(crate) fn new(shader: &naga::Module, Validated { info, features }: Validated) -> Self {
        let entries = shader.entry_points.iter().zip(names::of_entry_points(shader));
        let describe = |(entry, name): (&naga::EntryPoint, names::EntryName)| EntryPoint {
            name: entry.name.clone(),
            stage: match entry.stage {
                ShaderStage::Vertex => "vertex",
                ShaderStage::Fragment => "fragment",
                _ => "compute",
            },
            wgsl_name: name.kept,
        };
        Reflection {
            entry_points: entries.map(describe).collect(),
            resources: resources(shader, &info),
            features,
            demands: demands(shader, &info),
        }
    }
}

pub struct EntryPoint {
    pub name: String,
    pub stage: &'static str,
    pub wgsl_name: String,
}

/// The fields of a bind group layout entry, with WebGPU's spellings.
pub enum Entry {
    Buffer { kind: &'static str, min_binding_size: u32 },
    Sampler { kind: &'static str },
    Texture { sample_type: &'static str, view_dimension: &'static str, multisampled: bool },
    StorageTexture { access: &'static str, format: &'static str, view_dimension: &'static str },
}

pub struct Resource {
    /// Nothing for a type that no layout has, which only an unused variable can be of.
    pub entry: Option<Entry>,
    /// The indices of the entry points that use it.
    pub entry_points: Vec<usize>,
}

/// One for each variable that has a set and a binding, in the module's order.
fn resources(shader: &naga::Module, info: &ModuleInfo) -> Vec<Resource> {
    let bound = shader.global_variables.iter().filter(|(_, variable)| variable.binding.is_some());
    let mut partners = Partners::default();
    for key in (0..shader.entry_points.len()).flat_map(|at| &info.get_entry_point(at).sampling_set)
    {
        partners.sampled.insert(key.image);
        if !is_float(&shader.types[shader.global_variables[key.image].ty].inner) {
            partners.cannot_filter.insert(key.sampler);
        }
    }
    let describe = |(handle, _)| Resource {
        entry: entry(shader, &partners, handle),
        entry_points: (0..shader.entry_points.len())
            .filter(|&index| !info.get_entry_point(index)[handle].is_empty())
            .collect(),
    };
    bound.map(describe).collect()
}

/// What follows from the pairs of a texture and a sampler.
#[derive(Default)]
struct Partners {
    sampled: FastHashSet<Handle<GlobalVariable>>,
    cannot_filter: FastHashSet<Handle<GlobalVariable>>,
}

fn entry(
    shader: &naga::Module,
    partners: &Partners,
    handle: Handle<GlobalVariable>,
) -> Option<Entry> {
    let type_of =
        |handle: Handle<GlobalVariable>| &shader.types[shader.global_variables[handle].ty].inner;
    let buffer =
        |kind| Entry::Buffer { kind, min_binding_size: type_of(handle).size(shader.to_ctx()) };
    Some(match (shader.global_variables[handle].space, type_of(handle)) {
        (AddressSpace::Uniform, _) => buffer("uniform"),
        (AddressSpace::Storage { access }, _) if access == StorageAccess::LOAD => {
            buffer("read-only-storage")
        }
        (AddressSpace::Storage { .. }, _) => buffer("storage"),
        (_, TypeInner::Sampler { comparison: true }) => Entry::Sampler { kind: "comparison" },
        (_, TypeInner::Sampler { .. }) => {
            let cannot_filter = partners.cannot_filter.contains(&handle);
            Entry::Sampler { kind: if cannot_filter { "non-filtering" } else { "filtering" } }
        }
        (_, &TypeInner::Image { dim, arrayed, class }) => {
            texture(class, view_dimension(dim, arrayed), partners.sampled.contains(&handle))?
        }
        _ => return None,
    })
}

fn is_float(image: &TypeInner) -> bool {
    matches!(
        image,
        TypeInner::Image { class: ImageClass::Sampled { kind: ScalarKind::Float, .. }, .. }
    )
}

fn texture(class: ImageClass, view_dimension: &'static str, has_sampler: bool) -> Option<Entry> {
    let (sample_type, multisampled) = match class {
        ImageClass::Sampled { kind: ScalarKind::Sint, multi } => ("sint", multi),
        ImageClass::Sampled { kind: ScalarKind::Uint, multi } => ("uint", multi),
        ImageClass::Sampled { multi, .. } if has_sampler => ("float", multi),
        // This takes filterable formats too.
        ImageClass::Sampled { multi, .. } => ("unfilterable-float", multi),
        ImageClass::Depth { multi } => ("depth", multi),
        ImageClass::Storage { format, access } => {
            let access = match access & (StorageAccess::LOAD | StorageAccess::STORE) {
                StorageAccess::LOAD => "read-only",
                StorageAccess::STORE => "write-only",
                _ => "read-write",
            };
            return Some(Entry::StorageTexture {
                access,
                format: format.to_wgsl(),
                view_dimension,
            });
        }
        ImageClass::External => return None,
    };
    Some(Entry::Texture { sample_type, view_dimension, multisampled })
}

fn view_dimension(dimension: ImageDimension, is_arrayed: bool) -> &'static str {
    match (dimension, is_arrayed) {
        (ImageDimension::D1, _) => "1d",
        (ImageDimension::D2, false) => "2d",
        (ImageDimension::D2, true) => "2d-array",
        (ImageDimension::D3, _) => "3d",
        (ImageDimension::Cube, false) => "cube",
        (ImageDimension::Cube, true) => "cube-array",
    }
}

/// How much of each device limit, other than those on resources, the entry points take.
fn demands(shader: &naga::Module, info: &ModuleInfo) -> Vec<(&'static str, u64)> {
    let mut demands = Vec::new();
    for (index, entry_point) in shader.entry_points.iter().enumerate() {
        let function = &entry_point.function;
        let arguments =
            function.arguments.iter().map(|given| locations(shader, given.ty, &given.binding));
        let inputs = arguments.max().unwrap_or(0);
        let outputs = function
            .result
            .as_ref()
            .map_or(0, |result| locations(shader, result.ty, &result.binding));
        let [x, y, z] = entry_point.workgroup_size.map(u64::from);
        demands.extend(match entry_point.stage {
            ShaderStage::Vertex => {
                vec![("maxVertexAttributes", inputs), ("maxInterStageShaderVariables", outputs)]
            }
            ShaderStage::Fragment => {
                vec![("maxInterStageShaderVariables", inputs), ("maxColorAttachments", outputs)]
            }
            _ => vec![
                ("maxComputeWorkgroupSizeX", x),
                ("maxComputeWorkgroupSizeY", y),
                ("maxComputeWorkgroupSizeZ", z),
                ("maxComputeInvocationsPerWorkgroup", (x * y).saturating_mul(z)),
                ("maxComputeWorkgroupStorageSize", workgroup_bytes(shader, info, index)),
            ],
        });
    }
    demands
}

/// One more than the highest location of a value or its members.
fn locations(shader: &naga::Module, ty: Handle<naga::Type>, binding: &Option<Binding>) -> u64 {
    let end = |binding: &Option<Binding>| match binding {
        Some(Binding::Location { location, .. }) => u64::from(*location) + 1,
        _ => 0,
    };
    match &shader.types[ty].inner {
        TypeInner::Struct { members, .. } => {
            members.iter().map(|member| end(&member.binding)).max().unwrap_or(0)
        }
        _ => end(binding),
    }
}

fn workgroup_bytes(shader: &naga::Module, info: &ModuleInfo, index: usize) -> u64 {
    let used = shader.global_variables.iter().filter(|&(handle, variable)| {
        variable.space == AddressSpace::WorkGroup && !info.get_entry_point(index)[handle].is_empty()
    });
    let sizes = used.map(|(_, variable)| shader.types[variable.ty].inner.size(shader.to_ctx()));
    sizes.map(|size| u64::from(size).next_multiple_of(16)).sum()
}
