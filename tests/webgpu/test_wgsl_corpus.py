"""All the WGSL that the corpus gives is accepted by wgpu and by Chromium."""

import pytest

import spvkit
from spvkit.webgpu import Options
from support import corpus, webgpu
from support.webgpu_target import direct_wgsl

SHARDS = 4


@pytest.mark.parametrize("shard", range(SHARDS))
def test_both_accept_every_module_that_is_written(shard):
    entries = corpus.webgpu_candidates()[shard::SHARDS]
    if not entries:
        pytest.skip("there is no corpus: set SPVKIT_CORPUS")
    complaints = {}
    for entry in entries:
        module = spvkit.load(entry.path, env=entry.env)
        try:
            host = spvkit.legalize(module, "webgpu", options=Options(wgsl_only=True)).host
        except spvkit.RefusalError:
            continue
        try:
            said = webgpu.complaint(spvkit.to_wgsl(module))
            if "subgroups" in host.features:
                said += webgpu.complaint(
                    direct_wgsl(spvkit.load(entry.path, env=entry.env), runtime="wgpu")
                )
        except spvkit.RefusalError as error:
            said = f"legalized, but not written: {error}"
        complaints[entry.path.relative_to(corpus.FOLDER)] = said
    assert len(complaints) > len(entries) / 2
    report = "\n".join(f"{path}: {said}" for path, said in complaints.items() if said)
    assert not report, report
