"""The passes for textures, samplers and descriptor arrays."""
