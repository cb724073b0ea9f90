"""One small case for each rule that a Vulkan target adds to `check`, with `spirv-val`'s verdict."""

import json

import pytest

import spvkit
from spvkit import rewrite
from support import cases
from support.command import spvkit_command
from support.validator import vulkan_complaint

FRAGMENT = """
; Version: 1.3
OpCapability Shader
OpCapability GroupNonUniformArithmetic
%glsl = OpExtInstImport "GLSL.std.450"
OpMemoryModel Logical GLSL450
OpEntryPoint Fragment %main "main" %coord %index %colour
OpExecutionMode %main OriginUpperLeft
OpDecorate %coord BuiltIn FragCoord
OpDecorate %index Location 0
OpDecorate %index Flat
OpDecorate %colour Location 0
OpDecorate %texture DescriptorSet 0
OpDecorate %texture Binding 0
OpDecorate %buffer DescriptorSet 0
OpDecorate %buffer Binding 1
OpDecorate %Data Block
OpMemberDecorate %Data 0 Offset 0
OpMemberDecorate %Data 1 Offset 16
OpMemberDecorate %Data 1 ColMajor
OpMemberDecorate %Data 1 MatrixStride 16
OpMemberDecorate %Data 2 Offset 48
OpDecorate %Tail ArrayStride 4
%void = OpTypeVoid
%bool = OpTypeBool
%uint = OpTypeInt 32 0
%float = OpTypeFloat 32
%vec2 = OpTypeVector %float 2
%vec4 = OpTypeVector %float 4
%uvec2 = OpTypeVector %uint 2
%mat = OpTypeMatrix %vec4 2
%zero = OpConstant %uint 0
%one = OpConstant %uint 1
%two = OpConstant %uint 2
%three = OpConstant %uint 3
%half = OpConstant %float 0.5
%uv = OpConstantComposite %vec2 %half %half
%shift = OpConstantComposite %uvec2 %one %one
%Image = OpTypeImage %float 2D 0 0 0 1 Unknown
%Texture = OpTypeSampledImage %Image
%Tail = OpTypeRuntimeArray %uint
%Data = OpTypeStruct %uint %mat %Tail
%Local = OpTypeStruct %uint %float
%Main = OpTypeFunction %void
%Twice = OpTypeFunction %float %float
%in_vec4 = OpTypePointer Input %vec4
%in_uint = OpTypePointer Input %uint
%out_vec4 = OpTypePointer Output %vec4
%to_texture = OpTypePointer UniformConstant %Texture
%to_data = OpTypePointer StorageBuffer %Data
%to_word = OpTypePointer StorageBuffer %uint
%to_local = OpTypePointer Function %Local
%coord = OpVariable %in_vec4 Input
%index = OpVariable %in_uint Input
%colour = OpVariable %out_vec4 Output
%texture = OpVariable %to_texture UniformConstant
%buffer = OpVariable %to_data StorageBuffer
%twice = OpFunction %float None %Twice
%x = OpFunctionParameter %float
%body = OpLabel
%sum = OpFAdd %float %x %x
OpReturnValue %sum
OpFunctionEnd
%main = OpFunction %void None %Main
%entry = OpLabel
%local = OpVariable %to_local Function
%place = OpLoad %vec4 %coord
%i = OpLoad %uint %index
%moved = OpCompositeConstruct %uvec2 %i %i
%word = OpAccessChain %to_word %buffer %two %i
%old = OpAtomicIAdd %uint %word %one %zero %i
%total = OpGroupNonUniformIAdd %uint %three Reduce %old
%called = OpFunctionCall %float %twice %half
%root = OpExtInst %float %glsl Sqrt %called
%loaded = OpLoad %Texture %texture
%texel = OpImageSampleImplicitLod %vec4 %loaded %uv ConstOffset %shift
OpStore %colour %texel
OpReturn
OpFunctionEnd
"""


def added(lines, before):
    return before, f"{lines}\n{before}"


