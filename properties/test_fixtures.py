"""The fixed scenarios, on the references."""

import pytest

from tailproof.profiles import PROFILES
from tailproof.properties.effort import UNDER_MUTMUT
from tailproof.spec.book import rules_of
from tailproof.spec.scenario import load_fixture
from tailproof.variants import fixture_paths, fixtures, play

CASES = [pytest.param(p, path, id=f"{p}-{path.stem}") for p in PROFILES for path in fixture_paths(p)]

# The reference neither compresses nor makes these declarations. The designs in mutants/ do.
FOR_OTHER_DESIGNS = {"rotating.archives", "rotating.atomic", "rotating.marker", "rotating.total"}
FOR_OTHER_DESIGNS |= {f"rotating.{name}" for name in ("period", "early", "age", "expiry", "prompt-expiry")}
FOR_OTHER_DESIGNS |= {f"rotating.{name}" for name in ("apart", "confined", "isolation", "descriptors")}


@pytest.mark.parametrize(("profile", "path"), CASES)
def test_fixed_scenario(reference, path):
    run = play(reference, load_fixture(path))
    assert not run.judge.failures
    assert run.judge.checks.total() > 0 or (run.refused and run.config["keep"] == 1)  # it needs a backup


@pytest.mark.skipif(UNDER_MUTMUT, reason="it repeats the scenarios above")
@pytest.mark.parametrize("profile", PROFILES)
def test_fixed_scenarios_exercise_exactly_the_rules_in_the_book(reference, profile):
    exercised = {rule for each in fixtures(profile) for rule in +play(reference, each).judge.checks}
    lacking = set() if "ledger" in reference.hello.features else {"common.ledger"}
    if profile == "rotating":
        lacking |= FOR_OTHER_DESIGNS
    assert exercised == {rule.id for rule in rules_of(profile)} - lacking
