"""Passes that give stage interfaces and entry points the forms that WebGPU has."""
