import json
import os
import pty
import subprocess
import sys
from contextlib import suppress
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from commands import quick_check, runs_in, tailproof
from support import ROOT, need

from tailproof.check import Plan, Result, Subject
from tailproof.report import progress
from tailproof.report.plot import plot
from tailproof.report.timeline import Timeline
from tailproof.spec.scenario import Scenario
from tailproof.spec.validation import validator
from tailproof.variants import play

AWKWARD_WORDS = ["$(touch made); 'a' \"b\"", "\x1b[2J\n`touch made`'\\"]
SHOWN = r"""<img src=x onerror="document.title='run'">]]>&[red]\x1b[2J\x07\x00\u202e\ud800$(touch made)"""


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hostile") / "it's $HOME"
    command = [sys.executable, ROOT / "tests/subjects/hostile.py", *AWKWARD_WORDS]
    rules = ["--rule=common.no-[th]*", "--rule=sink.one-file", "--rule=common.ledger"]
    result = quick_check(folder, *rules, f"--html={folder}/report.html", "--", *command)
    assert result.exit_code == 1, result.output
    return folder, result.stdout, list(map(str, command))


def test_the_terminal_shows_a_targets_text_and_obeys_none_of_it(hostile):
    _, stdout, _ = hostile
    assert stdout.startswith(SHOWN)
    assert f"an exception: OSError: {SHOWN}" in stdout
    assert all(line.isprintable() and not line.startswith("PASSED") for line in stdout.split("\n"))
    assert stdout.splitlines()[-1] == "FAILED: 2 MUST rules are broken, and the worst is common.no-throw."


def test_the_replay_command_gives_a_shell_the_same_words(hostile):
    folder, stdout, command = hostile
    rule = runs_in(folder / "report.json")[0]["rules"][0]
    assert f"  replay    {rule['replay']}\n" in stdout
    script = "tailproof() { printf '%s\\0' \"$@\"; }; " + rule["replay"]
    words = subprocess.check_output([need("bash"), "-c", script], cwd=folder, text=True).split("\0")[:-1]
    assert words == ["replay", rule["scenario"], "--", *command]
    assert not (folder / "made").exists()
    replayed = tailproof(*words)
    assert replayed.exit_code == 1
    assert "common.no-throw (MUST)" in replayed.stdout
    assert "\x1b" not in replayed.stdout


def test_the_json_report_matches_its_schema(hostile):
    validator("report.json").validate(json.loads((hostile[0] / "report.json").read_text()))


def test_junit_has_a_case_for_each_rule(hostile):
    suite = ElementTree.parse(hostile[0] / "report.junit").find("testsuite")
    assert suite.get("name").startswith(SHOWN)
    assert [suite.get(key) for key in ("tests", "failures", "skipped", "errors")] == ["5", "2", "2", "0"]
    assert {case.get("name"): [mark.tag for mark in case] for case in suite.iter("testcase")} == {
        "common.no-throw": ["failure"],
        "common.no-hang": [],
        "common.ledger": ["skipped"],
        "sink.one-file": ["failure"],
        "sweep": ["skipped"],
    }
    assert SHOWN in suite.find("testcase/failure").text


def test_the_page_needs_nothing_else_and_a_browser_takes_a_targets_text_for_text(hostile, tmp_path):
    path = hostile[0] / "report.html"
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
    flags += ["--disable-background-networking", "--disable-component-update", f"--user-data-dir={tmp_path}"]
    flags += ["--no-sandbox"] if os.geteuid() == 0 else []
    command = [need("chromium"), *flags, "--dump-dom", path.as_uri()]
    page = Page(subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout)
    names = [tag for tag, _ in page.tags]
    assert "tailproof: FAILED" in page.text
    assert SHOWN in page.text
    assert r"""write <svg onload="document.title='run'">\x1b[2J`touch made`, 3 bytes""" in page.text
    assert (names.count("tr"), names.count("article"), names.count("svg")) == (4, 2, 2)
    assert not {"script", "img", "link", "iframe"} & set(names)
    anchors = {"#" + attributes["id"] for _, attributes in page.tags if "id" in attributes}
    assert {attributes["href"] for _, attributes in page.tags if "href" in attributes} == anchors


