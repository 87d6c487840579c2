"""The checker's own trouble is exit status 2 and one message, in the report files too."""

import json
import os
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from commands import quick_check

from tailproof.check.triage import Triage
from tailproof.spec.validation import validator

MUTE_SINK = ["--rule=sink.tail", "--", sys.executable, "-m", "tailproof.mutants", "sink-mute-at-the-cap"]


def assert_no_verdict(folder, status, stderr, cause):
    assert status == 2, stderr
    assert stderr.startswith("tailproof: ") and stderr.count("\n") == 1 and cause in stderr
    report = json.loads((folder / "report.json").read_text())
    validator("report.json").validate(report)
    assert report["verdict"] == "no-verdict" and cause in report["error"]
    assert cause in ElementTree.parse(folder / "report.junit").find(".//error").text


def in_a_process(folder, *words, stdout=subprocess.PIPE, **environment):
    options = ["--budget=0", "-j1", "--json=report.json", "--junit=report.junit"]
    command = [sys.executable, "-m", "tailproof", "check", *options, *words]
    streams = {"stdout": stdout, "stderr": subprocess.PIPE, "encoding": "latin-1"}
    return subprocess.run(command, cwd=folder, env=os.environ | environment, **streams)


def test_a_stdout_that_nobody_reads(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as stdout:
        done = in_a_process(tmp_path, "--rule=sink.cap", stdout=stdout)
    assert_no_verdict(tmp_path, done.returncode, done.stderr, "cannot write to stdout")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has /dev/full")
def test_a_full_stdout(tmp_path):
    with open("/dev/full", "w") as stdout:
        done = in_a_process(tmp_path, "--rule=sink.cap", stdout=stdout)
    assert_no_verdict(tmp_path, done.returncode, done.stderr, "No space left")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_temp_directory_whose_name_is_not_utf8(tmp_path):
    directory = tmp_path / os.fsdecode(b"caf\xe9")
    directory.mkdir()
    done = in_a_process(tmp_path, *MUTE_SINK, TMPDIR=str(directory))
    assert_no_verdict(tmp_path, done.returncode, done.stderr, "is not UTF-8")


def test_text_that_the_terminals_encoding_lacks_is_escaped(tmp_path):
    done = in_a_process(tmp_path, "--out=\u65e5", *MUTE_SINK, PYTHONIOENCODING="latin-1")
    assert (done.returncode, done.stderr) == (1, "")
    assert r"\u65e5/sink.tail.json" in done.stdout


def test_a_failure_that_cannot_be_saved_is_still_shown(tmp_path):
    (tmp_path / "file").touch()
    done = quick_check(tmp_path, f"--out={tmp_path}/file/out", *MUTE_SINK)
    assert_no_verdict(tmp_path, done.exit_code, done.stderr, "cannot write")
    assert "sink.tail (MUST)" in done.stdout


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--rule=nothing"], "no rule matches"),
        (["--", "./absent"], "cannot run"),
        (["--corpus=absent"], "No such"),
    ],
)
def test_a_check_that_cannot_begin(tmp_path, words, cause):
    done = quick_check(tmp_path, *words)
    assert_no_verdict(tmp_path, done.exit_code, done.stderr, cause)


def test_an_unexpected_exception(tmp_path, monkeypatch):
    monkeypatch.setattr(Triage, "take", lambda *_: 1 / 0)
    done = quick_check(tmp_path)
    assert_no_verdict(tmp_path, done.exit_code, done.stderr, "internal error at test_trouble.py")


def test_an_unexpected_exception_in_a_worker(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import sys\n"
        "if 'worker.work' in sys.orig_argv[-1]:\n"
        "    from tailproof.check.triage import Triage\n"
        "    Triage.take = lambda *_: 1 / 0\n"
    )
    path = os.pathsep.join([str(tmp_path), *sys.path])
    done = in_a_process(tmp_path, "-j2", "--rule=sink.cap", PYTHONPATH=path)
    assert_no_verdict(tmp_path, done.returncode, done.stderr, "ZeroDivisionError")
