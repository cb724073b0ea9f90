"""`scalar-replacement` on valid modules."""

import pytest

import spvkit
from spvkit.passes import ScalarReplacement
from support import cases, oracles, promises, resource_programs, sampling

PASS = "scalar-replacement"
PRELUDE = """layout(binding = 0) buffer B { uint n, result; };
struct Inner { uvec2 v; uint list[3]; };
struct Outer { uint a; Inner inner; };
uint total(Inner given) { return given.v.x + given.v.y + given.list[2]; }
void bump(inout uint x) { x += 5; }
"""
START = "Outer o = Outer(n, Inner(uvec2(n, 2), uint[3](n + 1, n + 2, n + 3)));"
# The rest of a body, and the variables that it leaves of `o`.
BODIES = {
    "o.inner.list[1] += o.a; o.inner.v.y++; result = o.inner.list[1] * o.inner.v[n & 1];": {
        "o_a",
        "o_inner_v",
        "o_inner_list_0",
        "o_inner_list_1",
        "o_inner_list_2",
    },
    "o.inner.list[n % 3] = 9; result = o.inner.list[1] + o.a;": {
        "o_a",
        "o_inner_v",
        "o_inner_list",
    },
    "Outer p = o; if (n > 1) p.inner.list[2] = 4; bump(p.a); result = total(p.inner) + p.a;": {
        "o_a",
        "o_inner_v",
        "o_inner_list_0",
        "o_inner_list_1",
        "o_inner_list_2",
    },
}


def compiled(body, **options):
    return oracles.glsl(f"{PRELUDE}void main() {{ {START} {body} }}", **options)


def variables_of_o(module):
    names = (one.name or "" for one in module.find("OpVariable"))
    return {name for name in names if name.partition("_")[0] == "o"}


def assert_same_after(module, *passes, env="vulkan1.1"):
    expected = oracles.results(module, range(4))
    assert promises.rewrite(module, *passes, env=env).changed
    assert oracles.results(module, range(4)) == expected


@pytest.mark.parametrize("body", BODIES)
def test_a_variable_is_split_as_far_as_its_uses_allow(body):
    module = compiled(body)
    assert_same_after(module, PASS)
    assert variables_of_o(module) == BODIES[body]


def test_an_aggregate_with_too_many_parts_stays_whole():
    module = compiled("result = o.a + o.inner.list[0];")
    assert not spvkit.run(module, ScalarReplacement(max_parts=4)).changed
    assert_same_after(module, ScalarReplacement(max_parts=5))
    with pytest.raises(spvkit.UsageError):
        ScalarReplacement(max_parts=0)


def test_a_variable_that_a_debugger_shows_stays_whole():
    module = compiled("result = o.a;", flags=["-gV"])
    promises.rewrite(module, PASS)
    assert variables_of_o(module) == {"o"}


def test_the_targets_leave_legal_aggregates_alone():
    assert not spvkit.legalize(compiled("result = o.a;")).changed


def test_phis_selects_and_initializers_are_split():
    module = cases.compute(
        """%start = OpLoad %Pair %pair
        OpBranch %head
        %head = OpLabel
        %state = OpPhi %Pair %start %entry %chosen %head
        %count = OpCompositeExtract %uint %state 0
        %sum = OpCompositeExtract %uint %state 1
        %next = OpIAdd %uint %count %n1
        %more = OpIAdd %uint %sum %next
        %counted = OpCompositeInsert %Pair %next %state 0
        %summed = OpCompositeConstruct %Pair %next %more
        %chosen = OpSelect %Pair %big %counted %summed
        %again = OpULessThan %bool %count %n
        OpLoopMerge %end %head None
        OpBranchConditional %again %head %end
        %end = OpLabel
        %result = OpCompositeExtract %uint %chosen 1
        OpStore %out %result""",
        variables="%pair = OpVariable %local_pair Function %initial",
        declarations="""%Pair = OpTypeStruct %uint %uint
        %local_pair = OpTypePointer Function %Pair
        %initial = OpConstantComposite %Pair %n0 %n7""",
    )
    module = cases.edited(module, ('"main"', f'"main" %{module.variables()[0].id}'))
    module.require_version(1, 4)
    assert_same_after(module, PASS, env="vulkan1.2")
    assert not module.find("OpCompositeExtract", "OpCompositeInsert", "OpCompositeConstruct")


@pytest.mark.parametrize("seed", range(sampling.sample(2, 100)))
def test_a_random_program_draws_the_same(seed):
    _, module = resource_programs.modules(resource_programs.program(seed, ("LEVEL", "FETCH")))
    spvkit.legalize(module)
    expected = resource_programs.picture(module)
    promises.rewrite(module, PASS)
    assert resource_programs.picture(module) == pytest.approx(expected, abs=1e-5)
