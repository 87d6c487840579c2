"""What a default check finds beyond failed calls: restarts, long runs, real kills, and failures by luck."""

import itertools
import math
import time
from collections import Counter
from dataclasses import replace

import pytest
from commands import class_adapter
from support import ROOT

from tailproof.check import Plan, Subject, Tally, check, investigation, search, triage
from tailproof.check.patience import Patience
from tailproof.check.result import Finding
from tailproof.engine import long_runs
from tailproof.engine.fault_sweep import FaultSweep
from tailproof.engine.long_runs import LongRunSweep
from tailproof.engine.real_kills import RealKillSweep
from tailproof.engine.run import NEVER_QUIET
from tailproof.engine.schedule import Schedule, Stage
from tailproof.mutants import named
from tailproof.profiles.rotating.fitting import fitted
from tailproof.profiles.rotating.life_cycles import LifeCycleSweep
from tailproof.profiles.rotating.run import RotatingRun
from tailproof.spec.history import Call
from tailproof.spec.rules.checks import Failure
from tailproof.spec.rules.rotating.declared import Caps, Declared
from tailproof.spec.scenario import Scenario
from tailproof.spec.steps.rotating import MOST_BYTES, Emit
from tailproof.variants import VARIANTS, fixtures, play

EXAMPLE = Subject(profile="rotating", package="tailproof.loggers")


def stateful(name):
    return Subject(tuple(class_adapter("rotating", f"{ROOT}/tests/subjects/stateful_loggers.py:{name}")))


def test_with_no_budget_every_required_sweep_is_finished_and_the_random_search_follows(monkeypatch):
    monkeypatch.setattr(search, "MOST_SEARCH_SECONDS", 1)
    monkeypatch.setattr(long_runs, "USUAL_SECONDS", 0)
    result = check(EXAMPLE, Plan())
    assert not result.tally.broken and not result.lacks
    swept = {units.point[1]: coverage for units, coverage in result.sweeps()}
    assert swept["life cycles"].points == 200 and not any(each.required_waiting for each in swept.values())
    long = swept.pop("long runs")
    assert (long.points, long.points_tried) == (2, 1)  # only the first is played however slow the writer is
    assert all(each.points_tried == each.points for each in swept.values())
    assert result.tally.most_rotations > 300 and result.tally.played["random"]


def test_a_budget_that_cuts_the_sweeps_short_is_on_record():
    result = check(EXAMPLE, Plan(budget=0))
    waiting = {units.point[1] for units, coverage in result.sweeps() if coverage.required_waiting}
    assert waiting == {"life cycles", "long runs", "fault points"}


@pytest.mark.parametrize(("interleaved", "order"), [(False, "LLLSSSSSSSSR"), (True, "LSRSSLSSSLSS")])
def test_stages_follow_one_another_or_share_a_budget(interleaved, order):
    done = []
    schedule = Schedule(lambda: len(done), interleaved=interleaved)
    for lane, stage, jobs in ("L", Stage.LIVES, 3), ("S", Stage.SINGLES, 8), ("R", Stage.SEARCH, 1):
        for _ in range(jobs):
            schedule.add(lane, stage, lambda lane=lane: done.append(lane))
    schedule.run_through()
    assert "".join(done) == order


@pytest.mark.parametrize(
    ("name", "phase"),
    [
        ("rotating-restart-in-a-half-filled-directory-overwrites", "life-cycle"),
        ("rotating-counts-in-one-byte", "long-run"),
    ],
)
def test_the_phase_that_is_meant_for_a_bug_finds_it(monkeypatch, name, phase):
    monkeypatch.setattr(long_runs, "USUAL_SECONDS", 0)
    mutant = named(name)
    subject = Subject(profile="rotating", package=mutant.package())
    finding = check(subject, Plan(rules=(mutant.rule,), shrink_seconds=0)).tally.findings[mutant.rule]
    assert (finding.phase, finding.recurs) == (phase, True)


