"""Runs what the builder makes."""

from spvkit import gpu
from support import oracles


def run(kernel, buffers, env="vulkan1.1", **options):
    module = kernel.build()
    oracles.assert_valid(module, env)
    return gpu.dispatch_arrays(module, buffers, device=oracles.lavapipe(), **options)
