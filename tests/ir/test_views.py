"""The read-only object API."""

import copy
import math
import pickle
import struct

import pytest

import spvkit
from spvkit.ir import Id
from support import cases

BODY = """
    OpBranch %head
    %head = OpLabel
    %i = OpPhi %uint %n0 %entry %next %latch
    OpLoopMerge %done %latch Unroll|DependencyLength 4
    OpBranchConditional %big %body %done
    %body = OpLabel
    OpSelectionMerge %join None
    OpBranchConditional %big %then %join
    %then = OpLabel
    %call = OpFunctionCall %void %helper
    OpBranch %join
    %join = OpLabel
    OpBranch %latch
    %latch = OpLabel
    %next = OpIAdd %uint %i %n1
    OpBranch %head
    %dead = OpLabel
    OpUnreachable
    %done = OpLabel
    OpReturn"""
NAMES = ("main", "helper", "entry", "head", "body", "then", "join", "latch", "dead", "done", "i")


@pytest.fixture
def module():
    helper = cases.function("helper")
    annotations = "\n".join(f'OpName %{name} "{name}"' for name in NAMES)
    declarations = "%pair = OpTypeVector %uint 2\n%table = OpTypeArray %pair %n7"
    return cases.assemble(
        BODY, annotations=annotations, declarations=declarations, functions=helper
    )


@pytest.fixture
def blocks(module):
    return {block.name: block for block in module.functions[0].blocks}


def names(views):
    return [view.name for view in views]


def test_entry_points(module):
    [entry] = module.entry_points
    assert (entry.name, entry.execution_model, entry.interface) == ("main", "GLCompute", ())
    assert entry.execution_modes == {"LocalSize": (1, 1, 1)}
    assert entry.function == module.functions[0]


def test_functions_and_calls(module):
    main, helper = module.functions
    assert (main.name, main.return_type.kind, main.parameters) == ("main", "Void", ())
    assert (main.callees, helper.callers, helper.callees) == ((helper,), (main,), ())
    assert [found.opcode for found in helper.instructions] == [
        "OpFunction",
        "OpLabel",
        "OpReturn",
        "OpFunctionEnd",
    ]


def test_blocks(blocks):
    head = blocks["head"]
    assert names(head.successors) == ["body", "done"]
    assert names(head.predecessors) == ["entry", "latch"]
    assert (head.merge_block, head.continue_target) == (blocks["done"], blocks["latch"])
    assert head.terminator == head.instructions[-1]
    assert [name for name, block in blocks.items() if not block.is_reachable] == ["dead"]


def test_instructions(module, blocks):
    phi, merge, _ = blocks["head"].instructions
    assert (phi.opcode, phi.name, phi.type.width, phi.block) == ("OpPhi", "i", 32, blocks["head"])
    assert [user.opcode for user in phi.uses] == ["OpName", "OpIAdd"]
    assert merge.operands[2:] == ("Unroll|DependencyLength", 4)
    assert [isinstance(operand, Id) for operand in merge.operands] == [True, True, False, False]
    assert module.definition(phi.id) == phi
    assert module.definition(-1) is None
    assert module.find("OpVariable")[0].decorations == {"DescriptorSet": (0,), "Binding": (0,)}


def test_literals_follow_their_types():
    values = [
        found.operands[0] for found in cases.load("files/awkward-literals").find("OpConstant")
    ]
    assert values[:3] == [-321, -(2**31), -(2**32) - 1]
    assert (values[5], values[6], values[9]) == (2.0**-149, math.inf, 1 / 3)


def test_types(module):
    by_kind = {found.kind: found for found in module.types}
    assert (by_kind["Array"].length, by_kind["Array"].element) == (7, by_kind["Vector"])
    assert (by_kind["Vector"].length, by_kind["Int"].signed) == (2, False)
    assert by_kind["Struct"].members == (by_kind["RuntimeArray"],)
    assert (by_kind["Pointer"].storage_class, by_kind["Pointer"].element) == (
        "StorageBuffer",
        by_kind["Int"],
    )


