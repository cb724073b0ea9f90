"""A program that was written against a release keeps working."""

import json

import pytest

from support.corpus import ROOT
from support.surface import surface

RELEASES = sorted((ROOT / "tests/formats").glob("surface-*.json"))


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.stem)
def test_no_name_parameter_flag_or_pass_is_lost(release):
    old, new = set(json.loads(release.read_text())), set(surface())
    # A parameter may gain a default.
    optional = {line.partition(") ")[0] for line in new if "default" in line.partition(") ")[2]}
    lost = {line for line in old - new if line.removesuffix(") is required") not in optional}
    assert not lost
    newly_required = {line for line in new - old if line.endswith(" is required")}
    assert not {line for line in newly_required if line.partition("(")[0] in old}
