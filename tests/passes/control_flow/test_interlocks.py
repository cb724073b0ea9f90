"""`place-interlocks`, against a path checker that shares no code with it."""

import re
from random import Random

import pytest

import spvkit
from support import cases, corpus, fragments, graphs, oracles
from support.diagnostics import faults
from support.fragments import CAPABILITY, EXTENSION, MODE, Generator, function, shader
from support.graph_programs import GraphProgram
from support.interlock_paths import BEGIN, END, Paths
from support.promises import refusal, rewrite


def placed(module, env="vulkan1.1", has_copies=False):
    """Run the pass, and check all that it promises on every path."""
    before = Paths.of(module)
    was_right = all(paths.is_right() for paths in before.values())
    assert was_right == (not spvkit.check(module))
    assert rewrite(module, "place-interlocks", env=env).changed != was_right
    after = Paths.of(module)
    for name, paths in after.items():
        assert paths.is_right(), paths.endings()
        assert paths.order() == before[name].order()
        # A right shader may stay as it is, with an endless loop that it enters in either state.
        # The copies of a store count as one, though each may be on its own side.
        doubtful = before[name].outside() if has_copies or before[name].is_right() else set()
        assert not (paths.has_mode and (before[name].inside() - doubtful) & paths.outside())


def outline(module, index=0):
    """A function's begins, ends, stores and calls, with a bar between blocks."""
    signs = {BEGIN: "B", END: "E", "OpStore": "s", "OpFunctionCall": "c", "OpLabel": "|"}
    return "".join(signs[found.opcode] for found in module.functions[index].find(*signs))[1:]


OUTLINES = {
    "callee-shared-with-compute": ["s", "BccE", "c"],
    "do-while-exit": ["B||s|s|E"],
    "duplicate-switch-targets": ["|BE|BsE|"],
    "early-return": ["B|E|sE"],
    "in-loop": ["B||s||E"],
    "kill-before-begin": ["||BsE"],
    "kill-inside": ["B|E|sE"],
    "one-arm-phi": ["|B|Bs|Es"],
    "split-callees-twice": ["", "", "BcsccscE"],
    "switch-shared-target": ["|B|Bs|sE"],
    "mode-on-callee": ["BsE", "c"],
}


@pytest.mark.parametrize("path", cases.paths("interlock"), ids=lambda path: path.stem)
def test_a_case_gives_its_stated_result(path):
    module = spvkit.load(path, env="vulkan1.1")
    legalized = module.copy()
    placed(module)
    assert [outline(module, index) for index in range(len(module.functions))] == OUTLINES[path.stem]
    spvkit.legalize(legalized, "vulkan1.1")
    assert bytes(legalized) == bytes(module)


def test_a_phi_keeps_its_value_on_a_split_edge():
    module = cases.load("interlock/one-arm-phi")
    spvkit.run(module, "place-interlocks")
    value, source, *_ = module.find("OpPhi")[0].operand_definitions
    assert (value.constant_value, source.block.instructions[0].opcode) == (7, BEGIN)


@pytest.mark.parametrize("batch", range(6))
def test_generated_shaders_run_one_section_that_covers_the_old_ones(batch):
    for index in range(100):
        generator = Generator(Random(f"{batch} {index}"), entries=1 + index % 2)
        placed(spvkit.assemble(generator.assembly(), env="vulkan1.1"))


def test_a_section_grows_only_where_an_edge_can_take_no_block():
    tight = 0
    for index in range(250):
        text = Generator(Random(f"small {index}"), callees=0).assembly()
        module = spvkit.assemble(text, env="vulkan1.1")
        blocks = module.functions[0].blocks
        if all(block.can_split_edge(to) for block in blocks for to in block.successors):
            before = Paths.of(module)["main"]
            spvkit.run(module, "place-interlocks")
            assert Paths.of(module)["main"].inside() == before.hull(), index
            tight += bool(before.hull())
    assert tight >= 25


