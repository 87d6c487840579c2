"""Savings for the tests that run a check in their own process."""

import threading

import pytest
from shortcuts import ONLY_VERDICTS, TWO_REPLAYS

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


@pytest.fixture(autouse=True)
def two_replays(request, monkeypatch):
    if not request.node.get_closest_marker("five_replays"):
        for name, value in TWO_REPLAYS.items():
            monkeypatch.setattr(name, value)


@pytest.fixture
def only_verdicts(monkeypatch):
    for name, value in ONLY_VERDICTS.items():
        monkeypatch.setattr(name, value)
