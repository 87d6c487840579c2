"""The fixed scenarios, the sweep and the machine of the hazard `peers`, on the references."""

import pytest

from tailproof.engine.schedule import Stage
from tailproof.properties.effort import UNDER_MUTMUT
from tailproof.properties.machine import Bench, explore
from tailproof.spec.book import rules_of
from tailproof.spec.scenario import load_fixture
from tailproof.variants import VARIANTS, play


@pytest.fixture(params=["sink", "rotating"])
def profile(request):
    return request.param


@pytest.fixture
def variant(profile):
    return VARIANTS[profile, "peers"]


def test_every_fixed_scenario_has_two_writers_and_together_they_exercise_every_rule(reference, variant):
    exercised = set()
    for path in variant.fixture_paths():
        run = play(reference, load_fixture(path))
        assert not run.judge.failures, path.name
        assert run.judge.struck and not run.cut_off, path.name
        exercised |= set(+run.judge.checks)
    needs_a_marker = {"peers.counts"} if variant.profile.name == "rotating" else set()
    assert (
        exercised
        >= {rule.id for rule in rules_of(variant.profile.name, ["peers"]) if rule.hazard} - needs_a_marker
    )


@pytest.mark.skipif(UNDER_MUTMUT, reason="the fixed scenarios pause and kill too, in a fraction of the time")
def test_every_planned_switch_happens_and_breaks_no_rule(reference, variant):
    def player(scenario, observer):
        run = play(reference, scenario, listener=observer)
        assert not run.judge.failures, scenario.dumps()
        return run

    sweep = variant.sweep(
        reference.setting, [load_fixture(path) for path in variant.fixture_paths("sweep")[:2]], player
    )
    sweep.schedule.run_through(Stage.SINGLES)
    coverage = sweep.coverage
    assert coverage.points_tried > 30 and coverage.pairs_tried > 10
    assert coverage.points + coverage.pairs == coverage.points_tried + coverage.pairs_tried + coverage.waiting


@pytest.mark.skipif(UNDER_MUTMUT, reason="the same")
def test_machine(reference, variant):
    switches = []
    bench = Bench(reference, variant, ran=lambda run: switches.append(run.gate.fired))
    explore(bench, seed=0, examples=30, shrink=True)
    assert sum(switches) > len(switches)
