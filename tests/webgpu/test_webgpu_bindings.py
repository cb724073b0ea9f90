"""Buffers, bindings and the report for the host."""

import struct
import subprocess
import sys

import pytest

import spvkit
from spvkit.webgpu import Options, bind_group_layouts, legalize_pipeline
from support import cases, oracles, webgpu
from support.binaries import pack, unpack
from support.corpus import ROOT
from support.promises import rewrite
from support.resources import OUT, shader, stages


def host_report(module, **options):
    """Return the report, having built pipelines from it for both forms."""
    host = spvkit.legalize(module, "webgpu", validate=True, options=Options(**options)).host
    for code in (module, spvkit.to_wgsl(module)):
        assert webgpu.pipeline_complaint(code, layout=bind_group_layouts(host)) == ""
    return host


def places(host):
    return {resource.key: resource.new for resource in host.resources}


@pytest.mark.parametrize("name", ["binding-conflict", "push-constant", "write-only-buffer"])
def test_cases(name):
    assert host_report(cases.load(f"webgpu/{name}")).resources


@pytest.mark.parametrize(
    ("members", "value"),
    [
        ("uint a; uvec2 b;", "a + 100 * b.y"),
        ("uint a; uint list[3];", "list[a] + list[2]"),
        ("layout(offset = 16) mat2 m; uint a;", "floatBitsToUint(m[1][0]) + a"),
        ("uint a; Pair pair; uint b;", "pair.y + 100 * b"),
    ],
)
def test_push_constants_keep_their_offsets(members, value):
    declarations = f"struct Pair {{ uint x, y; }}; layout(push_constant) uniform P {{ {members} }};"
    module, constants = shader(OUT + declarations, f"words[0] = {value};"), pack(range(1, 17))
    expected = oracles.execute(module, [0], push_constants=constants)
    output, pushed = host_report(module).resources
    assert (output.old, output.new, pushed.key, pushed.old) == (
        (0, 0),
        (0, 0),
        "push-constants",
        None,
    )
    for code in (module, spvkit.to_wgsl(module)):
        assert unpack(webgpu.execute(code, {0: pack([0]), pushed.new: constants})[0]) == expected


def test_each_buffer_pass_is_valid_for_vulkan_and_computes_the_same():
    declarations = """layout(binding = 0) coherent writeonly buffer Out { uint words[]; };
        layout(binding = 1) readonly buffer In { uint given; };
        layout(binding = 2) uniform U { uint factor; };
        layout(push_constant) uniform P { uint pushed; };"""
    module = shader(declarations, "words[0] = given * factor + pushed;", env="vulkan1.0")
    for name in (
        "convert-buffer-blocks",
        "convert-push-constants",
        "drop-coherence",
        "infer-buffer-access",
    ):
        rewrite(module, name, env="vulkan1.0")
    assert not any(map(module.decorated, ("BufferBlock", "Coherent", "NonReadable")))
    buffers = {0: pack([0]), 1: pack([6]), 2: pack([7]), 3: pack([100])}
    assert unpack(spvkit.gpu.dispatch(module, buffers, device=oracles.lavapipe())[0]) == [142]


def test_buffer_types_and_coherence_are_reported():
    declarations = """layout(binding = 0) coherent writeonly buffer Out { uint words[]; };
        layout(binding = 1) readonly buffer In { vec3 given; };"""
    host = host_report(shader(declarations, "words[0] = uint(given.x);"))
    assert [resource.layout for resource in host.resources] == [
        {"type": "storage", "min_binding_size": 4},
        {"type": "read-only-storage", "min_binding_size": 16},
    ]
    assert {difference.code for difference in host.differences} == {"coherence"}


def test_a_vertex_stage_may_only_read():
    host = host_report(shader(OUT, "gl_Position = vec4(words[0]);", "vert"))
    assert host.resources[0].layout["type"] == "read-only-storage"
    with pytest.raises(spvkit.RefusalError, match=r"(?s)in a vertex stage.*OpStore"):
        spvkit.legalize(shader(OUT, "words[0] = 1; gl_Position = vec4(0);", "vert"), "webgpu")


