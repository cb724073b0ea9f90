"""The whole webgpu target: on each case, on generated programs, and on the corpus."""

import re
import struct

import pytest

import spvkit
from spvkit.webgpu import Options, bind_group_layouts
from support import cases, corpus, layouts, oracles, pointer_programs, pointer_shell, webgpu
from support.binaries import pack
from support.layout_glsl import GlslProgram
from support.webgpu_target import assert_translation_leaves, on_vulkan, on_wgpu

FLOATS = struct.pack("<256f", *range(256))
BUFFER_CASES = [
    "layout/array-stride",
    "layout/matrix-stride",
    "layout/matrix-stride-in-array",
    "layout/misaligned-vector",
    "layout/row-major-dynamic-index",
    "layout/row-major-non-square",
    "pointers/pointer-parameter-storage",
]
REFUSED_CASES = {"webgpu/image-atomic": "image atomics", "webgpu/min-lod": "MinLod"}
CASES = [
    *BUFFER_CASES,
    "layout/row-major-store",
    *(f"webgpu/{path.stem}" for path in cases.paths("webgpu")),
]
SETTINGS = {
    "webgpu/runtime-descriptor-array": Options(array_lengths={"0.0": 3}),
    "webgpu/storage-image-unknown-format": Options(image_formats={"0.0": "rgba8unorm"}),
}
NAMED_CAUSES = {
    "missing-setting",
    "pointer-arithmetic",
    "untraceable-pointer",
    "webgpu-inexpressible",
    "webgpu-wgsl-only",
}
SHARDS = 4


@pytest.mark.parametrize("name", [name for name in CASES if name not in REFUSED_CASES])
def test_a_case_builds_a_pipeline_with_the_reported_layout(name):
    env = "vulkan1.2" if name == "webgpu/copy-logical" else "vulkan1.1"
    module = spvkit.assemble(cases.text(name), env=env)
    host = spvkit.legalize(module, "webgpu", options=SETTINGS.get(name), validate=True).host
    for code in (module, spvkit.to_wgsl(module)):
        assert not webgpu.pipeline_complaint(code, layout=bind_group_layouts(host))


@pytest.mark.parametrize("name", REFUSED_CASES)
def test_a_case_is_refused_by_name(name):
    with pytest.raises(spvkit.RefusalError, match=f"cannot express {REFUSED_CASES[name]}"):
        spvkit.legalize(cases.load(name), "webgpu")


@pytest.mark.parametrize("name", BUFFER_CASES)
def test_a_layout_or_pointer_case_gives_its_stated_result(name):
    stated = int(re.search(r"the result is (\d+)", cases.text(name))[1])
    module, given = cases.load(name), {0: FLOATS, 1: bytes(4)}
    expected = on_vulkan(module, given)
    assert expected[1] == struct.pack("<f", stated)
    assert_translation_leaves(module, expected, given)


def test_a_store_into_a_row_major_matrix_lands_where_stated():
    expected = FLOATS[:36] + struct.pack("<f", 100) + FLOATS[40:]
    assert_translation_leaves(cases.load("layout/row-major-store"), {0: expected}, {0: FLOATS})


@pytest.mark.parametrize("seed", range(200, 212))
def test_layout_programs_leave_the_bytes_that_vulkan_does(seed):
    program = GlslProgram(seed, scalars=("float", "float", "uint", "int", "float16_t"))
    env = ("vulkan1.1", "vulkan1.2")[seed % 2]
    module = oracles.glslc(program.source, *["-O"] * (seed % 4 > 1), env=env)
    assert_translation_leaves(module, layouts.execute(module), layouts.BUFFERS)


@pytest.mark.parametrize("is_rich", [False, True])
@pytest.mark.parametrize(("seed", "storage"), list(enumerate(pointer_shell.CLASSES)))
def test_pointer_programs_leave_the_bytes_that_vulkan_does(seed, storage, is_rich):
    classes = list(dict.fromkeys([storage, ["Function", "Workgroup", "StorageBuffer"][seed % 3]]))
    env = ("vulkan1.2", "vulkan1.1")[seed % 2]
    program = pointer_programs.PointerProgram(seed, classes, env, is_rich=is_rich, is_32_bits=True)
    module = spvkit.assemble(program.text(), env=env)
    # Lavapipe cannot run every original.
    reference = module.copy()
    spvkit.legalize(reference, env)
    expected = pointer_shell.run(reference, classes, seed)
    assert expected == program.expected(seed)
    assert_translation_leaves(module, expected, *pointer_shell.inputs(classes, seed))


@pytest.mark.parametrize("shard", range(SHARDS))
def test_wgpu_takes_most_of_the_corpus_and_the_rest_is_refused_with_a_cause(shard):
    entries = corpus.webgpu_candidates()[shard::SHARDS]
    if not entries:
        pytest.skip("there is no corpus: set SPVKIT_CORPUS")
    refusals = []
    for entry in entries:
        module = spvkit.load(entry.path, env=entry.env)
        try:
            spvkit.legalize(module, "webgpu")
        except spvkit.RefusalError as error:
            refusals.append(error.diagnostics[0])
            continue
        binary = bytes(module)
        assert not webgpu.complaint(binary), entry.path
        assert not webgpu.complaint(spvkit.to_wgsl(module)), entry.path
        again = spvkit.load(binary)
        assert not spvkit.legalize(again, "webgpu").changed, entry.path
    assert [one for one in refusals if one.code not in NAMED_CAUSES or not one.instruction] == []
    assert not any(one.instruction.startswith("OpCapability") for one in refusals)


