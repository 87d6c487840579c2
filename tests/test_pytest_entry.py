import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from commands import tailproof
from support import ROOT

from tailproof.testing import conformance

SUITE = """
import sys

from mine.loose_sink import LooseSink
from tailproof.testing import conformance

QUICK = dict(profile="sink", budget=0, options=["-j1"])
RULES = ["sink.cap", "sink.header", "sink.oversize", "common.no-leak", "common.ledger"]
test_class = conformance(LooseSink, rules=RULES, known="known.txt", **QUICK)
test_logger = conformance(logger="stdlib", rules=["rotating.cap"], budget=0, options=["-j1"])

COUNTS_ITS_STARTS = "open('starts', 'a').write('x'); raise SystemExit('out of order')"
test_broken = conformance([sys.executable, "-c", COUNTS_ITS_STARTS], rules=["sink.o*"], **QUICK)
"""


def test_a_few_lines_give_a_test_for_each_rule_from_one_check_under_xdist(tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/__init__.py").touch()
    shutil.copy(ROOT / "tests/subjects/loose_sink.py", tmp_path / "mine")
    (tmp_path / "test_mine.py").write_text(SUITE)
    (tmp_path / "known.txt").write_text("sink.oversize\n")
    command = [sys.executable, "-m", "pytest", "-n2", "--junitxml=result.xml", f"--basetemp={tmp_path}/temp"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert done.returncode == 1, done.stdout

    cases = {case.get("name"): case for case in ElementTree.parse(tmp_path / "result.xml").iter("testcase")}
    assert {name: [mark.get("type", mark.tag) for mark in case] for name, case in cases.items()} == {
        "test_class[sink.cap]": ["failure"],
        "test_class[sink.header]": [],
        "test_logger[rotating.cap]": ["failure"],
        "test_class[sink.oversize]": ["pytest.xfail"],
        "test_class[common.no-leak]": ["pytest.xfail"],
        "test_class[common.ledger]": ["pytest.skip"],
        "test_class[sweep]": ["pytest.skip"],
        "test_logger[sweep]": ["pytest.skip"],
        **{
            f"test_broken[{name}]": ["failure"]
            for name in ("sink.one-marker", "sink.order", "sink.oversize", "sink.one-file", "sweep")
        },
    }
    assert "tailproof replay " in cases["test_class[sink.cap]"][0].text
    assert "rotating.cap (MUST)" in cases["test_logger[rotating.cap]"][0].text
    assert "tailproof.reference.handlers.Rot" in cases["test_logger[rotating.cap]"][0].text
    assert "cut short: the check tried only 0 of " in cases["test_class[sweep]"][0].get("message")
    assert "tailproof: passed, but cut short" in done.stdout
    assert "out of order" in cases["test_broken[sink.order]"][0].text
    assert (tmp_path / "starts").read_text() == "x"


def test_mistakes_show_when_the_test_is_made():
    class Local:
        pass

    with pytest.raises(ValueError, match="profile must be"):
        conformance(["adapter"], profile="sync")
    with pytest.raises(ValueError, match="no rule of the sink profile"):
        conformance(["adapter"], profile="sink", rules=["mirror.*"])
    with pytest.raises(TypeError, match="lists"):
        conformance("node adapter.mjs", profile="sink")
    with pytest.raises(ValueError, match="outside any function"):
        conformance(Local, profile="sink")


@pytest.mark.parametrize(
    ("reference", "cause"),
    [
        ("Sink", "MODULE:CLASS"),
        ("no_such_module:Sink", "No module named 'no_such_module'"),
        ("json:Sink", "has no attribute 'Sink'"),
        ("no_such_file.py:Sink", "there is no file"),
    ],
)
def test_a_class_that_cannot_be_loaded_gives_no_verdict(monkeypatch, reference, cause):
    monkeypatch.setattr(sys, "path", list(sys.path))
    result = tailproof("adapter", "sink", "--class", reference)
    assert result.exit_code == 2
    assert cause in result.stderr
