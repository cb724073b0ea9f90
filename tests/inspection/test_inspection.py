"""`info`, `cfg` and `opt --diff`."""

import json
import os
import re
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

import spvkit
from spvkit._inspect.diff import _hunks
from support import oracles
from support.command import spvkit_command
from support.corpus import ROOT
from support.terminal import on_terminal

EXAMPLES = ROOT / "examples"
BROKEN = EXAMPLES / "break-two-loops.spvasm"
HOSTILE = '[/red] :smile: "q" \\N &amp; <b> \x1b[2J 名'
SHADER = """#version 450
layout(local_size_x_id = 1, local_size_y = 2) in;
layout(constant_id = 4) const float gain = 1.5;
struct Light { vec3 colour; layout(row_major) mat2x3 turn; };
layout(set = 1, binding = 2) uniform Scene { int count; Light lights[3]; };
layout(binding = 0) writeonly buffer Data { float values[]; } data;
layout(binding = 1) uniform sampler2D maps[4];
layout(push_constant) uniform Push { uint at; } push;
float pick(int at) { return lights[at].turn[1].y; }
float pick(uint at) { return lights[at].colour.x; }
float twice(float x) { return 2 * x; }
void main() { data.values[push.at] = gain * twice(pick(count) + pick(push.at)); }
""".replace("layout(row_major) ", "").replace("Light lights", "layout(row_major) Light lights")


@pytest.fixture(scope="module")
def shader():
    return bytes(oracles.glslang(SHADER))


def info(data):
    return json.loads(spvkit_command("info", "-", "--json", data=data).stdout)


def test_info_describes_resources_and_their_layouts(shader):
    found = info(shader)
    assert (found["format_version"], found["version"]) == (1, "1.3")
    assert found["capabilities"] == ["Shader"]
    [entry] = found["entry_points"]
    assert (entry["name"], entry["stage"], entry["workgroup_size"]) == (
        "main",
        "GLCompute",
        [1, 2, 1],
    )
    keys = ("name", "kind", "set", "binding", "counts", "access", "entry_points")
    assert [[one[key] for key in keys] for one in found["resources"]] == [
        ["data", "storage buffer", 0, 0, [], "write", ["main"]],
        ["maps", "combined image sampler", 0, 1, [4], None, []],
        ["Scene", "uniform buffer", 1, 2, [], None, ["main"]],
        ["push", "push constants", None, None, [], None, ["main"]],
    ]
    _, lights = found["resources"][2]["layout"]["members"]
    assert (lights["type"], lights["offset"], lights["array_stride"]) == ("Light[3]", 16, 64)
    turn = lights["members"][1]
    assert (turn["type"], turn["matrix_stride"], turn["row_major"]) == ("f32x2x3", 16, True)
    assert {"spec_id": 4, "name": "gain", "type": "f32", "default": 1.5} in found["constants"]
    table = spvkit_command("info", "-", data=shader).stdout.decode()
    assert re.search(r"turn +f32x2x3 +16 +48 +matrix stride 16, row-major", table)


def test_info_says_what_translate_would_do(shader, tmp_path):
    for data in (shader, BROKEN.read_bytes()):
        for target, verdict in info(data)["targets"].items():
            [result] = spvkit.translate([data], target=target, jobs=1)
            assert verdict["status"] == result.status
            changed = [one.name for one in result.passes if one.changed]
            assert [one["name"] for one in verdict["passes"]] == changed
    assert info(shader)["targets"]["vulkan1.0"]["diagnostics"][0]["code"] == "version"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("OpVariable %data_ptr", "OpVariable %absent"),
        ("OpTypeRuntimeArray %uint", "OpTypeRuntimeArray %words"),
        ("OpTypeStruct %words", "OpTypeStruct %Data"),
        ("OpBranch %inner", "OpBranch %uint"),
        ("OpLoopMerge %done", "OpLoopMerge %zero"),
        ("OpBranch %inner", ""),
    ],
)
def test_info_and_cfg_work_on_a_faulty_module(old, new):
    data = BROKEN.read_text().replace(old, new).encode()
    found = info(data)
    assert found["problems"]
    assert [entry["name"] for entry in found["entry_points"]] == ["main"]
    assert b"%multiply" in spvkit_command("cfg", "-", "--instructions", data=data).stdout