def test_an_alias_that_is_placed_has_a_binding_of_its_own():
    declarations = """layout(binding = 1) readonly buffer A { uint a; };
        layout(binding = 1) readonly buffer B { float b; };
        layout(binding = 2) uniform Unused { uint c; };"""
    module = shader(OUT + declarations, "words[0] = a; words[1] = uint(b);")
    host = host_report(module, bindings={"0.1#2": (0, 3)})
    assert places(host) == {"0.0": (0, 0), "0.1": (0, 1), "0.1#2": (0, 3)}
    data = struct.pack("<f", 5)
    assert webgpu.execute(module, {0: bytes(8), 1: data, 3: data})[0] == data + pack([5])


def test_written_aliases_that_are_kept_apart_are_a_difference():
    module = shader(OUT + "layout(binding = 0) buffer B { float b; };", "words[1] = uint(b);")
    host = host_report(module, bindings={"0.0#2": (0, 1)})
    assert [one.code for one in host.differences] == ["aliased-binding"]


def test_places_past_the_limits_move():
    declarations = """layout(set = 7, binding = 5) uniform A { uint a; };
        layout(binding = 2000) uniform B { uint b; };"""
    host = host_report(shader(OUT + declarations, "words[0] = a + b;"))
    assert places(host) == {"0.0": (0, 0), "0.2000": (0, 1), "7.5": (1, 5)}


def test_entry_points_that_never_meet_keep_one_binding():
    second = """%other = OpFunction %void None %signature
        %start = OpLabel
        %place = OpAccessChain %word_pointer %twin %n0 %n0
        OpStore %place %n1
        OpReturn
        OpFunctionEnd"""
    text = cases.shader(
        "OpStore %out %n\nOpReturn",
        annotations="OpExecutionMode %other LocalSize 1 1 1\n"
        "OpDecorate %twin DescriptorSet 0\nOpDecorate %twin Binding 0",
        declarations="%twin = OpVariable %buffer_pointer StorageBuffer",
        functions=second,
    ).replace('"main"', '"main"\nOpEntryPoint GLCompute %other "loop"')
    host = spvkit.legalize(spvkit.assemble(text, env="vulkan1.1"), "webgpu").host
    assert {resource.new for resource in host.resources} == {(0, 0)}
    assert [entry.wgsl_name for entry in host.entry_points] == ["main", "loop_"]


def test_the_users_map_wins_and_displaces():
    def module():
        return shader(
            OUT + "layout(binding = 1) uniform U { uint a; } named;", "words[0] = named.a;"
        )

    assert places(host_report(module(), bindings={"named": (0, 0)})) == {
        "0.0": (0, 2),
        "0.1": (0, 0),
    }
    with pytest.raises(spvkit.RefusalError, match="also bound to"):
        host_report(module(), bindings={"0.0": (1, 1), "0.1": (1, 1)})


def test_the_stages_of_a_pipeline_agree():
    apart = [spvkit.legalize(module, "webgpu").host for module in stages()]
    with pytest.raises(spvkit.UsageError, match="bind different things"):
        bind_group_layouts(*apart)
    modules = stages()
    vertex, fragment = (report.host for report in legalize_pipeline(modules))
    assert places(vertex) == {"0.0[0]": (0, 0), "0.0[1]": (0, 2)}
    assert places(fragment) == {"0.1": (0, 1), "0.0[1]": (0, 2)}
    layout = bind_group_layouts(vertex, fragment)
    assert [entry["visibility"] for entry in layout[0]] == [1, 2, 3]
    assert webgpu.pipeline_complaint(*modules, layout=layout) == ""


def test_a_refused_stage_undoes_the_whole_pipeline():
    modules = stages()[0], shader(OUT, "words[0] = uint(sqrt(double(words[1])));")
    before = list(map(bytes, modules))
    with pytest.raises(spvkit.RefusalError):
        legalize_pipeline(modules)
    assert list(map(bytes, modules)) == before


def test_limits_above_the_defaults_are_reported():
    declarations = OUT + "layout(local_size_x = 32, local_size_y = 16) in; shared uint all[5000];"
    host = spvkit.legalize(shader(declarations, "words[0] = all[words[1]];"), "webgpu").host
    expected = {"maxComputeInvocationsPerWorkgroup": 512, "maxComputeWorkgroupStorageSize": 20000}
    assert host.limits == expected


