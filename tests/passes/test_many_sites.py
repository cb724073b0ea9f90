"""The ways in which passes and views save time on many sites give the same results."""

import pytest

import spvkit
from spvkit.ir import Module
from support import cases, oracles, promises, webgpu
from support.binaries import pack, unpack
from support.webgpu_target import assert_same_everywhere


def shader(*lines, **parts):
    return cases.assemble("\n".join(lines), **parts)


def nested_switches(depth):
    """They are in a loop, and each adds to word 1 on the way out."""
    return shader(
        "OpBranch %loop\n%loop = OpLabel\nOpLoopMerge %done %again None\nOpBranch %in0",
        *(
            f"%in{at} = OpLabel\nOpSelectionMerge %out{at} None\n"
            f"OpSwitch %n %in{at + 1} {at} %out{at}"
            for at in range(depth)
        ),
        f"%in{depth} = OpLabel\nOpStore %out %n7\nOpBranch %done",
        *(
            f"%out{at} = OpLabel\n%old{at} = OpLoad %uint %out\n"
            f"%new{at} = OpIAdd %uint %old{at} %n1\nOpStore %out %new{at}\n"
            f"OpBranch {f'%out{at - 1}' if at else '%again'}"
            for at in reversed(range(depth))
        ),
        "%again = OpLabel\nOpBranchConditional %never %loop %done\n%done = OpLabel\nOpReturn",
        declarations="%never = OpConstantFalse %bool",
    )


@pytest.mark.parametrize(("n", "expected"), [(0, 1), (2, 3), (99, 7)])
def test_a_break_leaves_nested_switches(n, expected):
    found = assert_same_everywhere(nested_switches(4), {0: pack([n, 0])})
    assert unpack(found[0]) == [n, expected]


def test_nested_switches_are_lowered_together(monkeypatch):
    rounds, restructure = [], Module.restructure
    monkeypatch.setattr(Module, "restructure", lambda *given: rounds.append(restructure(*given)))
    module = nested_switches(100)
    spvkit.legalize(module, "webgpu")
    oracles.assert_valid(module)
    assert len(rounds) <= 2


@pytest.mark.parametrize(("n", "expected"), [(1, 0), (3, 6)])
def test_pointer_switches_in_a_loop_of_one_block(n, expected):
    module = shader(
        "%spare = OpAccessChain %word_pointer %second %n0 %n0\nOpBranch %loop\n%loop = OpLabel",
        "%chosen = OpSelect %word_pointer %big %out %spare\nOpStore %chosen %n5",
        "%back = OpLoad %uint %chosen\n%more = OpIAdd %uint %back %n1\nOpStore %chosen %more",
        "OpLoopMerge %done %loop None\nOpBranchConditional %never %loop %done",
        "%done = OpLabel\nOpReturn",
        preamble="OpCapability VariablePointers",
        annotations="OpDecorate %second DescriptorSet 0\nOpDecorate %second Binding 1",
        declarations="%never = OpConstantFalse %bool\n"
        "%second = OpVariable %buffer_pointer StorageBuffer",
    )
    promises.rewrite(module, "direct-variable-access")
    found = assert_same_everywhere(module, {0: pack([n, 0]), 1: pack([0])})
    assert (unpack(found[0]), unpack(found[1])) == ([n, expected], [6 - expected])


def test_a_sum_of_overrides_is_shielded_only_where_it_is_exposed():
    module = shader(
        "%first = OpIAdd %uint %s0 %s1\n%second = OpIAdd %uint %first %s2",
        "%share = OpUDiv %uint %n %second\n%sum = OpIAdd %uint %share %s3",
        "OpStore %out %sum\nOpReturn",
        annotations="\n".join(f"OpDecorate %s{at} SpecId {at}" for at in range(4)),
        declarations="\n".join(f"%s{at} = OpSpecConstant %uint 1" for at in range(4)),
    )
    spvkit.run(module, "shield-overrides")
    copied = [variable.operand_definition(1) for variable in module.variables("Private")]
    # Once the first is read at run time, its sum with the second is too.
    assert [one.decorations["SpecId"] for one in copied] == [(0,), (2,)]
    assert oracles.execute(module, [9, 0]) == [9, 4]


