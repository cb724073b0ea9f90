//! Specialization values, and the sizes that depend on them.

use spirv::{BuiltIn, Decoration, ExecutionMode, ExecutionModel, StorageClass};
use spvkit_core::grammar::Op;

use super::shader::{MAIN, Shader};
use crate::SpecValue::{Bool, Float, Int};
use crate::{Dispatch, SpecValue};

fn with_values(values: &[(u32, SpecValue)]) -> Dispatch {
    Dispatch { specialization: values.to_vec(), ..Dispatch::default() }
}

/// SpecIds 0 to 4 are a boolean, an `i8`, a `u64`, an `f32` and an `f64`.
fn one_of_each() -> Shader {
    let mut shader = Shader::new();
    let boolean = shader.declare(Op::TypeBool, &[]);
    shader.spec_constant(0, Op::SpecConstantFalse, &[boolean]);
    let numbers: [(Op, &[u32]); 4] = [
        (Op::TypeInt, &[8, 1]),
        (Op::TypeInt, &[64, 0]),
        (Op::TypeFloat, &[32]),
        (Op::TypeFloat, &[64]),
    ];
    for (spec_id, (op, operands)) in (1..).zip(numbers) {
        let mut constant = vec![shader.declare(op, operands)];
        constant.resize(1 + operands[0].div_ceil(32) as usize, 0);
        shader.spec_constant(spec_id, Op::SpecConstant, &constant);
    }
    shader
}

#[test]
fn values_take_the_declared_type() {
    let values = [Bool(true), Int(-128), Int(u64::MAX.into()), Int(3), Float(0.1)];
    let values: Vec<_> = (0..).zip(values).collect();
    let plan = one_of_each().plan(&with_values(&values)).unwrap();
    let expected: [&[u8]; 5] =
        [&1u32.to_ne_bytes(), &[0x80], &[0xff; 8], &3f32.to_ne_bytes(), &0.1f64.to_ne_bytes()];
    assert_eq!(plan.specialization.entries.into_values().collect::<Vec<_>>(), expected);
}

#[test]
fn values_that_do_not_fit_are_refused() {
    let shader = one_of_each();
    let cases = [
        (0, Int(1), "a boolean"),
        (1, Int(128), "a signed 8-bit integer and cannot take 128"),
        (1, Int(-129), "cannot take -129"),
        (1, Float(1.0), "cannot take 1.0"),
        (2, Int(-1), "an unsigned 64-bit integer"),
        (2, Int(1 << 64), "an unsigned 64-bit integer"),
        (3, Float(1e39), "a float of 32 bits"),
        (4, Bool(true), "cannot take true"),
        (5, Int(0), "does not declare SpecId 5; it declares 0, 1, 2, 3, 4"),
    ];
    for (spec_id, value, reason) in cases {
        shader.assert_refuses(&with_values(&[(spec_id, value)]), reason);
    }
    shader.assert_refuses(&with_values(&[(1, Int(0)), (1, Int(0))]), "twice");
}

#[test]
fn constants_that_share_a_spec_id_must_agree() {
    let mut shader = one_of_each();
    shader.spec_constant(1, Op::SpecConstant, &[shader.uint, 0]);
    shader.assert_refuses(&with_values(&[(1, Int(1))]), "share SpecId 1");
}

#[test]
fn a_workgroup_size_constant_overrides_the_execution_mode() {
    let mut shader = Shader::with_local_size([1000, 1, 1]);
    let vector = shader.declare(Op::TypeVector, &[shader.uint, 3]);
    let width = shader.spec_constant(0, Op::SpecConstant, &[shader.uint, 1]);
    let one = shader.constant(1);
    let size = shader.declare(Op::SpecConstantComposite, &[vector, width, one, one]);
    shader.decorate(size, Decoration::BuiltIn, &[BuiltIn::WorkgroupSize as u32]);
    shader.assert_accepts(&with_values(&[(0, Int(128))]));
    shader.assert_refuses(&with_values(&[(0, Int(129))]), "local size [129, 1, 1]");
}

#[test]
fn a_local_size_is_computed_from_its_ids() {
    let mut shader = Shader::bare();
    shader.entry_point(ExecutionModel::GLCompute, "main");
    let divisor = shader.spec_constant(0, Op::SpecConstant, &[shader.uint, 2]);
    let (total, one) = (shader.constant(256), shader.constant(1));
    let width =
        shader.declare(Op::SpecConstantOp, &[shader.uint, Op::UDiv.0.into(), total, divisor]);
    shader.add(Op::ExecutionModeId, &[MAIN, ExecutionMode::LocalSizeId as u32, width, one, one]);
    shader.assert_accepts(&Dispatch::default());
    shader.assert_refuses(&with_values(&[(0, Int(1))]), "local size [256, 1, 1]");
    shader.assert_refuses(&with_values(&[(0, Int(0))]), "has a dimension of 0");
    shader.limits.has_local_size_id = false;
    shader.assert_refuses(&Dispatch::default(), "maintenance4");
}

#[test]
fn an_array_is_as_long_as_its_specialized_length() {
    let mut shader = Shader::new();
    let int = shader.declare(Op::TypeInt, &[32, 1]);
    let pair = shader.declare(Op::TypeVector, &[int, 2]);
    let count = shader.spec_constant(0, Op::SpecConstant, &[int, 1]);
    let two = shader.declare(Op::Constant, &[int, 2]);
    let both = shader.declare(Op::SpecConstantComposite, &[pair, two, count]);
    let second = shader.declare(Op::SpecConstantOp, &[int, Op::CompositeExtract.0.into(), both, 1]);
    let length = shader.declare(Op::SpecConstantOp, &[int, Op::IMul.0.into(), second, two]);
    let array = shader.declare(Op::TypeArray, &[int, length]);
    let variable = shader.variable(StorageClass::Workgroup, array);
    shader.load(variable);
    shader.assert_accepts(&with_values(&[(0, Int(128))]));
    shader.assert_refuses(&with_values(&[(0, Int(129))]), "at least 1032 bytes");
    shader.assert_refuses(&with_values(&[(0, Int(0))]), "a length of 0");
    shader.assert_refuses(&with_values(&[(0, Int(-1))]), "a length of -2");
}
