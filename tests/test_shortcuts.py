"""What saves time must not show: triggers, cached names and late imports."""

import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass

import pytest

import spvkit
from spvkit.passes._base import when, where
from spvkit.passes.webgpu import DefineUndefined
from support import cases


def shader():
    return spvkit.assemble(cases.shader("OpStore %out %n\nOpReturn"))


@pytest.mark.parametrize(
    ("present", "absent"),
    [
        ("OpStore", "OpKill"),
        ("Several.OpConstant", "Several.OpEntryPoint"),
        ("Capability.Matrix", "Capability.Float16"),
        ("Decoration.Offset", "Decoration.Location"),
        ("ExecutionMode.LocalSize", "ExecutionMode.DepthLess"),
        ("ExecutionModel.GLCompute", "ExecutionModel.Vertex"),
        ("StorageClass.StorageBuffer", "StorageClass.Output"),
    ],
)
def test_a_trigger_fires_on_any_of_its_signs(present, absent):
    handle = shader()._handle
    assert when(absent, present).fires(handle)
    assert not when(absent).fires(handle)


@pytest.mark.parametrize(
    "name", ["OpStor", "Capability.Shade", "Scope.Device", "Layout.wide", "Hazard.fog"]
)
def test_a_misspelled_trigger_is_an_error(name):
    with pytest.raises(spvkit.UsageError):
        when(name)


def test_a_test_of_forms_is_asked_once_for_all_modules():
    asked = []
    trigger = where(lambda form: asked.append(form) or form.operands[0] == "64", "OpTypeInt")
    first, second = shader(), shader()
    assert not trigger.fires(first._handle)
    assert not trigger.fires(second._handle)
    second.int_type(64)
    assert trigger.fires(second._handle)
    assert asked == [("OpTypeInt", "u32", ("32", "0")), ("OpTypeInt", "u64", ("64", "0"))]


def test_a_trigger_is_right_past_the_forms_that_it_can_remember():
    trigger = where(lambda form: form.operands[0] == "wanted", "OpString")
    for batch in range(3):
        module = shader()
        for number in range(3000):
            module.add("OpString", f"{batch} {number}")
        assert not trigger.fires(module._handle)
    module.add("OpString", "wanted")
    assert trigger.fires(module._handle)


def test_a_report_is_not_that_of_the_run_before():
    sparse = spvkit.assemble(cases.shader("%900 = OpUndef %uint\nOpReturn"))
    assert [spvkit.run(sparse, "compact-ids").changed for _ in range(2)] == [True, False]


def test_a_subclass_does_not_inherit_a_trigger():
    @dataclass(frozen=True)
    class AlsoRenames(DefineUndefined):
        def apply(self, module):
            module.functions[0].name = "renamed"

    assert spvkit.run(shader(), AlsoRenames()).changed


def test_names_follow_edits_and_rollbacks():
    module = shader()
    [store] = module.find("OpStore")
    value = store.operand_definition(1)

    def require_fresh_names():
        lines = module.disassemble(indent=False).splitlines()
        assert {str(found) for found in module.instructions} <= set(lines)

    for edit in (
        lambda: setattr(value, "name", "first"),
        lambda: setattr(value, "name", None),
        lambda: store.set_operand(1, module.constant(module.int_type(), 77)),
        lambda: store.operand_definition(1).replace("OpUndef"),
        lambda: value.decorate("BuiltIn", "SampleId"),
        lambda: spvkit.run(module, "compact-ids"),
    ):
        require_fresh_names()
        with suppress(KeyError), module.transaction():
            edit()
            require_fresh_names()
            raise KeyError
        require_fresh_names()
        edit()


def test_every_public_name_is_there_though_imported_late():
    code = """if True:
        import sys, spvkit
        assert "spvkit.passes" not in sys.modules
        assert set(spvkit.__all__) <= set(dir(spvkit))
        from spvkit import *"""
    subprocess.run([sys.executable, "-c", code], check=True)
