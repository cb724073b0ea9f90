"""Small modules that ask for a great deal. Run it to put one through every pass and target."""

import json
import resource
import sys

import spvkit
from support import binaries, cases, damage

BILLION = "%billion = OpConstant %uint 1000000000"


def shader(body="", **parts):
    return bytes(spvkit.assemble(cases.shader(f"{body}\nOpReturn", **parts)))


def levels(count, line):
    """Repeat a line for levels 1 to `count`, with `{0}` as the level and `{1}` as the one below."""
    return "\n".join(line.format(level, level - 1) for level in range(1, count + 1))


def with_bound(bound):
    binary = bytes(cases.load("control-flow/two-entry-loop"))
    return binary[:12] + binaries.pack([bound]) + binary[16:]


def copied(declarations, storage, annotations=""):
    """A shader that loads and stores a whole variable of the type `%T`."""
    declarations += f"\n%holder = OpTypeStruct %T\n%pointer = OpTypePointer {storage} %holder"
    declarations += f"\n%variable = OpVariable %pointer {storage}"
    # Volatile, since a target may remove dead code that is invalid.
    body = "%whole = OpLoad %holder %variable Volatile\nOpStore %variable %whole"
    if storage == "StorageBuffer":
        annotations += """
            OpDecorate %holder Block\nOpMemberDecorate %holder 0 Offset 0
            OpDecorate %variable DescriptorSet 0\nOpDecorate %variable Binding 1"""
    if storage in ("Input", "Output"):
        body = "%whole = OpLoad %holder %variable Volatile"
        annotations += "\nOpDecorate %variable Location 0"
    text = cases.shader(f"{body}\nOpReturn", declarations=declarations, annotations=annotations)
    if storage in ("Input", "Output"):
        text = text.replace('GLCompute %main "main"', 'Vertex %main "main" %variable')
        text = text.replace("OpExecutionMode %main LocalSize 1 1 1", "")
    return bytes(spvkit.assemble(text))


def nested(count, members=1):
    line = "%t{0} = OpTypeStruct" + " %t{1}" * members
    return f"%t0 = OpTypeStruct %uint\n{levels(count - 2, line)}\n".replace(
        f"%t{count - 2} ", "%T "
    )


def offsets(count, members=1):
    lines = ["OpMemberDecorate %t0 0 Offset 0"] + [
        f"OpMemberDecorate %t{level} {member} Offset {member * (4 << level) % 2**32}"
        for level in range(1, count - 1)
        for member in range(members)
    ]
    return "\n".join(lines).replace(f"%t{count - 2} ", "%T ")


def billion(storage, stride=4):
    annotations = f"OpDecorate %T ArrayStride {stride}" if storage == "StorageBuffer" else ""
    return copied(f"{BILLION}\n%T = OpTypeArray %uint %billion", storage, annotations)


def descriptors():
    return shader(
        "%at = OpAccessChain %word_pointer %all %n %n0 %n0\nOpStore %at %n",
        annotations="OpDecorate %all DescriptorSet 0\nOpDecorate %all Binding 1",
        declarations=f"""{BILLION}\n%T = OpTypeArray %Buffer %billion
            %pointer = OpTypePointer StorageBuffer %T\n%all = OpVariable %pointer StorageBuffer""",
    )


def constant(declarations, value):
    """A shader that stores a constant of the type `%T`."""
    variable = "%pointer = OpTypePointer Private %T\n%variable = OpVariable %pointer Private"
    return shader(f"OpStore %variable {value}", declarations=f"{declarations}\n{variable}")


def doubling_constants(opcode, count=40):
    lines = f"%t{{0}} = OpTypeArray %t{{1}} %n2\n%c{{0}} = {opcode} %t{{0}} %c{{1}} %c{{1}}"
    start = "%t0 = OpTypeInt 32 1\n%c0 = OpSpecConstant %t0 1\n"
    if opcode == "OpConstantComposite":
        start = start.replace("OpSpec", "Op")
    return constant(start + levels(count, lines).replace(f"%t{count} ", "%T "), f"%c{count}")