@pytest.mark.parametrize(
    ("seconds_a_rotation", "seconds_left", "longest", "cut_short"),
    [(0.001, math.inf, 1050, 0), (1, math.inf, 320, 0), (1, 100, 12, 1)],
)
def test_the_length_of_a_long_run_follows_the_pace(
    monkeypatch, seconds_a_rotation, seconds_left, longest, cut_short
):
    counts = []

    def player(scenario, listener):
        counts.append(scenario.steps[0]["count"])
        return sample

    with EXAMPLE.start() as target:
        base = fixtures("rotating", "long-runs")[0]
        sample = play(target, base)
    monkeypatch.setattr(time, "monotonic", itertools.count(0, 12 * seconds_a_rotation).__next__)
    sweep = LongRunSweep(target.setting, [base], player, seconds_left=lambda: seconds_left)
    sweep.schedule.run_through()
    assert (max(counts), sweep.coverage.required_waiting) == (longest, cut_short)


def test_a_long_run_that_the_budget_leaves_no_time_for_has_not_been_tried():
    with EXAMPLE.start() as target:
        bases = fixtures("rotating", "long-runs")
        sweep = LongRunSweep(
            target.setting, bases, lambda each, _: play(target, each), seconds_left=lambda: 0
        )
        sweep.schedule.run_through()
    assert (sweep.coverage.points, sweep.coverage.points_tried) == (2, 0) and sweep.coverage.required_waiting


@pytest.mark.parametrize("sweep_class", [LifeCycleSweep, LongRunSweep, RealKillSweep])
def test_under_the_largest_cap_no_sweep_emits_more_than_a_scenario_may(sweep_class):
    planned = []

    def player(scenario, listener):
        """Only a small stand-in is played, so that the logger seems to rotate seldom."""
        planned.append(scenario)
        return play(target, small, listener=listener) if listener else sample

    small = Scenario("rotating", {"maxBytes": 1000, "keep": 3}, [{"do": "emit", "bytes": 600, "count": 2}])
    bases = fixtures("rotating", sweep_class.folder)
    with EXAMPLE.start() as target:
        sample, declared = play(target, small), Declared.from_json(target.hello.declares)
        large = [fitted(base, declared, Caps(MOST_BYTES, MOST_BYTES)) for base in bases]
        for base in large:
            sweep_class(replace(target.setting, in_process=False), [base], player).schedule.run_through()
    assert len(planned) > len(bases)
    for scenario in planned:
        run = RotatingRun(target, scenario.config)
        for step in scenario.typed_steps():
            if isinstance(step, Emit):
                run._sizes_of(step)  # raises ScenarioTooLarge


def test_a_timeout_loses_no_point_of_a_base_and_cuts_the_life_cycles_short(monkeypatch):
    def first_try_times_out(simulation, scenario, **options):
        tries[scenario.dumps()] += 1
        if tries[scenario.dumps()] > 1 or not options["fast"]:
            return play(simulation, scenario, **options)
        run = play(simulation, scenario.with_steps([]), **options)
        run.cut_off = NEVER_QUIET
        return run

    tries, points = Counter(), check(EXAMPLE, Plan(budget=0)).tally.sweep.points
    monkeypatch.setattr(search, "play", first_try_times_out)
    monkeypatch.setattr(search, "MOST_SEARCH_SECONDS", 0)
    monkeypatch.setattr(FaultSweep, "_try_single", lambda *_: None)
    sweeps = check(EXAMPLE, Plan()).tally.sweeps
    assert sweeps[None].points == points > 0
    assert sweeps["lifeCycles"].required_waiting and sweeps["longRuns"].required_waiting


def test_a_rule_is_not_hidden_by_a_failure_that_was_dismissed(monkeypatch):
    scenario = Scenario("rotating", {"maxBytes": 1000, "keep": 3}, [{"do": "emit"}])
    by_chance = Failure("common.no-hang", 0, "", "", timing=True)
    with EXAMPLE.start() as target:
        run, tally = play(target, scenario), Tally()
        monkeypatch.setattr(
            triage, "cause_without_hazard", lambda _, __, failure, ___: failure.unless and (run, by_chance)
        )
        run.judge.failures["peers.no-hang"] = replace(
            by_chance, rule="peers.no-hang", unless="common.no-hang"
        )
        triage.Triage(target, Plan(), tally, Patience(), 0).take(run, "fixed")
    assert not tally.hidden and set(tally.dismissed) == {"common.no-hang", "peers.no-hang"}


