"""Gives memory other types. Values keep theirs, so only pointers and their users change."""
