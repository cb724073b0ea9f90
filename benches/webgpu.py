"""How much of the corpus the `webgpu` target takes, and why it refuses the rest."""

from collections import Counter

import spvkit
from support import corpus
from timing import print_table

_CAUSES = {
    "missing-setting": "A setting is needed: an image format or an array length",
    "pointer-arithmetic": "Pointer arithmetic outside an array",
    "untraceable-pointer": "A pointer that is kept in memory and cannot be traced",
    "webgpu-wgsl-only": "A compare-exchange whose result wgpu can use only from WGSL",
}


def report() -> None:
    entries = corpus.webgpu_candidates()
    if not entries:
        print("\nThere is no corpus: set SPVKIT_CORPUS.")
        return
    causes = Counter(filter(None, map(_cause_of_refusal, entries)))
    print(f"\n{len(entries) - causes.total():,} of {len(entries):,} are taken as SPIR-V and WGSL.")
    print_table(("Refused for", "Modules"), ((one, str(n)) for one, n in causes.most_common()))


def _cause_of_refusal(entry: corpus.Entry) -> str | None:
    module = spvkit.load(entry.path, env=entry.env)
    try:
        spvkit.legalize(module, "webgpu")
        spvkit.to_wgsl(module)
    except spvkit.RefusalError as error:
        first = error.diagnostics[0]
        feature = first.message.removeprefix("WebGPU cannot express ")
        return _CAUSES.get(first.code, feature[0].upper() + feature[1:])
    return None
