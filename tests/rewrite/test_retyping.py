"""Users' passes that retype memory and values, executed."""

import struct
from dataclasses import dataclass

import pytest

import spvkit
from spvkit.rewrite import (
    Converted,
    Pass,
    Retyping,
    Same,
    Shape,
    choose_shapes,
    retype_values,
)
from support.oracles import assert_valid, execute, glsl

LOCAL = ("Function", "Private", "Workgroup")


def flip(code, value, type):
    """Its own inverse, and it does not keep zero."""
    return code.bitcast(code.add("OpNot", value, type=value.type), type)


def flipped(layout, parts):
    module = layout.type.module
    if layout.type == module.int_type():
        return Converted(layout, module.int_type(signed=True), flip)
    return None


def variables(module, classes):
    return [one for one in module.find("OpVariable") if one.operands[0] in classes]


@dataclass(frozen=True)
class FlipLocals(Pass):
    """Keep the complement of each unsigned integer in local memory."""

    def apply(self, module):
        return Retyping(module, choose_shapes(variables(module, LOCAL), flipped)).run()


@pytest.mark.parametrize("env", ["vulkan1.1", "vulkan1.3"])
def test_retyped_variables_give_the_same_results(env):
    module = glsl(
        """
        struct Item { uvec2 pair; float scale; uint many[40]; };
        layout(binding = 0) buffer B { uint words[]; };
        shared Item items[2];
        Item kept;
        uint bump(inout Item item, uint at) { return item.many[at] += item.pair.y; }
        uint twice(uint at) { Item own = kept; bump(own, at); return bump(own, at); }
        void main() {
            for (uint i = 0; i < 40; i++) items[0].many[i] = i * words[0];
            items[0].pair = uvec2(1, words[1]);
            items[0].scale = 2.0;
            kept = items[1] = items[0];
            words[2] = twice(words[1]) + uint(kept.scale);
        }""",
        env=env,
    )
    notes = spvkit.run(module, FlipLocals()).passes[0].notes
    assert {note.code for note in notes} == {"retyped", "specialized"}
    assert_valid(module, env)
    assert execute(module, [3, 7, 0]) == [3, 7, 3 * 7 + 7 + 7 + 2]


def test_a_pointer_type_retypes_a_buffer_at_the_same_offsets():
    module = glsl(
        "layout(binding = 0) buffer B { uint a; float b; uint c[]; };"
        "void main() { c[c.length() - 1] = a + uint(b); }"
    )
    pointers = [type for type in module.types if type.storage_class == "StorageBuffer"]
    Retyping(module, choose_shapes(pointers, flipped)).run()
    assert_valid(module)
    [two] = struct.unpack("I", struct.pack("f", 2))
    assert execute(module, [2**32 - 6, two, 9, 9]) == [2**32 - 6, two, 9, 2**32 - 8]


class Reversed(Shape):
    """An array that is stored from its end."""

    def step(self, place, index, code):
        last = code.value(self.layout.count - 1)
        return place.into(self.part(0), code.binary("OpISub", last, code.value(index)))


def test_a_shape_of_ones_own():
    module = glsl(
        "layout(binding = 0) buffer B { uint at, words[3], copy[3]; };"
        "void main() { words[at] = 7; copy = words; copy[0] += 1; }"
    )
    shapes = choose_shapes(
        module.variables("StorageBuffer"),
        lambda layout, parts: Reversed(layout) if layout.type.kind == "Array" else None,
    )
    Retyping(module, shapes).run()
    assert_valid(module)
    assert execute(module, [0, 1, 2, 3, 0, 0, 0]) == [0, 1, 2, 7, 1, 2, 8]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("shared uint n; void main() { atomicAdd(n, 1); }", "is converted"),
        (
            "#extension GL_EXT_null_initializer : enable\nshared uint n = {}; void main() { n++; }",
            "initializer",
        ),
    ],
)
def test_what_a_conversion_cannot_carry_is_refused(source, message):
    with pytest.raises(spvkit.RefusalError, match=message):
        spvkit.run(glsl(source), FlipLocals())


def test_a_pointer_into_a_value_that_is_converted_whole_is_refused():
    module = glsl("shared uvec2 pair; void main() { pair.y = 1; }")
    [pair] = module.variables("Workgroup")
    shape = Converted(pair.type.element.layout, module.vector_type(module.float_type(), 2))
    with pytest.raises(spvkit.RefusalError, match="only as a whole"):
        Retyping(module, {pair: shape}).run()


def test_a_shape_must_be_for_the_variables_type():
    module = glsl("shared uint n; void main() { n = 1; }")
    with pytest.raises(spvkit.UsageError, match="does not point to"):
        Retyping(module, {module.variables("Workgroup")[0]: Same(module.float_type().layout)})


def test_an_instruction_on_other_types_keeps_its_id_and_result():
    module = glsl("layout(binding = 0) buffer B { uint a, b; }; void main() { b = a * b; }")
    [product], signed = module.find("OpIMul"), module.int_type(signed=True)
    retype_values(product, {0: signed, 1: signed}, signed)
    assert (product.opcode, module.find("OpIMul")[0].type) == ("OpBitcast", signed)
    assert_valid(module)
    assert execute(module, [6, 7]) == [6, 42]
