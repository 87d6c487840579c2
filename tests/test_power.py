"""The hazard `power` on real processes: designs that survive it, mistakes that do not, and declarations."""

import json
import sys

import pytest
from commands import class_adapter, quick_check, tailproof
from support import ROOT

from tailproof.check import Plan, Subject, check
from tailproof.mutants import mutant, named, power
from tailproof.mutants.rotating_designs import GZIP
from tailproof.properties.invariants import BrokenInvariants
from tailproof.properties.machine import Bench, explore
from tailproof.spec.errors import NoVerdict
from tailproof.spec.history import PowerLost
from tailproof.spec.scenario import Scenario, load
from tailproof.variants import VARIANTS, play

LOGGER = (sys.executable, str(ROOT / "tests/subjects/syncing_logger.py"))
ROTATING, SINK = VARIANTS["rotating", "power"], VARIANTS["sink", "power"]
ACKNOWLEDGED = [{"do": "emit", "count": 2}, {"do": "flush"}, {"do": "lose-power", "undo": 9}]


def failures_of(target, variant, states):
    """In the fixed scenarios, and in the first so many states of the sweep."""
    failures = {}

    def player(scenario, listener=None):
        run = play(target, scenario, listener=listener, fast=True, patience=10)
        assert run.players["power"].strikes and not run.cut_off, scenario.dumps()
        failures.update(run.judge.failures)
        return run

    for path in variant.fixture_paths():
        player(load(path))
    sweep = variant.sweep(target.setting, list(map(load, variant.fixture_paths("sweep"))), player)
    while not failures and sweep.coverage.points_tried < states and sweep.schedule.advance():
        pass
    return failures


@pytest.mark.parametrize("design", ["gzip symlink emit", "gzip-in-place fresh", "copy folder flush", "link"])
def test_no_design_is_blamed(design):
    with Subject([*LOGGER, *design.split()]).start() as target:
        assert not failures_of(target, ROTATING, states=20)


@pytest.mark.parametrize(
    ("words", "rule", "seen"),
    [
        (
            "gzip no-data-sync",
            "power.keeps-data",
            "the unlink of app.log came before the sync of app.log.1.gz",
        ),
        (
            "copy no-folder-sync",
            "power.keeps-data",
            "truncate of app.log came before the sync of the directory",
        ),
        ("gzip-in-place trusts-archives", "power.keeps-data", "destroyed by the new instance"),
        ("emit no-folder-sync", "power.durable", "the reply to emit came before the sync of the directory"),
        ("flush forgets-to-write", "power.durable", "in no file until after the reply to flush"),
    ],
)
def test_a_mistake_is_named(words, rule, seen):
    with Subject([*LOGGER, *words.split()]).start() as target:
        failures = failures_of(target, ROTATING, states=40)
    assert failures.keys() == {rule}
    assert seen in failures[rule].seen


def test_a_sink_that_syncs_everything_is_durable_on_pyfakefs():
    patches = power.declaring("emit"), power.SYNC_EACH_APPEND, power.SYNC_THE_NAME, power.SYNC_THE_RENAME
    with Subject(
        profile="sink", package=mutant("sink-durable", "", "", *patches).package()
    ).start() as target:
        assert play(target, Scenario("sink", {}, ACKNOWLEDGED)).judge.checks["power.durable"]
        assert not any(rule.startswith("power.") for rule in failures_of(target, SINK, states=1000))


@pytest.mark.parametrize("damage", ["cut", "nuls"])
def test_a_logger_that_syncs_each_flush_meets_damage_in_a_fixed_scenario(damage):
    (path,) = (path for path in ROTATING.fixture_paths() if path.stem.endswith(f"{damage}-before-a-sync"))
    with Subject((*LOGGER, "flush")).start() as target:
        run = play(target, load(path), patience=10)
    assert run.judge.checks["power.own-lines"] and not run.judge.failures


def test_a_loss_that_only_the_sweep_shows_needs_no_budget():
    subject = Subject(profile="sink", package=named("sink-never-syncs-a-rename").package())
    finding = check(subject, Plan(budget=0, rules=("power.durable",))).tally.findings["power.durable"]
    assert finding.phase == "sweep"


@pytest.mark.parametrize("name", ["sink-renames-before-it-syncs", "daemon-takes-a-nul-for-a-line-end"])
def test_the_machine_alone_breaks_an_invariant(name):
    faulty = named(name)
    variant = VARIANTS[faulty.profile, "power"]
    with (
        Subject(profile=faulty.profile, package=faulty.package()).start() as target,
        pytest.raises(BrokenInvariants) as broken,
    ):
        explore(Bench(target, variant), seed=0, examples=25)
    assert any(faulty.rule in str(each) for each in broken.value.exceptions)


