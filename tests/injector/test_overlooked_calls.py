"""A warm run lets a `stat` or `read` pass unseen if nothing waits for it. That changes no verdict."""

import pytest

from tailproof.drivers import Subject
from tailproof.engine.fault_sweep import FaultSweep
from tailproof.faults.gate import Gate
from tailproof.loggers import ADAPTER
from tailproof.spec.scenario import Scenario
from tailproof.variants import fixtures, play

EMIT = {"do": "emit", "bytes": 600, "count": 3, "paced": True}


@pytest.fixture
def compare(monkeypatch):
    """Plays a scenario with a listener, which gets every call, and without. Returns the first run."""
    entered, enter = [], Gate.enter
    monkeypatch.setattr(Gate, "enter", lambda gate, attempt: (entered.append(gate), enter(gate, attempt)))

    def compare(target, scenario, listener=None):
        listeners = listener or (lambda record: None), None
        full, brief = (play(target, scenario, patience=3, listener=each, fast=True) for each in listeners)
        assert (brief.judge.checks, brief.faults_fired) == (full.judge.checks, full.faults_fired)
        assert brief.judge.failures == full.judge.failures
        compare.overlooked += entered.count(full.gate) - entered.count(brief.gate)
        entered.clear()
        return full

    compare.overlooked = 0
    return compare


@pytest.mark.parametrize("logger", ["stdlib", "tailproof"])
def test_every_single_fault_fires_and_is_judged_alike(compare, logger):
    with Subject([*ADAPTER, logger], injector="seccomp").start() as target:
        bases = fixtures("rotating", "sweep")[2:3]
        sweep = FaultSweep(
            target.setting, bases, lambda scenario, see: compare(target, scenario, see), pairs=False
        )
        sweep.schedule.run_through()
    assert compare.overlooked > sweep.coverage.points_tried > 50


@pytest.mark.parametrize(
    "step",
    [
        {"do": "fault", "nth": 4},
        {"do": "fault", "call": "stat", "nth": 2, "lasting": True},
        {"do": "hold", "call": "stat", "nth": 2},
    ],
)
def test_so_are_the_steps_that_no_sweep_makes(compare, step):
    scenario = Scenario("rotating", {"maxBytes": 1000, "keep": 3}, [EMIT, step, EMIT, {"do": "heal"}, EMIT])
    with Subject([*ADAPTER, "stdlib"], injector="seccomp").start() as target:
        assert compare(target, scenario).faults_fired
    assert compare.overlooked
