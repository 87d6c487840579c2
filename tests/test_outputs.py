"""An output option replaces only an empty file or one of its own kind, and leaves no stale report."""

import json
import subprocess
import sys

import pytest
from commands import tailproof

from tailproof.report import files, known

# What the releases wrote, without their middles.
RUN = {"name": "reference", "profile": "sink", "rules": []}
REPORTS = {
    "--json": json.dumps({"format": 1, "runs": [RUN]}, indent=2) + "\n",
    "--junit": "<?xml version='1.0' encoding='utf-8'?>\n"
    '<testsuites name="tailproof" tests="1"><testsuite name="reference"/></testsuites>\n',
    "--html": '\n<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
    "<title>tailproof: PASSED</title>\n</head><body></body>\n</html>",
    "--write-known": known.HEADING + "\n# Its summary.\nsink.cap\n",
}
LOGS = [
    "2026-01-01 started\n",
    "\n",
    "#Version: 1.0\n",
    '{"format": 1, "message": "one event"}\n',
    '{"format": 1, "runs": [{"id": 7}]}\n',
    '<?xml version="1.0"?>\n<log><record/></log>\n',
    '<testsuites name="pytest tests"></testsuites>',
    "<!DOCTYPE html><html><head><title>tailproof is mentioned</title></head></html>",
    "[" * 100_000,
    "\udcff",
]
CANNOT_BEGIN = ("--", "./absent")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("option", REPORTS)
def test_any_other_file_is_kept_also_behind_a_symlink(option, tmp_path):
    (tmp_path / "link").symlink_to("file")
    others = [text for each, text in REPORTS.items() if each != option]
    for text in [*LOGS, *others, REPORTS[option] + "\nand then a record\n"]:
        (tmp_path / "file").write_text(text, errors="surrogateescape")
        for name in "file", "link":
            done = tailproof("check", option, name, *CANNOT_BEGIN)
            assert done.exit_code == 2 and f"{name} exists and is not" in done.stderr
            assert (tmp_path / "file").read_text(errors="surrogateescape") == text


@pytest.mark.parametrize("option", ["--json", "--junit", "--html"])
@pytest.mark.parametrize("name", ["file", "link"])
def test_a_run_without_a_verdict_replaces_an_earlier_report(option, name, tmp_path):
    (tmp_path / "link").symlink_to("file")
    for earlier in "", REPORTS[option], None:  # last, the report that this release wrote
        if earlier is not None:
            (tmp_path / "file").write_text(earlier)
        assert "cannot run" in tailproof("check", option, name, *CANNOT_BEGIN).stderr
        assert "cannot run" in (tmp_path / "file").read_text()
    assert (tmp_path / "link").is_symlink()


def test_the_outputs_of_a_whole_check_are_replaced_by_the_next():
    words = [word for option in REPORTS for word in (option, option[2:])]
    for _ in range(2):
        assert tailproof("check", "--budget=0", "-j1", "--rule=sink.cap", *words).exit_code == 0


@pytest.mark.parametrize(
    "words",
    [
        ["check", "--jobs=many"],
        ["check", "--bogus"],
        ["check", "--logger=stdlib", "--", "cat"],
        ["check", "--junit=app.log"],
        ["check", "--html=new", "--junit=./new"],
        ["pipe", "--files=x", "--", "cat"],
        ["audit", "absent"],
    ],
)
def test_a_usage_error_changes_no_file(words, tmp_path):
    before = {"report": REPORTS["--json"], "app.log": LOGS[0]}
    for name, text in before.items():
        (tmp_path / name).write_text(text)
    done = tailproof(words[0], "--json=report", *words[1:])
    assert done.exit_code == 2 and "Usage:" in done.stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == before


def test_a_list_of_known_failures_may_be_written_by_hand():
    assert files.KNOWN.recognises("sink.cap  # see the ticket\n\nsink.tail\n")
    assert files.KNOWN.recognises(known.dumps(frozenset()))


def test_an_audit_keeps_the_logs_that_a_glob_gave_it(tmp_path):
    for name, text in ("a.log", LOGS[0]), ("b.log", LOGS[0]), ("empty.log", ""):
        (tmp_path / name).write_text(text)
    assert tailproof("audit", "--json", "a.log", "b.log").exit_code == 2
    assert tailproof("audit", "--json", "empty.log", "empty.log", "b.log").exit_code == 2
    assert [(tmp_path / name).read_text() for name in ("a.log", "empty.log")] == [LOGS[0], ""]
    assert tailproof("audit", "--json", "report", "a.log").exit_code == 0
    assert tailproof("audit", "--json", "report", "b.log", "report").exit_code == 0
    assert [run["name"] for run in json.loads((tmp_path / "report").read_text())["runs"]] == ["b.log"]


def test_a_redirected_stdout_is_not_emptied(tmp_path):
    (tmp_path / "ci.log").write_text(LOGS[0])
    words = ["check", "--json=/dev/stdout", "--junit=/dev/null", "--html=/dev/null", *CANNOT_BEGIN]
    with (tmp_path / "ci.log").open("a") as stdout:
        subprocess.run([sys.executable, "-m", "tailproof", *words], stdout=stdout, stderr=subprocess.PIPE)
    first, report = (tmp_path / "ci.log").read_text().split("\n", 1)
    assert (first + "\n", json.loads(report)["verdict"]) == (LOGS[0], "no-verdict")


def test_a_log_that_appears_during_the_run_is_kept(tmp_path):
    done = tailproof("check", "--json=late.log", "--", "sh", "-c", "echo record > late.log")
    assert done.exit_code == 2 and (tmp_path / "late.log").read_text() == "record\n"
