"""Which inputs a pattern matches, and the warnings for settings that match nothing."""

import functools
import json
import warnings

import pytest

import spvkit
from spvkit.webgpu import Options
from support.command import spvkit_command
from support.resources import OUT, shader, stages

RESOURCES = f"""{OUT}
layout(constant_id = 7) const int COUNT = 2;
layout(binding = 1) uniform sampler2D photo;
layout(binding = 2) writeonly uniform image2D canvas;
layout(binding = 3, r32f) writeonly uniform image2D stated;
layout(binding = 4) uniform texture2D layers[];
layout(binding = 5) uniform texture2D pair[2];
layout(push_constant) uniform P {{ int at; }};
shared uint scratch[COUNT];
"""
BODY = """
vec4 sum = textureLod(photo, vec2(0), 0) + texelFetch(layers[at], ivec2(0), 0);
imageStore(canvas, ivec2(0), sum + texelFetch(pair[1], ivec2(0), 0));
imageStore(stated, ivec2(0), sum);
scratch[at] = 1;
words[0] = scratch[0];
"""
EXTENSIONS = """#extension GL_EXT_nonuniform_qualifier : require
#extension GL_EXT_samplerless_texture_functions : require
"""
NEEDED = ("--image-format", "canvas=rgba8unorm", "--array-length", "layers=2")
MOVED = {"bindings": {"0.0": (2, 7)}}


@functools.cache
def plain():
    return bytes(shader(OUT, "words[0]++;"))


@functools.cache
def rich():
    return bytes(shader(EXTENSIONS + RESOURCES, BODY))


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    folder = tmp_path / "game [1]"
    for name in ("sh/a.spv", "sh/deep/b.spv", "shade/c.spv", "old [2]/d.spv"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(plain())
    (folder / "rich.spv").write_bytes(rich())
    (tmp_path / "link").symlink_to(folder)
    monkeypatch.chdir(folder)
    return folder


def configure(project, text):
    (project / "spvkit.toml").write_text(f"version = 1\n{text}")


def move(project, pattern):
    configure(project, f"[webgpu.files.'{pattern}']\nbindings = {{ '0.0' = [2, 7] }}")


def translate(*arguments, status=0):
    output = () if "--in-place" in arguments else ("-o", "out/")
    flags = (*output, "--target", "webgpu", "-j1", "--report", "-")
    return spvkit_command("translate", *arguments, *flags, status=status)


def moved(*arguments):
    """Return the first letters of the inputs that got the pattern's binding."""
    outcome = translate(*arguments)
    assert "unmatched-setting" not in outcome.stderr
    lines = map(json.loads, outcome.stdout.splitlines())
    names = [one["input"] for one in lines if one["host"]["resources"][0]["new"] == [2, 7]]
    return "".join(sorted(name.rpartition("/")[2][0] for name in names))


def warned(*arguments, status=0):
    said = translate(*arguments, status=status).stderr
    return [part for part in said.split("warning: ") if "[unmatched-setting]" in part]


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        *[(one, "ab") for one in ("sh", "sh/", "./sh", "sh/*", "sh\\*", ".\\sh\\", "sh/**")],
        *[(one, "ab") for one in ("sh/**/*.spv", "sh\\**\\*.spv", "sh/*.spv", "sh/[!/]*")],
        ("**/a.spv", "a"),
        ("*/[bc].spv", "bc"),
        ("sh*", "abc"),
        ("old [2]", "d"),
        ("old [2]/[a-d].spv", "d"),
        ("../link/sh/a.spv", "a"),
    ],
)
def test_patterns(project, pattern, expected):
    move(project, pattern)
    assert moved("sh", "shade", "old [2]") == expected


def test_a_pattern_matches_through_links(project):
    move(project, "sh/*")
    link = project.parent / "link"
    assert moved(link / "sh", link / "shade") == "ab"
    assert moved("sh", "shade", "--config", link / "spvkit.toml") == "ab"
    (project / "inward.spv").symlink_to("sh/a.spv")
    (project / "sh/outward.spv").symlink_to("../shade/c.spv")
    assert moved("inward.spv", link / "sh/outward.spv") == "io"


def places(results):
    return [result.host.resources[0].new for result in results]


def test_two_links_to_one_folder_keep_their_own_settings(project):
    for name in ("low", "high"):
        (project / name).symlink_to("sh")
    options = Options(files={"low": MOVED, "high": {"bindings": {"0.0": (1, 1)}}})
    for name, place in (("low", (2, 7)), ("high", (1, 1))):
        with warnings.catch_warnings(action="ignore"):
            found = spvkit.translate(f"{name}/a.spv", "o.spv", target="webgpu", options=options)
        assert places(found) == [place]


