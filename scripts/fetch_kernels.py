"""Writes llama.cpp's Vulkan kernels (MIT) into a new folder, from conda-forge's build of it.

usage: python scripts/fetch_kernels.py FOLDER

It needs micromamba, mamba or conda. Nothing from the package is run.
"""

import os
import shutil
import struct
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

PACKAGE = "llama.cpp=9222=cpu_mkl*"
_SPIRV_MAGIC = struct.pack("<I", 0x07230203)
_DYNAMIC_SYMBOLS, _NO_BITS = 11, 8


def download_library(prefix: Path) -> bytes:
    client = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    if not client:
        sys.exit("fetching llama.cpp's kernels needs micromamba, mamba or conda")
    command = [client, "create", "--yes", "--quiet", "--no-deps", "--prefix", str(prefix)]
    command += ["--override-channels", "--channel", "conda-forge", PACKAGE]
    # The kernels are the same for every host, but this build exists for only one.
    if subprocess.run(command, env={**os.environ, "CONDA_SUBDIR": "linux-64"}).returncode:
        sys.exit(f"cannot download {PACKAGE}")
    return (prefix / "lib" / "libggml-vulkan.so").read_bytes()


def exported_data(library: bytes) -> Iterator[tuple[str, bytes]]:
    """Yield the name and contents of each symbol that a 64-bit little-endian ELF file exports."""
    table, entry_size, count = struct.unpack_from("<40xQ10xHH", library)
    sections = [
        struct.unpack_from("<4xI8xQQQI", library, table + at * entry_size) for at in range(count)
    ]
    _, _, start, length, link = next(one for one in sections if one[0] == _DYNAMIC_SYMBOLS)
    names = sections[link][2]
    symbols = struct.iter_unpack("<I2xHQQ", library[start : start + length])
    for name, section, address, size in symbols:
        if 0 < section < count and sections[section][0] != _NO_BITS:
            _, base, offset, _, _ = sections[section]
            first, at = names + name, offset + address - base
            yield library[first : library.index(0, first)].decode(), library[at : at + size]


def main() -> None:
    if len(sys.argv) != 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    folder = Path(sys.argv[1]).resolve()
    if folder.exists():
        sys.exit(f"{folder} exists already")
    folder.parent.mkdir(parents=True, exist_ok=True)
    # The folder appears only once it is complete.
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        staged = Path(scratch, "kernels")
        staged.mkdir()
        for name, data in exported_data(download_library(Path(scratch, "package"))):
            if name.endswith("_data") and data.startswith(_SPIRV_MAGIC):
                (staged / f"{name.removesuffix('_data')}.spv").write_bytes(data)
        if not any(staged.iterdir()):
            sys.exit(f"{PACKAGE} holds no kernels")
        staged.rename(folder)


if __name__ == "__main__":
    main()
