//! Buffers and push constants against what the module declares.

use spirv::Decoration;
use spirv::StorageClass::{PushConstant, StorageBuffer, Uniform, UniformConstant};
use spvkit_core::grammar::Op;
use spvkit_core::ir::encode_string;

use super::shader::{Shader, with_buffers};
use crate::Dispatch;
use crate::plan::BufferKind;

#[test]
fn the_module_decides_the_kind_of_each_buffer() {
    let mut shader = Shader::new();
    shader.word_buffer(StorageBuffer, [0, 0]);
    shader.word_buffer(Uniform, [0, 1]);
    let legacy = shader.block(Decoration::BufferBlock, &[(shader.uint, 0)]);
    shader.descriptor(Uniform, legacy, [2, 0]);
    let plan = shader.plan(&with_buffers(&[(0, 1, 4), (2, 0, 4), (0, 0, 4)])).unwrap();
    assert_eq!(plan.buffer_kinds, [BufferKind::Uniform, BufferKind::Storage, BufferKind::Storage]);
}

#[test]
fn a_buffer_is_required_once_a_callee_uses_it() {
    let mut shader = Shader::new();
    let variable = shader.word_buffer(StorageBuffer, [1, 2]);
    let mut name = vec![variable];
    encode_string(b"sums", &mut name);
    shader.add(Op::Name, &name);
    shader.assert_accepts(&Dispatch::default());
    shader.load(variable);
    shader.assert_refuses(&Dispatch::default(), "storage buffer 'sums' at set 1 binding 2");
    shader.assert_accepts(&with_buffers(&[(1, 2, 4)]));
}

#[test]
fn undeclared_repeated_and_empty_buffers_are_refused() {
    let mut shader = Shader::new();
    shader.word_buffer(StorageBuffer, [0, 0]);
    shader.assert_refuses(&with_buffers(&[(0, 1, 4)]), "binding 1; it declares set 0 binding 0");
    shader.assert_refuses(&with_buffers(&[(0, 0, 4), (0, 0, 4)]), "twice");
    shader.assert_refuses(&with_buffers(&[(0, 0, 0)]), "empty");
}

#[test]
fn a_used_variable_needs_a_binding() {
    let mut shader = Shader::new();
    let block = shader.block(Decoration::Block, &[(shader.uint, 0)]);
    let variable = shader.variable(StorageBuffer, block);
    shader.assert_accepts(&Dispatch::default());
    shader.load(variable);
    shader.assert_refuses(&Dispatch::default(), "lacks a DescriptorSet or Binding");
}

#[test]
fn among_aliases_the_used_one_decides() {
    let mut shader = Shader::new();
    let storage = shader.word_buffer(StorageBuffer, [0, 0]);
    let uniform = shader.word_buffer(Uniform, [0, 0]);
    let call = with_buffers(&[(0, 0, 4)]);
    shader.load(uniform);
    assert_eq!(shader.plan(&call).unwrap().buffer_kinds, [BufferKind::Uniform]);
    shader.load(storage);
    shader.assert_refuses(&call, "both a storage and a uniform buffer");
}

#[test]
fn other_descriptors_are_refused_by_name_when_used_or_supplied() {
    let uint = Shader::new().uint;
    let cases = [
        (Op::TypeImage, vec![uint, 1, 0, 0, 0, 1, 0], "is an image"),
        (Op::TypeSampler, vec![], "is a sampler"),
        (Op::TypeRuntimeArray, vec![uint], "is a descriptor array"),
    ];
    for (op, operands, reason) in cases {
        let mut shader = Shader::new();
        let data_type = shader.declare(op, &operands);
        let variable = shader.descriptor(UniformConstant, data_type, [0, 0]);
        shader.assert_accepts(&Dispatch::default());
        shader.assert_refuses(&with_buffers(&[(0, 0, 4)]), reason);
        shader.load(variable);
        shader.assert_refuses(&Dispatch::default(), reason);
    }
}

#[track_caller]
fn assert_needs(mut shader: Shader, block: u32, bytes: usize) {
    let variable = shader.descriptor(StorageBuffer, block, [0, 0]);
    shader.load(variable);
    shader.assert_accepts(&with_buffers(&[(0, 0, bytes)]));
    shader.assert_refuses(&with_buffers(&[(0, 0, bytes - 1)]), &format!("at least {bytes}"));
}

#[test]
fn the_fixed_part_ends_at_a_runtime_array_or_the_furthest_member() {
    let mut shader = Shader::new();
    let tail = shader.declare(Op::TypeRuntimeArray, &[shader.uint]);
    let block = shader.block(Decoration::Block, &[(shader.uint, 0), (tail, 16)]);
    assert_needs(shader, block, 16);

    let mut shader = Shader::new();
    let block = shader.block(Decoration::Block, &[(shader.uint, 40), (shader.uint, 0)]);
    assert_needs(shader, block, 44);
}

#[test]
fn matrices_in_arrays_follow_their_strides_with_no_final_padding() {
    for (order, bytes) in
        [(Decoration::ColMajor, 64 + 16 + 12), (Decoration::RowMajor, 64 + 32 + 8)]
    {
        let mut shader = Shader::new();
        let float = shader.declare(Op::TypeFloat, &[32]);
        let column = shader.declare(Op::TypeVector, &[float, 3]);
        let matrix = shader.declare(Op::TypeMatrix, &[column, 2]);
        let length = shader.constant(2);
        let array = shader.declare(Op::TypeArray, &[matrix, length]);
        shader.decorate(array, Decoration::ArrayStride, &[64]);
        let block = shader.block(Decoration::Block, &[(array, 0)]);
        shader.decorate_member(block, 0, Decoration::MatrixStride, &[16]);
        shader.decorate_member(block, 0, order, &[]);
        assert_needs(shader, block, bytes);
    }
}

#[test]
fn buffers_stay_within_the_limits() {
    let mut shader = Shader::new();
    for place in [[0, 0], [0, 1], [0, 2], [0, 3], [4, 0], [0, u32::MAX]] {
        shader.word_buffer(StorageBuffer, place);
    }
    shader.word_buffer(Uniform, [3, 0]);
    shader.assert_accepts(&with_buffers(&[(0, 0, 4096), (3, 0, 256)]));
    shader.assert_refuses(&with_buffers(&[(0, 0, 4097)]), "past the device's 4096");
    shader.assert_refuses(&with_buffers(&[(3, 0, 257)]), "past the device's 256");
    shader.assert_refuses(&with_buffers(&[(4, 0, 4)]), "4 descriptor sets");
    shader.assert_refuses(&with_buffers(&[(0, u32::MAX, 4)]), "highest binding");
    let too_many = with_buffers(&[0, 1, 2, 3].map(|binding| (0, binding, 4)));
    shader.assert_refuses(&too_many, "4 storage buffers");
}

#[test]
fn push_constants_cover_their_block_and_are_padded_to_words() {
    let pushing = |length| Dispatch { push_constants: vec![7; length], ..Dispatch::default() };
    let mut shader = Shader::new();
    shader.assert_refuses(&pushing(4), "declares none");
    let short = shader.declare(Op::TypeInt, &[16, 0]);
    let block = shader.block(Decoration::Block, &[(short, 4)]);
    let variable = shader.variable(PushConstant, block);
    shader.assert_accepts(&pushing(0));
    shader.load(variable);
    shader.assert_refuses(&pushing(5), "at least 6");
    shader.assert_refuses(&pushing(129), "past the device's 128");
    assert_eq!(shader.plan(&pushing(6)).unwrap().push_constants, [7, 7, 7, 7, 7, 7, 0, 0]);
}