@pytest.mark.parametrize(
    ("feature", "opcode", "stage", "declarations", "body"),
    [
        ("64-bit floats", "Op", "comp", OUT, "words[0] = uint(sqrt(double(words[1])));"),
        (
            "geometry stages",
            "OpEntryPoint",
            "geom",
            "layout(points) in; layout(points, max_vertices = 1) out;",
            "",
        ),
        ("ray tracing", "OpEntryPoint", "rgen", "#extension GL_EXT_ray_tracing : require", ""),
        (
            "buffer addresses",
            "Op",
            "comp",
            "#extension GL_EXT_buffer_reference : require\n"
            "layout(buffer_reference) buffer R { uint x; };"
            "layout(binding = 0) buffer B { R r; };",
            "r.x = 1;",
        ),
        (
            "interlock",
            "InvocationInterlock",
            "frag",
            "#extension GL_ARB_fragment_shader_interlock : require\n" + OUT,
            "beginInvocationInterlockARB(); words[0]++; endInvocationInterlockARB();",
        ),
    ],
)
def test_what_webgpu_lacks_is_named(feature, opcode, stage, declarations, body):
    with pytest.raises(spvkit.RefusalError) as caught:
        spvkit.legalize(shader(declarations, body, stage, "vulkan1.2"), "webgpu")
    [diagnostic] = caught.value.diagnostics
    assert feature in diagnostic.message
    assert opcode in diagnostic.instruction


def test_to_wgsl_never_writes_what_naga_misreads():
    module = shader(OUT, "words[1] = uint(int(words[0]) % 7);")
    before = bytes(module)
    assert unpack(webgpu.execute(spvkit.to_wgsl(module), {0: pack([2**30 + 1, 0])})[0])[1] == 2
    assert bytes(module) == before
    with pytest.raises(spvkit.RefusalError, match="not-legalized"):
        spvkit.to_wgsl(shader(OUT.replace("binding", "set = 5, binding"), "words[0] = 1;"))


def test_to_wgsl_warns_of_what_the_report_would_have_said():
    module = shader("", "gl_Position = vec4(1); gl_PointSize = 4;", stage="vert")
    with pytest.warns(UserWarning, match="point-size|y-direction") as caught:
        assert "@vertex" in spvkit.to_wgsl(module)
    assert len(caught) == 2


def test_a_difference_has_only_a_diagnostics_fields_in_json():
    textures = """layout(binding = 0) uniform texture2D depth; layout(location = 0) out vec4 colour;
        layout(binding = 1) uniform sampler plain;
        layout(binding = 2) uniform samplerShadow compare;"""
    body = """colour = texture(sampler2D(depth, plain), vec2(0))
        * texture(sampler2DShadow(depth, compare), vec3(0));"""
    [difference] = host_report(shader(textures, body, stage="frag")).to_json()["differences"]
    assert difference["code"] == "unfiltered-depth"
    assert difference.keys() == spvkit.Diagnostic(code="", message="").to_json().keys()


@pytest.mark.parametrize("storage_class", ["Input", "Output"])
def test_a_stage_variable_with_a_binding_is_no_resource(storage_class):
    declarations = """layout(location = 0) in vec4 tint; layout(location = 0) out vec4 colour;
        layout(binding = 1) uniform U { vec4 base; };"""
    module = shader(declarations, "colour = tint * base;", stage="frag")
    [variable] = module.variables(storage_class)
    variable.decorate("DescriptorSet", 0).decorate("Binding", 0)
    [resource] = spvkit.legalize(module, "webgpu").host.resources
    assert resource.new == (0, 1)


def test_settings_that_change_after_a_run_take_effect():
    options = Options(constants={"1": 5})
    for value in (5, 6, 5):
        options.constants["1"] = value
        module = shader(f"{OUT} layout(constant_id = 1) const uint size = 2;", "words[0] = size;")
        [constant] = spvkit.legalize(module, "webgpu", options=options).host.constants
        assert constant.value == value


def test_the_example_renders_what_it_calculates():
    webgpu.complaint("")
    script = ROOT / "examples" / "webgpu" / "render.py"
    outcome = subprocess.run([sys.executable, script], capture_output=True, text=True, check=False)
    assert outcome.stdout.count("pixels match") == 2, outcome.stderr
