"""Savings for the tests that run a check in their own process."""

import threading

import pytest

from tailproof.drivers import processes
from tailproof.loggers import trial

_passed_probes = set()


@pytest.fixture(autouse=True)
def probes_pass_once(monkeypatch):
    """Hundreds of tests would each try the injector and the clock on the same machine."""

    def once(probe):
        def unless_passed(root):
            if (key := (probe, threading.current_thread())) not in _passed_probes:
                probe(root)
                _passed_probes.add(key)

        return unless_passed

    for module, name in (processes, "probe"), (processes, "probe_clock"), (trial, "probe"):
        monkeypatch.setattr(module, name, once(getattr(module, name)))


@pytest.fixture
def two_replays(monkeypatch):
    """A failure that comes back twice is not replayed three times more. Any other still gets all five."""
    monkeypatch.setattr("tailproof.check.investigation.ENOUGH_SECONDS", 0)


@pytest.fixture
def only_verdicts(two_replays, monkeypatch):
    """For a test that does not look at the steps of a failure, which are then not shrunk."""
    monkeypatch.setattr("tailproof.check.triage.Triage._shrinking_seconds", 0)
