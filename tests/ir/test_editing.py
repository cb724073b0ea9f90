"""The edits of the views."""

import numpy as np
import pytest

import spvkit
from support import cases, oracles
from support.corpus import entries


def shader(body="OpStore %out %n\nOpReturn", **parts):
    return cases.assemble(body, **parts)


def result(module, n, env="vulkan1.1"):
    oracles.assert_valid(module, env)
    return oracles.execute(module, [n, 0])[1]


def test_insert_and_replace_uses():
    module = shader()
    [load], uint = module.find("OpLoad"), module.int_type()
    doubled = load.insert_after("OpIMul", load, module.constant(uint, 200), type=uint)
    load.name = "loaded"
    load.replace_uses(doubled)
    assert (load.name, load.users) == ("loaded", (doubled,))
    assert result(module, 3) == 600


def test_copied_annotations_take_the_place_of_their_like():
    module = shader()
    [source] = module.decorated("Binding")
    source.name = "source"
    target = module.add_variable(source.type.element, "StorageBuffer")
    target.decorate("Binding", 7).decorate("Restrict").name = "target"
    target.copy_annotations(source).copy_annotations(target)
    assert target.name == "source"
    assert target.decorations == {**source.decorations, "Restrict": ()}
    assert len(target.uses) == len(target.decorations) + 1
    oracles.assert_valid(module, "vulkan1.1")


def test_extended_instructions_and_memory_operands():
    module = shader()
    [store], uint = module.find("OpStore"), module.int_type()
    glsl_set = module.declare("OpExtInstImport", "GLSL.std.450")
    least = store.insert_before(
        "OpExtInst", glsl_set, "UMin", store.operands[1], module.constant(uint, 7), type=uint
    )
    store.replace("OpStore", store.operands[0], least, "Aligned|Volatile", 4)
    assert store.operands[2:] == ("Volatile|Aligned", 4)
    assert [result(module, n) for n in (5, 9)] == [5, 7]


def test_new_instructions_keep_clear_of_phis_variables_and_merges():
    module = shader("""OpSelectionMerge %join None
        OpBranchConditional %big %arm %join
        %arm = OpLabel
        OpBranch %join
        %join = OpLabel
        %x = OpPhi %uint %n1 %entry %n2 %arm
        %y = OpPhi %uint %n3 %entry %n4 %arm
        OpStore %out %y
        OpReturn""")
    [function], uint = module.functions, module.int_type()
    entry, _, join = function.blocks
    variable = function.add_variable(uint)
    entry.prepend("OpStore", variable, module.constant(uint, 50))
    entry.terminator.insert_before("OpStore", variable, module.constant(uint, 60))
    x, y, store, _ = join.instructions
    loaded = x.insert_after("OpLoad", variable, type=uint)
    store.insert_before("OpPhi", *x.operands, type=uint)
    store.set_operand(1, store.insert_before("OpIAdd", loaded, y, type=uint))
    assert result(module, 9) == 64


def test_a_new_function_and_its_type():
    module = shader()
    uint = module.int_type()
    function = module.add_function(module.get_type("Void"), [uint, module.float_type()])
    kept, dropped = function.parameters
    first = function.add_parameter(uint, before=kept)
    dropped.erase()
    function.return_type = uint
    last = function.add_block()
    function.entry_block.append("OpBranch", last)
    last.append("OpReturnValue", last.append("OpISub", first, kept, type=uint))
    copy = function.clone()[function]
    function.erase()
    [store] = module.find("OpStore")
    arguments = store.operands[1], module.constant(uint, 2)
    store.set_operand(1, store.insert_before("OpFunctionCall", copy, *arguments, type=uint))
    assert module.functions[0].callees == (copy,)
    assert len(module.find("OpTypeFunction")) == 2
    assert result(module, 9) == 7


def test_types_and_constants_are_found_before_they_are_made():
    module = shader()
    before, uint = bytes(module), module.int_type()
    assert module.array_type(uint, None, stride=4).decorations == {"ArrayStride": (4,)}
    module.constant(uint, 3), module.pointer_type("StorageBuffer", uint)
    module.require_capability("Matrix")
    module.decorated("Binding")[0].decorate("Binding", 0)
    assert bytes(module) == before
    assert len({module.array_type(uint, 2, stride=stride) for stride in (None, 4, 16, 4)}) == 3
    assert module.constant(uint, 1).decorate("RelaxedPrecision") != module.constant(uint, 1)