def specialized(count):
    chain = levels(count, "%c{0} = OpSpecConstantOp %uint IAdd %c{1} %c{1}")
    declarations = f"%c0 = OpSpecConstant %uint 1\n{chain}"
    annotations = "OpDecorate %c0 SpecId 0"
    return shader(f"OpStore %out %c{count}", declarations=declarations, annotations=annotations)


def calls(count, each=1):
    def calling(level):
        lines = (f"%r{level}_{n} = OpFunctionCall %void %f{level - 1}" for n in range(each))
        return cases.function(f"f{level}", "\n".join(lines))

    functions = cases.function("f0") + "".join(map(calling, range(1, count + 1)))
    return shader(f"%r = OpFunctionCall %void %f{count}", functions=functions)


def values(count, start, line, end):
    return shader(f"{start}\n{levels(count, line)}\n{end.format(count)}")


def selections(count):
    opening = "OpSelectionMerge %m{0} None\nOpBranchConditional %big %b{0} %m{0}\n%b{0} = OpLabel"
    closing = (f"OpBranch %m{level}\n%m{level} = OpLabel" for level in range(count, 0, -1))
    return shader(levels(count, opening) + "\nOpStore %out %n\n" + "\n".join(closing))


def loops(count):
    opening = "OpBranch %h{0}\n%h{0} = OpLabel"
    closing = "OpBranchConditional %big %h{0} %m{0}\n%m{0} = OpLabel"
    ends = "\n".join(map(closing.format, range(count, 0, -1)))
    return shader(f"{levels(count, opening)}\nOpStore %out %n\n{ends}")


def group(count):
    decorations = "OpDecorate %group RelaxedPrecision\n" * count
    targets = f"%group = OpDecorationGroup\nOpGroupDecorate %group{' %n' * count}"
    return shader(annotations=decorations + targets)


def linked_list():
    return shader(
        """%at = OpAccessChain %to_link %list %n0 %n0\n%next = OpLoad %link %at
        %node = OpLoad %Node %next Aligned 8""",
        preamble="""OpCapability PhysicalStorageBufferAddresses
            OpExtension "SPV_KHR_physical_storage_buffer" """,
        annotations="""OpMemberDecorate %Node 0 Offset 0\nOpMemberDecorate %List 0 Offset 0
            OpDecorate %List Block\nOpDecorate %list DescriptorSet 0\nOpDecorate %list Binding 1""",
        declarations="""OpTypeForwardPointer %link PhysicalStorageBuffer\n%Node = OpTypeStruct %link
            %link = OpTypePointer PhysicalStorageBuffer %Node\n%List = OpTypeStruct %Node
            %to_link = OpTypePointer StorageBuffer %link\n%to = OpTypePointer StorageBuffer %List
            %list = OpVariable %to StorageBuffer""",
    )


