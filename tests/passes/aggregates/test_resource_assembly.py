"""Buffer pointers in aggregates, and structs of descriptors, which glslang does not write."""

import pytest

import spvkit
from support import cases, oracles, promises
from support.binaries import pack, unpack

REPAIR = "direct-variable-access:only-illegal=true"
ANNOTATIONS = "OpDecorate %other DescriptorSet 0\nOpDecorate %other Binding 1"
DECLARATIONS = """%other = OpVariable %buffer_pointer StorageBuffer
%View = OpTypeStruct %buffer_pointer %uint
%Views = OpTypeArray %View %n2
%local_view = OpTypePointer Function %View
%local_views = OpTypePointer Function %Views
%local_buffer = OpTypePointer Function %buffer_pointer
%local_word = OpTypePointer Function %uint
%private_views = OpTypePointer Private %Views
%private_view = OpTypePointer Private %View
%kept = OpVariable %private_views Private
%no_view = OpUndef %View
%no_views = OpConstantNull %Views
%gives_view = OpTypeFunction %View %View
%takes_view = OpTypeFunction %void %local_view"""
FUNCTIONS = """%advance = OpFunction %View None %gives_view
%given = OpFunctionParameter %View
%advance_entry = OpLabel
%base = OpCompositeExtract %uint %given 1
%next = OpIAdd %uint %base %n1
%advanced = OpCompositeInsert %View %next %given 1
OpReturnValue %advanced
OpFunctionEnd
%redirect = OpFunction %void None %takes_view
%this = OpFunctionParameter %local_view
%redirect_entry = OpLabel
%field = OpAccessChain %local_buffer %this %n0
OpStore %field %other
OpReturn
OpFunctionEnd"""
VARIABLES = "%views = OpVariable %local_views Function\n%view = OpVariable %local_view Function"
START = """%first = OpCompositeConstruct %View %buffer %n2
%second = OpCompositeConstruct %View %other %n3
%both = OpCompositeConstruct %Views %first %second
%odd = OpBitwiseAnd %uint %n %n1"""
END = """%found = OpCompositeExtract %buffer_pointer %result 0
%at = OpCompositeExtract %uint %result 1
%word = OpAccessChain %word_pointer %found %n0 %at
%value = OpLoad %uint %word
OpStore %out %value"""
# Word N of the first buffer is 10 + N, and of the other 20 + N. Each gives word 1 for 0 and for 3.
BODIES = {
    "a select": ("%result = OpSelect %View %big %first %second", 23, 12),
    "a phi": (
        """OpSelectionMerge %join None
        OpBranchConditional %big %then %join
        %then = OpLabel
        %half = OpCompositeInsert %View %other %no_view 0
        %full = OpCompositeInsert %View %n4 %half 1
        OpBranch %join
        %join = OpLabel
        %result = OpPhi %View %first %entry %full %then""",
        12,
        24,
    ),
    "an argument and a result": (
        """%once = OpFunctionCall %View %advance %first
        %twice = OpFunctionCall %View %advance %second
        %result = OpSelect %View %big %once %twice""",
        24,
        13,
    ),
    "a load by index": (
        """OpStore %views %both
        %element = OpAccessChain %local_view %views %odd
        %result = OpLoad %View %element""",
        12,
        23,
    ),
    "a store by index": (
        """OpStore %views %no_views
        %zero = OpAccessChain %local_view %views %n0
        OpStore %zero %first
        %element = OpAccessChain %local_view %views %odd
        OpStore %element %second
        %result = OpLoad %View %zero""",
        23,
        12,
    ),
    "an element that is passed by pointer": (
        """OpStore %views %both
        %element = OpAccessChain %local_view %views %odd
        %call = OpFunctionCall %void %redirect %element
        %all = OpLoad %Views %views
        %result = OpCompositeExtract %View %all 0""",
        22,
        12,
    ),
    "a copy from a Private variable": (
        """OpStore %kept %both
        %element = OpAccessChain %private_view %kept %odd
        OpCopyMemory %view %element
        %result = OpLoad %View %view""",
        12,
        23,
    ),
}


def with_views(body):
    parts = {"annotations": ANNOTATIONS, "declarations": DECLARATIONS, "functions": FUNCTIONS}
    return cases.compute(f"{START}\n{body}\n{END}", variables=VARIABLES, **parts)


@pytest.mark.parametrize("name", BODIES)
def test_a_buffer_in_a_struct(name):
    body, *expected = BODIES[name]
    module = with_views(body)
    promises.rewrite(module, REPAIR)
    for n, wanted in zip((0, 3), expected, strict=True):
        buffers = {0: pack([n, *range(11, 16)]), 1: pack(range(20, 26))}
        assert unpack(oracles.execute_buffers(module, buffers)[0])[1] == wanted


