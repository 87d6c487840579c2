"""A pass needs evidence, and a report says what it lacks."""

import pytest
from commands import class_adapter, quick_check, runs_in, tailproof, verdicts
from support import ROOT

from tailproof.check import Plan, Subject, check, patience, search
from tailproof.check.evidence import cannot_pass, lack_of_evidence
from tailproof.check.result import Unjudged
from tailproof.engine.run import Run
from tailproof.engine.simulation import Simulation
from tailproof.mutants import named
from tailproof.report.as_json import as_json
from tailproof.report.headline import headline
from tailproof.report.outcome import Outcome
from tailproof.report.wording import left_untried
from tailproof.variants import fixture_paths

ONE_FILE = ROOT / "fixtures/rotating/09-one-file.json"


def awkward(name):
    return class_adapter("rotating", f"{ROOT}/tests/subjects/awkward_logger.py:{name}")


def outcome_of(mutant=None, profile="sink", **options):
    subject = Subject(profile=named(mutant).profile, package=named(mutant).package()) if mutant else None
    plan = Plan(**{"budget": 0, "shrink_seconds": 0, **options})
    result = check(subject or Subject(profile=profile), plan)
    assert not result.error
    return Outcome(plan.known, plan.strict, [result])


def cut_off_one_scenario(monkeypatch, *, below):
    """The sink's scenario with a cap of 30,000 is cut off, unless it gets so much patience."""
    finish = Run.finish

    def finish_or_not(run):
        finish(run)
        if run.first_config == {"maxBytes": 30000} and run.patience < below:
            run.cut_off = "close got no reply"

    monkeypatch.setattr(Run, "finish", finish_or_not)


def test_patience_follows_a_slow_writer_so_that_its_loss_is_found(monkeypatch):
    monkeypatch.setattr(patience, "RULE_BOOK_SECONDS", 0.1)
    plan = Plan(budget=0, rules=("rotating.closed",), shrink_seconds=0)
    result = check(Subject(tuple(awkward("SlowAndLossy"))), plan)
    assert result.patience.after_a_hang >= 3 * 0.6
    assert "rotating.closed" in result.tally.findings
    assert not result.tally.cut_off


def test_a_scenario_that_was_cut_off_is_played_again_with_more_patience(monkeypatch):
    cut_off_one_scenario(monkeypatch, below=patience.GENEROUS_SECONDS)
    outcome = outcome_of()
    assert (outcome.no_verdict, outcome.failed, outcome.results[0].tally.cut_off) == (None, False, 0)


def test_a_scenario_that_is_always_cut_off_leaves_no_verdict_unless_a_rule_fails_the_check(monkeypatch):
    cut_off_one_scenario(monkeypatch, below=float("inf"))
    outcome = outcome_of(known=frozenset({"sink.cap"}))
    assert "could not be played and judged to its end: close got no reply" in outcome.no_verdict
    assert "the end of 1 scenario" in left_untried(outcome)
    assert not outcome.stale
    assert headline(outcome_of("sink-marker-goes-last")).verdict == "FAILED"


def test_a_writer_that_never_goes_quiet_gets_no_verdict_at_once(monkeypatch):
    monkeypatch.setattr(Simulation, "settle", lambda target, patience: False)
    outcome = outcome_of(profile="mirror", budget=600)
    assert "never went quiet" in outcome.no_verdict
    assert outcome.results[0].tally.skipped == len(fixture_paths("mirror"))


def test_refusing_one_config_is_counted_and_refusing_the_plain_one_is_no_verdict(tmp_path):
    done = quick_check(tmp_path, "--", *awkward("RefusesOneFile"))
    assert done.exit_code == 0, done.output
    assert runs_in(tmp_path / "report.json")[0]["refused"] >= 1
    assert "with a refused config" in done.stdout.splitlines()[-2]
    replayed = tailproof("replay", ONE_FILE, "--", *awkward("RefusesOneFile"))
    assert (replayed.exit_code, "refused" in replayed.stderr) == (2, True)

    done = quick_check(tmp_path, "--", *awkward("RefusesSmallCaps"))
    assert (done.exit_code, "refuses" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("field", "value", "cause", "hopeless"),
    [
        ("faults_fired", 0, "no fault fired", False),
        ("calls_faulted", 0, "no fault fired on a file call", False),
        ("refused_bases", [{"maxBytes": 9}], "refuses maxBytes=9, which the fault sweep needs", True),
        ("refused_fixed", [{}] * (len(fixture_paths("sink")) // 4 + 1), "over a quarter", True),
        ("unjudged", [Unjudged("a", "why", timed_out=True)] * 3, "nor could 2 more", True),
    ],
)
def test_each_lack_of_evidence_is_named(field, value, cause, hopeless):
    (result,) = outcome_of().results
    assert not lack_of_evidence(result)
    setattr(result.tally, field, value)
    assert cause in lack_of_evidence(result)
    assert cannot_pass(result.tally, "sink") == hopeless


@pytest.mark.parametrize(
    ("options", "skips"),
    [({}, False), ({"strict": True}, True), ({"strict": True, "known": {"common.torn-tail"}}, False)],
)
def test_fixed_scenarios_are_skipped_for_time_only_if_the_check_fails_anyway(monkeypatch, options, skips):
    monkeypatch.setattr(search, "FIXTURE_SECONDS", 0)
    outcome = outcome_of("sink-glues-to-a-fragment", rules=("common.torn-tail", "sink.cap"), **options)
    assert bool(outcome.results[0].tally.skipped) == outcome.failed == skips


def test_a_hidden_rule_is_neither_passed_nor_stale_and_selecting_it_alone_is_no_pass():
    mutant, hidden, cause = "sink-cleanup-throws", "sink.degrade", "common.no-throw"
    outcome = outcome_of(mutant, known=frozenset({hidden}))
    (rule,) = [each for each in as_json(outcome)["runs"][0]["rules"] if each["id"] == hidden]
    assert (rule["verdict"], rule["hiddenBy"]) == ("not-exercised", cause)
    assert not outcome.stale
    assert f"hidden by a failure of {cause}" in outcome_of(mutant, rules=(hidden, "sink.cap")).no_verdict


def test_single_faults_come_before_pairs_and_the_random_search_and_a_finding_names_its_phase(monkeypatch):
    monkeypatch.setattr(search, "LEAST_SEARCH_SECONDS", 600)
    outcome = outcome_of(
        "sink-needs-a-pair-of-faults", budget=None, rules=(named("sink-needs-a-pair-of-faults").rule,)
    )
    tally = outcome.results[0].tally
    assert [finding.phase for finding in tally.findings.values()] in (["pairs"], ["random"])
    assert tally.sweep.points_tried == tally.sweep.points > 0


def test_a_deadlock_is_a_hang_even_if_it_never_recurs(tmp_path, monkeypatch):
    monkeypatch.setenv("HUNG", str(tmp_path / "hung"))
    done = quick_check(tmp_path, "--rule=common.no-hang", "--", *awkward("HangsOnce"))
    (run,) = runs_in(tmp_path / "report.json")
    assert (done.exit_code, verdicts(run)) == (1, {"common.no-hang": "fail"})
    assert not run["rules"][0]["recurs"]
