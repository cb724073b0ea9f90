"""wgpu on lavapipe, with WebGPU's standard features and default limits.

It runs in a child process, since wgpu can abort. `code` is WGSL text, SPIR-V bytes or a module.
"""

import atexit
import importlib.util
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from functools import cache
from multiprocessing import Pipe
from pathlib import Path

from support.oracles import missing

TIMEOUT_SECONDS = 60


class WgpuError(Exception):
    """wgpu rejected a call, aborted or hung."""


class _Child:
    def __init__(self):
        self.connection, theirs = Pipe()
        self.log = tempfile.TemporaryFile()  # noqa: SIM115
        folders = [str(Path(__file__).parents[1]), *filter(None, [os.environ.get("PYTHONPATH")])]
        self.process = subprocess.Popen(
            [sys.executable, "-m", "support.webgpu_child", str(theirs.fileno())],
            pass_fds=[theirs.fileno()],
            env={**os.environ, "PYTHONPATH": os.pathsep.join(folders), "RUST_BACKTRACE": "0"},
            stdin=subprocess.DEVNULL,
            stdout=self.log,
            stderr=self.log,
        )
        theirs.close()
        atexit.register(self.stop)

    def ask(self, *request):
        """Return a complaint and a result."""
        start = self.log.seek(0, os.SEEK_END)
        try:
            self.connection.send(request)
            if self.connection.poll(TIMEOUT_SECONDS):
                return self.connection.recv()
            fate = "hung"
        except (EOFError, ConnectionError):
            fate = "aborted"
        except BaseException:
            # Its late answer would be taken for that of the next request.
            self.stop()
            raise
        self.log.seek(start)
        said = self.log.read().decode(errors="replace")
        self.stop()
        return f"wgpu {fate}: {said}", None

    def stop(self):
        _child.cache_clear()
        self.process.kill()
        self.process.wait()
        self.connection.close()
        self.log.close()


@cache
def _child():
    if not importlib.util.find_spec("wgpu"):
        missing("wgpu")
    child = _Child()
    said, found = child.ask("has_lavapipe", (), {})
    assert not said, said
    if not found:
        child.stop()
        missing("lavapipe")
    return child


def _ask(job, *arguments, **options):
    return _child().ask(job, arguments, options)


def _result(job, *arguments, **options):
    said, result = _ask(job, *arguments, **options)
    if said:
        raise WgpuError(said)
    return result


def _plain(code):
    return code if code is None or isinstance(code, str) else bytes(code)


def complaint(code):
    """What wgpu says against a shader module, or the empty string."""
    return _ask("create_module", _plain(code))[0]


def pipeline_complaint(code, fragment=None, *, layout=None, constants=None, entry_point=None):
    """What wgpu says against a pipeline for each entry point, or the empty string.

    A lone stage gets whatever else it needs. With `fragment`, `code` is its vertex stage.
    `layout` is a list of groups, each a list of wgpu's bind group layout entries; without it the
    layout is automatic. The keys of `constants` are `SpecId` numbers.
    """
    options = {"layout": layout, "constants": constants, "entry_point": entry_point}
    return _ask("create_pipelines", _plain(code), _plain(fragment), **options)[0]


def execute(code, buffers, *, groups=1, constants=None, entry_point=None):
    """Run a compute shader, and return what each buffer holds afterwards, or raise `WgpuError`.

    A key of `buffers` is a binding in group 0, or `(group, binding)`. The shader says which are
    uniform buffers. Those that it does not declare come back as they were.
    """
    contents = {key: bytes(data) for key, data in buffers.items()}
    options = {"groups": groups, "constants": constants, "entry_point": entry_point}
    return _result("execute", _plain(code), contents, **options)


def draw(code, resources, size):
    """Run a fragment shader that has no varyings over a picture of a width and a height.

    `resources` maps each binding in group 0 to a `texture`, a `sampler` or a `buffer`. Return the
    rows of float pixels, and what each buffer and storage texture holds afterwards. A compute
    shader runs as one workgroup, and gives no pixels.
    """
    return _result("draw", _plain(code), resources, size)


@dataclass
class Draw:
    """One draw call into cleared targets. The defaults draw one triangle with no resources."""

    size: tuple[int, int] = (4, 4)
    vertices: int = 3
    first_vertex: int = 0
    topology: str = "triangle-list"
    resources: dict = field(default_factory=dict)
    """For each `(group, binding)`, the bytes of a buffer."""
    attributes: dict = field(default_factory=dict)
    """For each location, a vertex format and the bytes of all vertices."""
    targets: tuple[str, ...] = ("rgba32float",)
    blend: dict | None = None
    depth: float | None = None
    """What a depth buffer starts with. Lesser depths pass, and its picture comes last."""
    samples: int = 1
    entry_points: tuple[str, str] = ("main", "main")


def render(vertex, fragment, **settings):
    """Return a picture for each target: rows from the top, of texels, each a tuple.

    The settings are the fields of `Draw`.
    """
    return _result("render", _plain(vertex), _plain(fragment), Draw(**settings))


def texture(*levels, format="rgba8unorm", dimension="2d", sample_type="float", access=None):
    """A level is an array of layers or slices, rows, texels and channels. Storage has `access`."""
    use = {"access": access, "format": format} if access else {"sample_type": sample_type}
    return {
        "kind": "storage_texture" if access else "texture",
        "layout": {**use, "view_dimension": dimension},
        "levels": levels,
        "format": format,
        "dimension": dimension,
    }


def sampler(type="filtering", **settings):
    """By default it takes the nearest texel and level, and clamps to the edge."""
    return {"kind": "sampler", "layout": {"type": type}, **settings}


def buffer(data, type="storage"):
    return {"kind": "buffer", "layout": {"type": type}, "data": bytes(data)}
