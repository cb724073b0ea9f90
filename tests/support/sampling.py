"""The slowest sweeps take a sample, unless SPVKIT_FULL is set."""

import os

IS_FULL = bool(os.environ.get("SPVKIT_FULL"))


def sample(few, every):
    return every if IS_FULL else few
