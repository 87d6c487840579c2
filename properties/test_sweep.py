"""Each profile's sweep, on its reference: every call or request faulted in turn, then every pair."""

import pytest

from tailproof.profiles import PROFILES
from tailproof.properties.effort import UNDER_MUTMUT
from tailproof.spec.scenario import load_fixture
from tailproof.variants import fixture_paths, play

PARTS = 1 if UNDER_MUTMUT else 2
BASES = [pytest.param(p, path, id=f"{p}-{path.stem}") for p in PROFILES for path in fixture_paths(p, "sweep")]


@pytest.mark.parametrize(("profile", "base"), BASES)
@pytest.mark.parametrize("part", range(PARTS))
def test_sweep(reference, profile, base, part):
    def player(scenario, observer):
        run = play(reference, scenario, listener=observer)
        assert not run.judge.failures, scenario.dumps()
        return run

    sweep = PROFILES[profile].sweep(
        reference.setting,
        [load_fixture(base)],
        player,
        lambda number: number % PARTS == part,
        pairs=not UNDER_MUTMUT,
    )
    sweep.schedule.run_through()
    coverage = sweep.coverage
    assert coverage.points_tried == coverage.points > 0
    assert coverage.pairs_tried == coverage.pairs
