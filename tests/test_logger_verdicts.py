"""The `rotating` profile on real loggers, and on correct ones of other designs."""

import shutil
import subprocess
import sys

import pytest
from commands import quick_check, runs_in, verdicts
from free_logger import FREEDOMS
from support import ROOT, SHORTCUTS, need, need_logger

from tailproof.check import Plan, Subject, check
from tailproof.loggers import ADAPTER
from tailproof.properties.machine import Bench, explore
from tailproof.spec.scenario import Scenario
from tailproof.variants import VARIANTS, play

SCOREBOARD = ROOT / "scoreboard"
FREE_LOGGER = (sys.executable, str(ROOT / "tests/free_logger.py"))

# At least one logger of each runtime: the start of the name that it gives, and faults that it must show.
FIELD_CASES = {
    "stdlib": ("RotatingFileHandler (Python 3.", {"rotating.cap", "common.torn-tail"}),
    "loguru": ("loguru 0.8.0", {"rotating.cap", "common.torn-tail"}),
    "concurrent-log-handler": ("concurrent-log-handler 0.9.31", {"common.torn-tail"}),
    "log4js": ("log4js 6.9.1", {"rotating.cap", "common.no-throw", "common.torn-tail"}),
    "rotatelogs": (
        "rotatelogs 2.4.",
        {"rotating.cap", "common.whole-lines", "rotating.keeps-data", "common.torn-tail"},
    ),
    "jul": ("java.util.logging ", {"common.torn-tail"}),
    "spdlog": ("spdlog 1.", {"common.no-throw", "common.torn-tail"}),
    "ruby": ("Logger 1.", {"rotating.recovers", "common.torn-tail"}),
    "lumberjack": ("lumberjack 2.", {"common.torn-tail"}),
}

# lumberjack loses a file if it rotates twice in a millisecond, which only a fast machine does.
RACES = {"lumberjack": ["rotating.newest", "rotating.closed"]}

DESIGNS = [
    "json worker stderr",
    "buffer copy gzip",
    "reuse late grow",
    "block dropped worker",
    "stop timer json",
]


@pytest.mark.parametrize("logger", FIELD_CASES)
@pytest.mark.usefixtures("only_verdicts")
def test_a_real_logger_breaks_the_rules_that_it_is_known_to_and_no_others(tmp_path, monkeypatch, logger):
    need_logger(logger)
    monkeypatch.setattr("tailproof.check.search.HUNG_FIXTURE_SECONDS", 600)  # all of them, on any machine
    version, faults = FIELD_CASES[logger]
    results, known = SCOREBOARD / "results" / logger, tmp_path / "known.txt"
    known.write_text("\n".join([(results / "known.txt").read_text(), *RACES.get(logger, [])]))
    for scenario in results.glob("rotating*.json"):  # some failures take a sweep to find
        shutil.copy(scenario, tmp_path)
    done = quick_check(tmp_path, "--logger", logger, "--known", known)
    assert done.exit_code == 0, done.output
    (run,) = runs_in(tmp_path / "report.json")
    assert run["name"].startswith(version)
    assert faults <= {rule for rule, verdict in verdicts(run).items() if verdict == "known"}


def test_pipe_needs_no_adapter(tmp_path):
    program = [need("rotatelogs"), "-n", "{keep}", "{dir}/app.log", "{cap}B"]
    command = [sys.executable, SHORTCUTS, "pipe", "--files=app.log*", "--retention=instance"]
    options = ["--budget=0", "-j1", "--rule=rotating.*", "--json=report.json"]
    assert subprocess.run([*command, *options, "--", *program], cwd=tmp_path).returncode == 1
    found = verdicts(runs_in(tmp_path / "report.json")[0])
    assert (found["rotating.cap"], found["rotating.keep"]) == ("fail", "pass")


def test_the_designs_use_every_freedom():
    assert {freedom for design in DESIGNS for freedom in design.split()} == FREEDOMS.keys()


@pytest.mark.parametrize("design", DESIGNS)
def test_no_alarm_for_a_correct_logger_of_another_design(design):
    subject = Subject((*FREE_LOGGER, *design.split()))
    result = check(subject, Plan(budget=0))
    assert not result.error and not result.tally.findings
    assert result.tally.checks.keys() >= {
        "rotating.cap",
        "rotating.keep",
        "rotating.newest",
        "rotating.closed",
    }
    failures = []
    with subject.start() as target:
        bench = Bench(
            target,
            VARIANTS["rotating", None],
            raises=False,
            ran=lambda run: failures.extend(run.judge.failures.values()),
        )
        explore(bench, seed=DESIGNS.index(design), examples=7)
    assert not [failure for failure in failures if not failure.timing]


def test_a_piped_program_that_fails_to_start_is_not_blamed_for_staying_down():
    need_logger("svlogd")
    steps = [{"do": "fault"}, {"do": "emit"}, {"do": "heal"}, {"do": "emit", "count": 3, "paced": True}]
    with Subject((*ADAPTER, "svlogd")).start() as target:
        judge = play(target, Scenario("rotating", {"maxBytes": 1000, "keep": 3}, steps)).judge
    assert judge.checks["rotating.recovers"] and not judge.failures


def test_a_short_retry_for_each_record_of_a_burst_is_no_hang():
    need_logger("spdlog")  # it tries each open five times, 10 ms apart
    steps = [{"do": "flush"}, {"do": "read-only"}, {"do": "emit", "count": 100, "gapMs": 86_400_000}]
    with Subject((*ADAPTER, "spdlog+daily")).start() as target:
        run = play(target, Scenario("rotating", {"maxBytes": 1000, "keep": 3}, steps), patience=3)
    assert run.faults_fired > 300 and "common.no-hang" not in run.judge.failures


def test_a_rest_that_never_came_is_not_asked_of_the_next_process(monkeypatch):
    steps = [{"do": "emit"}, {"do": "tear"}, {"do": "emit"}]
    with Subject(profile="rotating").start() as target:
        monkeypatch.setattr(target, "settle", lambda patience: False)
        assert not play(target, Scenario("rotating", {"maxBytes": 1000, "keep": 3}, steps)).judge.failures


@pytest.mark.parametrize("cut", range(1, 7))
def test_a_record_behind_a_cut_is_glued_and_not_lost(cut):
    """Cut by two bytes, `R1(x)1R` lacks just the letter with which the next record begins."""
    loss = {"do": "lose-power", "unsynced": "cut", "keep": -cut}
    steps = [{"do": "flush"}, {"do": "write-back"}, {"do": "emit"}, loss, {"do": "emit"}]
    with Subject((*ADAPTER, "stdlib")).start() as target:
        judge = play(target, Scenario("rotating", {"maxBytes": 1000, "keep": 3}, steps)).judge
    assert judge.checks["power.recovers"] and judge.failures.keys() == {"power.own-lines"}


def test_svlogd_is_not_blamed_for_the_settings_that_went_with_its_directory():
    need_logger("svlogd")
    steps = [{"do": "emit"}, {"do": "remove-dir"}, {"do": "reopen"}, {"do": "emit", "bytes": 400, "count": 9}]
    with Subject((*ADAPTER, "svlogd")).start() as target:
        judge = play(target, Scenario("rotating", {"maxBytes": 1000, "keep": 3}, steps)).judge
    assert judge.checks["outside.cap"] and not judge.failures