def test_as_many_of_the_corpus_are_translated_as_the_readme_claims():
    if not (entries := corpus.webgpu_candidates()):
        pytest.skip("there is no corpus: set SPVKIT_CORPUS")
    claim = re.search(r"([\d,]+) of a corpus's ([\d,]+)", (corpus.ROOT / "README.md").read_text())
    claimed, total = (int(number.replace(",", "")) for number in claim.groups())
    modules = {str(one.path): spvkit.load(one.path, env=one.env) for one in entries}
    results = spvkit.translate_iter(modules, target="webgpu", jobs=1)
    assert len(entries) == total
    assert sum(one.status != "failed" for one in results) >= claimed


def test_the_report_tells_entry_points_apart_whatever_the_order_of_their_functions():
    text = cases.shader(
        "OpStore %out %n7\nOpReturn",
        annotations="OpExecutionMode %other OriginUpperLeft",
        functions=cases.function("other"),
    ).replace("OpEntryPoint", 'OpEntryPoint Fragment %other "other"\nOpEntryPoint')
    module = spvkit.assemble(text, env="vulkan1.1")
    host = spvkit.legalize(module, "webgpu").host
    assert [(one.name, one.stage, one.wgsl_name) for one in host.entry_points] == [
        ("other", "fragment", "other"),
        ("main", "compute", "main"),
    ]
    assert [resource.stages for resource in host.resources] == [("compute",)]
    assert not webgpu.pipeline_complaint(module, layout=bind_group_layouts(host))


def test_kernels_that_use_one_binding_differently_each_get_a_layout():
    text = cases.shader(
        "OpStore %out %n7\nOpReturn",
        annotations="""OpExecutionMode %other LocalSize 1 1 1
        OpDecorate %Scale Block
        OpMemberDecorate %Scale 0 Offset 0
        OpDecorate %scale DescriptorSet 0
        OpDecorate %scale Binding 0""",
        declarations="""%Scale = OpTypeStruct %uint
        %to_Scale = OpTypePointer Uniform %Scale
        %scale = OpVariable %to_Scale Uniform""",
        functions=cases.function("other", "%loaded = OpLoad %Scale %scale"),
    ).replace("OpEntryPoint", 'OpEntryPoint GLCompute %other "other"\nOpEntryPoint')
    module = spvkit.assemble(text, env="vulkan1.1")
    host = spvkit.legalize(module, "webgpu").host
    for name, type in {"main": "storage", "other": "uniform"}.items():
        [[entry]] = layout = bind_group_layouts(host, entry_points=[name])
        assert (entry["binding"], entry["buffer"]["type"]) == (0, type)
        assert not webgpu.pipeline_complaint(module, layout=layout, entry_point=name)
    with pytest.raises(spvkit.UsageError, match="entry_points"):
        bind_group_layouts(host)
    with pytest.raises(spvkit.UsageError, match="mian"):
        bind_group_layouts(host, entry_points=["mian"])


def test_buffers_that_are_retyped_for_atomics_are_still_elements_of_their_array():
    module = oracles.glsl(
        """layout(binding = 0) buffer B { uvec2 counts; } all[2];
        void main() { atomicAdd(all[1].counts.y, 5); atomicAdd(all[0].counts.x, 3); }"""
    )
    places = {one.element: one.new for one in spvkit.legalize(module, "webgpu").host.resources}
    for found in on_wgpu(module, dict.fromkeys(places.values(), bytes(8))).values():
        assert [found[places[0]], found[places[1]]] == [pack([3, 0]), pack([0, 5])]


def test_a_store_leaves_the_padding_in_which_an_empty_struct_lies():
    body = """%from = OpAccessChain %to_Holder %pair %n0
    %to = OpAccessChain %to_Holder %pair %n1
    OpCopyMemory %to %from
    OpReturn"""
    offsets = {"Holder": (0, 4, 8), "Pair": (0, 12)}
    annotations = """OpDecorate %Pair Block
    OpDecorate %pair DescriptorSet 0
    OpDecorate %pair Binding 1"""
    for name, starts in offsets.items():
        annotations += "".join(
            f"\nOpMemberDecorate %{name} {member} Offset {start}"
            for member, start in enumerate(starts)
        )
    declarations = """%Empty = OpTypeStruct
    %Holder = OpTypeStruct %uint %Empty %uint
    %Pair = OpTypeStruct %Holder %Holder
    %to_Holder = OpTypePointer StorageBuffer %Holder
    %to_Pair = OpTypePointer StorageBuffer %Pair
    %pair = OpVariable %to_Pair StorageBuffer"""
    text = cases.shader(body, annotations=annotations, declarations=declarations)
    given, expected = ({0: bytes(8), 1: pack(row)} for row in (range(6), (0, 1, 2, 0, 4, 2)))
    assert_translation_leaves(spvkit.assemble(text, env="vulkan1.1"), expected, given)
