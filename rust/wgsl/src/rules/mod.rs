//! What WGSL demands and SPIR-V does not, apart from uniformity.

mod constants;
mod exits;
mod jumps;
mod nesting;

use rustc_hash::FxHashSet;
use spvkit_core::Diagnostic;

use crate::tree::{Expr, Function, Global, Kind, Space, Statement, each_expression};
use crate::types::Types;

/// Leaves only the jumps and the depth of nesting that WGSL has.
pub fn restrict_control_flow(function: &mut Function) -> Result<(), Diagnostic> {
    jumps::leave_one_construct_at_a_time(function);
    nesting::limit_nesting(function)?;
    exits::add_missing_exits(function);
    Ok(())
}

/// What has to wait until no more values move.
pub fn finish(function: &mut Function, globals: &[Global], types: &Types) {
    constants::defer_what_could_fail(function, globals, types);
    keep_resources(function, globals);
}

/// An automatic layout has only the resources that the text names, and the host binds them all.
fn keep_resources(function: &mut Function, globals: &[Global]) {
    let mut named = FxHashSet::default();
    each_expression(&function.body, &mut |part| {
        if let Kind::Global(global) = part.kind {
            named.insert(global);
        }
    });
    let mentions = function.resources.iter().filter(|one| !named.contains(*one)).map(|&global| {
        let resource = Expr::leaf(globals[global].ty, Kind::Global(global));
        let is_handle = matches!(globals[global].space, Space::Handle { .. });
        Statement::Eval(if is_handle { resource } else { resource.address() }).into()
    });
    function.body.splice(0..0, mentions);
}
