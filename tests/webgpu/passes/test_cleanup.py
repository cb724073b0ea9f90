"""What has no effect is no obstacle to WebGPU."""

import pytest

import spvkit
from spvkit.passes import webgpu as passes
from support import cases, oracles, webgpu
from support.binaries import pack, unpack
from support.diagnostics import codes
from support.oracles import glsl
from support.promises import refusal, rewrite
from support.webgpu_target import forms, legalize

ALL = [
    passes.StripNonSemantic(),
    passes.StripHints(),
    passes.RemoveUnused(),
    passes.FillEmptyStructs(),
    passes.StripLines(),
    passes.TrimCapabilities(),
]
INCREMENT = "%more = OpIAdd %uint %n %n1\nOpStore %out %more\nOpReturn"


def incrementing(body="", **parts):
    return cases.assemble(f"{body}\n{INCREMENT}", **parts)


def assert_cleaned(module):
    """The shader still adds one."""
    assert rewrite(module, *ALL).changed
    assert list(oracles.execute(module, [4, 0])) == [4, 5]
    for code in forms(module):
        assert list(unpack(webgpu.execute(code, {0: pack([4, 0])})[0])) == [4, 5]


@pytest.mark.parametrize(
    ("name", "notes"), [("debug-printf", ["debug-printf"]), ("unused-capability", [])]
)
def test_cases(name, notes):
    module = cases.load(f"webgpu/{name}")
    assert codes(legalize(module)) == notes
    assert [webgpu.pipeline_complaint(code) for code in forms(module)] == ["", ""]


def test_harmless_leftovers_stay():
    module = incrementing(
        preamble="OpCapability ImageQuery", declarations="%float = OpTypeFloat 32"
    )
    assert not rewrite(module, *ALL).changed


@pytest.mark.parametrize("flag", ["-g", "-gVS"])
def test_debug_information_goes_and_names_stay(flag):
    source = """layout(binding = 0) buffer B { uint n, result; };
        uint next(uint value) { uint more = value + 1; return more; }
        void main() { result = next(n); }"""
    module = glsl(source, flags=[flag])
    assert_cleaned(module)
    assert "more" in spvkit.to_wgsl(module)


def test_groups_and_strings():
    assert_cleaned(
        incrementing(
            preamble='OpExtension "SPV_GOOGLE_hlsl_functionality1"',
            annotations="""OpDecorateString %buffer UserSemantic "data"
            OpMemberDecorateString %Buffer 0 UserSemantic "words"
            OpDecorate %group Restrict
            %group = OpDecorationGroup
            OpGroupDecorate %group %buffer %buffer""",
        )
    )


def test_what_only_dead_code_uses_goes():
    module = incrementing(
        preamble="OpCapability Float64\nOpCapability Int64Atomics",
        annotations="OpDecorate %kept SpecId 3",
        declarations="""%double = OpTypeFloat 64
        %long = OpTypeInt 64 0
        %one = OpConstant %double 1
        %kept = OpSpecConstant %uint 1
        %private = OpTypePointer Private %double
        %variable = OpVariable %private Private""",
        functions=cases.function("dead", "OpStore %variable %one"),
    )
    assert_cleaned(module)
    assert module.capabilities == ("Shader",)
    assert len(module.decorated("SpecId")) == 1


def test_an_unused_resource_is_reported():
    module = glsl("layout(binding = 3) uniform sampler2D spare; void main() {}")
    assert codes(rewrite(module, passes.RemoveUnused()).passes[0].notes) == ["unused-resource"]
    assert not module.decorated("Binding")


@pytest.mark.parametrize(
    ("capability", "extension"),
    [
        ("Tessellation", None),
        ("GroupNonUniformQuad", None),
        ("VariablePointers", "SPV_KHR_variable_pointers"),
        ("DrawParameters", "SPV_KHR_shader_draw_parameters"),
        ("ShaderNonUniform", "SPV_EXT_descriptor_indexing"),
        ("StorageBuffer8BitAccess", "SPV_KHR_8bit_storage"),
        ("AtomicFloat32MinMaxEXT", "SPV_EXT_shader_atomic_float_min_max"),
    ],
)
def test_spare_capabilities_go(capability, extension):
    preamble = f"OpCapability {capability}" + (f'\nOpExtension "{extension}"' if extension else "")
    text = cases.shader(INCREMENT, preamble=preamble)
    if capability in ("Tessellation", "VariablePointers"):
        text = text.replace("OpCapability Shader\n", "")
    module = spvkit.assemble(text, env="vulkan1.1")
    rewrite(module, passes.TrimCapabilities())
    assert module.capabilities == ("Shader",)
    assert extension not in module.extensions


@pytest.mark.parametrize(
    "source",
    [
        "void main() { n = uint(double(n) * 1.5lf); }",
        """#extension GL_KHR_shader_subgroup_vote : require
        void main() { n = uint(subgroupAll(subgroupElect())); }""",
        """layout(binding = 1) writeonly uniform image2D i;
        void main() { imageStore(i, ivec2(0), vec4(0)); }""",
        "layout(binding = 1) uniform samplerBuffer t; void main() { n = textureSize(t); }",
        """#extension GL_EXT_nonuniform_qualifier : require
        layout(binding = 1) uniform usampler2D t[];
        void main() { n = texture(t[nonuniformEXT(n)], vec2(0)).x; }""",
    ],
)
def test_needed_capabilities_stay(source):
    module = glsl(f"layout(binding = 0) buffer B {{ uint n; }};\n{source}")
    assert not rewrite(module, passes.TrimCapabilities()).changed


def test_empty_structs():
    assert_cleaned(
        incrementing(
            "%made = OpCompositeConstruct %Empty\n%whole = OpCompositeConstruct %Outer %made %n\n"
            "OpStore %variable %whole",
            declarations="""%Empty = OpTypeStruct
            %Outer = OpTypeStruct %Empty %uint
            %nothing = OpConstantComposite %Empty
            %start = OpConstantComposite %Outer %nothing %n1
            %private = OpTypePointer Private %Outer
            %variable = OpVariable %private Private %start""",
        )
    )


@pytest.mark.parametrize("offset", [0, 16])
def test_an_empty_struct_in_a_buffer_needs_room(offset):
    module = incrementing(
        annotations=f"""OpMemberDecorate %Outer 0 Offset 0
        OpMemberDecorate %Outer 1 Offset {offset}""",
        declarations="%Empty = OpTypeStruct\n%Outer = OpTypeStruct %Empty %uint",
    )
    fill = passes.FillEmptyStructs()
    if offset:
        assert rewrite(module, fill).changed
    else:
        assert "empty struct" in refusal(module, fill).message
