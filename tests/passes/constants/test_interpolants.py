"""`InterpolateAt...` on copies of inputs, drawn against GLSL that names the inputs."""

import pytest

from support import cases, oracles, promises
from support.hlsl_pictures import assert_same_picture, hlsl
from support.repairs import repaired

SHIFT = "float4 shift(float4 v) { return AT(v); }\n"


def fragment(body, declarations=""):
    return hlsl(
        f"""#define AT(x) EvaluateAttributeSnapped(x, int2(4, -6))
        struct In {{ float4 a : A; float4 b : B; float4 c : C; }};
        {declarations}
        float4 main(In i) : SV_Target {{ {body} }}"""
    )


def equivalent(expression):
    return oracles.glsl(
        f"""#define AT(x) interpolateAtOffset(x, vec2(0.25, -0.375))
        layout(location = 0) in vec4 a; layout(location = 1) in vec4 b;
        layout(location = 2) in vec4 c; layout(location = 0) out vec4 color;
        void main() {{ color = {expression}; }}""",
        "frag",
    )


def test_the_case_of_a_loaded_value():
    module = repaired(hlsl((cases.FOLDER / "vulkan/interpolate-value.hlsl").read_text()))
    assert_same_picture(module, equivalent("interpolateAtCentroid(a)"))


def test_a_pointer_to_a_copy_in_a_module_that_lacks_the_capability():
    module = fragment("return shift(i.b);", SHIFT)
    [site] = (one for one in module.find("OpExtInst") if "InterpolateAtOffset" in one.operands)
    site.set_operand(2, site.function.parameters[0])
    module.erase(*(one for one in module.find("OpCapability") if one.operands[0] != "Shader"))
    assert_same_picture(repaired(module), equivalent("AT(b)"))


COPIES = {
    "member": ("", "return AT(i.b);", "AT(b)"),
    "component": ("", "return AT(i.c.z) + AT(i.a[1]) * i.b;", "AT(c).z + AT(a).y * b"),
    "swizzle": ("", "return AT(i.b.wxxy);", "AT(b).wxxy"),
    "mixture": (
        "",
        "float4 m = float4(i.a.yx, 7, 0); m.w = i.c.z; return AT(m);",
        "vec4(AT(a).yx, 7, AT(c).z)",
    ),
    "overwritten": (
        "",
        "float4 v = i.a, first = AT(v); v = i.c; return first + 3 * AT(v);",
        "AT(a) + 3 * AT(c)",
    ),
    "arguments": (
        SHIFT + "float4 outer(In it, float4 v) { return shift(it.c) * shift(v); }",
        "return outer(i, i.a) - outer(i, i.b.zyxw);",
        "AT(c) * (AT(a) - AT(b).zyxw)",
    ),
    "static": (
        "static float4 kept; float4 f() { return AT(kept); }",
        "kept = i.b; return f();",
        "AT(b)",
    ),
    "index": (
        "",
        "float4 list[3] = { i.a, i.b, i.c }; int n = i.a.x * 3; return AT(list[n][n]);",
        "vec4(vec3(AT(a).x, AT(b).y, AT(c).z)[int(a.x * 3)])",
    ),
    "loop": (
        SHIFT,
        "float4 list[2] = { i.c, i.a }, sum = 0;"
        "for (int n = 0; n < 2; n++) sum = 2 * sum + shift(list[n]); return sum;",
        "2 * AT(c) + AT(a)",
    ),
    "choice": ("", "return AT(i.a.x > 0.5 ? i.b : i.c);", "mix(AT(c), AT(b), bvec4(a.x > 0.5))"),
}


@pytest.mark.parametrize("name", COPIES)
def test_a_copy_is_traced_to_its_input(name):
    declarations, body, expression = COPIES[name]
    assert_same_picture(repaired(fragment(body, declarations)), equivalent(expression))


@pytest.mark.parametrize(
    "body",
    [
        "return AT(i.a * i.b);",
        "i.a.x += 1; return AT(i.a);",
        "if (i.c.x > 0) i.a = i.b; return AT(i.a);",
    ],
)
def test_what_is_no_plain_copy_is_refused(body):
    assert promises.refusal(fragment(body), "trace-interpolants").code == "untraceable-interpolant"