@pytest.mark.parametrize(
    ("kind", "arguments", "value"),
    [("int", (16, True), -2), ("int", (64,), 2**63), ("float", (16,), 0.5), ("float", (64,), 0.1)],
)
def test_constants_of_each_width(kind, arguments, value):
    module = shader()
    scalar = getattr(module, f"{kind}_type")(*arguments)
    pair = module.array_type(module.vector_type(scalar, 2), 2)
    constant = module.constant(
        module.add_struct_type(pair, module.get_type("Bool")), [[value, [0, 1]], True]
    )
    assert (
        constant.operand_definition(0).operand_definition(0).operand_definition(1).constant_value
        == value
    )
    oracles.assert_valid(module)


def test_declarations_and_interfaces_look_after_themselves():
    text = cases.shader("OpStore %out %n\nOpReturn").replace('"main"', '"main" %buffer')
    module = spvkit.assemble(text, env="vulkan1.2")
    [store], uint = module.find("OpStore"), module.int_type()
    variable = module.add_variable(uint, "Private")
    variable.replace("OpVariable", "Private", module.constant(uint, 1234))
    loaded = store.insert_before("OpLoad", variable, type=uint)
    store.set_operand(1, loaded)
    assert variable in module.entry_points[0].interface
    assert result(module, 0, "vulkan1.2") == 1234
    store.set_operand(1, module.constant(uint, 5))
    module.prune(loaded, variable)
    assert [found.is_live for found in (loaded, variable)] == [False, False]
    assert "1234" not in module.disassemble()
    assert result(module, 0, "vulkan1.2") == 5


def test_types_that_become_alike_are_merged():
    module = shader()
    signed, unsigned = module.int_type(signed=True), module.int_type()
    module.vector_type(signed, 2), module.vector_type(unsigned, 2)
    signed.replace_uses(unsigned)
    oracles.assert_valid(module)
    assert len(module.find("OpTypeVector")) == 1


def test_prune_keeps_effects_and_exports():
    module = shader(
        "%old = OpAtomicIAdd %uint %out %n1 %n0 %n1\n%x = OpIAdd %uint %old %n\nOpReturn",
        preamble="OpCapability Linkage",
        annotations='OpDecorate %shared LinkageAttributes "shared" Export',
        functions=cases.function("shared")
        + cases.function("outer", "%r = OpFunctionCall %void %inner")
        + cases.function("inner"),
    )
    main, shared, outer, _ = module.functions
    assert "LinkageAttributes" not in (copy := shared.clone()[shared]).decorations
    module.prune(main, shared, outer, copy, *module.find("OpIAdd"))
    assert module.functions == (main, shared)
    assert (len(module.find("OpAtomicIAdd")), module.find("OpIAdd")) == (1, ())


def test_decorations_from_groups_can_be_changed_for_one_target():
    annotations = """OpDecorate %group RelaxedPrecision
        %group = OpDecorationGroup
        OpGroupDecorate %group %n %sum
        OpGroupMemberDecorate %group %Buffer 0"""
    module = shader("%sum = OpIAdd %uint %n %n\nOpReturn", annotations=annotations)
    struct, loaded, total = module.decorated("RelaxedPrecision")
    expected = ({"RelaxedPrecision": (), "Offset": (0,)},)
    assert struct.as_type().member_decorations == expected
    loaded.undecorate("RelaxedPrecision")
    assert module.decorated("RelaxedPrecision") == (struct, total)
    assert struct.as_type().member_decorations == expected
    oracles.assert_valid(module)


def test_erasing_takes_debug_records_along():
    source = """#version 450
        layout(binding = 0) buffer B { uint w[]; };
        uint spare;
        void unused() { spare = 1; }
        void main() { uint idle; w[1] = w[0]; if (w[0] == 77) unused(); }"""
    module = oracles.glslang(source, "-gV")
    callee = module.functions[0].callees[0]
    module.erase(callee, *callee.users)
    module.prune(*module.find("OpVariable"))
    assert len(module.find("OpVariable")) == 1
    assert result(module, 4) == 4