def code(lines):
    return added(lines, "OpStore %colour")


def declared(lines):
    return added(lines, "%twice = OpFunction")


def decorated(lines):
    return added(lines, "%void = ")


def dropped(line):
    return f"{line}\n", ""


def edited(*edits):
    text = FRAGMENT
    for old, new in edits:
        assert text.count(old) == 1, old
        text = text.replace(old, new)
    return spvkit.load(text.encode())


SPIRV_1_5 = (
    ("Version: 1.3", "Version: 1.5"),
    ("%coord %index %colour", "%coord %index %colour %texture %buffer"),
)
LOCAL_TEXTURE = (
    declared("%to_copy = OpTypePointer Function %Texture"),
    added("%copy = OpVariable %to_copy Function", "%place = "),
)
LOCAL_LAYOUT = decorated("OpMemberDecorate %Local 0 Offset 0\nOpMemberDecorate %Local 1 Offset 4")

FAULTS = {
    "integer addition of floats": ("result-type", code("%r = OpIAdd %float %half %half")),
    "mixed operands": ("operand-type", code("%r = OpFMul %float %half %i")),
    "a type as a value": ("operand-type", code("%r = OpFNegate %float %float")),
    "conversion to the same width": ("operand-type", code("%r = OpUConvert %uint %i")),
    "bitcast of another size": ("operand-type", code("%r = OpBitcast %uint %uv")),
    "comparison of vectors": ("operand-type", code("%r = OpFOrdEqual %bool %uv %uv")),
    "dot of two sizes": ("operand-type", code("%r = OpDot %float %uv %place")),
    "too few components": ("operand-type", code("%r = OpCompositeConstruct %vec4 %uv %half")),
    "component out of range": ("index", code("%r = OpCompositeExtract %float %uv 2")),
    "shuffle out of range": ("index", code("%r = OpVectorShuffle %vec2 %uv %uv 0 4")),
    "load of another type": ("result-type", ("OpLoad %uint %index", "OpLoad %uint %coord")),
    "store of another type": ("operand-type", ("%colour %texel", "%colour %uv")),
    "store to an input": ("read-only", code("OpStore %index %one")),
    "argument": ("operand-type", ("%twice %half", "%twice %i")),
    "returned value": ("operand-type", ("OpReturnValue %sum", "OpReturnValue %one")),
    "extended instruction": ("operand-type", ("Sqrt %called", "Sqrt %i")),
    "atomic value": ("operand-type", ("%one %zero %i", "%one %zero %half")),
    "subgroup value": ("operand-type", ("Reduce %old", "Reduce %half")),
    "subgroup scope": ("scope", ("%three Reduce", "%one Reduce")),
    "barrier for no memory": ("memory-semantics", code("OpMemoryBarrier %one %two")),
    "comparison gives a vector": (
        "result-type",
        code("%r = OpImageSampleDrefImplicitLod %vec4 %loaded %uv %half"),
    ),
    "short coordinate": ("operand-type", ("%loaded %uv", "%loaded %half")),
    "level in an implicit sample": ("image-operand", ("ConstOffset %shift", "Lod %half")),
    "offset that is not constant": (
        "constant-operand",
        ("ConstOffset %shift", "ConstOffset %moved"),
    ),
    "member by a variable": ("constant-operand", ("%buffer %two %i", "%buffer %i %i")),
    "image of unknown use": ("image-type", ("0 0 0 1 Unknown", "0 0 0 0 Unknown")),
    "matrix of integers": ("declaration", declared("%Bad = OpTypeMatrix %uvec2 2")),
    "repeated type": ("declaration", declared("%again = OpTypeFloat 32")),
    "handle in a struct": ("opaque-member", declared("%Bad = OpTypeStruct %Texture")),
    "stored handle": ("opaque-store", *LOCAL_TEXTURE, code("OpStore %copy %loaded")),
    "chain to another class": ("storage-class", code("%r = OpAccessChain %in_uint %buffer %zero")),
    "global in Function": ("storage-class", declared("%v = OpVariable %to_local Function")),
    "no offset": ("layout-missing", dropped("OpMemberDecorate %Data 0 Offset 0")),
    "no array stride": ("layout-missing", dropped("OpDecorate %Tail ArrayStride 4")),
    "no matrix stride": ("layout-missing", dropped("OpMemberDecorate %Data 1 MatrixStride 16")),
    "no majorness": ("layout-missing", dropped("OpMemberDecorate %Data 1 ColMajor")),
    "overlap": ("layout-overlap", ("Offset 48", "Offset 44")),
    "in a matrix's padding": (
        "layout-overlap",
        ("MatrixStride 16", "MatrixStride 32"),
        ("Offset 48", "Offset 64"),
    ),
    "misalignment": ("layout-alignment", ("Offset 48", "Offset 50")),
    "layout of a local": ("layout-forbidden", *SPIRV_1_5, LOCAL_LAYOUT),
    "format of another type": ("image-type", ("0 0 0 1 Unknown", "0 0 0 1 R32ui")),
    "specialized operation": (
        "result-type",
        declared("%s = OpSpecConstantOp %float IAdd %half %half"),
    ),
    "no block": ("block", dropped("OpDecorate %Data Block")),
    "runtime array first": ("runtime-array", declared("%Bad = OpTypeStruct %Tail %uint")),
    "unlisted input": ("interface-list", ('"main" %coord', '"main"')),
    "unlisted buffer": ("interface-list", SPIRV_1_5[0]),
    "listed buffer": ("interface-list", SPIRV_1_5[1]),
    "no location": ("location", dropped("OpDecorate %colour Location 0")),
    "shared location": ("location", ("%coord BuiltIn FragCoord", "%coord Location 0")),
    "component past the end": ("location", decorated("OpDecorate %colour Component 1")),
    "input of no type": (
        "location",
        ("%index %colour", "%index %colour %v"),
        decorated("OpDecorate %v Location 1"),
        declared("%p = OpTypePointer Input %void\n%v = OpVariable %p Input"),
    ),
    "interpolated integer": ("interpolation", dropped("OpDecorate %index Flat")),
    "Boolean input": (
        "boolean",
        declared("%p = OpTypePointer Input %bool\n%v = OpVariable %p Input"),
    ),
    "built-in's type": ("built-in", ("BuiltIn FragCoord", "BuiltIn PointCoord")),
    "built-in's stage": ("built-in", ("BuiltIn FragCoord", "BuiltIn Position")),
    "no binding": ("binding", dropped("OpDecorate %texture Binding 0")),
    "descriptors in two dimensions": (
        "descriptor-type",
        declared(
            "%Row = OpTypeArray %Texture %two\n%Grid = OpTypeArray %Row %two\n"
            "%p = OpTypePointer UniformConstant %Grid\n%v = OpVariable %p UniformConstant"
        ),
    ),
    "location of a buffer": ("decoration", decorated("OpDecorate %buffer Location 3")),
    "no capability": ("capability", dropped("OpCapability GroupNonUniformArithmetic")),
    "wide type": ("capability", declared("%double = OpTypeFloat 64")),
    "capability of OpenCL": ("capability", added("OpCapability Linkage", "%glsl = ")),
    "no extension": ("extension", added("OpCapability ShaderClockKHR", "%glsl = ")),
    "early version": ("version", ("Version: 1.3", "Version: 1.2")),
    "no origin": ("execution-mode", dropped("OpExecutionMode %main OriginUpperLeft")),
    "mode of another stage": (
        "execution-mode",
        added("OpExecutionMode %main LocalSize 1 1 1", "OpDecorate %coord"),
    ),
    "barrier in a fragment": ("stage", code("OpControlBarrier %two %two %zero")),
    "late variable": ("misplaced", code("%v = OpVariable %to_local Function")),
    "kernel": ("kernel", ("Logical GLSL450", "Logical OpenCL")),
}

