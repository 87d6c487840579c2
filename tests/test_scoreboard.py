"""The scoreboard's pages are those of the stored results, and a cell never says more than they do."""

import json
import re
import sys

import pytest
from support import ROOT

from tailproof.loggers.manifest import names
from tailproof.report import known
from tailproof.spec.book import rules_of

sys.path.insert(0, str(ROOT / "scoreboard"))

import checks
import pages
from standing import Standing, measured

FAILED = {"verdict": "fail"}


def test_the_pages_are_current_and_their_links_lead_somewhere():
    rendered = pages.pages()
    assert set(rendered) == {ROOT / "docs/scoreboard.md", *ROOT.glob("docs/scoreboard/*")}
    for path, text in rendered.items():
        assert path.read_text() == text, "run: python scoreboard/make.py --check none --no-confirm"
        for link in re.findall(r"\]\(([^)#]+)", text):
            assert (path.parent / link).exists(), link


def test_each_logger_has_a_row():
    assert set(names()) <= set(measured())


def test_each_row_names_a_version():
    for logger in measured():
        assert re.search(r"\d\.\d", checks.stored(logger, "plain")["name"]), logger


def test_the_known_failures_are_those_of_the_plain_check():
    for logger in measured():
        rules = checks.stored(logger, "plain")["rules"]
        failed = {rule for rule, found in rules.items() if found["verdict"] == "fail"}
        assert known.load(checks.RESULTS / logger / "known.txt") == failed, logger


@pytest.mark.parametrize(
    ("logger", "concern", "rules", "more", "expected"),
    [
        ("stdlib", "size", {}, {}, "kept"),
        ("stdlib", "size", {"rotating.cap": FAILED}, {}, "**broken**: cap†"),
        ("stdlib", "size", {"rotating.cap": {"verdict": "not-exercised"}}, {}, "partly tried"),
        (
            "stdlib",
            "size",
            {"rotating.cap": {"verdict": "not-exercised", "hiddenBy": "x"}},
            {},
            "hidden",
        ),
        ("stdlib", "size", {}, {"incomplete": "no fault fired"}, "no verdict"),
        (
            "stdlib",
            "records",
            {"rotating.cap": {"verdict": "not-exercised", "hiddenBy": "x"}},
            {"incomplete": "rotating.cap is hidden by a failure of x, which --rule leaves out"},
            "kept",
        ),
        ("stdlib", "size", {}, {"skipped": 1}, "no verdict"),
        ("stdlib", "memory", {}, {}, "untried"),
        ("stdlib", "peers", {"peers.cap": FAILED}, {}, "not promised: cap† (0%)"),
        ("concurrent-log-handler", "peers", {"peers.cap": FAILED}, {}, "**broken**: cap† (0%)"),
        ("rotatelogs", "records", {"common.whole-lines": FAILED}, {}, "not promised: whole-lines†"),
    ],
)
def test_what_a_cell_says(tmp_path, monkeypatch, logger, concern, rules, more, expected):
    passed = {rule.id: {"verdict": "pass"} for rule in rules_of("rotating", ["peers"])}
    sweeps = {"plain": {"points": 8, "pointsTried": 2}, "peers": {"points": 0, "pointsTried": 0}}
    (tmp_path / logger).mkdir()
    summary = {"rules": passed | rules, "sweeps": sweeps, "skipped": 0, **more}
    (tmp_path / logger / "summary-plain.json").write_text(json.dumps(summary))
    monkeypatch.setattr(checks, "RESULTS", tmp_path)
    assert pages.cell(Standing(logger), concern) == expected


def test_a_failure_that_only_a_script_has_seen_is_not_shown_as_kept(monkeypatch):
    monkeypatch.setattr("standing.confirmations", lambda logger: {"rotating.keep": "four files"})
    assert "[keep](../scoreboard/confirm/stdlib.rotating.keep.py)" in pages.cell(Standing("stdlib"), "size")
