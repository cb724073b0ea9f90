import os

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("support")

# Each shader runs once, so caching it would only fill the home folder.
os.environ.setdefault("MESA_SHADER_CACHE_DISABLE", "true")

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


@pytest.fixture(scope="session", autouse=True)
def audited_triggers():
    """Whenever a trigger rules a pass out, in any test, make sure that it had nothing to do."""
    from spvkit._running import Program

    next_due = Program._next_due

    def audit(program, module, start, was_sound):
        due, revision = next_due(program, module, start, was_sound)
        for one in program.passes[start:due]:
            before = module._handle.revision()
            try:
                has_work = any(one.apply(module) or ()) or module._handle.revision() != before
            except Exception as error:
                pytest.fail(f"the trigger of {one.name} hides {error!r}")
            assert not has_work, f"the trigger of {one.name} misses work"
        return due, revision

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Program, "_next_due", audit)
        yield
