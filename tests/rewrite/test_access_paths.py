"""Access paths, as a user's pass sees them."""

import pytest

import spvkit
from spvkit.rewrite import Accesses, AccessPath, AccessPaths, change_storage_class

SOURCE = """
OpCapability Shader
OpCapability ShaderNonUniform
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main"
OpExecutionMode %main LocalSize 1 1 1
OpDecorate %index NonUniform
%void = OpTypeVoid
%signature = OpTypeFunction %void
%uint = OpTypeInt 32 0
%one = OpConstant %uint 1
%four = OpConstant %uint 4
%array = OpTypeArray %uint %four
%struct = OpTypeStruct %uint %array
%to_struct = OpTypePointer Workgroup %struct
%to_array = OpTypePointer Workgroup %array
%to_uint = OpTypePointer Workgroup %uint
%data = OpVariable %to_struct Workgroup
%main = OpFunction %void None %signature
%entry = OpLabel
%index = OpIAdd %uint %one %one
%member = OpAccessChain %to_array %data %one
%copy0 = OpCopyObject %to_array %member
{}
OpReturn
OpFunctionEnd
"""


def program(count=1, more=""):
    body = "".join(
        f"""%copy{n + 1} = OpCopyObject %to_array %copy{n}
        %element{n} = OpAccessChain %to_uint %copy{n + 1} %index
        OpStore %element{n} %one
        """
        for n in range(count)
    )
    module = spvkit.assemble(SOURCE.format(body + more))
    return module, module.variables("Workgroup")[0]


def test_a_path_has_its_root_steps_and_uniformity():
    module, data = program()
    [(pointer, store)] = Accesses(data)
    path = AccessPaths().of(pointer)
    assert (store.opcode, path.root, path.is_non_uniform) == ("OpStore", data, True)
    steps = [(step.composite.kind, step.member, step.part.kind) for step in path.steps()]
    assert steps == [("Struct", 1, "Array"), ("Array", None, "Int")]
    assert path.type == module.int_type()


def test_a_long_shared_chain_is_traced_for_every_access():
    _, data = program(5000)
    paths = AccessPaths()
    found = [paths.of(pointer) for pointer, _ in Accesses(data)]
    assert (len(found), len(set(found))) == (5000, 1)


def test_a_member_must_be_selected_by_a_constant():
    module, data = program()
    with pytest.raises(spvkit.RefusalError, match="neither a member nor an element"):
        list(AccessPath(data, tuple(module.find("OpIAdd"))).steps())


def test_a_storage_class_changes_with_every_pointer():
    module, data = program()
    change_storage_class(data, "Private")
    assert {type.storage_class for type in module.types} == {None, "Private"}


def test_a_pointer_that_is_passed_on_keeps_its_storage_class():
    _, data = program(more="%phi = OpPhi %to_array %member %entry")
    with pytest.raises(spvkit.RefusalError, match="passed on"):
        change_storage_class(data, "Private")
