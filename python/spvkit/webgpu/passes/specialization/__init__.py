"""Passes that keep specialization constants overridable wherever WebGPU can express them."""
