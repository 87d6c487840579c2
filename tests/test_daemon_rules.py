"""Edges of the daemon's rules, on variants of the reference in this process."""

from typing import get_args

import pytest

from tailproof.drivers import Subject
from tailproof.mutants import Patch, mutant, named
from tailproof.spec.history import CallKind, File, Hindered, Overheard, Quiet, Request, Rest, Setting
from tailproof.spec.rules.daemon import RULES
from tailproof.spec.rules.judge import Judge
from tailproof.spec.scenario import Scenario
from tailproof.spec.steps import parse_step
from tailproof.variants import fixtures, play

EXPORTING = {"daemonWide": True, "collector": "plain", "deadlineMs": 100, "maxBytes": 600}
SETTING_ON = {"do": "setting", "on": True}


def broken(variant, config, *steps):
    with Subject(profile="daemon", package=variant and variant.package()).start() as target:
        return set(play(target, Scenario("daemon", config, list(steps))).judge.failures)


@pytest.mark.parametrize("answer", ["flood", "flood-chunked"])
@pytest.mark.parametrize(("mebibytes", "rules"), [(4, set()), (5, {"daemon.export-failure"})])
def test_a_client_may_read_as_much_of_a_response_as_otlp_recommends(answer, mebibytes, rules):
    patch = Patch("post", "1024 * 1024", f"{mebibytes} * 1024 * 1024")
    variant = mutant(f"daemon-reads-{mebibytes}-mib", "daemon.export-failure", "Another limit.", patch)
    steps = SETTING_ON, {"do": "collector", "answer": answer}, {"do": "emit"}, {"do": "await-export"}
    assert broken(variant, EXPORTING, *steps, {"do": "wait", "ms": 50}, {"do": "flush"}) == rules


def test_a_proxy_that_hears_only_other_traffic_shows_nothing():
    never_exports = mutant(
        "daemon-only-fetches-through-the-proxy",
        "daemon.endpoint",
        "It asks the proxy for another host, as a toolchain may, and exports nothing.",
        *named("daemon-uses-a-proxy").patches,
        Patch("post", "HTTPConnection(url.netloc)", "HTTPConnection('toolchain.invalid')"),
    )
    scenario = Scenario("daemon", {"daemonWide": True}, [{"do": "eavesdrop", "on": "proxy"}])
    for package, is_judged in (None, True), (never_exports.package(), False):
        records = []
        with Subject(profile="daemon", package=package).start() as target:
            assert not play(target, scenario, listener=records.append).judge.failures
        assert any(isinstance(record, Overheard) for record in records) == is_judged


def test_an_answer_may_run_out_while_two_requests_are_open():
    two_open = SETTING_ON, {"do": "collector", "answer": "stall"}, {"do": "emit"}, {"do": "emit"}
    once = {"do": "collector", "answer": "status-500", "times": 1}
    assert broken(named("daemon-two-senders"), EXPORTING, *two_open, once) == {"daemon.export-bounds"}


def test_a_hole_counts_against_the_cap_and_is_no_whole_line():
    steps = {"do": "emit", "count": 4}, {"do": "flush"}
    rules = broken(named("daemon-reset-leaves-a-hole"), {"daemonWide": True, "maxBytes": 600}, *steps)
    assert "common.whole-lines" in rules and "daemon.cap" in rules


@pytest.mark.parametrize(
    ("data", "rules"),
    [
        (b'{"name":"ses', set()),
        (b'{"name":"ses\n', set()),
        (b'{"name":"ses\0\0', {"common.whole-lines"}),
        (b"\0\0\0\n", {"common.whole-lines"}),
        (b"garbage\n", {"common.whole-lines"}),
    ],
)
def test_an_unseen_short_write_excuses_only_the_start_of_a_line(data, rules):
    judge = Judge(RULES, Setting(frozenset(), {}, sees_calls=False, in_process=False))
    files = {"trace.jsonl": File(1, "file", len(data), 0o600, data)}
    judge.see(Request("open", {"config": {"daemonWide": True}}, 0))
    judge.see(Request("setting", {"openTelemetry": False}, 0))
    for record in Hindered("size-limit"), Quiet(files, 0, 1), Rest(files, None, False, None):
        judge.see(record)
    assert set(judge.failures) == rules


@pytest.mark.parametrize("call", get_args(CallKind))
@pytest.mark.parametrize(
    "ending", [{"do": "release"}, {"do": "release", "errno": "EIO"}, {"do": "close"}, {"do": "kill"}]
)
def test_no_alarm_when_any_call_is_held_for_many_deadlines(call, ending):
    stalled = SETTING_ON, {"do": "collector", "answer": "stall"}, {"do": "emit"}
    held = {"do": "hold", "call": call}, {"do": "emit", "count": 4}, {"do": "wait", "ms": 1000}
    after = ending, {"do": "collector"}, {"do": "emit"}, {"do": "await-export"}, {"do": "flush"}
    assert not broken(None, EXPORTING, {"do": "place", "size": 30, "torn": 9}, *stalled, *held, *after)


@pytest.mark.parametrize(
    ("do", "words"),
    [("setting", "setting on=false"), ("collector", "collector answer=accept"), ("place", "place room=0")],
)
def test_a_bare_step_names_its_fields(do, words):
    assert parse_step("daemon", {"do": do}).describe() == words


def test_no_field_of_a_fixed_scenario_is_lost_in_its_typed_step():
    for written in (step for scenario in fixtures("daemon") for step in scenario.steps):
        step = parse_step("daemon", written)
        for key, value in written.items():
            assert step.as_json().get(key) == value or parse_step("daemon", written | {key: "other"}) != step
