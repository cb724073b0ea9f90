"""Passes that compute with 32-bit numbers in place of those that WebGPU lacks."""
