"""The fault sweep, on the references: every call faulted in turn, then every pair."""

import pytest

from tailproof.engine.sweep import Sweep
from tailproof.profiles import PROFILES, fixture_paths, play
from tailproof.properties.effort import UNDER_MUTMUT
from tailproof.spec.scenario import load_fixture

PARTS = 1 if UNDER_MUTMUT else 2
BASES = [pytest.param(p, path, id=f"{p}-{path.stem}") for p in PROFILES for path in fixture_paths(p, "sweep")]


@pytest.mark.parametrize(("profile", "base"), BASES)
@pytest.mark.parametrize("part", range(PARTS))
def test_sweep(reference, base, part):
    def player(scenario, observer):
        run = play(reference, scenario, observer=observer)
        assert not run.judge.failures, scenario.dumps()
        return run

    sweep = Sweep(
        reference, [load_fixture(base)], player, lambda number: number % PARTS == part, pairs=not UNDER_MUTMUT
    )
    while sweep.advance():
        pass
    coverage = sweep.coverage
    assert coverage.points_tried == coverage.points > 0
    assert coverage.pairs_tried == coverage.pairs
