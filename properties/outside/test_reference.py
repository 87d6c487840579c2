"""The fixed scenarios, the sweep and the machine of the hazard `outside`, on the reference."""

import pytest

from tailproof.engine.schedule import Stage
from tailproof.properties.effort import UNDER_MUTMUT
from tailproof.properties.machine import Bench, explore
from tailproof.spec.book import all_rules
from tailproof.spec.scenario import load_fixture
from tailproof.variants import VARIANTS, play

VARIANT = VARIANTS["rotating", "outside"]


@pytest.fixture
def profile():
    return "rotating"


def test_the_fixed_scenarios_all_strike_and_exercise_every_rule(reference):
    exercised = set()
    for path in VARIANT.fixture_paths():
        run = play(reference, load_fixture(path))
        assert not run.judge.failures, path.name
        assert run.players["outside"].strikes or run.first_config["keep"] == 1, path.name  # it refuses that
        exercised |= set(+run.judge.checks)
    assert exercised >= {rule.id for rule in all_rules().values() if rule.hazard == "outside"}


@pytest.mark.skipif(UNDER_MUTMUT, reason="the fixed scenarios are the sample")
def test_sweep(reference):
    def player(scenario, observer):
        run = play(reference, scenario, listener=observer)
        assert not run.judge.failures, scenario.dumps()
        return run

    sweep = VARIANT.sweep(
        reference.setting, [load_fixture(path) for path in VARIANT.fixture_paths("sweep")], player
    )
    while sweep.schedule.stage <= Stage.SINGLES or sweep.coverage.pairs_tried < 40:
        assert sweep.schedule.advance()
    assert sweep.coverage.points_tried == sweep.coverage.points > 40


@pytest.mark.skipif(UNDER_MUTMUT, reason="the fixed scenarios are the sample")
@pytest.mark.parametrize("seed", range(2))
def test_machine(reference, seed):
    changes = []
    bench = Bench(reference, VARIANT, ran=lambda run: changes.append(run.players["outside"].strikes))
    explore(bench, seed, 25, shrink=True)
    assert sum(changes) > len(changes)
