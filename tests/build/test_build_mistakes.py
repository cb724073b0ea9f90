"""Each mistake raises a clear error, at the line that makes it."""

import textwrap
import traceback

import pytest

import spvkit
from spvkit import build
from spvkit.build import Kernel, MismatchError, f32, struct, u32
from support import oracles

# The last line of each is the wrong one.
MISMATCHES = {
    "x + y": "one type, not u32 and f32",
    "x + i32(x)": "one type, not u32 and i32",
    "f.emit('OpIAdd', y, y, type=f32)": "must be an integer",
    "f.emit('OpFAdd', y, x, type=f32)": "must have the type of the result",
    "x + 0.5": "expected u32, not 0.5",
    "x + True": "expected u32, not True",
    "x == -1": "-1 does not fit u32",
    "x == None": "expected u32, not None",
    "y * 1e40": "too large for f32",
    "x / 2": "use //",
    "y & y": "& does not apply to f32",
    "y << 1": "needs integers",
    "x ** x": "whole Python number",
    "x @ x": "cannot multiply",
    "(x > 1) + (x > 2)": r"\+ does not apply to bool_",
    "f.global_id + f.global_id.xy": "one type",
    "data[0] = y": "expected u32, not f32",
    "data[y]": "an index is an integer",
    "data[0:2]": "Python integer",
    "vector(f32, 3)(y, y)": "3 parts, not 2",
    "struct(a=u32, b=u32)(a=1)": "needs a, b",
    "u32(f.global_id)": "cannot be converted",
    "x.bitcast(f64)": "one size",
    "f.global_id.x = 1": "cannot be changed",
    "total + 1": "read it with get",
    "total += y": "one type, not u32 and f32",
    "total += f.global_id": "expected u32, not vector",
    "total += total": "read it with get",
    "kernel.storage_buffer(vector(u32, 2), binding=5)[0].x += 1": "cannot be changed",
    "total == 1": "read it with get",
    "data[0] = total": "read it with get",
    "if x > 1: pass": "no truth in Python",
    "x > 1 and x < 5": "no truth in Python",
    "1 < x < 5": "no truth in Python",
    "if total: pass": "no truth in Python",
    "range(x)": "not a Python number",
    "[1, 2][x]": "not a Python number",
    "float(y)": "not a Python number",
    "list(data)": "range|length",
    "with f.if_(x): pass": "a condition is a bool_",
    "with f.while_(x > 1): pass": "needs a callable",
    "with f.range(y): pass": "counts in integers",
    "with f.range(x, i32(x)): pass": "expected u32, not i32",
    "with f.switch(y): pass": "needs an integer",
    "f.return_(x)": "returns nothing",
    "with kernel.function(returns=u32) as g:\n g.return_()": "returns u32",
    "with kernel.function(u32) as g: pass\nf.call(g, y)": "expected u32, not f32",
    "with kernel.function(u32) as g: pass\nf.call(g)": "takes 1 arguments",
    "f.glsl('Sin', x)": "takes f16 or f32",
    "f.glsl('Min', x)": "takes 2 operands",
    "f.select(x > 1, 1, 2)": "cannot tell a type",
    "f.atomic_add(data[0], 1)": r"data.at\(i\)",
    "f.var(int)": "a type of spvkit.build",
    "kernel.storage_buffer(bool_, binding=5)": "cannot hold a bool_",
    "array(u32, x + size)": "known before the shader runs",
    "array(u32, u32(f32(size)))": "known before the shader runs",
    "array(u32, y)": "a u32 or an i32, not f32",
    "vector(u32, size)": "not a Python number",
    "array(u32, size)(1, 2)": r"length of array\(u32, size\)",
    "list(f.var(array(u32, size)).get())": "cannot know the length",
    "kernel.uniform_buffer(struct(a=array(u32, size)), binding=5)": "a buffer cannot hold",
    "with f.range(4, unroll='yes'): pass": "unroll must be a Python integer",
    "f.subgroup_add(1)": "cannot tell a type",
    "f.subgroup_add(total)": "read it with get",
    "f.subgroup_add(x > 1)": "subgroup_add does not apply to bool_",
    "f.subgroup_xor(y)": "subgroup_xor does not apply to f32",
    "f.subgroup_add(x, cluster=x)": "known before the shader runs",
    "f.subgroup_shuffle(settings, 1)": "a scalar or a vector",
    "f.subgroup_shuffle(x, y)": "a lane is an integer",
    "f.subgroup_ballot(x)": "expected bool_",
    "f.subgroup_ballot_bit_count(x > 1)": "use subgroup_ballot",
}
MISUSES = {
    "f.break_()": "outside a loop",
    "with f.switch(x) as s, s.case(1):\n f.break_()": "outside a loop",
    "with f.loop(), kernel.function() as g:\n g.continue_()": "outside a loop",
    "with f.if_(x > 1): z = x + 1\ndata[0] = z": "outside the block",
    "with f.if_(x > 1): z = x + 1\nwith f.else_():\n z + 1": "outside the block",
    "with f.if_(x > 1): pass\nwith f.elif_((z := x + 1) > 1): pass\nz + 1": "outside the block",
    "with f.loop():\n with f.if_(x > 1): f.break_()\n z = x + 1\nz + 1": "outside the block",
    "with f.range(3) as n: pass\ndata[n]": "outside the block",
    "with f.range(3) as n: place = data.at(n)\nplace.set(1)": "outside the block",
    "with f.range(3): inner = f.var(u32)\ninner.get()": "outside the block",
    "with kernel.function() as g:\n data[0] = x": "another function",
    "with kernel.function() as g:\n f.barrier()": "another function is open",
    "with kernel.function() as g: pass\ng.barrier()": "is finished",
    "with kernel.function() as g:\n g.call(g)": "cannot recurse",
    "with Kernel().main() as g:\n x + g.local_index": "another kernel",
    "Kernel().storage_buffer(u32, binding=0)[0]": "no function",
    "with f.else_(): pass": "must directly follow",
    "with f.if_(x > 1): pass\ndata[0] = 1\nwith f.elif_(x > 2): pass": "must directly follow",
    "with f.if_(x > 1): pass\nx + 1\nwith f.else_(): pass": "must directly follow",
    "with f.if_(True): pass\nf.atomic_add(data.at(0), 1)\nwith f.elif_(x > 2): pass": "directly",
    "with f.if_(x > 1): pass\nwith f.else_(): pass\nwith f.else_(): pass": "must directly follow",
    "with f.switch(x) as s:\n with s.case(1): pass\n with s.case(2, 1): pass": "case for 1",
    "with f.switch(x) as s:\n with s.default(): pass\n with s.default(): pass": "a default",
    "with f.switch(x) as s:\n with s.case(-1): pass": "from 0 to",
    "with f.switch(x) as s:\n data[0] = 1": "outside its cases",
    "with f.switch(x) as s, s.case(1):\n with s.case(2): pass": "directly inside",
    "with kernel.function(returns=u32) as g: pass": "without returning",
    "f.return_()\nf.break_()": "outside a loop",
    "f.else_if(x > 1)": "f.elif_",
    "f.case(1)": "s.case",
    "f.sqrt(y)": "f.glsl",
    "f.params": "`parameters`",
    "kernel.spec_constant": "`specialization_constant`",
    "total.value = 1": "use get",
    "f.range()": "needs a stop",
    "with f.switch(x) as s:\n with s.case(range(2**32)): pass": "at most",
    "with kernel.function() as g: g()": "cannot recurse",
    "f.if_(x > 1)\ndata[0] = 1": "without `with`",
    "for n in f.range(x): pass": "written with `with`",
    "if f.if_(x > 1): pass": "written with `with`",
    "with f.range(0, x, 0): pass": "cannot be zero",
    "x % 0": "division by zero",
    "x << -1": "from 0 to",
    "u32(1) + 2": "literals alone",
    "f.global_id.w": "no member 'w'",
    "f.global_id[3]": "from -3 to 2",
    "settings.scale = 2": "uniform buffer cannot be written",
    "kernel.push_constants(u32).set(1)": "push constant cannot be written",
    "kernel.storage_buffer(u32, binding=2, readonly=True)[0] = 1": "read-only buffer",
    "kernel.storage_buffer(u32, binding=0)": "binding 0 of set 0 already",
    "f.atomic_add(total, 1)": "storage buffer or workgroup",
    "f.emit('OpReturn')": "cannot write",
    "f.emit('OpNonsense')": "no opcode",
    "f.glsl('Nonsense', y)": "no GLSL.std.450 instruction",
    "with kernel.main(): pass": "a main function already",
    "kernel.build()": "still open",
    "Kernel().build()": "no entry point",
    "Kernel(local_size=0)": "from 1 to",
    "Kernel(target='metal')": "no target",
    "with f.if_(x > 1): x += 1\ndata[0] = x": "outside the block",
    "settings.scale += 2": "uniform buffer cannot be written",
    "kernel.local_size = size": "must be set before",
    "Kernel(local_size=size)": "kernel.local_size = constant",
    "Kernel().workgroup_memory(array(u32, size))": "another kernel",
    "Kernel().specialization_constant(f32, 1, id=0) * 2": "only integer arithmetic",
    "array(u32, kernel.specialization_constant(i32, 0, id=1))": "default of an array's length",
    "with f.range(4, unroll=2): pass": "needs Vulkan 1.2",
    "with f.range(4, unroll=0): pass": "from 1 to",
    "f.subgroup_add(x, scan=True)": "no scan",
    "f.subgroup_add(x, cluster=3)": "power of two",
    "f.subgroup_add(x, scan='inclusive', cluster=4)": "cannot be clustered",
    "f.subgroup_shuffle_up(x, -1)": "from 0 to 127",
    "f.subgroup_quad_broadcast(x, 4)": "from 0 to 3",
    "f.subgroup_quad_swap(x, 'up')": "no direction",
    "f.subgroup_inclusive_add(x)": "scan='inclusive'",
    "with Kernel(target='vulkan1.0').main() as g:\n g.subgroup_elect()": "needs Vulkan 1.1",
    "with Kernel(target='vulkan1.0').main() as g:\n g.subgroup_barrier()": "needs Vulkan 1.1",
    "f.emit('OpMemoryBarrier', 'Warp', 'None')": "no scope",
    "f.emit('OpMemoryBarrier', 'Device', 'Acquire|Shared')": "no memory semantics",
    "f.emit('OpMemoryBarrier', 'Device', 'Acquire|Release')": "one order",
}