def test_the_case_of_a_buffer_in_a_struct():
    for target in ("vulkan", "webgpu"):
        module = cases.load("vulkan/buffer-in-struct")
        spvkit.legalize(module, target)
        oracles.assert_valid(module)
        assert list(oracles.execute(module, [0, 0])) == [0, 7]


def test_a_struct_of_variable_pointers_is_legal_and_stays():
    module = cases.load("vulkan/buffer-in-struct")
    module.require_capability("VariablePointersStorageBuffer")
    oracles.assert_valid(module)
    assert not spvkit.legalize(module).changed


def test_the_signature_of_an_export_is_not_changed():
    module = with_views(BODIES["an argument and a result"][0])
    module.require_capability("Linkage")
    module.functions[1].decorate("LinkageAttributes", "advance", "Export")
    assert promises.refusal(module, REPAIR).code == "imported-function"


def test_a_legal_array_of_handles_is_split_only_for_webgpu():
    text = cases.text("vulkan/handle-store").replace(
        "OpStore %copy %h\n%t = OpLoad %T %copy",
        "%both = OpCompositeConstruct %Two %h %h\n%t = OpCompositeExtract %T %both 1",
    )
    text = text.replace("%lT =", "%i2 = OpConstant %int 2\n%Two = OpTypeArray %T %i2\n%lT =")
    module = spvkit.assemble(text, env="vulkan1.1")
    assert not spvkit.legalize(module).changed
    spvkit.legalize(module, "webgpu")
    assert "textureSample(" in spvkit.to_wgsl(module)


STRUCT_RESOURCE = """OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint Fragment %main "main" %out
OpExecutionMode %main OriginUpperLeft
OpName %material "material"
OpMemberName %Material 0 "maps"
OpMemberName %Material 2 "filter"
OpDecorate %material DescriptorSet 1
OpDecorate %material Binding 4
OpDecorate %lone DescriptorSet 1
OpDecorate %lone Binding {binding}
OpDecorate %out Location 0
%void = OpTypeVoid
%signature = OpTypeFunction %void
%float = OpTypeFloat 32
%uint = OpTypeInt 32 0
%vec2 = OpTypeVector %float 2
%vec4 = OpTypeVector %float 4
%one = OpConstant %float 1
%n2 = OpConstant %uint 2
%uv = OpConstantNull %vec2
%Image = OpTypeImage %float 2D 0 0 0 1 Unknown
%Sampler = OpTypeSampler
%Sampled = OpTypeSampledImage %Image
%Images = OpTypeArray %Image %n2
%Material = OpTypeStruct %Images %float %Sampler
%material_pointer = OpTypePointer UniformConstant %Material
%sampler_pointer = OpTypePointer UniformConstant %Sampler
%out_pointer = OpTypePointer Output %vec4
%material = OpVariable %material_pointer UniformConstant
%lone = OpVariable %sampler_pointer UniformConstant
%out = OpVariable %out_pointer Output
%main = OpFunction %void None %signature
%entry = OpLabel
%other = OpLoad %Sampler %lone
%whole = OpLoad %Material %material
%image = OpCompositeExtract %Image %whole 0 1
%gain = OpCompositeExtract %float %whole 1
%member = OpAccessChain %sampler_pointer %material %n2
%sampler = OpLoad %Sampler %member
%sampled = OpSampledImage %Sampled %image %sampler
%color = OpImageSampleImplicitLod %vec4 %sampled %uv
%scaled = OpVectorTimesScalar %vec4 %color %{factor}
OpStore %out %scaled
OpReturn
OpFunctionEnd"""


def struct_resource(binding=0, factor="one"):
    return spvkit.assemble(STRUCT_RESOURCE.format(binding=binding, factor=factor), env="vulkan1.1")


def test_a_struct_of_descriptors_takes_consecutive_bindings():
    module = struct_resource()
    [report] = promises.rewrite(module, "scalar-replacement:only-illegal=true")
    bound = {one.name: spvkit.rewrite.binding_of(one) for one in module.decorated("Binding")}
    assert bound == {None: (1, 0), "material_maps": (1, 4), "material_filter": (1, 6)}
    assert [note.code for note in report.notes].count("derived-resource") == 2
    paths, [sampled] = spvkit.rewrite.AccessPaths(), module.find("OpSampledImage")
    assert [index.constant_value for index in paths.of(sampled).indices] == [1]
    assert paths.sampler_of(sampled).root.name == "material_filter"


@pytest.mark.parametrize(
    ("change", "words"), [({"binding": 6}, "needs the binding"), ({"factor": "gain"}, "is data")]
)
def test_a_struct_of_descriptors_that_cannot_be_bound_is_refused(change, words):
    found = promises.refusal(struct_resource(**change), REPAIR)
    assert found.code == "struct-resource"
    assert words in found.message
