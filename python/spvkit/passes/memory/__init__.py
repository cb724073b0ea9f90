"""Repairs of the types, layouts and ordering of memory."""
