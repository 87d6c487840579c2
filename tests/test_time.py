"""The rules of time: no alarm for correct designs, and the verdicts on real loggers that rotate daily."""

import json

import pytest
from commands import quick_check, runs_in, verdicts

from tailproof.check import Plan, Subject, check
from tailproof.loggers import ADAPTER
from tailproof.mutants.timed import DESIGNS
from tailproof.properties.machine import Bench, explore
from tailproof.spec.scenario import Scenario
from tailproof.variants import VARIANTS, play


@pytest.mark.parametrize("design", DESIGNS)
def test_no_alarm_for_a_correct_design(design):
    subject = Subject(profile="rotating", package=DESIGNS[design].package())
    result = check(subject, Plan(budget=1, hazards=("clock",)))
    assert not result.error and not result.tally.findings
    assert result.tally.checks.keys() & {"rotating.period", "rotating.age"}
    with subject.start() as simulation:
        explore(Bench(simulation, VARIANTS["rotating", "clock"]), seed=0, examples=5)


def test_a_tear_on_a_later_day_is_excused_although_no_writer_has_seen_that_day():
    emit, a_day = {"do": "emit", "count": 2}, {"do": "wait", "ms": 86_400_000}
    steps = [emit, {"do": "flush"}, {"do": "kill"}, a_day, {"do": "tear"}, emit]
    with Subject((*ADAPTER, "tailproof+daily")).start() as simulation:
        run = play(simulation, Scenario("rotating", {"maxBytes": 1000, "keep": 3}, steps))
    assert run.faults_fired == 2 and not run.judge.failures


@pytest.mark.parametrize(("module", "verdict"), [("logging", "fail"), ("tailproof.reference", "pass")])
@pytest.mark.usefixtures("only_verdicts")
def test_two_processes_on_a_daily_log(module, verdict, tmp_path):
    handler = {"class": f"{module}.handlers.TimedRotatingFileHandler", "filename": "shop.log"}
    handlers = {"file": handler | {"when": "midnight", "backupCount": 7}}
    config = tmp_path / "daily.json"
    config.write_text(json.dumps({"version": 1, "root": {"handlers": ["file"]}, "handlers": handlers}))
    quick_check(tmp_path, "--logger", config, "--with=peers", "--rule=peers.newest")
    assert verdicts(runs_in(tmp_path / "report.json")[0])["peers.newest"] == verdict
