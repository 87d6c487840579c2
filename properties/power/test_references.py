"""The fixed scenarios, the sweep and the machines of `power`, on the references."""

import pytest

from tailproof.properties.effort import UNDER_MUTMUT
from tailproof.properties.machine import Bench, explore
from tailproof.spec.book import HAZARDS, rules_of
from tailproof.spec.scenario import load_fixture
from tailproof.variants import VARIANTS, play

pytestmark = pytest.mark.parametrize("profile", HAZARDS["power"])


def test_fixed_scenarios_hold_and_exercise_every_rule(reference, profile):
    exercised = set()
    for path in VARIANTS[profile, "power"].fixture_paths():
        run = play(reference, load_fixture(path))
        assert not run.judge.failures, path.name
        assert run.players["power"].strikes and not run.cut_off, path.name
        exercised |= {rule for rule in +run.judge.checks if rule.startswith("power.")}
    undeclared = set() if "durable" in reference.hello.declares else {"power.durable"}
    assert exercised == {rule.id for rule in rules_of(profile, ["power"]) if rule.hazard} - undeclared


@pytest.mark.skipif(UNDER_MUTMUT, reason="the fixed scenarios are the sample")
def test_sweep(reference, profile):
    def player(scenario, observer):
        run = play(reference, scenario, listener=observer)
        assert not run.judge.failures, scenario.dumps()
        return run

    variant = VARIANTS[profile, "power"]
    sweep = variant.sweep(
        reference.setting, [load_fixture(path) for path in variant.fixture_paths("sweep")], player
    )
    sweep.schedule.run_through()
    assert sweep.coverage.points_tried == sweep.coverage.points > 20


@pytest.mark.skipif(UNDER_MUTMUT, reason="the fixed scenarios are the sample")
def test_machine(reference, profile):
    variant, losses = VARIANTS[profile, "power"], []
    bench = Bench(reference, variant, ran=lambda run: losses.append(run.players["power"].strikes))
    explore(bench, seed=0, examples=30, shrink=True)
    assert sum(losses) > 30
