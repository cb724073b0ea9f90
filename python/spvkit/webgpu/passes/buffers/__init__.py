"""Passes that make buffers what WebGPU can bind."""
