"""Debug information where optimizers leave it, and in clones."""

import re

import pytest

import spvkit
from support import cases, oracles
from support.binaries import without_merges
from support.promises import rewrite

GLSL = """#version 450
layout(binding = 0) buffer Data { uint n, total; };
uint add(uint limit) {
    uint sum = 0u;
    for (uint i = 0u; i < limit; i++) { if (i == 5u) return sum; sum += i; }
    return sum + 100u;
}
void main() { total = add(n); }"""


def test_optimized_debug_info_is_accepted_and_repaired():
    binary = bytes(oracles.glslang(GLSL, "-gV"))
    optimized = oracles.output("spirv-opt", "-O", "-", "-o", "-", data=binary)
    original = spvkit.load(optimized)
    assert re.search(r"Op(Return|Branch).*\n.*DebugNoScope", original.disassemble())
    assert not spvkit.legalize(original).changed
    module = spvkit.load(without_merges(optimized))
    assert rewrite(module, "structurize").changed
    assert [oracles.execute(module, [n, 0])[1] for n in (3, 9)] == [103, 10]


def records(module, *names):
    return [found for found in module.find("OpExtInst") if found.operands[1] in names]


def debug_functions_under(function):
    """The `DebugFunction` that each scope and local in a function's code belongs to in the end."""
    owners, is_inlined = set(), False
    for found in function.find("OpExtInst"):
        if found.operands[1] not in ("DebugScope", "DebugDeclare", "DebugFunctionDefinition"):
            continue
        if found.operands[1] == "DebugScope":
            is_inlined = len(found.operands) == 4
        elif is_inlined:
            # An inlined local is the callee's.
            continue
        record = found.operand_definition(3 if is_inlined else 2)
        while (name := record.operands[1]) != "DebugFunction":
            parents = {"DebugLexicalBlock": 5, "DebugLocalVariable": 7}
            record = record.operand_definition(parents.get(name, len(record.operands) - 1))
        owners.add(record)
    return owners


def test_each_variant_has_its_own_debug_function():
    module = cases.load("vulkan/debug-function-defined-twice")
    spvkit.legalize(module, "vulkan1.1")
    oracles.assert_valid(module)
    first, second = (
        one.operand_definition(2) for one in records(module, "DebugFunctionDefinition")
    )
    assert first != second
    assert first.operands == second.operands
    assert oracles.execute(module, [0, 0]) == [1, 1]


NESTED = f"""{GLSL.partition("void main")[0]}
uint twice(uint x) {{
    uint sum = 0u;
    if (x > 0u) {{ uint once = add(x); sum = 2u * once; }}
    return sum;
}}
void main() {{ if (n > 0u) {{ uint result = twice(n); total = result; }} }}"""


@pytest.mark.parametrize("is_inlined", [False, True])
def test_a_clone_has_its_own_scopes_and_locals(is_inlined):
    binary = bytes(oracles.glslang(NESTED, "-gV"))
    if is_inlined:
        flags = "--merge-return", "--inline-entry-points-exhaustive"
        binary = oracles.output("spirv-opt", *flags, "-", "-o", "-", data=binary)
    module = spvkit.load(binary)
    assert bool(records(module, "DebugInlinedAt")) == is_inlined
    shared = records(module, "DebugTypeBasic", "DebugSource", "DebugCompilationUnit")
    originals = module.functions
    for original in originals:
        clone = original.clone()[original]
        for call in module.find("OpFunctionCall"):
            if call.operand_definition(0).id == original.id:
                call.set_operand(0, clone)
    oracles.assert_valid(module)
    owners = [debug_functions_under(function) for function in module.functions]
    assert [len(found) for found in owners] == [1] * 2 * len(originals)
    assert len(set().union(*owners)) == len(owners)
    assert records(module, "DebugTypeBasic", "DebugSource", "DebugCompilationUnit") == shared
    assert [oracles.execute(module, [n, 0])[1] for n in (3, 9)] == [206, 20]


def test_a_clone_has_its_own_record_in_the_opencl_set():
    module = spvkit.assemble(
        cases.shader(
            "OpReturn",
            preamble='%set = OpExtInstImport "OpenCL.DebugInfo.100"',
            annotations='%name = OpString "helper"',
            declarations="""\
%source = OpExtInst %void %set DebugSource %name
%unit = OpExtInst %void %set DebugCompilationUnit 1 4 %source HLSL
%type = OpExtInst %void %set DebugTypeFunction FlagIsPublic %void
%record = OpExtInst %void %set DebugFunction %name %type %source 1 1 %unit %name None 1 %helper""",
            functions=cases.function("helper", "%scope = OpExtInst %void %set DebugScope %record"),
        )
    )
    module.functions[1].clone()
    oracles.assert_valid(module)
    for function in module.functions[1:]:
        [record] = debug_functions_under(function)
        assert record.operands[-1] == function.id
