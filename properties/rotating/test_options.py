"""The rules, on the handler with `compress` and `sync`. The other tests here run it without."""

from functools import partial, partialmethod

import pytest

from tailproof.drivers import Subject
from tailproof.engine.fault_sweep import FaultSweep
from tailproof.hosts import handler
from tailproof.properties.effort import UNDER_MUTMUT
from tailproof.reference.handlers import RotatingFileHandler
from tailproof.spec.scenario import load_fixture
from tailproof.variants import VARIANTS, fixture_paths, play

slow = pytest.mark.skipif(UNDER_MUTMUT, reason="test_library.py covers compression in less time")


@pytest.fixture
def reference(monkeypatch):
    with_options = partialmethod(RotatingFileHandler.__init__, compress=True, sync=True)
    monkeypatch.setattr(RotatingFileHandler, "__init__", with_options)
    monkeypatch.setitem(handler.DECLARES, "durable", "flush")
    monkeypatch.setitem(handler.DECLARES, "files", ["app.log*", ".app.log.tmp"])  # so that faults hit it too
    with Subject(profile="rotating").start() as target:
        yield target


def passed(reference, scenario, listener=None):
    run = play(reference, scenario, listener=listener)
    assert not run.judge.failures, scenario.dumps()
    return run


def exercised(reference, paths):
    return {rule for path in paths for rule in +passed(reference, load_fixture(path)).judge.checks}


def test_losses_of_power(reference):
    paths = VARIANTS["rotating", "power"].fixture_paths()
    assert exercised(reference, paths) >= {"power.durable", "power.keeps-data"}


@slow
def test_fixed_scenarios(reference):
    rules = {"rotating.archives", "rotating.leftovers", "common.ledger"}
    assert exercised(reference, fixture_paths("rotating")) >= rules


@slow
def test_every_single_fault_around_a_rotation(reference):
    bases = [load_fixture(path) for path in fixture_paths("rotating", "sweep") if "rotation" in path.name]
    sweep = FaultSweep(reference.setting, bases, partial(passed, reference), pairs=False)
    sweep.schedule.run_through()
    assert sweep.coverage.points_tried == sweep.coverage.points > 50
