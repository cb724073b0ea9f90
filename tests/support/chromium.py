"""Chromium's WebGPU, on SwiftShader: the verdict of a browser. A test process shares one page.

`features` are WebGPU's names for all that the device is to have. By default it has all that the
adapter does. Limits are WebGPU's defaults. After `timeout` seconds the browser is restarted.
"""

import re

from support.webgpu_process import TIMEOUT_SECONDS, Implementation

BROWSER = Implementation("Chromium")
_CORE_STORAGE_FORMATS = r"rgba8(unorm|snorm|[us]int)|(rgba16|r32|rg32|rgba32)(float|[us]int)"
FEATURES = {
    "shader-f16": r"\benable\b[^;]*\bf16\b",
    "primitive-index": r"\benable\b[^;]*\bprimitive_index\b",
    "dual-source-blending": r"\benable\b[^;]*\bdual_source_blending\b",
    "bgra8unorm-storage": r"texture_storage_\w+<\s*bgra8unorm",
    "texture-formats-tier1": rf"texture_storage_\w+<(?!\s*(bgra8unorm|{_CORE_STORAGE_FORMATS}))",
    "texture-formats-tier2": r"texture_storage_\w+<(?!\s*r32)\s*\w+\s*,\s*read_write",
}
_SUBGROUPS = re.compile(r"\b(subgroup|quad)[A-Z]\w*\(|@builtin\((num_)?subgroup")


class ChromiumError(Exception):
    """Chromium rejected a call, crashed or hung."""


def enables_subgroups(code):
    """Whether it is WGSL with the directive that browsers demand and wgpu rejects."""
    return isinstance(code, str) and bool(re.search(r"\benable\b[^;]*\bsubgroups\b", code))


def supports(code):
    """Whether some WGSL is standard, and the adapter has every feature that it needs."""
    if _SUBGROUPS.search(code) and not enables_subgroups(code):
        return False
    BROWSER.start()
    lacking = (sign for name, sign in FEATURES.items() if name not in BROWSER.features)
    return not any(re.search(sign, code) for sign in lacking)


def complaint(code, *, features=None, timeout=TIMEOUT_SECONDS):
    """What Chromium says against a shader module, or None."""
    return BROWSER.ask("create_module", code, features=features, timeout=timeout)[0] or None


def dispatch(
    code,
    buffers,
    *,
    groups=1,
    constants=None,
    entry_point=None,
    features=None,
    timeout=TIMEOUT_SECONDS,
):
    """As `webgpu.execute`, in Chromium alone."""
    contents = {key: bytes(data) for key, data in buffers.items()}
    options = {"groups": groups, "constants": constants, "entry_point": entry_point}
    return result("execute", code, contents, features=features, timeout=timeout, **options)


def result(job, *arguments, **options):
    """The result of a job of `support.webgpu_child`, or `ChromiumError`."""
    said, found = BROWSER.ask(job, *arguments, **options)
    if said:
        raise ChromiumError(said)
    return found
