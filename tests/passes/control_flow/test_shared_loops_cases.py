"""`split-multi-entry-loops` on small shaders: what it copies, declines and leaves."""

import pytest

import spvkit
from spvkit.passes import SplitMultiEntryLoops
from support import cases, fragments, oracles
from support.binaries import without_merges
from support.diagnostics import faults
from support.interlock_paths import BEGIN, END
from support.promises import rewrite

PASS = "split-multi-entry-loops"
SHARED = "control-flow/shared-loop"
BUSY = "control-flow/shared-loop-busy-merge"
BARRIER = "OpControlBarrier %u2 %u2 %u264"
IN_LOOP, AFTER_LOOP = "%latch = OpLabel", "%loop_merge = OpLabel"


def variant(name, additions, functions=""):
    """A case with more lines after some of its own."""
    text = cases.text(name)
    for line, addition in additions.items():
        assert text.count(f"\n{line}\n") == 1
        text = text.replace(f"\n{line}\n", f"\n{line}\n{addition}\n")
    return spvkit.assemble(text + functions, env="vulkan1.1")


def assert_computes(module, name):
    expected = cases.stated_results(cases.FOLDER / f"{name}.spvasm")
    assert expected
    assert oracles.results(module, expected) == expected


def declined(module, one=PASS):
    before = bytes(module)
    [report] = spvkit.run(module, one)
    assert not report.changed
    assert bytes(module) == before
    [note] = report.notes
    assert note.code == "declined-loop"
    return note


@pytest.mark.parametrize("has_merges", [True, False])
@pytest.mark.parametrize("name", [SHARED, BUSY])
def test_each_entry_gets_a_loop_with_no_selector(name, has_merges):
    binary = bytes(cases.load(name))
    module = spvkit.load(binary if has_merges else without_merges(binary))
    [report] = rewrite(module, PASS)
    assert [note.code for note in report.notes] == ["split-loop"]
    first, second = module.functions[0].loops
    for loop in (first, second):
        assert len(loop.blocks) == 2
        body = [found for block in loop.blocks for found in block.instructions]
        [phi] = [found for found in body if found.opcode == "OpPhi"]
        assert len(phi.operands) == 4
        assert sum(len(found.decorations) for found in body) == 1
    assert_computes(module, name)


@pytest.mark.parametrize(("name", "guards"), [(SHARED, 0), (BUSY, 1)])
def test_only_a_busy_merge_is_guarded(name, guards):
    module = cases.load(name)
    spvkit.run(module, PASS)
    assert len(module.find("OpBranchConditional")) == 4 + guards
    assert len(module.find("OpSelectionMerge")) == 2 + guards


def test_a_cycle_gets_a_copy_for_each_entry():
    module = cases.load("control-flow/two-entry-loop")
    rewrite(module, PASS)
    assert [len(loop.blocks) for loop in module.functions[0].loops] == [2, 2]
    assert_computes(module, "control-flow/two-entry-loop")


def test_a_target_splits_and_leaves_nothing_to_structurize():
    report = spvkit.legalize(cases.load(BUSY))
    assert [one.name for one in report if one.changed] == [PASS]


@pytest.mark.parametrize(
    "name", ["loop-header-is-a-merge", "subgroup-op-before-break", "short-circuit-no-merges"]
)
@pytest.mark.parametrize("has_merges", [True, False])
def test_a_function_with_no_shared_loop_is_untouched(name, has_merges):
    binary = bytes(cases.load(f"control-flow/{name}"))
    [report] = spvkit.run(spvkit.load(binary if has_merges else without_merges(binary)), PASS)
    assert (report.changed, report.notes) == (False, ())


def test_a_kernel_needs_no_structure():
    text = cases.text(SHARED).replace("OpCapability Shader", "OpCapability Kernel")
    assert not spvkit.run(spvkit.assemble(text), PASS).changed


def test_the_budget_is_for_the_loop_and_a_tail_is_copied_only_if_it_fits():
    note = declined(cases.load(SHARED), f"{PASS}:max-blocks=1")
    assert "more than 1 block" in note.message
    assert "max-blocks" in note.hint
    for budget in (2, 3, 10**30):
        module = variant(BUSY, {AFTER_LOOP: "%mark = OpNot %uint %i"})
        rewrite(module, SplitMultiEntryLoops(max_blocks=budget))
        assert (len(module.functions[0].loops), len(module.find("OpNot"))) == (2, 1 + (budget > 2))
        assert_computes(module, BUSY)
    with pytest.raises(spvkit.UsageError):
        SplitMultiEntryLoops(max_blocks=-1)


