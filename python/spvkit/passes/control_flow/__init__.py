"""Passes that repair or cut up control flow."""
