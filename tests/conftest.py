import ctypes
import os

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("support")

# Each shader runs once, so caching it would only fill the home folder.
os.environ.setdefault("MESA_SHADER_CACHE_DISABLE", "true")

# The validation layer may need a newer libstdc++ than the system's, which NumPy would load first.
# Vulkan's loader would then leave the layer out, in silence.
if layer := os.environ.get("SPVKIT_VALIDATION_LAYER"):
    ctypes.CDLL(layer)

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """`translate` keeps its journals in the user's cache."""
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))
