"""The layout passes on single features of GLSL."""

from functools import partial

import pytest

import spvkit
from support import layouts, oracles, webgpu
from support.layouts import PASSES, SCALAR

INDICES = f"layout(binding = {layouts.INDICES}) buffer Indices {{ uint at[]; }};"


def shader(declarations, body, *extensions, env="vulkan1.1"):
    lines = [f"#extension GL_EXT_{name} : require" for name in ("scalar_block_layout", *extensions)]
    source = "\n".join(["#version 460", *lines, INDICES, declarations, f"void main() {{ {body} }}"])
    return oracles.glslc(source, env=env)


def assert_same_on_wgpu(module):
    expected = layouts.execute(module)
    spvkit.run(module, *PASSES[:2], f"{PASSES[2]}:wgsl=true")
    for code in (module, spvkit.to_wgsl(module)):
        assert layouts.differences(webgpu.execute(code, layouts.BUFFERS), expected) == []


def copying(length, body):
    return shader(
        f"""struct S {{ mat2 m; vec4 natural[2]; }};
        layout(std140, row_major, binding = 0) buffer A
        {{ S s[{length}]; float f[2][{length}]; }} a;
        layout(std430, binding = 1) buffer B {{ S s[{length}]; float f[2][{length}]; }} b;""",
        body.replace("N", str(length)),
        env="vulkan1.2",
    )


COPIES = "a.s = b.s; a.f[at[1]] = b.f[0]; b.f[at[1]] = a.f[0];"
VALUES = "S old[N] = a.s; a.s = at[1] == 1 ? b.s : old; b.s = old;"


@pytest.mark.parametrize("body", [COPIES, VALUES])
def test_code_does_not_grow_with_the_length_of_an_array(body):
    small = layouts.rewrite(copying(18, body), env="vulkan1.2")
    large = layouts.rewrite(copying(20_000, body), env="vulkan1.2", run=None)
    assert len(large.instructions) == len(small.instructions)


def test_a_plain_copy_needs_no_temporary():
    module = copying(1000, COPIES)
    spvkit.run(module, *PASSES)
    assert not [found for found in module.find("OpVariable") if found.function]


@pytest.mark.parametrize("length", [3, 25])
def test_an_array_whose_length_is_a_specialization_constant(length):
    module = shader(
        """layout(constant_id = 0) const int N = 3;
        layout(std140, row_major, binding = 0) buffer A { float first; mat2 m[N]; };""",
        "for (int i = 1; i < N; i++) m[i][at[1]] = m[i - 1][0];",
    )
    layouts.rewrite(module, run=partial(layouts.execute, specialization={0: length}))


def test_push_constants_keep_their_first_offset():
    module = shader(
        """layout(push_constant, row_major) uniform P { layout(offset = 16) mat2x3 m; };
        layout(binding = 0) buffer A { mat2x3 result; vec3 column; };""",
        "result = m; column = m[at[1]];",
    )
    layouts.rewrite(module, run=partial(layouts.execute, push_constants=layouts.filled(7, 64)))
    [block] = [type for type in module.types if type.name == "P"]
    assert [member.offset for member in block.layout.members] == [16]


def test_atomics_and_results_through_pointers():
    module = shader(
        """layout(std140, row_major, binding = 0) buffer A { uint counts[4]; mat3 m; };
        layout(scalar, binding = 1) buffer B { float f; ivec3 e; vec3 v; };""",
        """atomicAdd(counts[at[2]], 5); atomicMax(e[at[1]], 0x7fffffff);
        m[0] = modf(m[at[2]] * 1e3, m[at[1]]); v = frexp(v, e);""",
    )
    layouts.rewrite(module, flags=SCALAR)


def test_types_that_are_only_for_storage_gain_no_capability():
    module = shader(
        """layout(scalar, binding = 0) buffer A
        { float16_t h; f16vec3 v[3]; i16vec3 i; u8vec3 b; };
        layout(std140, binding = 1) buffer B
        { f16vec3 w[2]; float16_t hs[3]; uint8_t bs[3]; vec3 f; };
        layout(std140, binding = 2) uniform U
        { float16_t g; layout(offset = 16) f16vec2 p[2]; };""",
        """v[at[1]] = w[1]; w[0] = v[2]; vec3 old = vec3(v[0]); v[0] = f16vec3(f); f = old;
        i = i16vec3(ivec3(i).zxy); b = u8vec3(uvec3(b).zxy);
        hs[at[2]] = p[at[1]].y; bs[at[1]] = b.x;""",
        "shader_16bit_storage",
        "shader_8bit_storage",
    )
    before = module.capabilities
    assert "Float16" not in before
    assert layouts.rewrite(module, flags=SCALAR).capabilities == before


def test_workgroup_memory_with_an_explicit_layout():
    module = shader(
        """layout(std140, row_major) shared First { mat2x3 m[2]; };
        layout(std430) shared Second { float words[24]; };
        layout(binding = 0) buffer A { mat2x3 source; float seen[24]; };""",
        """for (int i = 0; i < 24; i++) words[i] = i;
        barrier(); m[at[1]] = source; barrier();
        for (int i = 0; i < 24; i++) seen[i] = words[i];""",
        "shared_memory_block",
        env="vulkan1.2",
    )
    layouts.rewrite(module, env="vulkan1.2")


