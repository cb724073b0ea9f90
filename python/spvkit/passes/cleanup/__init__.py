"""Passes that remove what has no effect."""
