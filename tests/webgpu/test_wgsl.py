"""Validation for WebGPU and WGSL output, against wgpu itself."""

import numpy as np
import pytest

import spvkit
from spvkit.webgpu import Options, _writing, naga
from support import cases, corpus, oracles, webgpu
from support.binaries import pack, unpack
from support.diagnostics import refusal_of


def compute(body="OpStore %out %n", name="main", **parts):
    text = cases.shader(f"{body}\nOpReturn", **parts).replace('"main"', f'"{name}"')
    return spvkit.assemble(text, env="vulkan1.1")


def compiled(stage, source):
    return oracles.glslc(f"#version 450\n{source}", stage=stage, env="vulkan1.0")


def both_forms(module):
    return module, spvkit.to_wgsl(module)


def results(code, word, **options):
    return unpack(webgpu.execute(code, {0: pack([word, 0])}, **options)[0])


def test_both_forms_compute_with_uniform_and_storage_buffers():
    module = compiled(
        "compute",
        """layout(local_size_x = 2) in;
        layout(set = 2, binding = 1) uniform Scale { float scale; };
        layout(binding = 0) buffer Values { float values[]; };
        void main() { values[gl_GlobalInvocationID.x] *= scale; }""",
    )
    buffers = {0: np.arange(6, dtype="f4"), (2, 1): np.float32([3, 0, 0, 0])}
    for code in both_forms(module):
        after = webgpu.execute(code, buffers, groups=2)
        assert np.frombuffer(after[0], "f4").tolist() == [0, 3, 6, 9, 4, 5]


def test_a_specialization_constant_stays_overridable_by_its_id():
    module = compute(
        "%sum = OpIAdd %uint %n %step\nOpStore %out %sum",
        annotations="OpDecorate %step SpecId 17\nOpDecorate %unused SpecId 3",
        declarations="%step = OpSpecConstant %uint 5\n%unused = OpSpecConstantTrue %bool",
    )
    for code in both_forms(module):
        assert results(code, 1) == [1, 6]
        assert results(code, 1, constants={17: 40, 3: False}) == [1, 41]


@pytest.mark.parametrize(
    ("name", "written"), [("main", "main"), ("pass2", "pass2"), ("loop", "loop_"), ("u32", "u32_")]
)
def test_an_entry_point_keeps_its_name_where_wgsl_allows(name, written):
    module = compute(name=name)
    assert spvkit.legalize(module, "webgpu").host.entry_points[0].wgsl_name == written
    assert results(spvkit.to_wgsl(module), 7, entry_point=written) == [7, 7]


@pytest.mark.parametrize("name", ["main", "main_", "3main", "pass2", "unnamed", "é"])
@pytest.mark.parametrize("type_name", ["main", "main_", "7main", "pass2", "_"])
def test_the_reported_name_is_the_written_one_whatever_the_types_are_called(name, type_name):
    module = compute(name=name)
    module.find("OpTypeStruct")[0].name = type_name
    [entry] = spvkit.legalize(module, "webgpu").host.entry_points
    assert f"\nfn {entry.wgsl_name}(" in spvkit.to_wgsl(module).partition("@compute")[2]


def test_y_is_not_flipped():
    with pytest.warns(UserWarning, match="y-direction"):
        text = spvkit.to_wgsl(compiled("vertex", "void main() { gl_Position = vec4(1, 2, 3, 4); }"))
    assert "-" not in text.replace("->", "")


def test_an_unsupported_instruction_is_named():
    module = compute(
        "%pair = OpUMulExtended %Pair %n %n", declarations="%Pair = OpTypeStruct %uint %uint"
    )
    found = refusal_of(naga.validate, module)
    assert found.code == "webgpu-unsupported"
    assert "OpUMulExtended" in found.instruction
    assert "UMulExtended" in webgpu.complaint(module)


def test_a_validation_error_has_its_causes_and_its_instruction():
    found = refusal_of(naga.validate, compute("%minus = OpSNegate %uint %n\nOpStore %out %minus"))
    assert found.code == "webgpu-invalid"
    assert all(cause in found.message for cause in ("Function", "Expression", "Negate"))
    assert "OpSNegate" in found.instruction


def test_a_fifth_bind_group_is_refused():
    module = compiled(
        "compute", "layout(set = 4, binding = 0) buffer B { int x; }; void main() {x++;}"
    )
    assert refusal_of(naga.validate, module).code == "webgpu-limit"
    assert webgpu.complaint(module)


def test_a_panic_is_a_quiet_refusal_where_wgpu_aborts(capfd):
    module = compiled(
        "compute", "layout(binding = 0) buffer B { uvec2 v; }; void main() { atomicAdd(v.y, 1); }"
    )
    found = refusal_of(naga.validate, module)
    assert found.code == "naga-panic"
    assert "OpAtomicIAdd" in found.instruction
    assert capfd.readouterr() == ("", "")
    assert webgpu.complaint(module).startswith("wgpu aborted")
    assert not webgpu.complaint(compute())


def test_a_module_that_aborts_only_in_a_pipeline_is_refused():
    module = compute(
        """%old = OpAtomicCompareExchange %uint %in %n1 %n0 %n0 %n5 %n1
        %next = OpIAdd %uint %old %n1
        OpStore %out %next"""
    )
    assert refusal_of(naga.validate, module).code == "webgpu-wgsl-only"
    assert not webgpu.complaint(module)
    assert webgpu.pipeline_complaint(module).startswith("wgpu aborted")