@pytest.mark.parametrize("shape", [fragments.irreducible, fragments.with_shared_loops])
def test_a_target_structures_a_shader_and_then_places_its_interlocks(shape):
    splits = 0
    for index in range(40):
        generator = Generator(Random(f"unstructured {index}"), callees=1, entries=2, shape=shape)
        module = spvkit.assemble(generator.assembly(), env="vulkan1.1")
        legalized = module.copy()
        spvkit.legalize(legalized)
        splitting, _ = spvkit.run(module, "split-multi-entry-loops", "structurize")
        splits += splitting.changed
        placed(module, has_copies=splitting.changed)
        assert bytes(module) == bytes(legalized)
    assert splits >= 5


def test_programs_compute_the_same_on_lavapipe():
    """They are compute shaders, and pose as fragment shaders for the pass."""
    compute, size = "OpEntryPoint GLCompute", "LocalSize 8 1 1"
    fragment, executed = "OpEntryPoint Fragment", 0
    for index in range(40):
        random = Random(f"executed {index}")
        program = GraphProgram(graphs.structured(random, 10), random)
        lines = program.assembly().replace(compute, fragment).replace(size, MODE).splitlines()
        stores = [number for number, line in enumerate(lines) if line.startswith("OpStore")]
        for number in random.sample(stores, 2):
            lines[number] = f"{BEGIN}\n{lines[number]}\n{END}"
        module = spvkit.assemble("\n".join(lines))
        spvkit.run(module, "place-interlocks")
        text = module.disassemble().replace(fragment, compute).replace(MODE, size)
        if trial := program.trial():
            module = spvkit.assemble(re.sub(r"(?i).*interlock.*", "", text))
            assert oracles.execute(module, trial[0]) == trial[1], index
            executed += 1
    assert executed >= 25


def test_corpus_shaders_come_out_right():
    entries = corpus.entries() or pytest.skip("there is no corpus: set SPVKIT_CORPUS")
    interlocked = [entry for entry in entries if "interlock" in entry.tags]
    assert interlocked
    for entry in interlocked:
        placed(spvkit.load(entry.path, env=entry.env), entry.env)


def straight(name, *lines):
    return function(name, "\n".join([f"%{name}_start = OpLabel", *lines, "OpReturn"]))


def call(name, number):
    return f"%call{number} = OpFunctionCall %void %{name} %n{number}"


STORE = "OpStore %out %n0"
PAIR = f"{BEGIN}\n{STORE}\n{END}"
MAY_DISCARD = """OpSelectionMerge %stay None
OpBranchConditional %c %leave %stay
%leave = OpLabel
OpKill
%stay = OpLabel"""


def assembled(*functions, **options):
    return spvkit.assemble(shader("".join(functions), **options), env="vulkan1.1")


def test_a_right_section_in_a_callee_stays_there():
    module = assembled(straight("main", call("f", 1)), straight("f", PAIR))
    placed(module)
    assert outline(module, 1) == "BsE"


def test_a_shader_with_a_mode_and_no_section_gets_an_empty_one():
    module = assembled(straight("main", STORE))
    placed(module)
    assert outline(module) == "sBE"


def test_a_demoted_invocation_runs_on_to_the_end():
    module = assembled(straight("main", BEGIN, "OpDemoteToHelperInvocation", STORE, END))
    assert not spvkit.run(module, "place-interlocks").changed


def test_a_callee_that_discards_only_inside_the_section_ends_it():
    module = assembled(straight("main", BEGIN, call("f", 1), END), straight("f", MAY_DISCARD))
    placed(module)
    assert (len(module.functions), outline(module, 1)) == (2, "|E|")


def test_a_callee_that_discards_on_both_sides_is_copied_with_its_callers():
    main = straight("main", call("f", 1), BEGIN, call("f", 2), END, call("g", 3))
    module = assembled(main, straight("f", call("g", 4)), straight("g", MAY_DISCARD))
    placed(module)
    assert [outline(module, index) for index in range(5)] == ["cBcEc", "c", "||", "c", "|E|"]