SELF_CHAIN = "%p = OpAccessChain %word_pointer %p\nOpStore %p %n"
# Each with the code under which every target refuses it.
REFUSED = {
    "bound": ("id-range", lambda: with_bound(4_000_000_000)),
    "cyclic-struct": ("dominance", lambda: copied("%T = OpTypeStruct %T", "Private")),
    "cyclic-arrays": (
        "dominance",
        lambda: copied("%U = OpTypeArray %T %n2\n%T = OpTypeArray %U %n2", "StorageBuffer"),
    ),
    "cyclic-pointer": (
        "dominance",
        lambda: copied("OpTypeForwardPointer %T Private\n%T = OpTypePointer Private %T", "Private"),
    ),
    "cyclic-constant": (
        "dominance",
        lambda: shader("OpStore %out %c", declarations="%c = OpSpecConstantOp %uint IAdd %c %c"),
    ),
    "cyclic-chain": ("dominance", lambda: shader(SELF_CHAIN)),
    "cyclic-dead-chain": ("dominance", lambda: shader(f"OpReturn\n%dead = OpLabel\n{SELF_CHAIN}")),
    "recursion": (
        "recursion",
        lambda: shader(
            "%r = OpFunctionCall %void %f",
            functions=cases.function("f", "%s = OpFunctionCall %void %f"),
        ),
    ),
    "recursive-entry": ("recursion", lambda: shader("%r = OpFunctionCall %void %main")),
    "type-depth": ("limit", lambda: copied(nested(256), "Private")),
    "decoration-group": ("limit", lambda: group(1025)),
    "vector-width": ("limit", lambda: copied("%T = OpTypeVector %uint 4000000000", "Input")),
    "number-width": ("limit", lambda: copied("%T = OpTypeInt 4000000000 0", "Private")),
}
# A Vulkan target takes these. WebGPU may refuse them.
LARGE = {
    "billion-private": lambda: billion("Private"),
    "billion-workgroup": lambda: billion("Workgroup"),
    "billion-input": lambda: billion("Input"),
    "billion-output": lambda: billion("Output"),
    "billion-buffer": lambda: billion("StorageBuffer"),
    "billion-strided": lambda: billion("StorageBuffer", 16),
    "billion-descriptors": descriptors,
    "billion-null": lambda: constant(
        f"{BILLION}\n%T = OpTypeArray %uint %billion\n%c = OpConstantNull %T", "%c"
    ),
    "billion-undefined": lambda: constant(
        f"{BILLION}\n%T = OpTypeArray %uint %billion\n%c = OpUndef %T", "%c"
    ),
    "billion-replicated": lambda: constant(
        f"{BILLION}\n%T = OpTypeArray %uint %billion\n%c = OpConstantCompositeReplicateEXT %T %n1",
        "%c",
    ),
    "doubling-private": lambda: copied(nested(64, 2), "Private"),
    "doubling-small": lambda: copied(nested(28, 2), "Workgroup"),
    "doubling-input": lambda: copied(nested(64, 2), "Input"),
    "doubling-buffer": lambda: copied(nested(28, 2), "StorageBuffer", offsets(28, 2)),
    "doubling-null": lambda: constant(f"{nested(28, 2)}\n%c = OpConstantNull %T", "%c"),
    "doubling-constants": lambda: doubling_constants("OpConstantComposite"),
    "doubling-small-constants": lambda: doubling_constants("OpConstantComposite", 26),
    "doubling-specialized": lambda: doubling_constants("OpSpecConstantComposite", 26),
    "doubling-operations": lambda: specialized(64),
    "doubling-calls": lambda: calls(64, 2),
    "doubling-values": lambda: values(
        64, "%v0 = OpIAdd %uint %n %n", "%v{0} = OpIAdd %uint %v{1} %v{1}", "OpStore %out %v{}"
    ),
    "deep-private": lambda: copied(nested(255), "Private"),
    "deep-input": lambda: copied(nested(255), "Input"),
    "deep-buffer": lambda: copied(nested(255), "StorageBuffer", offsets(255)),
    "deep-constants": lambda: doubling_constants("OpSpecConstantComposite", 255),
    "deep-operations": lambda: specialized(1500),
    "deep-calls": lambda: calls(1500),
    "deep-chains": lambda: values(
        1500,
        "%v0 = OpAccessChain %word_pointer %out",
        "%v{0} = OpAccessChain %word_pointer %v{1}",
        "OpStore %v{} %n",
    ),
    "deep-selections": lambda: selections(1023),
    "too-deep-selections": lambda: selections(1100),
    "too-deep-loops": lambda: loops(1100),
    "linked-list": linked_list,
}


def cap_memory():
    resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))


def codes(binary):
    errors = {name: damage.attempt(one, binary) for name, one in damage.operations().items()}
    assert not any("out of memory" in str(error) for error in errors.values())
    return {name: error and error.diagnostics[0].code for name, error in errors.items()}


if __name__ == "__main__":
    builders = {**LARGE, **{name: build for name, (_, build) in REFUSED.items()}}
    for name in sys.argv[1:]:
        print(json.dumps([name, codes(builders[name]())]), flush=True)