def test_descriptor_arrays_keep_non_uniform():
    module = shader(
        "layout(std140, row_major, binding = 0) buffer A { mat2 m[20]; } a[];",
        "a[nonuniformEXT(at[1])].m = a[nonuniformEXT(at[2])].m;",
        "nonuniform_qualifier",
    )
    layouts.rewrite(module, run=None)
    [buffers] = [found for found in module.find("OpVariable") if found.name == "a"]
    assert buffers.users
    assert all("NonUniform" in chain.decorations for chain in buffers.users)


def test_a_shader_record():
    source = """#version 460
        #extension GL_EXT_ray_tracing : require
        #pragma shader_stage(raygen)
        layout(shaderRecordEXT, std140, row_major) buffer R { mat2 m[3]; };
        layout(binding = 0) buffer A { mat2 result[3]; };
        void main() { result = m; }"""
    module = oracles.glslc(source, stage="rgen", env="vulkan1.2")
    assert layouts.faults(module)
    layouts.rewrite(module, env="vulkan1.2", run=None)


@pytest.mark.parametrize("env", ["vulkan1.1", "vulkan1.2"])
def test_physical_pointers_and_a_type_that_refers_to_itself(env):
    module = shader(
        """layout(buffer_reference) buffer Node;
        layout(buffer_reference, std140, row_major, buffer_reference_align = 16) buffer Node
        { Node next; mat2x3 m; float f[20]; Node many[20]; };
        layout(binding = 0) buffer A { Node head; };
        Node second(Node n) { return n.next; }""",
        """for (Node n = head; at[0]-- > 0; n = second(n))
        { n.m[at[1]] = n.next.m[0]; n.f = n.next.f; n.many = head.many; }""",
        "buffer_reference",
        env=env,
    )
    layouts.rewrite(module, env=env, run=None)
    [node] = [type for type in module.types if type.name == "Node" and "Block" in type.decorations]
    assert [(one.name, one.offset) for one in node.layout.members if "padding" not in one.name] == [
        *[("next", 0), ("m", 16), ("f", 64), ("many", 384)]
    ]


def test_names_and_member_decorations_survive():
    module = shader(
        """layout(std140, row_major, binding = 0) readonly buffer A
        { float first; coherent volatile mediump mat2 m; float f[2]; } a;""",
        "at[0] = uint(a.m[1][0] + a.f[1]);",
    )
    layouts.rewrite(module)
    [block] = [type for type in module.types if type.name == "A"]
    assert block.member_names == ("first", "padding_4", "m", "f")
    assert all("NonWritable" in one for one in block.member_decorations)
    assert {"Coherent", "Volatile", "RelaxedPrecision"} <= set(block.member_decorations[2])


@pytest.mark.parametrize("option", ["-g", "-gVS"])
def test_debug_information(option):
    source = f"""#version 450
        {INDICES} struct S {{ mat2 m[20]; }};
        layout(std140, row_major, binding = 0) buffer A {{ S s[2]; }};
        void main() {{ S local = s[0]; s[at[1]] = local; }}"""
    module = oracles.glslc(source, "-g") if option == "-g" else oracles.glslang(source, "-gVS")
    layouts.rewrite(module)
    assert module.find("OpLine" if option == "-g" else "OpExtInst")


PACKINGS = {
    "a vector after a scalar, in a uniform buffer": (
        "layout(binding = 2) uniform U { float f; layout(offset = 4) vec3 v; };",
        "result = vec4(v, v[at[1]]);",
    ),
    "dense arrays in a uniform buffer": (
        "layout(scalar, binding = 2) uniform U { int i[30]; vec3 v[3]; mat3 m; };",
        "int all[30] = i; result = vec4(v[at[2]] + m[at[1]], all[at[7]] - i[at[9]]);",
    ),
    "a member in the tail of a struct": (
        """struct S { vec4 v; float f; };
        layout(scalar, binding = 1) buffer B { S s; float after; S t; };""",
        "t = s; s.v[at[2]] = after; result = t.v;",
    ),
    "wide gaps": (
        """struct S { float f; };
        layout(binding = 2) uniform U { layout(offset = 32) S s; layout(offset = 1000) float g; };
        layout(binding = 1) buffer B { float h; layout(offset = 2004) float k; };""",
        "k = g; result = vec4(s.f, g, h, 0);",
    ),
}


@pytest.mark.parametrize("name", PACKINGS)
def test_packings_that_wgsl_cannot_spell(name):
    declarations, body = PACKINGS[name]
    module = shader(f"layout(binding = 0) buffer A {{ vec4 result; }}; {declarations}", body)
    flags = SCALAR * ("scalar" in declarations)
    layouts.rewrite(module.copy(), flags=flags)
    layouts.rewrite(module.copy(), f"{PASSES[2]}:wgsl=true", flags=flags)
    assert_same_on_wgpu(module)


def test_a_struct_of_mixed_widths_with_a_member_in_its_tail():
    module = shader(
        """struct S { double d; vec3 v; };
        layout(scalar, binding = 0) buffer A { S s; float after; S t; };""",
        "t = s; s.v[at[1]] = after;",
    )
    layouts.rewrite(module, flags=SCALAR)


def test_a_gap_alone_changes_nothing_unless_asked():
    module = shader(
        "layout(binding = 0) buffer A { float f; layout(offset = 20) float g; };", "f = g;"
    )
    assert not spvkit.run(module, *PASSES).changed
    assert spvkit.run(module, f"{PASSES[2]}:wgsl=true").changed
