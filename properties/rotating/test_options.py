"""The rules, on the handler with `compress` and `sync`. The other tests here run it without."""

from functools import partial

import pytest

from tailproof.engine.simulated import SimulatedTarget
from tailproof.engine.sweep import Sweep
from tailproof.hosts import handler
from tailproof.profiles import VARIANTS, fixture_paths, play
from tailproof.properties.effort import UNDER_MUTMUT
from tailproof.reference import handlers
from tailproof.spec.scenario import load


@pytest.fixture
def reference(monkeypatch):
    make = partial(handlers.RotatingFileHandler, compress=True, sync=True)
    monkeypatch.setattr(handlers, "RotatingFileHandler", make)
    monkeypatch.setitem(handler.DECLARES, "durable", "flush")
    monkeypatch.setitem(handler.DECLARES, "files", ["app.log*", ".app.log.tmp"])  # so that faults hit it too
    with SimulatedTarget("rotating") as target:
        yield target


def passed(reference, scenario, observer=None):
    run = play(reference, scenario, observer=observer)
    assert not run.judge.failures, scenario.dumps()
    return run


@pytest.mark.parametrize(
    ("paths", "rules"),
    [
        (VARIANTS["rotating", "power"].fixture_paths(), {"power.durable", "power.keeps-data"}),
        (fixture_paths("rotating"), {"rotating.archives", "rotating.leftovers", "common.ledger"}),
    ],
    ids=["power", "plain"],
)
def test_fixed_scenarios(reference, paths, rules):
    assert {rule for path in paths for rule in +passed(reference, load(path)).judge.checks} >= rules


@pytest.mark.skipif(UNDER_MUTMUT, reason="test_library.py fails each call of a compression, in less time")
def test_every_single_fault_around_a_rotation(reference):
    bases = [load(path) for path in fixture_paths("rotating", "sweep") if "rotation" in path.name]
    sweep = Sweep(reference, bases, partial(passed, reference), pairs=False)
    while sweep.advance():
        pass
    assert sweep.coverage.points_tried == sweep.coverage.points > 50
