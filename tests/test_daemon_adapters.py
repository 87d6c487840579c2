"""Daemons as processes on real files: correct ones raise no alarm, and faulty ones are caught."""

import sys
from collections import Counter

import pytest
from support import ROOT, need

from tailproof.check import Plan, Subject, check
from tailproof.mutants import named
from tailproof.spec.book import rules_of
from tailproof.spec.scenario import Scenario, load
from tailproof.variants import fixture_paths, fixtures, play

RULES = {rule.id for rule in rules_of("daemon")}
NEED_A_FEATURE = {"common.ledger", "daemon.access", "daemon.setting", "daemon.flags"}
MUTANT = (sys.executable, "-m", "tailproof.mutants")
BARE_MUTANT = (sys.executable, str(ROOT / "tests/subjects/bare_mutant.py"))


def free_daemon(freedoms):
    return (need("node"), str(ROOT / "tests/subjects/free_daemon.js"), *freedoms.split())


def fixtures_named(*words):
    return [load(path) for path in fixture_paths("daemon") if any(word in path.name for word in words)]


def exercised(command, scenarios, injector="seccomp"):
    """The rules that the scenarios exercise. None may be broken."""
    checks = Counter()
    with Subject(command, injector=injector).start() as target:
        for scenario in scenarios:
            judge = play(target, scenario).judge
            if judge.failures and all(failure.timing for failure in judge.failures.values()):
                judge = play(target, scenario).judge  # as in a check, such a failure counts if it recurs
            assert not judge.failures, scenario.dumps()
            checks += judge.checks
    return set(checks)


def verdicts(*command):
    result = check(Subject(command, injector="seccomp"), Plan(budget=0))
    assert not result.error
    return {each.rule.id: each.verdict for each in result.rules()}


def test_the_node_example_passes_with_every_rule_exercised():
    assert verdicts(need("node"), str(ROOT / "adapters/node/daemon-adapter.js")) == dict.fromkeys(
        RULES, "pass"
    )


def test_the_reference_passes_behind_its_adapter_with_every_rule_exercised():
    assert verdicts(sys.executable, "-m", "tailproof", "adapter", "daemon") == dict.fromkeys(RULES, "pass")


def test_a_daemon_without_features_is_taken_to_its_real_limits():
    command = free_daemon("no-features buffered timer drain fetch vendor")
    assert exercised(command, fixtures("daemon")) == RULES - NEED_A_FEATURE


def test_no_alarm_for_a_daemon_that_uses_other_freedoms():
    command = free_daemon("replace key-order with-next keep-alive chunked abandon")
    # The real limits cost the most, and the test above has reached them.
    scenarios = [load(path) for path in fixture_paths("daemon") if "default" not in path.name]
    assert exercised(command, scenarios) == RULES


def test_no_alarm_under_the_portable_injector():
    scenarios = fixtures_named("resets", "short-writes", "read-only", "off-and-on", "fifo", "dripping")
    found = exercised(free_daemon("async-file"), scenarios, "portable")
    assert found >= {"daemon.cap", "daemon.counters", "daemon.export-discard", "daemon.special-files"}


def test_a_closed_daemon_is_not_judged_by_a_file_placed_after_it():
    steps = [{"do": "emit"}, {"do": "place"}, {"do": "emit", "late": True}]
    assert "daemon.private" in exercised(free_daemon(""), [Scenario("daemon", {"daemonWide": True}, steps)])


def test_the_discard_is_judged_although_export_starts_later_than_a_deadline():
    steps = fixtures_named("off-and-on")[0].steps[:-1]
    scenario = Scenario("daemon", {"collector": "plain", "deadlineMs": 1000}, steps)
    assert "daemon.export-discard" in exercised(free_daemon("slow-timer"), [scenario])


@pytest.mark.parametrize("server", [MUTANT, BARE_MUTANT], ids=["all-features", "no-features"])
@pytest.mark.parametrize(
    ("name", "fixture"),
    [
        ("daemon-short-write-unnoticed", "short-writes"),
        ("daemon-keeps-queue-when-off", "off-and-on"),
        ("daemon-fifo-blocks", "fifo"),
        ("daemon-empties-hard-link", "hard-link"),
        ("daemon-token-in-report", "echo-secrets"),
    ],
)
def test_a_fixed_scenario_charges_the_fault_to_its_rule_alone(name, fixture, server):
    with Subject((*server, name), injector="seccomp").start() as target:
        assert play(target, fixtures_named(fixture)[0]).judge.failures.keys() == {named(name).rule}