@pytest.mark.parametrize(
    ("name", "broken", "real_kills_only"),
    [
        ("Careful", set(), False),
        ("ClaimsByPid", {"rotating.keep"}, True),
        ("TrustsItsCounter", {"common.no-throw"}, False),
    ],
)
def test_each_kind_of_crash_state_gets_a_real_kill(name, broken, real_kills_only):
    with stateful(name).start() as target:
        checking = search.Search(
            target, Plan(shrink_seconds=0), 0, time.monotonic(), lambda: None, Patience()
        )
        bases = list(VARIANTS["rotating", None].fixtures_for(target, "sweep").values())[1:2]
        sweep = RealKillSweep(
            target.setting, bases, lambda each, see: checking.play_with_real_kills(each, 10, see)
        )
        while not broken & checking.tally.broken and sweep.schedule.advance():
            pass
    assert checking.tally.broken - {"rotating.leftovers", "rotating.recovers"} == broken
    assert checking.tally.real_kills_only == real_kills_only
    assert sweep.coverage.points_tried > 0


def test_a_restart_can_take_a_new_process_and_is_no_fault():
    def pids(**restart):
        steps = [{"do": "emit"}, {"do": "flush"}, {"do": "restart", **restart}, {"do": "flush"}]
        records = []
        run = play(
            target, Scenario("rotating", {"maxBytes": 1000, "keep": 3}, steps), listener=records.append
        )
        assert not run.observer.faulted
        return len({each.stats["pid"] for each in records if getattr(each, "stats", None)})

    with stateful("Careful").start() as target:
        assert (pids(), pids(newProcess=True)) == (1, 2)


@pytest.mark.parametrize(
    ("failures_of_five", "chosen"),
    [([5, 5, 5, 5], 3), ([5, 5, 4, 2], 1), ([5, 3, 3, 3], 0), ([2, 0, 0, 3], 3), ([1, 0, 0, 0], 0)],
)
def test_the_smallest_scenario_that_always_fails_is_kept(failures_of_five, chosen):
    candidates = [Scenario("sink", {}, [{"do": "emit"}] * (4 - index)) for index in range(4)]

    def replay(scenario):
        return Finding(
            Failure("sink.cap", 0, "", ""), scenario, 0, (failures_of_five[candidates.index(scenario)], 5)
        )

    finding = investigation._smallest_sure(candidates, replay)
    assert (finding.scenario, finding.recurs) == (candidates[chosen], failures_of_five[chosen] == 5)


@pytest.mark.five_replays
def test_a_failure_in_every_other_process_is_flaky_with_its_counts(tmp_path, monkeypatch):
    monkeypatch.setenv("STARTS", str(tmp_path / "starts"))
    scenario = Scenario("rotating", {"maxBytes": 1000, "keep": 3}, [{"do": "emit"}])
    with stateful("LosesInEveryOtherProcess").start() as target:
        failure = play(target, scenario, patience=10).judge.failures["rotating.closed"]
        finding = investigation.investigate(target, scenario, failure, 0, Patience())
    assert finding.replays in ((2, 5), (3, 5)) and not finding.recurs


def test_pairs_that_share_a_job_reach_every_state_that_all_pairs_reach(monkeypatch):
    def swept():
        states, scenarios = set(), []

        def player(scenario, listener):
            history = []
            scenarios.append(play(target, scenario, listener=history.append))
            for record in history:
                if listener:
                    listener(record)
                if isinstance(record, Call):
                    states.add(frozenset((name, file.data) for name, file in record.files.items()))
            return scenarios[-1]

        sweep = FaultSweep(target.setting, fixtures("rotating", "sweep")[2:3], player)
        sweep.schedule.run_through()
        return states, sweep.coverage.pairs_tried, len(scenarios)

    with EXAMPLE.start() as target:
        states, pairs, scenarios = swept()
        add_pair, serial = FaultSweep._add_pair, itertools.count()
        monkeypatch.setattr(
            FaultSweep, "_add_pair", lambda self, job, _, rank: add_pair(self, job, next(serial), rank)
        )
        all_states, all_pairs, all_scenarios = swept()
    assert (states, pairs) == (all_states, all_pairs) and scenarios < 0.8 * all_scenarios
