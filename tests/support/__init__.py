"""Oracles, generators and models that the tests share. None of it calls spvkit's passes."""
