"""Passes that rewrite the instructions which naga rejects or misreads."""