def test_each_of_many_entry_points_keeps_its_name_and_its_code():
    module = shader("OpReturn")
    [pointer], uint = module.find("OpAccessChain")[1:], module.int_type()
    for number in range(20):
        function = module.add_function(module.get_type("Void"))
        [block] = function.blocks
        word = block.append("OpAccessChain", *pointer.operands, type=pointer.type)
        block.append("OpStore", word, module.constant(uint, number))
        block.append("OpReturn")
        module.add("OpEntryPoint", "GLCompute", function, f"stage{number}")
        module.add("OpExecutionMode", function, "LocalSize", 1, 1, 1)
    spvkit.legalize(module, "webgpu")
    text = spvkit.to_wgsl(module)
    for number in (1, 19):
        found = webgpu.execute(text, {0: pack([0, 0])}, entry_point=f"stage{number}")
        assert unpack(found[0]) == [0, number]


def test_an_unused_infinite_double_is_removed():
    module = shader(
        "%wide = OpConvertUToF %double %n\nOpReturn",
        preamble="OpCapability Float64",
        declarations="%double = OpTypeFloat 64\n%infinity = OpConstant %double 0x1p+1024",
    )
    assert spvkit.run(module, "remove-unused").changed
    assert all(constant.type.kind == "Int" for constant in module.find("OpConstant"))


def test_members_are_read_and_written_one_at_a_time():
    module = shader("OpReturn")
    struct = module.add_struct_type(*[module.int_type()] * 3)
    for member in (2, 0):
        struct.decorate("Offset", 4 * member, member=member).set_member_name(member, f"m{member}")
    [moved] = [one for one in struct.uses if one.operands[1:] == (2, "Offset", 8)]
    moved.set_operand(1, 1)
    assert (struct.member_count, module.int_type().member_count) == (3, 0)
    assert [struct.member_name(member) for member in range(3)] == ["m0", None, "m2"]
    assert struct.member_decorations == ({"Offset": (0,)}, {"Offset": (8,)}, {})
    assert (struct.name, struct.decorations) == (None, {})


def test_the_ends_of_a_block_follow_its_edits():
    module = shader("OpStore %out %n\nOpReturn")
    [function], uint = module.functions, module.int_type()
    [block] = function.blocks
    variables = [function.add_variable(uint) for _ in range(3)]
    first = block.prepend("OpUndef", type=uint)
    variables[0].erase()
    second = block.prepend("OpUndef", type=uint)
    assert block.instructions[:4] == (variables[2], variables[1], second, first)
    assert block.terminator.opcode == "OpReturn"
    tail = block.split(first)
    assert (block.terminator.opcode, tail.terminator.opcode) == ("OpBranch", "OpReturn")


def test_uses_are_replaced_in_a_long_user_and_no_other():
    module = shader("OpStore %out %n\nOpReturn")
    [store], uint = module.find("OpStore"), module.int_type()
    old, new = store.operand_definition(1), module.constant(uint, 7)
    chosen, other = (
        store.insert_before("OpCompositeConstruct", *[old] * 300, type=module.array_type(uint, 300))
        for _ in range(2)
    )
    old.replace_uses(new, users=[chosen])
    assert (set(chosen.operand_definitions), set(other.operand_definitions)) == ({new}, {old})
    assert (chosen.operand_definition(-1), store.operand_definition(1)) == (new, old)


def test_erased_variables_leave_an_interface_in_order():
    spares = [f"%spare{at}" for at in range(5)]
    text = cases.shader(
        "OpReturn",
        declarations="%private = OpTypePointer Private %uint\n"
        + "\n".join(f"{spare} = OpVariable %private Private" for spare in spares),
    )
    text = text.replace('"main"', f'"main" %buffer {" ".join(spares)}')
    module = spvkit.assemble(text, env="vulkan1.2")
    buffer, *variables = module.variables()
    module.erase(variables[0], variables[3])
    module.prune(variables[4])
    assert module.entry_points[0].interface == (buffer, variables[1], variables[2])
    oracles.assert_valid(module, "vulkan1.2")
