"""Folds constants, and makes constant what a target needs to be so."""
