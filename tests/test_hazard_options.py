"""Asking for hazards, and what a check says of those that it did not try."""

import sys

import pytest
from commands import quick_check, runs_in, tailproof, verdicts

from tailproof.check import Plan, Subject
from tailproof.check.hazards import hazards_for
from tailproof.engine.driver import Hello
from tailproof.spec.errors import NoVerdict

SINK = [sys.executable, "-m", "tailproof", "adapter", "sink"]


def test_a_plain_check_has_no_rule_of_a_hazard_and_names_the_hazards_last(tmp_path):
    done = quick_check(tmp_path, "--rule=sink.cap")
    assert done.exit_code == 0
    assert "the hazards peers, threads and power" in done.stdout.splitlines()[-2]
    assert list(verdicts(runs_in(tmp_path / "report.json")[0])) == ["sink.cap"]


def test_a_hazard_adds_its_rules_and_its_sweep_to_the_report(tmp_path):
    done = quick_check(tmp_path, "--with=power", "--rule=*.cap", "--", *SINK)
    (run,) = runs_in(tmp_path / "report.json")
    assert (done.exit_code, verdicts(run)) == (0, {"sink.cap": "pass", "power.cap": "pass"})
    assert run["hazards"]["power"]["sweep"]["points"] > 0
    assert "the hazards peers and threads" in done.stdout.splitlines()[-2]


@pytest.mark.parametrize(
    ("features", "plan", "tried"),
    [
        ([], Plan(), ()),
        (["power", "outside"], Plan(), ("power",)),
        ([], Plan(hazards=("all",)), ("peers", "power")),
        ([], Plan(rules=("peers.cap",)), ("peers",)),
    ],
)
def test_a_hazard_is_tried_if_it_is_listed_asked_for_or_selected(features, plan, tried):
    with Subject(profile="sink").start() as target:
        target.hello = Hello("sink", "sink", frozenset(features), {})
        assert hazards_for(target, plan) == tried


def test_a_hazard_of_another_profile_is_refused(tmp_path):
    done = tailproof("check", "--with=outside", f"--out={tmp_path}", "--", *SINK)
    assert (done.exit_code, "applies only to these profiles: rotating" in done.stderr) == (2, True)


def test_a_hazard_that_the_injector_cannot_serve_is_no_pass():
    with (
        Subject(tuple(SINK), injector="portable").start() as target,
        pytest.raises(NoVerdict, match="seccomp"),
    ):
        hazards_for(target, Plan(hazards=("power",)))
