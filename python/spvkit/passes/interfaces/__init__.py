"""Repairs of entry points and their stage variables."""
