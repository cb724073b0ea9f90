//! Entry points, and what the device can run at all.

use spirv::{Capability, ExecutionModel};
use spvkit_core::grammar::Op;
use spvkit_core::ir::Version;

use super::shader::Shader;
use crate::Dispatch;

#[test]
fn an_entry_point_is_named_unless_it_is_the_only_compute_one() {
    let named = |name: &str| Dispatch { entry_point: Some(name.to_owned()), ..Dispatch::default() };
    let mut shader = Shader::new();
    shader.entry_point(ExecutionModel::Fragment, "paint");
    assert_eq!(shader.plan(&Dispatch::default()).unwrap().entry_point, c"main");
    shader.assert_refuses(&named("paint"), "no compute entry point 'paint'; it has 'main'");
    shader.entry_point(ExecutionModel::GLCompute, "other");
    shader.assert_refuses(&Dispatch::default(), "name one of 'main', 'other'");
    assert_eq!(shader.plan(&named("other")).unwrap().entry_point, c"other");
}

#[test]
fn a_module_that_is_no_compute_shader_is_refused() {
    let mut shader = Shader::bare();
    shader.assert_refuses(&Dispatch::default(), "no compute entry point");
    shader.entry_point(ExecutionModel::GLCompute, "main");
    shader.assert_refuses(&Dispatch::default(), "no local size");
    shader.add(Op::Capability, &[Capability::Kernel as u32]);
    shader.assert_refuses(&Dispatch::default(), "Kernel");
}

#[test]
fn the_device_must_have_the_version_and_the_capabilities() {
    let mut shader = Shader::new();
    shader.version = Version::new(1, 6);
    shader.assert_refuses(&Dispatch::default(), "SPIR-V 1.6, and the device takes 1.5");
    shader.version = Version::new(1, 5);
    shader.assert_accepts(&Dispatch::default());
    shader.add(Op::Capability, &[Capability::Float64 as u32]);
    shader.assert_refuses(&Dispatch::default(), "Float64");
}

#[test]
fn group_counts_and_local_sizes_stay_within_the_limits() {
    let groups = |groups| Dispatch { groups, ..Dispatch::default() };
    Shader::with_local_size([2, 1, 64]).assert_accepts(&groups([100, 0, 10]));
    Shader::new().assert_refuses(&groups([1, 1, 11]), "group counts [1, 1, 11]");
    let refusals = [([1, 1, 65], "[128, 128, 64]"), ([43, 3, 1], "129"), ([1, 0, 1], "of 0")];
    for (size, reason) in refusals {
        Shader::with_local_size(size).assert_refuses(&Dispatch::default(), reason);
    }
}