@pytest.mark.parametrize("members", ["float x[2]; float y;", "vec4 y; float x[];"])
def test_the_writer_refuses_to_move_data(members):
    block = f"layout(std140, binding = 0) buffer B {{ {members} }};"
    module = compiled("compute", block + "void main() { y += x[1]; }")
    assert refusal_of(lambda one: _writing.write(one, Options()), module).code == "wgsl-layout"


def test_a_library_is_refused_and_not_written_as_nothing():
    module = spvkit.assemble(
        """OpCapability Shader
        OpCapability Linkage
        OpMemoryModel Logical GLSL450
        OpDecorate %f LinkageAttributes "f" Export
        %void = OpTypeVoid
        %signature = OpTypeFunction %void
        %f = OpFunction %void None %signature
        %start = OpLabel
        OpReturn
        OpFunctionEnd"""
    )
    assert "LinkageAttributes" in refusal_of(spvkit.to_wgsl, module).message


def test_paths_may_join_before_their_merge_block():
    module = compute(
        """%odd = OpBitwiseAnd %uint %n %n1
        %is_odd = OpIEqual %bool %odd %n1
        OpSelectionMerge %end None
        OpBranchConditional %is_odd %first %joined
        %first = OpLabel
        OpStore %in %n5
        OpBranch %joined
        %joined = OpLabel
        OpStore %out %n
        OpBranch %end
        %end = OpLabel"""
    )
    assert [results(spvkit.to_wgsl(module), word) for word in (2, 3)] == [[2, 2], [5, 3]]


def test_a_long_chain_of_operations_is_written():
    steps = [f"%v{index + 1} = OpIAdd %uint %v{index} %n1" for index in range(5000)]
    module = compute("\n".join(["%v0 = OpCopyObject %uint %n", *steps, "OpStore %out %v5000"]))
    assert results(spvkit.to_wgsl(module), 2) == [2, 5002]


def test_a_chain_through_elements_does_not_double_at_each_step():
    steps = [
        f"%pair{index} = OpCompositeConstruct %uvec2 %v{index} %n\n"
        f"%x{index} = OpCompositeExtract %uint %pair{index} 0\n"
        f"%v{index + 1} = OpBitwiseOr %uint %x{index} %x{index}"
        for index in range(100)
    ]
    body = "\n".join(["%v0 = OpCopyObject %uint %n", *steps, "OpStore %out %v100"])
    module = compute(body, declarations="%uvec2 = OpTypeVector %uint 2")
    assert results(spvkit.to_wgsl(module), 9) == [9, 9]


def test_deeply_nested_types_do_not_overflow_the_stack():
    arrays = [f"%t{index + 1} = OpTypeArray %t{index} %n1" for index in range(50_000)]
    variable = "%pointer = OpTypePointer Private %t50000\n%deep = OpVariable %pointer Private"
    module = compute(declarations="\n".join(["%t0 = OpTypeInt 32 1", *arrays, variable]))
    assert refusal_of(spvkit.to_wgsl, module).code == "limit"


def test_an_insert_into_a_huge_array_is_refused_at_once():
    module = compute(
        "%changed = OpCompositeInsert %Huge %n %zeros 0",
        declarations="""%length = OpConstant %uint 200000000
        %Huge = OpTypeArray %uint %length
        %zeros = OpConstantNull %Huge""",
    )
    assert refusal_of(naga.validate, module).code == "limit"


def test_unstructured_control_flow_never_reaches_naga():
    module = compute("OpBranch %again\n%again = OpLabel\nOpBranch %again\n%end = OpLabel")
    with pytest.raises(spvkit.CheckError):
        spvkit.to_wgsl(module)


def test_stages_get_pipelines_alone_and_in_pairs():
    vertex = compiled(
        "vertex",
        """layout(location = 1) in ivec2 corner; layout(location = 0) out vec2 uv;
        void main() { uv = corner; gl_Position = vec4(uv, 0, 1); }""",
    )
    fragment = compiled(
        "fragment",
        """layout(location = 0) in vec2 uv; layout(location = 1) out uvec2 color;
        layout(binding = 0) uniform Scale { float scale; };
        void main() { color = uvec2(uv * scale); }""",
    )
    entry = {"binding": 0, "visibility": "FRAGMENT", "buffer": {"type": "uniform"}}
    spvkit.legalize(vertex, "webgpu")
    for first, second in zip(both_forms(vertex), both_forms(fragment), strict=True):
        assert not webgpu.pipeline_complaint(first)
        assert not webgpu.pipeline_complaint(second)
        assert not webgpu.pipeline_complaint(first, second, layout=[[entry]])
        assert "not available" in webgpu.pipeline_complaint(first, second, layout=[[]])


@pytest.mark.skipif(not corpus.entries(), reason="there is no corpus")
def test_the_verdicts_on_the_corpus_are_those_of_wgpu():
    for entry in corpus.webgpu_candidates():
        module = spvkit.assemble(entry.path.read_text(errors="replace"), env=entry.env)
        # spirv-val does not count interlocks.
        if spvkit.check(module):
            continue
        is_module = refusal_code(module) in (None, "webgpu-pipeline", "webgpu-wgsl-only")
        assert is_module == (not webgpu.complaint(module)), entry.path


def refusal_code(module):
    try:
        return naga.validate(module)
    except spvkit.RefusalError as error:
        return error.diagnostics[0].code
