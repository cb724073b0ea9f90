//! naga writes no `@size` or `@align`, so WGSL can put a buffer's contents at other offsets.

use std::collections::HashSet;

use naga::{GlobalVariable, Handle, Type, TypeInner};
use spvkit_core::Diagnostic;
use spvkit_core::ir::Module;

use crate::blame::{at_span, refusal};

/// Refuses unless each buffer has the same offsets and strides in `before` and in `after`.
pub fn compare(
    module: &Module,
    before: &naga::Module,
    after: &naga::Module,
) -> Result<(), Diagnostic> {
    let mut pending: Vec<_> = resource_types(before).zip(resource_types(after)).collect();
    let mut seen = HashSet::new();
    while let Some((old, new)) = pending.pop() {
        if !seen.insert((old, new)) {
            continue;
        }
        let types = (&before.types[old].inner, &after.types[new].inner);
        if let Some(message) = difference(types, &mut pending) {
            let culprit = at_span(module, before.types.get_span(old));
            let moved = refusal("wgsl-layout", culprit, message);
            return Err(moved.with_hint("legalize it for the webgpu target first"));
        }
    }
    Ok(())
}

fn resource_types(shader: &naga::Module) -> impl Iterator<Item = Handle<Type>> {
    let type_of = |variable: &GlobalVariable| variable.binding.map(|_| variable.ty);
    shader.global_variables.iter().filter_map(move |(_, variable)| type_of(variable))
}

/// Compares one level of two types, and adds their parts to `pending`.
fn difference(
    types: (&TypeInner, &TypeInner),
    pending: &mut Vec<(Handle<Type>, Handle<Type>)>,
) -> Option<String> {
    match types {
        (
            &TypeInner::Array { base: old_base, stride: old, .. },
            &TypeInner::Array { base: new_base, stride: new, .. },
        ) => {
            pending.push((old_base, new_base));
            (old != new).then(|| format!("WGSL would change an array's stride from {old} to {new}"))
        }
        (TypeInner::Struct { members: old, .. }, TypeInner::Struct { members: new, .. }) => {
            pending.extend(old.iter().zip(new).map(|(old, new)| (old.ty, new.ty)));
            let index = old.iter().zip(new).position(|(old, new)| old.offset != new.offset)?;
            let (old, new) = (old[index].offset, new[index].offset);
            Some(format!("WGSL would move member {index} from offset {old} to {new}"))
        }
        _ => None,
    }
}
