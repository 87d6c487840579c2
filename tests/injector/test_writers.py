"""Whole scenarios on writers that lean on the kernel, and kills that are only acted out."""

import sys
import time

import pytest
from commands import class_adapter
from support import ROOT

from tailproof.check import Plan
from tailproof.check.patience import Patience
from tailproof.check.search import Search
from tailproof.drivers import Subject
from tailproof.engine.fault_sweep import FaultSweep
from tailproof.spec.errors import NoVerdict
from tailproof.spec.history import Call, Hung, Killed, Rest
from tailproof.spec.scenario import Scenario
from tailproof.variants import fixtures, play

PATIENCE = 10


def odd(name, profile="rotating"):
    return Subject(
        class_adapter(profile, f"{ROOT}/tests/subjects/odd_writers.py:{name}"), injector="seccomp"
    ).start()


def rotating(*steps):
    return Scenario("rotating", {"maxBytes": 1000, "keep": 3}, list(steps))


@pytest.mark.parametrize("name", ["AsksItsOffset", "ThroughASymlink"])
def test_a_correct_logger_is_seen_to_rotate(name):
    with odd(name) as target:
        scenario = rotating({"do": "emit", "bytes": 300, "count": 12}, {"do": "flush"})
        judge = play(target, scenario, patience=PATIENCE).judge
    assert not judge.failures
    assert judge.checks["rotating.newest"]


def test_a_timer_signal_interrupts_no_call():
    with odd("Ticks", "sink") as target:
        for scenario in fixtures("sink")[:12]:
            run = play(target, scenario, patience=PATIENCE)
            assert (run.judge.failures, run.cut_off) == ({}, None)


def test_a_change_that_no_call_explains_is_no_pass():
    with (
        odd("WritesBehindOurBack") as target,
        pytest.raises(NoVerdict, match=r"app\.log was changed by means"),
    ):
        play(target, rotating({"do": "emit"}), patience=PATIENCE)


@pytest.mark.parametrize("warm", [False, True])
def test_a_writer_that_writes_without_end_is_stopped_early(warm):
    records = []

    def keep(record):
        records.append(record.stored if isinstance(record, Call) else record)

    with odd("NeverStops") as target:
        run = play(target, rotating({"do": "emit"}), patience=PATIENCE, listener=keep, fast=warm)
    assert "common.no-hang" in run.judge.failures
    assert [record.state for record in records if isinstance(record, Hung)] == ["writing"]
    assert sum(record for record in records if isinstance(record, int)) < 300e6


@pytest.mark.parametrize("profile", ["sink", "mirror", "rotating"])
def test_a_kill_that_is_acted_out_leaves_what_a_real_one_does(profile):
    def left(target, scenario, warm):
        states = []

        def keep(record):
            if isinstance(record, Killed | Rest):
                states.append({name: (file.mode, file.data) for name, file in record.files.items()})

        run = play(target, scenario, patience=PATIENCE, listener=keep, fast=warm)
        assert run.acted_out_a_kill == warm
        return states, run.judge.failures

    base = fixtures(profile, "sweep")[0]
    with Subject(
        [sys.executable, "-m", "tailproof", "adapter", profile], injector="seccomp"
    ).start() as target:
        for effect in "kill-before", "kill-after":
            steps = [{"do": "fault", "call": "write", "effect": effect}, *base.steps, *base.steps]
            assert left(target, base.with_steps(steps), True) == left(target, base.with_steps(steps), False)


def test_a_failure_that_only_an_acted_kill_shows_is_not_reported():
    scenario = rotating({"do": "emit"}, {"do": "kill"}, {"do": "emit", "count": 5, "paced": True})
    with odd("KnowsItsOwnPid") as target:
        assert play(target, scenario, patience=PATIENCE, fast=True).judge.failures
        search = Search(target, Plan(), 0, time.monotonic(), lambda: None, Patience())
        search.play(scenario, "sweep", PATIENCE)
    assert not search.tally.broken
    assert search.tally.checks["rotating.recovers"]


def test_each_crash_state_is_visited_once_and_counts_for_all_its_kills():
    left = []

    def player(scenario, observer):
        def both(record):
            observer(record)
            if isinstance(record, Killed):
                step = next(n for n, step in enumerate(scenario.steps) if step["do"] == "fault")
                left.append((step, frozenset(record.files.items())))

        return play(target, scenario, listener=both)

    with Subject(profile="sink").start() as target:
        sweep = FaultSweep(target.setting, fixtures("sink", "sweep")[2:], player, pairs=False)
        sweep.schedule.run_through()
    assert len(left) == len(set(left)) > 5
    assert sweep.coverage.points_tried == sweep.coverage.points


def test_an_error_of_the_checker_is_not_blamed_on_a_simulated_writer():
    def break_down(record):
        if isinstance(record, Call):
            raise ZeroDivisionError

    with Subject(profile="mirror").start() as target, pytest.raises(ZeroDivisionError):
        play(target, fixtures("mirror")[0], listener=break_down)
