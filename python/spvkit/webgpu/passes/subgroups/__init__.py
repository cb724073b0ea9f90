"""Subgroup operations, built-ins and barriers."""
