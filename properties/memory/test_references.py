"""The hazard `memory` on the references, which have to run as processes for it."""

import sys

import pytest

from tailproof.drivers import Subject
from tailproof.properties.effort import UNDER_MUTMUT
from tailproof.properties.machine import Bench, explore
from tailproof.spec.book import HAZARDS
from tailproof.spec.scenario import load_fixture
from tailproof.variants import VARIANTS, play

pytestmark = pytest.mark.skipif(UNDER_MUTMUT, reason="a flood takes seconds")

PATIENCE = 20


@pytest.fixture
def process(profile):
    with Subject([sys.executable, "-m", "tailproof", "adapter", profile]).start() as target:
        yield target


@pytest.mark.parametrize("profile", HAZARDS["memory"])
def test_a_full_disk_exercises_every_rule(process, profile):
    run = play(process, load_fixture(VARIANTS[profile, "memory"].fixture_paths()[0]), patience=PATIENCE)
    assert not run.judge.failures and not run.cut_off
    assert run.judge.checks["memory.bounded"] == 1
    assert run.judge.checks["memory.no-hang"] and run.judge.checks["memory.no-throw"]


@pytest.mark.parametrize("profile", ["mirror"])
def test_the_sweep_and_the_machine_flood(process, profile):
    variant, runs = VARIANTS[profile, "memory"], []

    def player(scenario, observer):
        runs.append(play(process, scenario, patience=PATIENCE))
        return runs[-1]

    bases = [load_fixture(path) for path in variant.fixture_paths("sweep")]
    sweep = variant.sweep(process.setting, bases, player, lambda number: number == 1)  # a stalled disk
    sweep.schedule.run_through()
    assert sweep.coverage.points_tried == sweep.coverage.points == 1
    explore(Bench(process, variant, patience=PATIENCE, ran=runs.append), 0, 1, steps=2)
    assert len(runs) > 1
    assert all(run.scenario.hazards() == ("memory",) and not run.judge.failures for run in runs)