def test_info_cuts_short_a_layout_that_doubles_at_each_level():
    module = spvkit.load(BROKEN)
    type = module.int_type()
    for _ in range(40):
        type = module.add_struct_type(type, type)
    module.add_variable(type, "StorageBuffer")
    assert '"members": null' in json.dumps(info(bytes(module))["resources"])


def test_a_name_is_never_markup(tmp_path):
    module = spvkit.load(BROKEN)
    module.variables()[0].name = HOSTILE
    module.save(path := tmp_path / "[bold]a.spv")
    said = on_terminal("info", path, COLUMNS="300")
    assert HOSTILE.replace("\x1b", "\\x1b") in said
    assert "[bold]a.spv" in said
    ascii_only = {**os.environ, "PYTHONIOENCODING": "ascii"}
    assert b"\\u540d" in spvkit_command("info", path, env=ascii_only).stdout


def test_click_rich_and_dask_are_imported_only_when_used():
    program = f"""if True:
        import sys, spvkit
        assert "click" not in sys.modules
        from spvkit.cli import main
        main(["info", "--json", {str(BROKEN)!r}], standalone_mode=False)
        assert not {{"rich", "distributed"}} & set(sys.modules)
    """
    subprocess.run([sys.executable, "-c", program], check=True, capture_output=True)


def laid_out(data, *flags):
    dot = spvkit_command("cfg", "-", *flags, data=data).stdout
    graph = json.loads(oracles.output("dot", "-Tjson0", data=dot))
    return graph["objects"], graph["edges"]


def test_cfg_nests_constructs_and_marks_only_the_offending_edge():
    objects, edges = laid_out(BROKEN.read_bytes())
    labels = [one["label"] for one in objects]
    offending = [one for one in edges if one.get("class") == "offending"]
    assert [(labels[one["tail"]], labels[one["head"]]) for one in offending] == [
        ("%multiply", "%done\\nOpReturn")
    ]
    outer, inner = (one for one in objects if one["label"] == "loop")
    assert inner["_gvid"] in outer["subgraphs"]
    assert {labels[node] for node in inner["nodes"]} == {"%inner", "%multiply"}
    assert len(edges) == 10
    repaired = spvkit.load(BROKEN)
    spvkit.legalize(repaired)
    assert b"offending" not in spvkit_command("cfg", "-", data=bytes(repaired)).stdout


def test_cfg_writes_svg_with_any_text_escaped(tmp_path):
    oracles.program("dot")
    # An assembler takes a string anywhere, and only a string can bring any text into a block.
    escaped = HOSTILE.replace("\\", "\\\\").replace('"', '\\"')
    # A string with a control character is shown as raw words.
    strings = (f'OpSourceExtension "{one}"' for one in (escaped, escaped.replace("\x1b", "")))
    module = spvkit.assemble(BROKEN.read_text().replace("OpStore", f"{' '.join(strings)} OpStore"))
    flags = ("--instructions", "-o", tmp_path / "a.svg")
    spvkit_command("cfg", "-", *flags, data=bytes(module))
    text = "".join(ElementTree.parse(tmp_path / "a.svg").getroot().itertext())
    assert '\\"q\\" \\\\N &amp; <b> [2J 名' in text
    assert "OpSourceExtension !" in text