def test_inputs_in_memory_match_by_name():
    inputs = {"mem/a.spv": plain(), "memo/b.spv": plain()}
    found = spvkit.translate(inputs, target="webgpu", options=Options(files={"mem": MOVED}))
    assert places(found) == [(2, 7), (0, 0)]


def test_changing_folder_during_a_run_changes_no_setting(monkeypatch):
    def inputs():
        yield "sh/a.spv"
        monkeypatch.chdir("shade")
        yield "sh/deep/b.spv"

    options = Options(files={"sh": MOVED})
    found = spvkit.translate_iter(inputs(), target="webgpu", options=options, jobs=1)
    assert places(found) == [(2, 7)] * 2


def test_a_pipeline_with_backslashes_warns_only_of_the_users_bindings(project):
    for name, module in zip("vf", stages(), strict=True):
        module.save(f"p/{name}.spv")
    configure(project, "[webgpu]\npipelines = [['p\\v.spv', 'p\\f.spv']]")
    assert warned("p") == []
    [warning] = warned("p", "--binding", "0.1=1.0", "--binding", "3.3=1.1")
    assert "the binding '3.3'" in warning


def test_settings_that_match_are_quiet():
    bindings = ("0.1:sampler=1.0", "push-constants=1.1", "0.4[1]=1.2", "canvas=1.3")
    flags = [f"--binding={one}" for one in bindings]
    assert warned("rich.spv", "sh", *NEEDED, *flags, "--constant", "COUNT=4") == []
    # This input fails for want of a format.
    assert warned("rich.spv", *NEEDED[2:], *flags, "--constant", "7=4", status=1) == []


@pytest.mark.parametrize(
    ("flag", "hint"),
    [
        ("--constant=COUNTS=4", "the nearest are 'COUNT'"),
        ("--constant=3=4", "there are '7', 'COUNT'"),
        ("--binding=foto=1.0", "'photo'"),
        ("--binding=0.5=1.0", "'0.5[1]'"),
        ("--image-format=0.0=r32float", "'0.2'"),
        ("--image-format=stated=rgba8unorm", "states its own"),
        ("--array-length=photo=2", "'layers'"),
        ("--array-length=pair=3", "states its own"),
    ],
)
def test_a_setting_without_effect_is_named(flag, hint):
    [warning] = warned("rich.spv", "sh", *NEEDED, flag)
    assert f"'{flag.split('=')[1]}' matches no" in warning
    assert "in any input" in warning
    assert hint in warning


def test_stripped_names():
    module = shader(OUT + "layout(constant_id = 7) const uint N = 2;", "words[0] = N;")
    for name in module.find("OpName"):
        name.erase()
    module.save("stripped.spv")
    [warning] = warned("stripped.spv", "--constant", "N=8")
    assert "names are stripped; use one of '7'" in warning


def test_a_setting_under_a_pattern_must_match_in_its_files(project):
    configure(project, "[webgpu.files.sh]\nconstants = { COUNT = 4 }\n[webgpu.files.'shades/*']")
    constant, pattern = warned("rich.spv", "sh", "shade", *NEEDED)
    assert "'COUNT' matches no specialization constant in the inputs that match 'sh'" in constant
    assert "the pattern 'shades/*' matches no input" in pattern
    assert "the nearest are 'shade/*'" in pattern


@pytest.mark.parametrize("flags", [["--resume"], ["--in-place"], ["--in-place", "--resume"]])
def test_a_second_run_warns_of_the_same(flags):
    flags = ["rich.spv", *flags, *NEEDED, "--constant=COUNT=4", "--constant=typo=1"]
    for _ in range(2):
        [warning] = warned(*flags)
        assert "'typo'" in warning


def test_python_warns_and_a_damaged_input_counts_for_its_pattern(project):
    (project / "sh/cut.spv").write_bytes(rich()[:-30])
    options = Options(constants={"typo": 1}, files={"sh/cut.spv": {"flip_y": True}})
    with pytest.warns(Warning, match="the constant 'typo'") as caught:
        list(spvkit.translate_iter("sh", target="webgpu", options=options))
    assert len(caught) == 1


def host_of(*arguments):
    outcome = translate("rich.spv", *arguments)
    assert "warning" not in outcome.stderr
    return json.loads(outcome.stdout)["host"]


