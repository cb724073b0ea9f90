"""`--validate` and its kin take `spirv-val`'s layout flags."""

import pytest

import spvkit
from support import cases, oracles
from support.command import spvkit_command

SCALAR = "--scalar-block-layout"


@pytest.fixture
def path(tmp_path):
    source = (cases.FOLDER / "vulkan" / "validate-scalar-layout.comp").read_text()
    oracles.glslc(source, env="vulkan1.2").save(tmp_path / "scalar.spv")
    return tmp_path / "scalar.spv"


def test_scalar_layout_is_a_fault_only_to_spirv_val_without_its_flag(path):
    module = spvkit.load(path)
    assert not spvkit.legalize(module).changed
    with pytest.raises(spvkit.CheckError, match=SCALAR):
        spvkit.legalize(module, validate=True)
    assert not spvkit.legalize(module, validate=[SCALAR]).changed
    with pytest.raises(spvkit.UsageError, match="no layout flag"):
        spvkit.legalize(module, validate=["--relax-logical-pointer"])


def test_a_target_of_ones_own_takes_no_flags(path):
    class Own:
        name = "own"

        def legalize(self, module, *, validate):
            return spvkit.Report()

    with pytest.raises(spvkit.UsageError, match="takes no flags"):
        spvkit.legalize(spvkit.load(path), Own(), validate=[SCALAR])


def test_the_commands_take_the_flags_only_with_validation(path):
    spvkit_command("check", path, "--target", "vulkan", "--validate", status=1)
    spvkit_command("check", path, "--target-env", "vulkan1.2", "--validate", SCALAR)
    spvkit_command("translate", path, "-o", path.parent / "out", "--validate", SCALAR)
    assert "needs --validate" in spvkit_command("check", path, SCALAR, status=2).stderr


def test_the_configuration_file_can_ask_for_validation(path):
    config = path.with_name("spvkit.toml")
    config.write_text("version = 1\nvalidate = true\n")
    spvkit_command("translate", path, "-o", "out", cwd=path.parent, status=1)
    config.write_text(f'version = 1\nvalidate = ["{SCALAR}"]\n')
    spvkit_command("check", path, "--target", "vulkan", "--config", config)
    assert not spvkit.webgpu.Options.load(config).flip_y


def test_an_output_is_not_resumed_under_other_flags(path):
    def translated(validate):
        [result] = spvkit.translate([path], path.parent / "out", validate=validate, resume=True)
        return result.status, result.resumed

    assert translated([SCALAR]) == ("unchanged", False)
    assert translated((SCALAR,)) == ("unchanged", True)
    assert translated(["--relax-block-layout"]) == ("failed", False)
