"""Shaders in assembly around buffers with unnatural layouts."""

import struct

import spvkit
from support import cases, layouts


def assembled(body, functions="", *, annotations="", declarations="", preamble="", env="vulkan1.1"):
    """A shader with buffers `%a` and `%b` of one type, and `%one`, a 1 from a buffer."""
    numbers = "\n".join(f"%n{n} = OpConstant %uint {n}" for n in (*range(9), 20))
    members = {"rows": "mat", "wide": "mat", "plain": "mat", "floats": "Floats", "pairs": "Pairs"}
    members |= {"first": "float", "tight": "vec3", "aligned": "vec3"}
    pointers = "\n".join(
        f"%to_{name} = OpTypePointer StorageBuffer %{name}"
        for name in ("Data", "Pair", "uint", *dict.fromkeys(members.values()))
    )
    offsets = "\n".join(
        f"OpMemberDecorate %Data {member} Offset {offset}"
        for member, offset in enumerate((0, 48, 112, 144, 464, 592, 596, 608))
    )
    interface = "%a %b %at" * (env != "vulkan1.1")
    text = f"""
        OpCapability Shader
        {preamble}
        %glsl = OpExtInstImport "GLSL.std.450"
        OpMemoryModel Logical {"Vulkan" if "VulkanMemoryModel" in preamble else "GLSL450"}
        OpEntryPoint GLCompute %main "main" {interface}
        OpExecutionMode %main LocalSize 1 1 1
        {annotations}
        {offsets}
        OpMemberDecorate %Data 0 RowMajor
        OpMemberDecorate %Data 0 MatrixStride 16
        OpMemberDecorate %Data 1 ColMajor
        OpMemberDecorate %Data 1 MatrixStride 32
        OpMemberDecorate %Data 2 ColMajor
        OpMemberDecorate %Data 2 MatrixStride 16
        OpMemberDecorate %Pair 0 Offset 0
        OpMemberDecorate %Pair 0 RowMajor
        OpMemberDecorate %Pair 0 MatrixStride 8
        OpMemberDecorate %Pair 1 Offset 36
        OpMemberDecorate %At 0 Offset 4
        OpDecorate %Floats ArrayStride 16
        OpDecorate %Pairs ArrayStride 64
        OpDecorate %Data Block
        OpDecorate %At Block
        OpDecorate %a DescriptorSet 0
        OpDecorate %a Binding 0
        OpDecorate %b DescriptorSet 0
        OpDecorate %b Binding 1
        OpDecorate %at DescriptorSet 0
        OpDecorate %at Binding {layouts.INDICES}
        %void = OpTypeVoid
        %bool = OpTypeBool
        %uint = OpTypeInt 32 0
        %float = OpTypeFloat 32
        %vec3 = OpTypeVector %float 3
        %mat = OpTypeMatrix %vec3 2
        {numbers}
        %half = OpConstant %float 0.5
        %Floats = OpTypeArray %float %n20
        %Pair = OpTypeStruct %mat %float
        %Pairs = OpTypeArray %Pair %n2
        %Data = OpTypeStruct {" ".join(f"%{type}" for type in members.values())}
        %At = OpTypeStruct %uint
        %to_At = OpTypePointer StorageBuffer %At
        {pointers}
        %a = OpVariable %to_Data StorageBuffer
        %b = OpVariable %to_Data StorageBuffer
        %at = OpVariable %to_At StorageBuffer
        %signature = OpTypeFunction %void
        {declarations}
        %main = OpFunction %void None %signature
        %entry = OpLabel
        %to_one = OpAccessChain %to_uint %at %n0
        %one = OpLoad %uint %to_one
        %yes = OpIEqual %bool %one %n1
    """
    for number, (name, type) in enumerate(members.items()):
        text += "".join(f"%{v}_{name} = OpAccessChain %to_{type} %{v} %n{number}\n" for v in "ab")
    module = spvkit.assemble(f"{text}{body}\nOpReturn\nOpFunctionEnd\n{functions}", env=env)
    module.prune(*module.find("OpAccessChain"))
    return spvkit.load(bytes(module))


def block(
    members,
    decorations,
    body,
    storage_class="StorageBuffer",
    declarations="",
    head="",
    env="vulkan1.1",
):
    """A shader with `%data`, a block at binding 1, and the words of `cases.shader`."""
    lines = [f"OpMemberDecorate %Data {one}" for one in decorations]
    kind = "BufferBlock" if storage_class == "BufferBlock" else "Block"
    storage_class = storage_class.replace("BufferBlock", "Uniform")
    text = cases.shader(
        f"{body}\nOpReturn",
        annotations="\n".join(lines)
        + f"""\n{head}
            OpDecorate %Data {kind}
            OpDecorate %data DescriptorSet 0
            OpDecorate %data Binding 1""",
        declarations=f"""
            %float = OpTypeFloat 32
            %vec2 = OpTypeVector %float 2
            %mat2 = OpTypeMatrix %vec2 2
            {declarations}
            %Data = OpTypeStruct {members}
            %to_Data = OpTypePointer {storage_class} %Data
            %to_uint = OpTypePointer {storage_class} %uint
            %to_float = OpTypePointer {storage_class} %float
            %data = OpVariable %to_Data {storage_class}""",
    )
    interface = " %buffer %data" * (env != "vulkan1.1")
    return spvkit.assemble(text.replace('"main"', f'"main"{interface}'), env=env)


def with_index_one(module):
    return layouts.execute(module, {0: struct.pack("<2I", 1, 0), 1: layouts.filled(1, 256)})
