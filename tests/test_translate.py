"""Many files at once."""

import json
import multiprocessing
import os

import pytest

import spvkit
from spvkit.batch import _worker
from support import cases, oracles
from support.binaries import unpack
from support.command import spvkit_command

BROKEN = cases.text("control-flow/two-entry-loop")
VALID = bytes(cases.load("control-flow/loop-header-is-a-merge"))


def make_tree(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return root


def read_tree(root):
    return {
        path.relative_to(root).as_posix(): path.read_bytes()
        for path in root.rglob("*")
        if path.is_file()
    }


@pytest.fixture
def tree(tmp_path):
    files = {
        "broken.comp.spvasm": BROKEN,
        "deep/er/valid.spv": VALID,
        "deep/no suffix é": VALID,
        "deep/array.spv.h": "const uint32_t a[] = {" + ",".join(map(hex, unpack(VALID))) + "};",
        "cut.spv": VALID[:-4],
        "README.md": "It mentions OpCapability and OpMemoryModel.",
        "source.comp": "#version 450\nvoid main() {}\n",
    }
    return make_tree(tmp_path / "in", files)


def test_the_command_mirrors_a_tree_and_goes_on_past_a_bad_file(tree, tmp_path):
    report = tmp_path / "reports" / "report.jsonl"
    outcome = spvkit_command(
        "translate",
        tree,
        "-o",
        tmp_path / "out",
        "--target",
        "vulkan",
        "--report",
        report,
        status=1,
    )
    outputs = read_tree(tmp_path / "out")
    oracles.assert_valid(outputs.pop("broken.comp.spv"))
    assert outputs == dict.fromkeys(
        ("deep/er/valid.spv", "deep/no suffix é.spv", "deep/array.spv"), VALID
    )
    assert outcome.stdout == b""
    assert "cut.spv: byte" in outcome.stderr
    assert outcome.stderr.endswith("1 changed, 3 unchanged, 1 failed\n")

    changed, failed, *others = map(json.loads, report.read_text().splitlines())
    assert list(changed) == ["format_version", "input", "output", "status", "passes", "diagnostics"]
    assert (changed["format_version"], changed["status"]) == (1, "changed")
    assert changed["output"] == str(tmp_path / "out" / "broken.comp.spv")
    assert [one["name"] for one in changed["passes"] if one["changed"]] == [
        "split-multi-entry-loops"
    ]
    assert (failed["status"], failed["output"], failed["diagnostics"][0]["code"]) == (
        "failed",
        None,
        "truncated",
    )
    assert [line["status"] for line in others] == ["unchanged"] * 3


def test_any_number_of_workers_gives_the_same(tree, tmp_path):
    runs = []
    for jobs in (1, 3):
        results = spvkit.translate(tree, tmp_path / "out", jobs=jobs)
        runs.append((results, read_tree(tmp_path / "out")))
    assert runs[0] == runs[1]


def test_named_files_always_count_and_streams_work(tree, tmp_path):
    inputs = (tree / "source.comp", tmp_path / "absent.spv", "-")
    options = ("-o", tmp_path / "out", "--report", "-", "--emit", "spvasm")
    outcome = spvkit_command("translate", *inputs, *options, data=VALID, status=1)
    lines = [json.loads(line) for line in outcome.stdout.splitlines()]
    assert [one["code"] for line in lines for one in line["diagnostics"]] == ["glsl", "cannot-read"]
    assert read_tree(tmp_path / "out") == {
        "stdin.spvasm": spvkit.load(VALID).disassemble().encode()
    }


def test_validate_fails_an_input_and_writes_nothing(tmp_path):
    oracles.program("spirv-val")
    make_tree(tmp_path, {"in/a.spvasm": cases.shader("OpStore %out %big\nOpReturn")})
    [result] = spvkit.translate([tmp_path / "in"], tmp_path / "out", validate=True)
    assert result.diagnostics[0].code == "spirv-val"
    assert not (tmp_path / "out").exists()


def test_clashing_outputs_are_refused_before_anything_is_written(tmp_path):
    source = make_tree(tmp_path / "in", {"a.spvasm": BROKEN, "b.spv": VALID, "b.spvasm": BROKEN})
    with pytest.raises(spvkit.UsageError, match="both be written"):
        spvkit.translate(source, tmp_path / "out")
    with pytest.raises(spvkit.UsageError, match="overwrite the input"):
        spvkit.translate([source / "a.spvasm", source / "b.spv"], source)
    assert len(read_tree(tmp_path)) == 3


def test_the_report_never_overwrites_an_input(tmp_path):
    make_tree(tmp_path, {"a.spv": VALID})
    arguments = ("translate", "a.spv", "-o", "out", "--report", "./a.spv")
    assert "overwrite the input" in spvkit_command(*arguments, cwd=tmp_path, status=2).stderr
    assert read_tree(tmp_path) == {"a.spv": VALID}


def test_an_output_folder_inside_the_input_and_a_link_cycle_are_not_entered(tmp_path):
    source = make_tree(tmp_path / "in", {"a.spv": VALID})
    (source / "again").symlink_to(source)
    for _ in range(2):
        assert len(spvkit.translate([source, source / "a.spv"], source / "out")) == 1


def test_an_output_that_cannot_be_written_fails_that_input_cleanly(tmp_path):
    make_tree(tmp_path, {"in/a/x.spv": VALID, "in/b.spv": VALID, "out/a": "in the way"})
    results = spvkit.translate(tmp_path / "in", tmp_path / "out")
    assert [result.status for result in results] == ["unchanged", "failed"]
    assert sorted(read_tree(tmp_path / "out")) == ["a", "b.spv"]


@pytest.mark.skipif(
    multiprocessing.get_start_method() != "fork", reason="it patches a forked worker"
)
def test_a_worker_that_dies_fails_only_its_file(tmp_path, monkeypatch):
    translate = _worker._translate

    def die_on_one(job, settings):
        return os._exit(1) if job.input.endswith("07.spv") else translate(job, settings)

    monkeypatch.setattr(_worker, "_translate", die_on_one)
    source = make_tree(tmp_path / "in", {f"{number:02}.spv": VALID for number in range(40)})
    results = spvkit.translate(source, tmp_path / "out", jobs=2)
    assert len(results) == 40
    assert [index for index, result in enumerate(results) if result.status == "failed"] == [7]
