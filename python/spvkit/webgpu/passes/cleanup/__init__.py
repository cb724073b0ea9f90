"""Passes that remove what has no effect, but would be an obstacle."""
