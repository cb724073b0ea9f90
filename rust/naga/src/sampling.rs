//! Puts back Centroid and Sample, which naga's reader loses under perspective interpolation.

use naga::{Binding, FastHashMap, Interpolation, Sampling, ShaderStage, TypeInner};
use spirv::Decoration;
use spvkit_core::ir::{Annotations, Module};
use spvkit_core::model::EntryPoint;

use crate::read::execution_model;

pub fn restore(module: &Module, shader: &mut naga::Module) {
    let decorations = [Decoration::Centroid, Decoration::Sample];
    if !decorations.into_iter().any(|one| module.summary().has_decoration(one)) {
        return;
    }
    let annotations = Annotations::new(module);
    let declared = EntryPoint::all(module, &annotations);
    let sources: FastHashMap<_, _> =
        declared.iter().map(|one| ((one.model, one.name()), one)).collect();
    for entry in &mut shader.entry_points {
        let key = (Some(execution_model(entry)), entry.name.clone());
        let Some(source) = sources.get(&key) else { continue };
        let wanted = samplings(source, entry.stage == ShaderStage::Vertex);
        if entry.stage == ShaderStage::Fragment {
            entry.function.arguments.iter_mut().for_each(|one| apply(&mut one.binding, &wanted));
        } else if let (ShaderStage::Vertex, Some(result)) = (entry.stage, &entry.function.result) {
            let mut outputs = shader.types[result.ty].clone();
            if let TypeInner::Struct { members, .. } = &mut outputs.inner {
                members.iter_mut().for_each(|member| apply(&mut member.binding, &wanted));
            }
            // Another entry point may return the old struct, so this one gets its own.
            let (old, new) = (result.ty, shader.types.insert(outputs, naga::Span::UNDEFINED));
            retype_result(&mut entry.function, old, new);
        }
    }
}

/// The locations of an entry point that ask for a sampling.
fn samplings(entry: &EntryPoint<'_>, of_outputs: bool) -> FastHashMap<u32, Sampling> {
    let varyings = entry.stage_variables().filter(|one| one.is_output == of_outputs);
    let sampling = |decoration| match decoration {
        Decoration::Sample => Sampling::Sample,
        _ => Sampling::Centroid,
    };
    varyings.filter_map(|one| one.location.zip(one.sampling.map(sampling))).collect()
}

fn apply(binding: &mut Option<Binding>, wanted: &FastHashMap<u32, Sampling>) {
    if let Some(Binding::Location {
        location,
        interpolation: Some(Interpolation::Perspective),
        sampling,
        ..
    }) = binding
        && let Some(&found) = wanted.get(&*location)
    {
        *sampling = Some(found);
    }
}

fn retype_result(
    wrapper: &mut naga::Function,
    old: naga::Handle<naga::Type>,
    new: naga::Handle<naga::Type>,
) {
    wrapper.result.iter_mut().for_each(|result| result.ty = new);
    for (_, expression) in wrapper.expressions.iter_mut() {
        if let naga::Expression::Compose { ty, .. } = expression
            && *ty == old
        {
            *ty = new;
        }
    }
}