def test_dominator_trees(module, blocks):
    tree, post = module.functions[0].dominator_tree, module.functions[0].post_dominator_tree
    assert names(tree.children(blocks["body"])) == ["then", "join"]
    assert tree.immediate_dominator(blocks["done"]) == blocks["head"]
    assert tree.immediate_dominator(blocks["dead"]) is None
    assert tree.dominates(blocks["head"], blocks["latch"])
    assert not tree.dominates(blocks["then"], blocks["join"])
    assert post.immediate_dominator(blocks["body"]) == blocks["join"]
    assert post.immediate_dominator(blocks["done"]) is None
    with pytest.raises(spvkit.UsageError):
        tree.children(module.functions[1].blocks[0])


def test_loops_and_constructs(module):
    [loop] = module.functions[0].loops
    assert names(loop.entries) == ["head"]
    assert sorted(names(loop.blocks)) == ["body", "head", "join", "latch", "then"]
    found = {
        one.kind: (one.depth, sorted(names(one.blocks))) for one in module.functions[0].constructs
    }
    assert found == {
        "loop": (1, ["body", "head", "join", "then"]),
        "selection": (2, ["body", "then"]),
        "continue": (1, ["latch"]),
    }


def test_reprs(module, blocks):
    assert repr(module) == "<Module SPIR-V 1.3, GLCompute 'main', 2 functions>"
    assert repr(module.functions[0]) == "<Function %main, 8 blocks>"
    assert repr(blocks["head"]) == "<Block %head -> %body, %done>"
    assert repr(blocks["then"].terminator) == "<Instruction OpBranch %join>"
    assert repr(module.types[2]) == "<Type %uint = OpTypeInt 32 0>"


def test_views_and_analyses_follow_a_rewrite():
    body = BODY.replace("OpSelectionMerge %join None", "")
    module = cases.assemble(body, functions=cases.function("helper"))
    function = module.functions[0]
    dead = next(block for block in function.blocks if not block.is_reachable)
    assert len(function.constructs) == 2
    spvkit.run(module, "structurize", "compact-ids")
    assert len(function.constructs) == 3
    assert module.definition(function.id).opcode == "OpFunction"
    assert repr(dead) == "<Block (gone)>"
    with pytest.raises(spvkit.StaleViewError):
        _ = dead.successors


@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))]
)
def test_a_duplicate_is_independent(duplicate):
    module = cases.load("control-flow/two-entry-loop")
    before, other = bytes(module), duplicate(module)
    spvkit.legalize(module)
    assert bytes(other) == before != bytes(module)
    assert other.functions[0] != module.functions[0]


def test_every_half_precision_constant_has_the_value_that_python_gives_it():
    patterns = range(0, 2**16, 37)
    lines = (f"%h{bits} = OpConstant %half !{bits}" for bits in (*patterns, 0x7C00, 0x8000))
    module = spvkit.assemble("\n".join(["%half = OpTypeFloat 16", *lines]))
    for constant in module.find("OpConstant"):
        [wanted] = struct.unpack("<e", constant.words[3].to_bytes(2, "little"))
        assert repr(constant.constant_value) == repr(wanted)


def as_a_pipeline(module):
    return spvkit.webgpu.legalize_pipeline([module])


@pytest.mark.parametrize(
    "call", [spvkit.check, spvkit.run, spvkit.legalize, spvkit.to_wgsl, as_a_pipeline]
)
def test_a_path_or_a_view_in_place_of_a_module_is_explained(call):
    with pytest.raises(TypeError, match=r"use spvkit\.load"):
        call("shader.spv")
    with pytest.raises(TypeError, match="not Function: use its `module`"):
        call(cases.load("control-flow/two-entry-loop").functions[0])


@pytest.mark.parametrize("wrong", ["uint", 1, ()])
def test_an_edit_says_which_view_it_expected(wrong):
    module = cases.load("control-flow/two-entry-loop")
    for type in (wrong, None, module.find("OpTypeInt")[0]):
        with pytest.raises(TypeError, match="expected a Type"):
            module.constant(type, 1)
    with pytest.raises(TypeError, match="expected a Block"):
        module.functions[0].add_block(after=wrong)
