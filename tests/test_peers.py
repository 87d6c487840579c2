"""The hazard `peers` on real processes: locks of every kind, races of one call, waits and hangs."""

import subprocess
import sys

import pytest
from support import ROOT, need_logger

from tailproof.check import Plan, Subject, check
from tailproof.engine.schedule import Stage
from tailproof.mutants import named
from tailproof.report.plot import plot
from tailproof.report.timeline import Timeline
from tailproof.spec.errors import NoVerdict
from tailproof.spec.history import Call, Held, Waiting
from tailproof.spec.scenario import Scenario, load
from tailproof.variants import VARIANTS, play

PATIENCE = 10
CONFIG = {"maxBytes": 1000, "keep": 3}


def logger(options):
    return Subject((sys.executable, str(ROOT / "tests/subjects/peer_logger.py"), *options.split())).start()


def emit(writer, **fields):
    return {"do": "peer-emit", "writer": writer, "bytes": 400, "flush": True, **fields}


CONTEST = Scenario("rotating", CONFIG, [emit(0), emit(0, pauseBefore="write"), emit(1), emit(2)])
HOLDER_KILLED = CONTEST.with_steps([*CONTEST.steps[:3], {"do": "peer-kill"}])


def played(target, scenario, patience=PATIENCE):
    records = []
    return play(target, scenario, patience=patience, listener=records.append), records


@pytest.mark.parametrize(
    "options",
    [
        "flock",
        "polled_flock numbered",
        "lockf gzip keeps-open",
        "ofd thread",
        "pid_link",
        "abstract_socket",
        "excl",
        "temp_mkdir",
    ],
)
def test_a_writer_waits_for_a_paused_holder_and_outlives_a_killed_one_unless_its_lock_stays(options):
    lock_stays = options in ("excl", "temp_mkdir")
    with logger(options) as target:
        run, _ = played(target, HOLDER_KILLED, 0.5 if lock_stays else PATIENCE)
        assert set(run.judge.failures) == ({"peers.no-hang"} if lock_stays else set())
        run, records = played(target, CONTEST)  # what the kill left does not reach this scenario
    assert not run.judge.failures and not run.cut_off
    assert [each.actor for each in records if isinstance(each, Waiting)][:2] == [1, 2]
    writers = [each.actor for each in records if isinstance(each, Call) and each.data.startswith(b"R")]
    unseen = options == "abstract_socket"  # so either of the waiting writers may get it first
    assert (writers[:2] + sorted(writers[2:]) if unseen else writers) == [0, 0, 1, 2]


def test_a_schedule_replays_call_for_call_in_new_processes_and_in_warm_ones():
    def calls():
        return [(c.actor, c.kind, c.name, c.errno) for c in played(target, CONTEST)[1] if isinstance(c, Call)]

    with logger("lockf") as target:
        first = calls()
        assert calls() == first
    assert {"lock", "unlock"} <= {kind for _, kind, _, _ in first}


def test_a_plain_scenario_is_not_stopped_at_locks():
    with logger("lockf") as target:
        _, records = played(target, Scenario("rotating", CONFIG, [{"do": "emit"}]))
    kinds = {each.kind for each in records if isinstance(each, Call)}
    assert "write" in kinds and not kinds & {"lock", "unlock"}


def first_failures(target, profile):
    """Of the sweep alone, which no seed affects."""
    variant, found = VARIANTS[profile, "peers"], {}

    def player(scenario, observer):
        run = play(target, scenario, patience=PATIENCE, listener=observer)
        found.update(run.judge.failures)
        return run

    sweep = variant.sweep(target.setting, [load(path) for path in variant.fixture_paths("sweep")], player)
    while sweep.schedule.stage <= Stage.SINGLES and not found:
        sweep.schedule.advance()
    return found, sweep.coverage.points_tried + sweep.coverage.pairs_tried


@pytest.mark.parametrize(
    "race",
    ["flock size-before-lock", "flock write-after-unlock", "flock rotation-outside-lock", "renamed_file"],
)
def test_the_sweep_finds_a_loggers_race_of_one_call_early(race):
    with logger(race) as target:
        found, schedules = first_failures(target, "rotating")
    assert found and all(rule.startswith("peers.") for rule in found)
    assert 0 < schedules <= 60


@pytest.mark.parametrize(
    "name",
    [
        "sink-reads-the-size-before-the-lock",
        "sink-writes-after-the-unlock",
        "sink-trims-outside-the-lock",
        "sink-locks-the-file-that-a-trim-replaces",
    ],
)
def test_the_sweep_finds_a_sinks_race_of_one_call_early(name):
    with Subject(profile="sink", package=named(name).package()).start() as target:
        found, schedules = first_failures(target, "sink")
    assert found and 0 < schedules <= 60


@pytest.mark.parametrize("when", ["before", "after"])
def test_a_lock_file_that_is_removed_is_found_on_every_seed(when):
    package = named(f"rotating-removes-its-lock-file-{when}-the-unlock").package()
    result = check(Subject(profile="rotating", package=package), Plan(budget=0, rules=("peers.cap",)))
    assert result.tally.findings["peers.cap"].phase == "fixed"


def test_the_sweep_finds_a_lock_on_a_removed_file_early():
    package = named("rotating-removes-its-lock-file-before-the-unlock").package()
    with Subject(profile="rotating", package=package).start() as target:
        found, schedules = first_failures(target, "rotating")
    assert found and 0 < schedules <= 60


def test_a_real_deadlock_is_a_hang():
    steps = [{"do": "peer-emit"}, {"do": "peer-emit", "pauseBefore": "lock", "nth": 2}, emit(1)]
    command = (sys.executable, "-m", "tailproof.mutants", "sink-takes-two-locks-in-either-order")
    with Subject(command).start() as target:
        run, _ = played(target, Scenario("sink", {"maxBytes": 2000}, steps), patience=0.5)
    assert "waited for a lock" in run.judge.failures["peers.no-hang"].seen


def test_a_fault_beside_peers_is_refused_by_name():
    with (
        Subject(profile="sink").start() as target,
        pytest.raises(NoVerdict, match="cannot have a read-only step"),
    ):
        play(target, Scenario("sink", {}, [emit(1), {"do": "read-only"}]))


def test_the_plot_has_a_lane_for_each_writer():
    scenario = Scenario("sink", {"maxBytes": 2000}, CONTEST.steps)
    timeline = Timeline("sink", scenario.config)
    with Subject(profile="sink").start() as target:
        _, records = played(target, scenario)
    for record in records:
        timeline.see(record)
    lanes = plot(timeline, len(scenario.steps) + 1).lanes
    assert [{state for _, _, state in lane.spans} - {"at work"} for lane in lanes] == [
        {"paused"},
        {"waiting"},
        {"waiting"},
    ]
    assert sum(isinstance(record, Held) for record in records) == 1
    assert timeline.entries[1][-1].text == "writer 0: is paused before write a.ndjson"


@pytest.mark.parametrize("name", ["stdlib", "loguru"])
def test_a_well_known_logger_breaks_peers_with_and_without_the_checker(name):
    need_logger(name)
    scenario = load(VARIANTS["rotating", "peers"].fixture_paths()[0])
    with Subject((sys.executable, "-m", "tailproof.loggers", name)).start() as target:
        assert "peers.newest" in played(target, scenario)[0].judge.failures
    script = ROOT / f"scoreboard/confirm/{name}.peers.newest.py"
    assert subprocess.run([sys.executable, script], capture_output=True).returncode == 0
