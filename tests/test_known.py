from xml.etree import ElementTree

import pytest
from commands import class_adapter, quick_check, runs_in, verdicts
from support import ROOT

from tailproof.check import Finding, Plan, Result, Subject
from tailproof.report import known
from tailproof.report.outcome import Outcome
from tailproof.spec.rules.checks import Failure
from tailproof.spec.scenario import Scenario

LOOSE_SINK = class_adapter("sink", f"{ROOT}/tests/subjects/loose_sink.py:LooseSink")


@pytest.mark.usefixtures("only_verdicts")
def test_a_file_written_from_a_run_makes_the_next_run_pass_and_a_stale_entry_is_reported(tmp_path):
    file = tmp_path / "known.txt"
    rules = ["--rule=sink.cap", "--rule=sink.header"]
    assert quick_check(tmp_path, *rules, "--write-known", file, "--", *LOOSE_SINK).exit_code == 1
    assert known.load(file) == {"sink.cap"}

    file.write_text(file.read_text() + "sink.header\nsink.tidy\n")
    result = quick_check(tmp_path, *rules, "--known", file, "--write-known", file, "--", *LOOSE_SINK)
    (run,) = runs_in(tmp_path / "report.json")
    assert result.exit_code == 0
    assert verdicts(run) == {"sink.cap": "known", "sink.header": "pass"}
    assert [rule["id"] for rule in run["rules"] if rule.get("stale")] == ["sink.header"]
    assert "stale: sink.header" in result.stdout
    skipped = ElementTree.parse(tmp_path / "report.junit").iter("skipped")
    assert [mark.get("message").split(":")[0] for mark in skipped] == ["known failure", "stale", "cut short"]
    assert known.load(file) == {"sink.cap", "sink.tidy"}  # sink.tidy was not judged, so it stays


def result(passed=(), broken=(), profile="sink", shard=(1, 1), **ending):
    made = Result(Subject(), Plan(shard=shard), "name", profile, "simulated", **ending)
    made.tally.checks.update([*passed, *broken])
    for rule in broken:
        made.tally.findings[rule] = Finding(Failure(rule, 0, "", ""), Scenario(profile, {}, []), 0)
    return made


@pytest.mark.parametrize(
    ("results", "stale"),
    [
        ([result(passed=["common.no-leak"])], True),
        ([result(passed=["sink.cap"])], False),
        ([result(passed=["common.no-leak"], shard=(1, 2))], False),
        ([result(passed=["common.no-leak"], interrupted=True)], False),
        ([result(passed=["common.no-leak"]), result(broken=["common.no-leak"], profile="mirror")], False),
    ],
)
def test_only_a_whole_check_that_passes_a_rule_makes_it_stale_and_only_strict_fails_on_that(results, stale):
    listed = frozenset({"common.no-leak"})
    assert Outcome(listed, False, results).stale == (listed if stale else set())
    assert not Outcome(listed, False, results).failed
    assert Outcome(listed, True, results).failed == stale


def test_a_known_failure_excuses_no_other():
    assert Outcome(frozenset({"sink.cap"}), False, [result(broken=["sink.cap", "sink.tail"])]).failed


def test_a_file_from_any_editor_is_read(tmp_path):
    (tmp_path / "known").write_bytes("\ufeffsink.cap\r\n\r\n# é\r\n\t sink.tail  # soon\r\nsink.cap".encode())
    assert known.load(tmp_path / "known") == {"sink.cap", "sink.tail"}


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (None, "No such file"),
        (b"# first\nsink.capp\n", "known:2: 'sink.capp' is not a rule id. Did you mean sink.cap?"),
        (b'["sink.cap", "sink.tail", "sink.trim"]', "one id a line"),
        (b"\x1b[2J", r"'\x1b[2J' is not a rule id"),
        ("sink.cap".encode("utf-16"), "UTF-8"),
        (b"#" * 2_000_000, "too large"),
    ],
    ids=["absent", "misspelt", "json", "control", "utf-16", "huge"],
)
def test_a_damaged_file_gives_no_verdict(tmp_path, data, cause):
    if data:
        (tmp_path / "known").write_bytes(data)
    result = quick_check(tmp_path, "--known", tmp_path / "known")
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr
