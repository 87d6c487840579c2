"""The hazard `threads`, on real processes. `test_named_mutants.py` has a faulty writer for each rule."""

import json
import sys
from pathlib import Path

import pytest
from commands import tailproof

from tailproof.check import Plan, Subject, check
from tailproof.engine.schedule import Stage
from tailproof.properties.machine import Bench, explore
from tailproof.report.plot import plot
from tailproof.report.timeline import Timeline
from tailproof.report.untried import untried
from tailproof.report.wording import finding_lines
from tailproof.spec.book import HAZARDS, rules_of
from tailproof.spec.errors import NoVerdict
from tailproof.spec.scenario import Scenario, load_fixture
from tailproof.variants import VARIANTS, play

ADAPTER = sys.executable, "-m", "tailproof", "adapter"
LOGGERS = Path(__file__).with_name("subjects") / "threaded_loggers.py"
ROTATING = VARIANTS["rotating", "threads"]


def subject(name):
    return Subject((*ADAPTER, "rotating", "--class", f"{LOGGERS}:{name}"))


def scenario(*steps):
    return Scenario("rotating", {"maxBytes": 1000, "keep": 3}, list(steps))


def emit(thread, **fields):
    return {"do": "thread-emit", "thread": thread, "bytes": 300, **fields}


RACE_FOR_THE_ROOM = scenario(emit(1, count=2), emit(1, pauseBefore="write"), emit(2))


@pytest.mark.parametrize("profile", HAZARDS["threads"])
def test_the_references_keep_every_rule_and_the_fixed_scenarios_exercise_each(profile):
    variant, exercised = VARIANTS[profile, "threads"], set()

    def ran(run):
        assert not run.judge.failures and not run.cut_off, run.scenario.dumps()

    with Subject((*ADAPTER, profile)).start() as target:
        for path in variant.fixture_paths():
            run = play(target, load_fixture(path), patience=5)
            ran(run)
            exercised |= set(+run.judge.checks)
        explore(Bench(target, variant, patience=5, ran=ran), seed=0, examples=5, steps=6)
    needs_a_declaration = {"threads.counts", "threads.flush"} if profile == "rotating" else set()
    rules = {rule.id for rule in rules_of(profile, ["threads"]) if rule.hazard}
    assert exercised >= rules - needs_a_declaration


def test_the_random_search_draws_no_step_that_the_hazard_refuses():
    steps = []

    def note(step):
        steps.append(step)
        return False

    with subject("Locked").start() as target:
        explore(Bench(target, ROTATING, allows=note), seed=0, examples=60)
    assert any(step.do == "wait" for step in steps) and not any(step.ends_process for step in steps)


@pytest.mark.parametrize("name", ["Locked", "Queued"])
def test_a_right_design_passes_every_switch_between_emit_and_close(name):
    base = scenario({"do": "flush"}, emit(1), {"do": "thread-close", "thread": 2}, emit(1))

    def player(scenario, listener):
        run = play(target, scenario, listener=listener, patience=5)
        assert not run.judge.failures and not run.cut_off, scenario.dumps()
        return run

    with subject(name).start() as target:
        sweep = ROTATING.sweep(target.setting, [base], player)
        sweep.schedule.run_through(Stage.SINGLES)
    assert sweep.coverage.points_tried == sweep.coverage.points >= 3


def test_a_thread_that_spins_on_a_lock_is_no_hang():
    with subject("Spinning").start() as target:
        run = play(target, RACE_FOR_THE_ROOM, patience=5)
    assert run.judge.checks["threads.no-loss"] and not run.judge.failures and not run.cut_off


def test_a_deadlock_is_a_hang():
    steps = emit(1, pauseBefore="write"), {"do": "thread-reopen", "thread": 2}
    with subject("Deadlocks").start() as target:
        assert set(play(target, scenario(*steps), patience=0.3).judge.failures) == {"threads.no-hang"}


def test_a_failure_says_which_thread_made_which_call_and_replays_alike():
    with subject("Unlocked").start() as target:
        runs = [play(target, RACE_FOR_THE_ROOM, patience=5) for _ in range(20)]
    (failure,) = {run.judge.failures["threads.cap"] for run in runs}
    paused, meanwhile, resumed = failure.calls[-3:]
    assert paused.startswith("thread 1: emit()") and paused.endswith("PAUSED before write app.log")
    assert meanwhile.startswith("thread 2: emit()") and meanwhile.endswith("write app.log, emit() returns")
    assert resumed == "thread 1: write app.log"


def test_a_worker_is_paused_in_place_of_its_caller_and_has_a_lane():
    timeline = Timeline("rotating", RACE_FOR_THE_ROOM.config)
    with subject("Queued").start() as target:
        run = play(target, RACE_FOR_THE_ROOM, patience=5, listener=timeline.see)
    assert not run.judge.failures
    lanes = {lane.name: lane for lane in plot(timeline, 4).lanes}
    assert list(lanes) == ["background 1", "main thread", "thread 1", "thread 2"]
    assert [name for name, lane in lanes.items() if lane.calls] == ["background 1"]
    assert [state for _, _, state in lanes["background 1"].spans] == ["paused"]


@pytest.mark.five_replays
def test_a_burst_finds_a_race_with_no_file_call_and_says_how_often_it_came_back():
    burst = scenario({"do": "burst", "bytes": 20, "count": 40})
    plan = Plan(rules=("threads.no-loss",), saved=(("burst", burst),), shrink_seconds=0)
    result = check(subject("RacesInMemory"), plan)
    assert not result.error
    finding = result.tally.findings["threads.no-loss"]
    assert finding.scenario == burst
    assert "It came back in {} of {} replays".format(*finding.replays) in "".join(
        finding_lines(result, finding)
    )


def one_thread_adapter(features):
    hello = {"ok": True, "name": "n", "profile": "sink", "features": features, "stats": {}}
    code = f"""import json, sys
for line in sys.stdin:
    print(json.dumps({{"id": json.loads(line)["id"], **{hello!r}}}), flush=True)"""
    return sys.executable, "-c", code


def test_all_skips_an_adapter_without_the_feature_but_naming_the_hazard_does_not():
    command = one_thread_adapter([])
    result = check(Subject(command), Plan(hazards=("all",), rules=("sink.tail",), shrink_seconds=0))
    assert "threads" not in result.hazards
    assert 'the hazard threads, which needs an adapter with the feature "concurrent"' in untried([result])
    named = tailproof("check", "--with=threads", "-j1", "--", *command)
    assert named.exit_code == 2 and 'needs an adapter with the feature "concurrent"' in named.output


def test_an_adapter_that_only_lists_the_feature_gets_no_verdict():
    steps = Scenario("sink", {}, [emit(1)])
    with (
        Subject(one_thread_adapter(["concurrent"])).start() as target,
        pytest.raises(NoVerdict, match="on a thread of its own"),
    ):
        play(target, steps)


@pytest.mark.parametrize("step", [{"do": "kill"}, {"do": "hold"}, {"do": "fault", "lasting": True}])
def test_a_step_that_threads_cannot_have_is_named(tmp_path, step):
    path = tmp_path / "scenario.json"
    path.write_text(json.dumps({"format": 1, "profile": "sink", "config": {}, "steps": [step, emit(1)]}))
    result = tailproof("replay", path)
    assert result.exit_code == 2 and f"cannot have {step['do']}" in result.output
