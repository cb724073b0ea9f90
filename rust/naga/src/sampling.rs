//! Puts back Centroid and Sample, which naga's reader loses under perspective interpolation.

use naga::{Binding, FastHashMap, Interpolation, Sampling, ShaderStage, TypeInner};
use spirv::{Decoration, ExecutionModel, StorageClass};
use spvkit_core::ir::{Annotations, Instruction, Module};

pub fn restore(module: &Module, shader: &mut naga::Module) {
    let decorations = [Decoration::Centroid, Decoration::Sample];
    if !decorations.into_iter().any(|one| module.summary().has_decoration(one)) {
        return;
    }
    let annotations = Annotations::new(module);
    let sources: FastHashMap<_, _> =
        module.entry_points().map(|one| ((one.word(1), one.string(3)), one)).collect();
    for entry in &mut shader.entry_points {
        let (model, class) = match entry.stage {
            ShaderStage::Vertex => (ExecutionModel::Vertex, StorageClass::Output),
            ShaderStage::Fragment => (ExecutionModel::Fragment, StorageClass::Input),
            _ => continue,
        };
        let Some(&source) = sources.get(&(model as u32, entry.name.clone())) else { continue };
        let wanted = samplings(source, class, &annotations);
        if entry.stage == ShaderStage::Fragment {
            entry.function.arguments.iter_mut().for_each(|one| apply(&mut one.binding, &wanted));
        } else if let Some(result) = &entry.function.result {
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
fn samplings(
    entry: Instruction<'_>,
    class: StorageClass,
    annotations: &Annotations,
) -> FastHashMap<u32, Sampling> {
    let mut found = FastHashMap::default();
    entry.each_use_word(|word| {
        let decoration = |kind| annotations.decoration(entry.module(), entry.id(word), kind);
        let is_varying =
            entry.operand_definition(word).is_some_and(|one| one.word(3) == class as u32);
        let sampling = (decoration(Decoration::Sample).map(|_| Sampling::Sample))
            .or(decoration(Decoration::Centroid).map(|_| Sampling::Centroid));
        let location = decoration(Decoration::Location).filter(|_| is_varying);
        found.extend(location.map(|location| location.word(3)).zip(sampling));
    });
    found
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