@pytest.mark.parametrize("operation", [BARRIER, "%call = OpFunctionCall %void %outer"])
def test_a_convergent_loop_is_left_to_structurize(operation):
    functions = cases.function("outer", "%deeper = OpFunctionCall %void %helper")
    functions += cases.function("helper", BARRIER)
    module = variant(SHARED, {IN_LOOP: operation}, functions.replace("%signature", "%fn"))
    note = declined(module)
    assert "convergent" in note.message
    assert ("OpFunctionCall" in note.instruction) == (operation != BARRIER)
    spvkit.legalize(module)
    oracles.assert_valid(module)
    assert len(module.functions[0].loops) == 1
    assert_computes(module, SHARED)


def test_a_convergent_break_path_belongs_to_the_loop():
    way_out = f"%latch %way_out\n%way_out = OpLabel\n{BARRIER}\nOpBranch %loop_merge"
    text = cases.text(SHARED).replace("%more %latch %loop_merge", f"%more {way_out}")
    assert "OpControlBarrier" in declined(spvkit.assemble(text)).instruction


def test_a_convergent_tail_stays_shared():
    module = variant(BUSY, {AFTER_LOOP: BARRIER})
    rewrite(module, PASS)
    assert (len(module.functions[0].loops), len(module.find("OpControlBarrier"))) == (2, 1)
    assert_computes(module, BUSY)


def test_other_structure_stays_as_it_was_declared():
    fall_through = """\
OpSelectionMerge %end Flatten
OpSwitch %i %end 1 %first 2 %second
%first = OpLabel
OpBranch %second
%second = OpLabel
OpBranch %end
%end = OpLabel"""
    text = cases.text(SHARED).replace("%next %latch", "%next %end")
    module = spvkit.assemble(text.replace(IN_LOOP, f"{IN_LOOP}\n{fall_through}"))
    blocks = len(module.functions[0].blocks)
    rewrite(module, PASS)
    assert len(module.functions[0].blocks) == blocks + 6
    assert_computes(module, SHARED)


@pytest.mark.parametrize(
    ("additions", "words"),
    [
        ({"%inner_then = OpLabel": "%odd = OpIAdd %uint %n %extra"}, "%"),
        ({"%inner_then = OpLabel": "OpNop\n!0x0001FFF0"}, "unknown"),
    ],
)
def test_a_function_with_another_fault_is_declined(additions, words):
    assert words in declined(variant(BUSY, additions)).message


def test_an_interlock_fault_changes_nothing_about_the_split():
    pairs = f"{BEGIN}\n{END}\n" * 2
    text = cases.text(BUSY).replace("%n = OpLoad", f"{pairs}%n = OpLoad")
    plain, faulty = cases.load(BUSY), spvkit.assemble(fragments.posing(text), env="vulkan1.1")
    assert "interlock-once" in {fault.code for fault in spvkit.check(faulty)}
    spvkit.run(plain, PASS)
    [report] = spvkit.run(faulty, PASS)
    assert [note.code for note in report.notes] == ["split-loop"]
    assert faults(faulty) == ["interlock-once"]
    assert len(faulty.functions[0].blocks) == len(plain.functions[0].blocks)
    spvkit.legalize(faulty)
    oracles.assert_valid(faulty)


def test_a_value_that_cannot_cross_a_guard_costs_only_its_own_function():
    text = cases.text(BUSY)
    second = text[text.index("%main = OpFunction") :]
    for name in {line.split()[0] for line in second.splitlines() if " = " in line}:
        second = second.replace(f"{name} ", f"{name}.2 ").replace(f"{name}\n", f"{name}.2\n")
    second += """\
%get = OpFunction %sampler None %get_type
%get_entry = OpLabel
%loaded = OpLoad %sampler %handle
OpReturnValue %loaded
OpFunctionEnd
"""
    declarations = """\
%sampler = OpTypeSampler
%get_type = OpTypeFunction %sampler
%p_sampler = OpTypePointer UniformConstant %sampler
%handle = OpVariable %p_sampler UniformConstant"""
    additions = {
        "OpExecutionMode %main LocalSize 1 1 1": (
            "OpDecorate %handle DescriptorSet 0\nOpDecorate %handle Binding 1"
        ),
        "%fn = OpTypeFunction %void": declarations,
        "%inner_then = OpLabel": "%got = OpFunctionCall %sampler %get",
        "%inner_merge = OpLabel": "%used = OpCopyObject %sampler %got",
    }
    module = variant(BUSY, additions, second.replace(".2", "_2"))
    [report] = spvkit.run(module, PASS)
    assert [note.code for note in report.notes] == ["split-loop", "declined-loop"]
    assert [len(function.loops) for function in module.functions] == [1, 2, 0]
    spvkit.legalize(module)
