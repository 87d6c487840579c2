"""The OpenTelemetry SDKs, each on one sound run and on the failures that the scoreboard has for it."""

import pytest
from support import ROOT, need_logger

from tailproof.check import Subject
from tailproof.loggers import command_for
from tailproof.spec.scenario import load
from tailproof.variants import fixtures, play


@pytest.mark.parametrize("name", ["otel-python", "otel-js", "otel-cpp"])
def test_an_sdk_delivers_to_a_healthy_collector_and_its_flush_claims_too_much(name):
    need_logger(name)
    with Subject(tuple(command_for(name))).start() as simulation:
        sound = play(simulation, fixtures("exporter")[0], patience=10)
        assert not sound.judge.failures and sound.judge.checks["exporter.timely"]
        known = load(ROOT / f"scoreboard/results/{name}/exporter.flush.json")
        assert "exporter.flush" in play(simulation, known, patience=10).judge.failures