def test_cfg_chooses_a_function(shader):
    def boxes(*flags, status=0):
        return spvkit_command("cfg", "-", *flags, data=shader, status=status)

    assert boxes().stdout.count(b"cluster_f") == 4
    twice = next(one for one in spvkit.load(shader).functions if one.name == "twice(f1;")
    spellings = ("twice", "twice(f1;", "%twice_f1_", twice.id, f"%{twice.id}")
    [drawn] = {boxes("-f", name).stdout for name in spellings}
    assert drawn != boxes("-f", "main").stdout
    assert "choose from %pick_i1_, %pick_u1_\n" in boxes("-f", "pick", status=2).stderr
    assert "no function 'absent'" in boxes("-f", "absent", status=2).stderr


def test_without_graphviz_the_command_explains_and_a_notebook_shows_text(tmp_path, monkeypatch):
    oracles.program("dot")
    [function] = spvkit.load(BROKEN).functions
    assert "construct-exit" in "".join(ElementTree.fromstring(function._repr_svg_()).itertext())
    monkeypatch.setenv("PATH", str(tmp_path))
    assert function._repr_svg_() is None
    assert "Graphviz" in spvkit_command("cfg", BROKEN, "-o", tmp_path / "a.svg", status=2).stderr
    assert not (tmp_path / "a.svg").exists()


def test_the_readmes_picture_is_up_to_date(tmp_path):
    def texts(path):
        return sorted("".join(ElementTree.parse(path).getroot().itertext()).split())

    oracles.program("dot")
    script = ROOT / "scripts" / "draw_example.py"
    subprocess.run([sys.executable, script, tmp_path / "a.svg"], check=True)
    assert texts(tmp_path / "a.svg") == texts(ROOT / "docs" / "before-after.svg")


def patched(lines, hunks):
    result, done = [], 0
    for line in hunks:
        if header := re.fullmatch(r"@@ -(\d+),(\d+) .*", line):
            start = int(header[1]) - (header[2] != "0")
            result, done = result + lines[done:start], start
            continue
        if line[0] != "+":
            assert lines[done] == line[1:]
            done += 1
        if line[0] != "-":
            result.append(line[1:])
    return result + lines[done:]


@given(*[st.lists(st.sampled_from("aaabcdefghijklmn"), min_size=1, max_size=30)] * 2)
def test_hunks_turn_one_text_into_the_other(old, new):
    assert patched(old, _hunks(old, new)) == new


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.spvasm")), ids=lambda path: path.stem)
def test_the_diffs_add_up_to_the_output(path, tmp_path):
    passes = ("direct-variable-access", "structurize", "compact-ids", "split-critical-edges")
    flags = [part for name in (*passes, "compact-ids") for part in ("-p", name)]
    said = spvkit_command("opt", path, *flags, "--diff", "-o", tmp_path / "a.spv").stdout.decode()
    lines = spvkit.load(path).disassemble().splitlines()
    for diff in re.split(r"^--- .*\n\+\+\+ .*\n", said, flags=re.M)[1:]:
        lines = patched(lines, diff.splitlines())
    rebuilt = spvkit.assemble("\n".join(lines))
    spvkit.run(rebuilt, "compact-ids")
    assert bytes(rebuilt) == (tmp_path / "a.spv").read_bytes()


def test_renumbering_changes_no_spelling():
    data = BROKEN.read_text().replace("%product", "%900").encode()
    said = spvkit_command("opt", "-", "-p", "compact-ids", "--diff", data=data).stdout.decode()
    changed = [line for line in said.splitlines()[2:] if line[0] in "+-"]
    assert [line[1:9] for line in changed] == ["; Bound:"] * 2


def test_a_diff_needs_no_output_and_cannot_share_one():
    outcome = spvkit_command("opt", BROKEN, "-p", "structurize", "-p", "structurize", "--diff")
    assert outcome.stdout.count(b"+++") == 1
    assert b"\x1b" not in outcome.stdout
    assert outcome.stderr == "structurize: unchanged\n"
    assert "\x1b[32m+" in on_terminal("opt", BROKEN, "-p", "structurize", "--diff")
    spvkit_command("opt", BROKEN, "--diff", "-o", "-", status=2)
    spvkit_command("opt", BROKEN, status=2)