ALLOWED = {
    "as it is": (),
    "SPIR-V 1.5": SPIRV_1_5,
    "scalar layout": (("Offset 16", "Offset 4"),),
    "layout of a local before 1.5": (LOCAL_LAYOUT,),
    "a local handle that is never stored": LOCAL_TEXTURE,
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_found_only_with_a_target(name):
    expected, *edits = FAULTS[name]
    module = edited(*edits)
    assert vulkan_complaint(module)
    assert not spvkit.check(module)
    assert expected in {fault.code for fault in spvkit.check(module, "vulkan")}


@pytest.mark.parametrize("name", FAULTS)
def test_the_target_repairs_a_fault_or_refuses(name):
    module = edited(*FAULTS[name][1:])
    before = bytes(module)
    try:
        spvkit.legalize(module)
    except (spvkit.RefusalError, spvkit.CheckError):
        assert bytes(module) == before
    else:
        assert not vulkan_complaint(module)


@pytest.mark.parametrize("name", ALLOWED)
def test_a_valid_module_has_no_fault(name):
    module = edited(*ALLOWED[name])
    assert not vulkan_complaint(module)
    assert not spvkit.check(module, "vulkan")
    assert not spvkit.legalize(module).changed


def test_a_refusal_has_every_cause_with_its_place():
    module = edited(FAULTS["no binding"][1], FAULTS["no location"][1], FAULTS["misalignment"][1])
    with pytest.raises(spvkit.RefusalError) as caught:
        spvkit.legalize(module)
    causes = {cause.code: cause for cause in caught.value.diagnostics}
    assert causes.keys() == {"binding", "location", "layout-alignment"}
    assert "OpVariable" in causes["binding"].instruction


def test_passes_get_the_instructions_and_a_fresh_verdict_after_an_edit():
    module = edited(FAULTS["no binding"][1])
    [variable] = rewrite.vulkan_faults(module)["binding"]
    variable.decorate("Binding", 0)
    assert rewrite.vulkan_faults(module) == {}


def test_a_version_of_vulkan_has_its_own_verdict():
    assert [fault.code for fault in spvkit.check(edited(), "vulkan1.0")] == ["version"]
    text = cases.shader("OpReturn").replace("Mode %main LocalSize 1 1 1", "ModeId %main SIZE")
    module = spvkit.assemble(text.replace("SIZE", "LocalSizeId %n1 %n1 %n1"), env="vulkan1.1")
    for env in ("vulkan1.1", "vulkan1.3"):
        assert bool(spvkit.check(module, env)) == bool(vulkan_complaint(module, env))
    with pytest.raises(spvkit.RefusalError, match=r"use the target vulkan1\.3"):
        spvkit.legalize(module, "vulkan1.2")
    assert not spvkit.legalize(module, "vulkan", validate=True).changed
    with pytest.raises(spvkit.UsageError, match="choose from vulkan"):
        spvkit.check(module, "webgpu")


def test_a_kernel_is_refused_by_name():
    path = cases.FOLDER / "vulkan" / "kernel-passes-as-vulkan.spvasm"
    with pytest.raises(spvkit.RefusalError, match="Kernel module") as caught:
        spvkit.legalize(spvkit.load(path))
    assert [cause.code for cause in caught.value.diagnostics] == ["kernel"]
    targets = json.loads(spvkit_command("info", path, "--json").stdout)["targets"]
    assert {verdict["status"] for verdict in targets.values()} == {"failed"}
    assert "[kernel]" in spvkit_command("check", "--target", "vulkan", path, status=1).stderr


@pytest.mark.parametrize("name", ["no location", "shared location"])
def test_webgpu_names_the_fault_in_place_of_nagas_complaint(name):
    expected, *edits = FAULTS[name]
    with pytest.raises(spvkit.RefusalError) as caught:
        spvkit.legalize(edited(*edits), "webgpu")
    assert [cause.code for cause in caught.value.diagnostics] == [expected]
