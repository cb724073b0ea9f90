"""Oracles, generators, models and checks that the tests share."""
