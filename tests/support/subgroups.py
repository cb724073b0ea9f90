"""Kernels of many subgroup operations, and a NumPy model that takes the device's own subgroups."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

import spvkit
from spvkit.webgpu import Options
from support import oracles, webgpu

_FAMILIES = "basic vote arithmetic ballot shuffle shuffle_relative clustered quad rotate"
EXTENSIONS = "".join(
    f"#extension GL_KHR_shader_subgroup_{x} : require\n" for x in _FAMILIES.split()
)
UNDEFINED = None
_UNWRITTEN = 0xDEADBEEF
_VARIABLES = {
    "u": lambda words: words,
    "i": lambda words: words.view("i4"),
    "f": lambda words: (words % 7).astype("f4") - 3,
    "b": lambda words: words & 8 != 0,
}


@dataclass(frozen=True)
class Subgroup:
    """What one invocation has around it."""

    size: int
    lane: int
    lanes: np.ndarray
    """The active ones, in order."""
    words: np.ndarray
    """The input of each of those."""

    def values(self, name):
        """The inputs as the kernel's variable of this name has them."""
        return _VARIABLES[name](self.words)

    def read(self, name, lane):
        found = self.values(name)[self.lanes == lane]
        return found[0] if found.size else UNDEFINED

    def own(self, name):
        return self.read(name, self.lane)


Model = Callable[[Subgroup], object]


def kernel(cases: dict[str, Model], size="local_size_x = 32", declarations="", env="vulkan1.1"):
    """Each case is a GLSL scalar of `u`, `i`, `f` and `b`, which only some invocations compute."""
    stores = "".join(f"results[at + {3 + n}] = bits({case});\n" for n, case in enumerate(cases))
    source = f"""{EXTENSIONS}{declarations}
    layout({size}) in;
    layout(binding = 0) readonly buffer Given {{ uint given[]; }};
    layout(binding = 1) buffer Results {{ uint results[]; }};
    uint bits(uint x) {{ return x; }}
    uint bits(int x) {{ return uint(x); }}
    uint bits(bool x) {{ return uint(x); }}
    uint bits(float x) {{ return floatBitsToUint(x); }}
    void main() {{
        uint index = gl_WorkGroupID.x * gl_WorkGroupSize.x * gl_WorkGroupSize.y * gl_WorkGroupSize.z
            + gl_LocalInvocationIndex;
        uint u = given[index], at = index * {3 + len(cases)}, lane = gl_SubgroupInvocationID;
        int i = int(u); float f = float(u % 7) - 3; bool b = (u & 8) != 0;
        results[at] = gl_WorkGroupID.x * gl_NumSubgroups + gl_SubgroupID;
        results[at + 1] = lane;
        results[at + 2] = gl_SubgroupSize;
        if (u % 2 == 1) {{ {stores} }}
    }}"""
    return oracles.glsl(source, env=env)


def inputs(invocations, groups):
    """Odd words are active: all in the first workgroup, and ever fewer in the others."""
    random = np.random.default_rng(invocations)
    words = random.integers(0, 2**32, (groups, invocations), dtype="u4")
    is_active = random.random(words.shape) < np.linspace(1, 0.15, groups)[:, None]
    return (words & ~np.uint32(1) | is_active).ravel()


def translations(module, forms=("standard", "wgpu", "spirv"), **options):
    """Yield each form's name and code. Chromium runs the first, and wgpu the others."""
    for form in forms:
        copy, runtime = module.copy(), "wgpu" if form == "wgpu" else "standard"
        chosen = Options(wgsl_only=form != "spirv", runtime=runtime, **options)
        spvkit.legalize(copy, "webgpu", options=chosen, validate=True)
        assert [
            one.name for one in spvkit.legalize(copy, "webgpu", options=chosen) if one.changed
        ] == []
        yield form, bytes(copy) if form == "spirv" else spvkit.to_wgsl(copy)


def assert_matches(code, cases, invocations=32, groups=8, constants=None):
    words = inputs(invocations, groups)
    given = {
        0: words.tobytes(),
        1: np.full((words.size, 3 + len(cases)), _UNWRITTEN, "u4").tobytes(),
    }
    found = webgpu.execute(code, given, groups=groups, constants=constants)[1]
    rows = np.frombuffer(found, "u4").reshape(words.size, -1)
    assert len({(one, lane) for one, lane in rows[:, :2]}) == words.size
    is_active, wrong, compared = words % 2 == 1, {}, set()
    for row in rows[is_active]:
        [members] = np.nonzero(is_active & (rows[:, 0] == row[0]))
        members = members[np.argsort(rows[members, 1])]
        around = Subgroup(int(row[2]), int(row[1]), rows[members, 1].astype(int), words[members])
        for (case, model), result in zip(cases.items(), row[3:], strict=True):
            if (expected := model(around)) is not UNDEFINED:
                compared.add(case)
                if not _is_same(result, expected):
                    wrong.setdefault(case, (hex(result), expected, around))
    assert not wrong, "\n".join(f"{case}: {why}" for case, why in wrong.items())
    assert compared == set(cases)


def _is_same(bits, expected):
    if isinstance(expected, float | np.floating):
        return bits.view("f4") == expected
    return bits == int(expected) % 2**32
