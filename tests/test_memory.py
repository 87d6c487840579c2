"""The hazard `memory`: which curves count as a leak, what is measured, and what the checker keeps."""

import json
import sys
import tracemalloc

import pytest
from support import ROOT

from tailproof.check import Plan, Subject, check, investigation
from tailproof.hazards.memory.events import EVENT_MAKERS
from tailproof.hazards.memory.rules.growth import MIB, RECORD_STAGES, SPAN_BYTES, Growth
from tailproof.loggers import ADAPTER
from tailproof.reference.daemon_schema import is_valid_entry
from tailproof.report.memory_plot import memory_plot
from tailproof.spec.history import Measured
from tailproof.spec.lines import encode
from tailproof.spec.scenario import Scenario
from tailproof.variants import play

FLOOD = Scenario("rotating", {"maxBytes": MIB, "keep": 3}, [{"do": "flood"}])

# Resident MiB by MiB handed in, and whether that is a leak.
CURVES = {
    "flat": (lambda mib: 50, False),
    "all kept": (lambda mib: 50 + mib, True),
    "two thirds kept": (lambda mib: 50 + mib * 2 // 3, True),
    "all kept under a sawtooth": (lambda mib: 50 + mib + mib % 70, True),
    "a sawtooth alone": (lambda mib: 50 + 5 * (mib % 150), False),
    "a queue of 250 MiB, at thrice the cost": (lambda mib: 50 + 3 * min(mib, 250), False),
    "a heap that doubles once, in stage 3": (lambda mib: 500 if mib > 250 else 250, False),
    "a heap that grows by 80 MiB in stage 4": (lambda mib: 330 if mib > 300 else 250, False),
}


def measurements(curve):
    return [Measured((mib + 95) // 96, mib * MIB, curve(mib) * MIB) for mib in range(0, 385, 2)]


@pytest.mark.parametrize("name", CURVES)
def test_only_growth_that_goes_on_is_a_leak(name):
    curve, is_a_leak = CURVES[name]
    first, *others = measurements(curve)
    growth = Growth(RECORD_STAGES, first)
    for measured in others:
        growth.add(measured)
    assert growth.follows_the_input == is_a_leak


@pytest.mark.parametrize(
    ("name", "goes_on"), [("flat", False), ("two thirds kept", True), ("a sawtooth alone", True)]
)
def test_a_flood_goes_on_only_while_memory_is_suspect(name, goes_on):
    first, *others = measurements(CURVES[name][0])
    growth = Growth(RECORD_STAGES, first)
    for measured in others[:97]:
        growth.add(measured)
    assert growth.is_suspect == goes_on


def test_the_plot_of_a_writer_that_keeps_everything_ends_on_the_dashed_line():
    chart = memory_plot(measurements(CURVES["all kept"][0]))
    assert chart.resident.split("L")[-1] == chart.all_kept.split("L")[-1]
    assert [size for _, size in chart.inputs] == [192, 384]


def test_a_span_of_a_flood_is_valid_and_as_large_as_it_counts():
    span = json.loads(EVENT_MAKERS["daemon"](140 * MIB, SPAN_BYTES))
    assert all(is_valid_entry(*entry) for entry in span["metadata"].items())
    assert len(encode(span)) >= SPAN_BYTES


def test_a_leak_in_a_child_process_is_found_and_the_checker_keeps_nothing():
    declares = {
        "files": ["app.log"],
        "cap": "hard",
        "oversize": "whole",
        "onFault": {"write": "drop", "rotate": "drop"},
    }
    hoarder = "import sys; kept = list(sys.stdin.buffer)"
    command = (*ADAPTER, "pipe", json.dumps(declares), sys.executable, "-c", hoarder)
    with Subject(command, injector="portable").start() as target:
        tracemalloc.start()
        try:
            run = play(target, FLOOD, patience=20)
            _, peak = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
    assert set(run.judge.failures) == {"memory.bounded"}
    assert peak < 16 * MIB


def test_a_logger_that_declares_block_may_wait():
    with Subject((sys.executable, str(ROOT / "tests/free_logger.py"), "block")).start() as target:
        run = play(target, FLOOD, patience=20)
    assert not run.judge.failures and not run.cut_off
    assert run.judge.checks["memory.bounded"] == 1


def test_a_finding_costs_one_more_flood_and_has_one_step(monkeypatch):
    played = []

    def spy(target, scenario, **options):
        played.append(scenario.hazards())
        return play(target, scenario, **options)

    monkeypatch.setattr(investigation, "play", spy)
    subject = Subject((sys.executable, "-m", "tailproof.mutants", "rotating-full-backlog-throws"))
    finding = check(subject, Plan(budget=0, rules=("memory.no-throw",))).tally.findings["memory.no-throw"]
    assert finding.recurs and [step["do"] for step in finding.scenario.steps] == ["flood"]
    assert played.count(("memory",)) == 1