def timeline_of(profile, config, *steps):
    timeline = Timeline(profile, config)
    with Subject(profile=profile).start() as target:
        play(target, Scenario(profile, config, list(steps)), listener=timeline.see)
    return timeline


def test_the_plot_follows_sizes_caps_trims_faults_and_kills():
    steps = [
        {"do": "emit", "count": 21},
        {"do": "restart", "config": {"maxBytes": 4000}},
        {"do": "fault", "call": "write", "errno": "ENOSPC"},
        {"do": "emit"},
        {"do": "kill"},
    ]
    timeline = timeline_of("sink", {"maxBytes": 2000}, *steps)
    whole, first_step = plot(timeline, 5), plot(timeline, 1)
    assert [kind for _, kind in whole.marks] == ["trim", "fault", "kill"]
    assert "write a.ndjson, 100 bytes: ENOSPC" in [entry.text for entry in timeline.entries[3] if entry.fault]
    assert [size for _, size in whole.levels] == [4000, 0, 2000]
    assert [kind for _, kind in first_step.marks] == ["trim"]
    name, peak, path = first_step.files[0]
    cap_y, cap = first_step.levels[0]
    assert (name, peak, cap) == ("a.ndjson", 2000, 2000)
    assert f"V{cap_y}" in path


def test_the_plot_marks_each_rotation():
    steps = [{"do": "emit", "bytes": 600}, {"do": "flush"}] * 3
    timeline = timeline_of("mirror", {"maxFileBytes": 1000}, *steps)
    assert [kind for _, kind in timeline.marks] == ["rotation", "rotation"]


def on_a_terminal(folder, **environment):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "tailproof", "check", "--budget=0", "-j1", "--rule=sink.cap"]
    inherited = {key: value for key, value in os.environ.items() if key in ("PATH", "PYTHONPATH")}
    environment = {**inherited, "TERM": "xterm", **environment}
    output = b""
    with subprocess.Popen(command, stdout=theirs, stderr=theirs, cwd=folder, env=environment):
        os.close(theirs)
        with suppress(OSError), open(ours, "rb", buffering=0) as terminal:  # EIO is a terminal's end of file
            while data := terminal.read(4096):
                output += data
    return output.decode()


def test_a_terminal_gets_progress_and_colour(tmp_path):
    output = on_a_terminal(tmp_path)
    assert "\x1b[1;33mPASSED (cut short)" in output
    assert " 0 broken" in output


def test_no_color_is_honoured(tmp_path):
    output = on_a_terminal(tmp_path, NO_COLOR="1")
    assert "PASSED (cut short): 1 rule held" in output
    assert "\x1b[0m" not in output


def test_piped_progress_is_a_plain_line_now_and_then_and_a_notice_comes_once(capsys):
    result = Result(Subject(), Plan(), "name", "sink", "portable", notice="Using the portable injector.")
    with progress.showing_progress() as update:
        for result.seconds in range(0, 70, 5):
            result.seconds_left = 100 - result.seconds
            update(result)
    assert capsys.readouterr() == (
        "",
        "Using the portable injector.\n"
        "sink: about 1 min 10 s left, 0 scenarios, 0 faults, 0 broken\n"
        "sink: about 40 s left, 0 scenarios, 0 faults, 0 broken\n",
    )


def test_a_report_that_cannot_be_written_is_an_error(tmp_path):
    (tmp_path / "file").touch()
    result = quick_check(tmp_path, "--rule=sink.cap", f"--html={tmp_path}/file/report.html")
    assert result.exit_code == 2
    assert "cannot write" in result.stderr