def test_the_sweep_visits_each_state_once():
    states, failed_syncs = [], []

    def player(scenario, observer):
        history = []
        run = play(
            target, scenario, listener=lambda record: [observer and observer(record), history.append(record)]
        )
        (lost,) = [record for record in history if isinstance(record, PowerLost)]
        if run.gate.fired_steps:  # a failed sync is a point of its own, whatever state follows
            failed_syncs.append(scenario)
        else:
            states.append(frozenset((name, file.data) for name, file in lost.files.items()))
        return run

    with Subject(profile="sink").start() as target:
        sweep = SINK.sweep(target.setting, [load(SINK.fixture_paths("sweep")[1])], player)
        sweep.schedule.run_through()
    _of_the_base, *swept = states
    assert len(set(swept)) == len(swept) == sweep.coverage.points - len(failed_syncs) > 20


def declaring_class(tmp_path, durable):
    (tmp_path / "boasting.py").write_text(
        "from tailproof.reference.mirror import Mirror\n"
        f"class Boasting(Mirror):\n    declares = {{'durable': {durable!r}}}\n"
    )
    return class_adapter("mirror", f"{tmp_path}/boasting.py:Boasting")


def test_a_class_of_any_profile_may_declare_it_and_the_page_shows_the_crash_state(tmp_path):
    page = tmp_path / "report.html"
    adapter = declaring_class(tmp_path, "flush")
    result = quick_check(tmp_path, "--rule=power.durable", f"--html={page}", "--", *adapter)
    assert result.exit_code == 1
    assert "the reply to flush came before the sync of" in result.output
    assert "as the next instance finds it" in page.read_text()


def test_an_unknown_request_cannot_be_declared_durable(tmp_path):
    with pytest.raises(NoVerdict, match=r"\$\.durable: 'close' is not one of"):
        Subject(declaring_class(tmp_path, "close")).start()


@pytest.mark.parametrize("durable", ["flush", "emit"])
@pytest.mark.parametrize(("then", "status"), [("sync $0/app.log $0", 0), ("true", 1)])
def test_a_piped_program_acknowledges_by_waiting_for_more(tmp_path, durable, then, status):
    scenario = tmp_path / "scenario.json"
    scenario.write_text(Scenario("rotating", {"maxBytes": 1000, "keep": 3}, ACKNOWLEDGED).dumps())
    declares = {"files": ["app.log"], "cap": "hard", "oversize": "whole", "durable": durable}
    declares["onFault"] = {"write": "stop", "rotate": "stop"}
    program = [
        "sh",
        "-c",
        f'while read -r line; do echo "$line" >> $0/app.log; {then}; done',
        "{dir}",
        "{cap}",
    ]
    adapter = [sys.executable, "-m", "tailproof.loggers", "pipe", json.dumps(declares), *program]
    result = tailproof("replay", scenario, "--", *adapter)
    assert result.exit_code == status, result.output
    assert not status or f"the reply to {durable} came before the sync" in result.output


ANSWERS_TO_A_FAILED_SYNC = {
    "gives up": "os.fsync(fd)",
    "writes again": "try: os.fsync(fd)\n            except OSError: return self._store(path, whole)",
}


def sweep_of(writer):
    """The rules that the first scenarios of the sweep of a rotation break."""
    runs = []

    def player(scenario, listener):
        runs.append(play(target, scenario, listener=listener))
        return runs[-1]

    with Subject(profile="rotating", package=writer.package()).start() as target:
        sweep = ROTATING.sweep(target.setting, [load(ROTATING.fixture_paths("sweep")[1])], player)
        while len(runs) < 12 and sweep.schedule.advance():
            pass
    assert any(step.call == "fsync" for run in runs for step in run.gate.fired_steps)
    return {rule for run in runs for rule in run.judge.failures}


@pytest.mark.parametrize("name", ["rotating-ignores-a-failed-sync", "rotating-repeats-a-failed-sync"])
def test_the_sweep_fails_a_sync(name):
    assert sweep_of(named(name)) == {"power.keeps-data"}


@pytest.mark.parametrize("answer", ANSWERS_TO_A_FAILED_SYNC)
def test_a_right_answer_to_a_failed_sync_is_not_blamed(answer):
    patches = (
        power.example("os.fsync(fd)", ANSWERS_TO_A_FAILED_SYNC[answer]),
        power.example(
            "def _store(self, path, data):\n", "def _store(self, path, data):\n        whole = data\n"
        ),
    )
    assert not sweep_of(mutant(f"rotating-{answer.replace(' ', '-')}", "", "", *GZIP, *patches))
