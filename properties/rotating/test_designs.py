"""Each declaration, on a correct logger that makes it and on the faulty ones that build on that."""

import pytest

from tailproof.drivers import Subject
from tailproof.engine.fault_sweep import FaultSweep
from tailproof.mutants.rotating_designs import DESIGNS, MUTANTS
from tailproof.properties.effort import UNDER_MUTMUT
from tailproof.properties.machine import Bench, explore
from tailproof.variants import VARIANTS, play

pytestmark = pytest.mark.skipif(UNDER_MUTMUT, reason="no reference takes part")

EXERCISES = {
    "trimming": {"atomic", "marker", "leftovers", "keeps-data", "newest"},
    "each": {"marker"},
    "total": {"total", "newest", "leftovers"},
    "gzip": {"archives", "leftovers", "empty-rotation", "bystanders"},
    "bzip2": {"archives", "newest", "keep"},
    "one-file": {"closed", "reported", "recovers", "keeps-data"},
    "slack": {"cap", "keep"},
    "one-write": {"cap"},
    "smallest": {"cap", "newest"},
    "kibibytes": {"cap", "newest"},
}


@pytest.mark.parametrize("design", DESIGNS)
def test_a_correct_design_passes_the_fixed_scenarios_and_the_machine(design):
    with Subject(profile="rotating", package=DESIGNS[design].package()).start() as target:
        runs = [play(target, each) for each in VARIANTS["rotating", None].fixtures_for(target).values()]
        exercised = {rule for run in runs for rule in +run.judge.checks}
        explore(Bench(target, VARIANTS["rotating", None], raises=False, ran=runs.append), 0, 12, steps=3)
    assert not [run.scenario for run in runs if run.judge.failures or run.refused or run.cut_off]
    assert exercised >= {f"rotating.{rule}" for rule in EXERCISES[design]}
    if design == "one-file":
        assert {rule for rule in exercised if rule.startswith("rotating.")} == {
            f"rotating.{rule}" for rule in EXERCISES[design]
        }


def test_the_sweep_faults_the_cuts_of_a_logger_that_refuses_large_records():
    def player(scenario, observer):
        runs.append(play(target, scenario, listener=observer))
        return runs[-1]

    runs = []
    with Subject(profile="rotating", package=DESIGNS["trimming"].package()).start() as target:
        sweep = FaultSweep(
            target.setting,
            [VARIANTS["rotating", None].fixtures_for(target, "sweep")["02-rotation"]],
            player,
            pairs=False,
        )
        sweep.schedule.run_through()
    assert not [run.scenario for run in runs if run.judge.failures]
    faulted = {(step.call, step.file) for run in runs for step in run.gate.fired_steps}
    assert faulted >= {("rename", "log"), ("write", "other")}


@pytest.mark.parametrize("mutant", MUTANTS, ids=lambda mutant: mutant.name)
def test_the_machine_alone_catches(mutant):
    def stop_when_caught(run):
        if mutant.rule in run.judge.failures:
            raise TimeoutError

    with Subject(profile="rotating", package=mutant.package()).start() as target, pytest.raises(TimeoutError):
        explore(
            Bench(target, VARIANTS["rotating", None], raises=False, ran=stop_when_caught), 0, 2000, steps=2
        )