def test_an_entry_point_that_is_right_and_shares_no_interlock_is_untouched():
    right = straight("main1", call("f", 1), PAIR, "OpStore %out %n3")
    wrong = straight("main", BEGIN, call("f", 2))
    module = assembled(right, wrong, straight("f", MAY_DISCARD), entries=("main", "main1"))
    before = [str(found) for index in (0, 2) for found in module.functions[index].instructions]
    placed(module)
    assert [
        str(found) for index in (0, 2) for found in module.functions[index].instructions
    ] == before


def test_a_section_in_a_continue_construct_goes_around_the_loop():
    loop = f"""OpBranch %head
    %head = OpLabel
    OpLoopMerge %done %next None
    OpBranch %next
    %next = OpLabel
    {PAIR}
    OpBranchConditional %c %head %done
    %done = OpLabel"""
    module = assembled(straight("main", STORE, loop, "OpStore %out %n1"))
    spvkit.run(module, "place-interlocks")
    assert outline(module) == "sB||s|Es"


def test_a_long_chain_of_callees_is_lifted():
    depth = 3000
    chain = [straight(f"f{level}", call(f"f{level + 1}", level + 2)) for level in range(depth)]
    main = straight("main", call("f0", 0), call("f0", 1))
    module = assembled(main, *chain, straight(f"f{depth}", PAIR), constants=depth + 2)
    spvkit.legalize(module)
    assert (outline(module), outline(module, depth + 1)) == ("BccE", "s")


def test_recursion_is_refused():
    module = assembled(straight("main", call("f", 1)), straight("f", PAIR, call("f", 2)))
    assert faults(module) == ["interlock-recursion"]
    assert refusal(module, "place-interlocks").code == "interlock-recursion"


@pytest.mark.parametrize(
    ("lines", "fault"),
    [
        ((PAIR, PAIR), "begins a second"),
        ((END, BEGIN), "not open"),
        ((BEGIN,), "returns with its critical section still open"),
        ((BEGIN, MAY_DISCARD, END), "discards"),
        ((), "without having begun"),
    ],
)
def test_check_says_what_a_path_does_wrong(lines, fault):
    [problem] = spvkit.check(assembled(straight("main", *lines)))
    assert (problem.code, fault in problem.message) == ("interlock-once", True)


TWICE = shader(straight("main", call("f", 1), call("f", 2)) + straight("f", PAIR))
MODE_LINE = f"OpExecutionMode %main {MODE}"


@pytest.mark.parametrize("scope", ["Pixel", "Sample", "ShadingRate"])
@pytest.mark.parametrize(
    ("old", "new", "order"),
    [
        (CAPABILITY, "", "Unordered"),
        (EXTENSION, "", "Unordered"),
        (MODE_LINE, "", "Ordered"),
        (MODE_LINE, f"OpExecutionMode %f {MODE}", "Unordered"),
        (MODE_LINE, f"{MODE_LINE}\n{MODE_LINE}\nOpExecutionMode %f {MODE}", "Unordered"),
    ],
)
def test_declarations_are_repaired(old, new, order, scope):
    text = TWICE.replace(old, new).replace("Ordered", order).replace("PixelInter", f"{scope}Inter")
    module = spvkit.assemble(text, env="vulkan1.1")
    rewrite(module, "place-interlocks")
    assert f"{scope}Interlock{order}EXT" in module.entry_points[0].execution_modes
    assert outline(module) == "BccE"


@pytest.mark.parametrize(
    ("text", "named"),
    [
        (TWICE.replace(MODE_LINE, "").replace(CAPABILITY, ""), "no interlock capability"),
        (
            TWICE.replace(MODE_LINE, f"{MODE_LINE}\nOpExecutionMode %f SampleInterlockOrderedEXT"),
            "SampleInterlockOrderedEXT on",
        ),
        (TWICE.replace('"main" %out', '"main" %out\nOpEntryPoint Vertex %main "v"'), "stage"),
    ],
    ids=["nothing declared", "two modes", "two stages"],
)
def test_declarations_that_leave_a_doubt_are_named(text, named):
    diagnostic = refusal(spvkit.assemble(text), "place-interlocks")
    assert (diagnostic.code, named in diagnostic.message) == ("interlock-mode", True)
