"""The console names the repairs that the host must know of."""

from support import cases
from support.command import spvkit_command


def translated(tmp_path, module):
    module.save(tmp_path / "in.spv")
    return spvkit_command("translate", tmp_path / "in.spv", "-o", tmp_path / "out").stderr


def test_a_capability_that_the_device_must_have(tmp_path):
    module = cases.compute(
        "%wide = OpConvertUToF %double %n\n%back = OpConvertFToU %uint %wide\nOpStore %out %back",
        declarations="%double = OpTypeFloat 64",
    )
    shown = translated(tmp_path, module)
    assert "repairs to know of" in shown
    assert "declared the capability Float64" in shown


def test_other_repairs_are_left_to_the_report(tmp_path):
    shown = translated(tmp_path, cases.load("vulkan/phi-repeats-parent"))
    assert "1 changed" in shown
    assert "repairs to know of" not in shown