MISUSES = {
    "another module": lambda m, load: load.set_operand(0, shader().find("OpVariable")[0]),
    "this instruction uses it": lambda m, load: m.erase(m.find("OpStore")[0], load),
    "did you mean `OpLoad`": lambda m, load: load.insert_after("OpLaod"),
    "needs a result type": lambda m, load: load.insert_after("OpNot", load),
    "not the number 3": lambda m, load: load.insert_after("OpNot", 3, type=load.type),
    "not %9999": lambda m, load: load.set_operand(0, spvkit.ir.Id(9999)),
    "lacks an operand": lambda m, load: load.decorate("Location"),
    "takes 1 operands": lambda m, load: load.replace("OpNot", load, load),
    "unsigned 32-bit integer, not the number -1": lambda m, load: m.constant(load.type, -1),
    "cannot be inserted": lambda m, load: load.insert_after("OpLabel"),
    "must be the last": lambda m, load: load.insert_after("OpReturn"),
    "not inside a block": lambda m, load: load.block.terminator.insert_after("OpNop"),
    "belongs in a function": lambda m, load: m.add("OpReturn"),
    "cannot take the place": lambda m, load: m.find("OpStore")[0].replace(
        "OpNot", load, type=load.type
    ),
    "cannot stand in": lambda m, load: load.replace_uses(load.block),
    "has no member 1": lambda m, load: m.decorated("Block")[0].decorate("Offset", 0, member=1),
    "no result to use": lambda m, load: load.replace_uses(m.find("OpStore")[0]),
}


@pytest.mark.parametrize("message", MISUSES)
def test_misuse_is_named_and_changes_nothing(message):
    module = shader()
    before = bytes(module)
    with pytest.raises(spvkit.UsageError, match=message):
        MISUSES[message](module, module.find("OpLoad")[0])
    assert bytes(module) == before


def test_a_rollback_outdates_only_what_it_undid():
    module = shader()
    before, [store], made = bytes(module), module.find("OpStore"), []

    def edit_and_fail():
        with module.transaction():
            made.append(module.constant(module.int_type(), 99))
            store.set_operand(1, made[0])
            store.erase()
            raise KeyError

    with pytest.raises(KeyError):
        edit_and_fail()
    again = module.constant(module.int_type(), 99)
    with pytest.raises(spvkit.StaleViewError):
        store.set_operand(1, made[0])
    assert store in store.operand_definition(1).users
    assert again.users == ()
    again.erase()
    assert bytes(module)[20:] == before[20:]


def test_upkeep_leaves_a_valid_module_as_it_is():
    if not entries():
        pytest.skip("there is no corpus")
    for entry in filter(lambda entry: entry.is_valid, entries()):
        module = spvkit.load(entry.path, env=entry.env)
        before = bytes(module)
        module.add("OpModuleProcessed", "edited").erase()
        assert bytes(module) == before, entry.path


@pytest.mark.parametrize(
    "mistake",
    [
        lambda module: module.vector_type(module.int_type(), 1),
        lambda module: module.matrix_type(module.vector_type(module.float_type(), 2), 1),
        lambda module: module.array_type(module.int_type(), 0),
        lambda module: module.int_type().undecorate("ArrayStrid"),
    ],
)
def test_what_no_module_can_have_is_a_usage_error(mistake):
    with pytest.raises(spvkit.UsageError):
        mistake(cases.compute())


@pytest.mark.parametrize("stride", [2**70, -4, "4", 4.0])
def test_a_bad_stride_is_refused_before_any_edit(stride):
    module = shader()
    uint, before = module.int_type(), module.to_bytes()
    with pytest.raises(spvkit.UsageError, match="stride"):
        module.array_type(uint, 77, stride=stride)
    assert module.to_bytes() == before


def test_an_array_type_takes_numpy_integers():
    module = shader()
    uint = module.int_type()
    made = module.array_type(uint, np.int64(3), stride=np.uint32(4))
    assert made == module.array_type(uint, 3, stride=4)
