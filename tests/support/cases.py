"""Modules in assembly: the project's own cases, and a compute shader around any body.

Each case begins with its fault and the right result.
"""

import re
from pathlib import Path

import spvkit

FOLDER = Path(__file__).resolve().parents[1] / "cases"


def paths(group):
    return sorted((FOLDER / group).glob("*.spvasm"))


def text(name):
    return (FOLDER / f"{name}.spvasm").read_text()


def load(name):
    return spvkit.assemble(text(name), env="vulkan1.1")


def stated_results(path):
    """Map word 0 to word 1, as the heading comment does; empty if it does not."""
    heading = " ".join(line[1:] for line in path.read_text().splitlines() if line.startswith(";"))
    found = re.search(r"word 0 =\s+([\d,]+) gives word 1 =\s+([\d,]+)", heading)
    if not found:
        return {}
    inputs, outputs = (map(int, group.split(",")) for group in found.groups())
    return dict(zip(inputs, outputs, strict=True))


def shader(body, *, preamble="", annotations="", declarations="", functions=""):
    """Assembly for a compute shader around a body, with `%n` and `%out` as words 0 and 1."""
    numbers = "\n".join(f"%n{number} = OpConstant %uint {number}" for number in range(11))
    return f"""\
OpCapability Shader
{preamble}
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main"
OpExecutionMode %main LocalSize 1 1 1
{annotations}
OpDecorate %words ArrayStride 4
OpDecorate %Buffer Block
OpMemberDecorate %Buffer 0 Offset 0
OpDecorate %buffer DescriptorSet 0
OpDecorate %buffer Binding 0
%void = OpTypeVoid
%bool = OpTypeBool
%uint = OpTypeInt 32 0
%signature = OpTypeFunction %void
%words = OpTypeRuntimeArray %uint
%Buffer = OpTypeStruct %words
%buffer_pointer = OpTypePointer StorageBuffer %Buffer
%word_pointer = OpTypePointer StorageBuffer %uint
%buffer = OpVariable %buffer_pointer StorageBuffer
{numbers}
{declarations}
%main = OpFunction %void None %signature
%entry = OpLabel
%in = OpAccessChain %word_pointer %buffer %n0 %n0
%out = OpAccessChain %word_pointer %buffer %n0 %n1
%n = OpLoad %uint %in
%big = OpUGreaterThan %bool %n %n2
{body}
OpFunctionEnd
{functions}
"""


def needing_scalar_layout():
    """Assembly that `check` takes for Vulkan, and that `spirv-val` does not without a flag."""
    declarations = """\
%triple = OpTypeVector %uint 3
%triples = OpTypeRuntimeArray %triple
%Packed = OpTypeStruct %triples
%packed_pointer = OpTypePointer StorageBuffer %Packed
%packed = OpVariable %packed_pointer StorageBuffer"""
    annotations = """\
OpDecorate %triples ArrayStride 12
OpDecorate %Packed Block
OpMemberDecorate %Packed 0 Offset 0
OpDecorate %packed DescriptorSet 0
OpDecorate %packed Binding 1"""
    return shader("OpReturn", annotations=annotations, declarations=declarations)


def assemble(body, *, variables="", env="vulkan1.1", **parts):
    """The module of `shader`, with `variables` at the start of its first block."""
    text = shader(body, **parts)
    if variables:
        text = text.replace("%entry = OpLabel", f"%entry = OpLabel\n{variables}", 1)
    return spvkit.assemble(text, env=env)


def compute(body="", **parts):
    """As `assemble`, for a body whose last block only lacks its return."""
    return assemble(f"{body}\nOpReturn", **parts)


def function(name, body=""):
    """Assembly for a function with no parameters or result, for `shader`."""
    start = f"%{name} = OpFunction %void None %signature\n%{name}_entry = OpLabel"
    return f"{start}\n{body}\nOpReturn\nOpFunctionEnd\n"


def edited(module, *replacements):
    """A copy with pieces of its assembly replaced, each given as a pair."""
    text = module.disassemble(indent=False)
    for old, new in replacements:
        assert old in text, text
        text = text.replace(old, new, 1)
    return spvkit.assemble(text, env="vulkan1.1")
