"""Passes that make buffers what WebGPU can bind."""

from spvkit.passes._buffers.access import DropCoherence, InferBufferAccess
from spvkit.passes._buffers.classes import ConvertBufferBlocks, ConvertPushConstants

__all__ = ["ConvertBufferBlocks", "ConvertPushConstants", "DropCoherence", "InferBufferAccess"]
