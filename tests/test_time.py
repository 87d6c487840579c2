"""The rules of time: no alarm for correct designs, and the verdicts on real loggers that rotate daily."""

import json

import pytest
from commands import quick_check, runs_in, verdicts

from tailproof.check import Plan, Subject, check
from tailproof.mutants.timed import DESIGNS
from tailproof.properties.machine import Bench, explore
from tailproof.variants import VARIANTS


@pytest.mark.parametrize("design", DESIGNS)
def test_no_alarm_for_a_correct_design(design):
    subject = Subject(profile="rotating", package=DESIGNS[design].package())
    result = check(subject, Plan(budget=1.5, hazards=("clock",)))
    assert not result.error and not result.tally.findings
    assert result.tally.checks.keys() & {"rotating.period", "rotating.age"}
    with subject.start() as simulation:
        explore(Bench(simulation, VARIANTS["rotating", "clock"]), seed=0, examples=5)


@pytest.mark.parametrize(("module", "verdict"), [("logging", "fail"), ("tailproof.reference", "pass")])
def test_two_processes_on_a_daily_log(module, verdict, tmp_path):
    handler = {"class": f"{module}.handlers.TimedRotatingFileHandler", "filename": "shop.log"}
    handlers = {"file": handler | {"when": "midnight", "backupCount": 7}}
    config = tmp_path / "daily.json"
    config.write_text(json.dumps({"version": 1, "root": {"handlers": ["file"]}, "handlers": handlers}))
    quick_check(tmp_path, "--logger", config, "--with=peers", "--rule=peers.newest")
    assert verdicts(runs_in(tmp_path / "report.json")[0])["peers.newest"] == verdict