# A table, two keys for one thing, its value in the file and as a flag, and the other flags needed.
TWO_KEYS = [
    ("constant", ("7", "COUNT"), "3", "4", NEEDED),
    ("binding", ("0.2", "canvas"), "[1, 1]", "2.2", NEEDED),
    ("binding", ("0.4[1]", "layers_1"), "[1, 1]", "2.2", NEEDED),
    ("binding", ("0.1:sampler", "photo_sampler"), "[1, 1]", "2.2", NEEDED),
    ("image-format", ("0.2", "canvas"), "'r32float'", "rgba16float", NEEDED[2:]),
    ("array-length", ("0.4", "layers"), "2", "3", NEEDED[:2]),
]


@pytest.mark.parametrize("more", [(), ("--pipeline", "rich.spv")])
@pytest.mark.parametrize(("flag", "keys", "lost", "won", "needed"), TWO_KEYS)
def test_a_flag_wins_under_either_key(project, flag, keys, lost, won, needed, more):
    wanted = host_of(*needed, *more, f"--{flag}={keys[0]}={won}")
    for section, (first, second) in (("", keys), (".files.'*'", keys[::-1])):
        configure(project, f"[webgpu{section}.{flag}s]\n'{first}' = {lost}")
        assert host_of(*needed, *more, f"--{flag}={second}={won}") == wanted


def test_a_pattern_wins_under_either_key(project):
    configure(project, "[webgpu.constants]\n7 = 3\n[webgpu.files.'*'.constants]\nCOUNT = 4")
    assert [one["value"] for one in host_of(*NEEDED)["constants"]] == [4]


@pytest.mark.parametrize("more", [("--resume",), ("--pipeline", "rich.spv"), ("--in-place",)])
def test_two_flags_for_one_thing_are_warned_of(more):
    flags = ("--constant=COUNT=3", "--constant=7=4", "--binding=canvas=1.1", "--binding=0.2=2.2")
    for _ in range(2):
        said = translate("rich.spv", *NEEDED, *flags, *more).stderr
        assert said.count("warning") == said.count("[conflicting-settings]") == 2
        assert "'COUNT' is ignored in rich.spv, where '7' means the same and is set to 4" in said


@pytest.mark.parametrize(
    "flag",
    [
        "--image-format=canvas=r32float",
        "--image-format=0.2=r32float",
        "--array-length=layers=3",
        "--array-length=0.4=1",
        "--constant=COUNT=5",
    ],
)
def test_what_was_set_in_place_cannot_be_set_otherwise(project, flag):
    first = host_of("--in-place", *NEEDED, "--binding=canvas=2.2")
    once = (project / "rich.spv").read_bytes()
    assert host_of("--in-place", "--image-format=0.2=rgba8unorm", "--array-length=0.4=2") == first
    said = translate("rich.spv", "--in-place", flag, status=1).stderr
    assert "by an earlier run [wrong-setting]" in said
    assert "warning" not in said
    assert (project / "rich.spv").read_bytes() == once


def test_a_length_for_a_sized_array_that_was_split_in_place_is_named():
    host_of("--in-place", *NEEDED)
    [warning] = warned("rich.spv", "--in-place", "--array-length=pair=3")
    assert "states its own" in warning


def needed(**settings):
    return Options(image_formats={"canvas": "rgba8unorm"}, array_lengths={"layers": 2}, **settings)


def test_legalize_warns_of_two_keys_for_one_thing_as_translate_does():
    options = needed(constants={"COUNT": 3, "7": 4}, bindings={"canvas": (1, 1), "0.2": (2, 2)})
    with pytest.warns(UserWarning, match="conflicting-settings") as alone:
        report = spvkit.legalize(spvkit.load("rich.spv"), "webgpu", options=options)
    with pytest.warns(UserWarning, match="conflicting-settings") as in_batch:
        [result] = spvkit.translate("rich.spv", target="webgpu", options=options)
    assert report.host == result.host
    said = [str(one.message).replace("this module", "rich.spv") for one in alone]
    assert said == [str(one.message) for one in in_batch]
    assert len(said) == 2


def test_legalize_refuses_another_value_for_what_was_set_in_place():
    host_of("--in-place", *NEEDED)
    options = Options(array_lengths={"0.4": 1})
    with pytest.raises(spvkit.RefusalError, match="by an earlier run"):
        spvkit.legalize(spvkit.load("rich.spv"), "webgpu", options=options)