@pytest.mark.parametrize(("source", "message"), (MISMATCHES | MISUSES).items())
def test_a_mistake_raises_at_its_line(source, message):
    kernel = Kernel()
    names = vars(build) | {
        "kernel": kernel,
        "data": kernel.storage_buffer(u32, binding=0),
        "settings": kernel.uniform_buffer(struct(scale=f32), binding=1),
        "size": kernel.specialization_constant(u32, 4, id=0, name="size"),
    }
    start = "with kernel.main() as f:\n x = data[0]; y = f32(x); total = f.var(u32)\n"
    program = start + textwrap.indent(source, " ")
    kind = MismatchError if source in MISMATCHES else spvkit.UsageError
    with pytest.raises(kind, match=message) as caught:
        exec(compile(program, "program", "exec"), names)
    lines = [one.lineno for one in traceback.extract_tb(caught.tb) if one.filename == "program"]
    assert lines[-1] == len(program.splitlines())


def test_a_kernel_goes_on_after_a_mistake_that_is_caught_where_it_is_made():
    kernel = Kernel()
    data = kernel.storage_buffer(u32, binding=0)
    with kernel.main() as f, f.range(4) as n:
        with pytest.raises(TypeError):
            data[0] = n + 0.5
        with pytest.raises(TypeError):
            f.emit("OpFAdd", n, n, type=u32)
        data[0] += n
    assert list(oracles.execute(kernel.build(), [0])) == [6]


def test_a_block_that_an_exception_left_is_never_built():
    kernel = Kernel()
    with kernel.main() as f, pytest.raises(KeyError), f.if_(f.local_index > 0):
        raise KeyError
    with pytest.raises(spvkit.UsageError, match="unfinished"):
        kernel.build()


def test_values_are_keys_by_identity():
    with Kernel().main() as f:
        one, other = f.local_index, f.local_index
        assert {one: 1, other: 2}[other] == 2


def test_adding_to_a_value_from_before_the_loop_warns():
    with Kernel().main() as f:
        total = f.local_index
        with f.range(3), pytest.warns(UserWarning, match="lost after each turn") as caught:
            total += 1
    assert caught[0].filename == __file__
