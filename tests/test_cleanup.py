"""However a check ends, it leaves no process and no scratch directory."""

import json
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest
from support import SHORTCUTS

ADAPTER = f'"{sys.executable}" -m tailproof adapter sink; exit'  # a grandchild, under a shell


def eventually(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


def left_behind(scratch):
    """Every process of the run has inherited its TMPDIR."""
    processes = psutil.process_iter(["environ"])
    return [each for each in processes if (each.info["environ"] or {}).get("TMPDIR") == str(scratch)]


def heed_ctrl_c():
    """A shell starts a background job, which these tests may be, with SIGINT ignored."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def start(tmp_path, *arguments, tailproof=("-m", "tailproof")):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    command = [sys.executable, *tailproof, "check", "--json", "report.json", *arguments]
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "start_new_session": True}
    return subprocess.Popen(
        command, cwd=tmp_path, env=os.environ | {"TMPDIR": str(scratch)}, preexec_fn=heed_ctrl_c, **options
    ), scratch


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda each: each.name)
def test_a_signal_leaves_nothing(tmp_path, stop):
    process, scratch = start(tmp_path, "--budget", "600", "-j", "2", "--", "sh", "-c", ADAPTER)
    with process:
        eventually(lambda: len({path.parents[2] for path in _session_files(scratch)}) == 2)
        os.killpg(process.pid, stop)
        assert b"Traceback" not in process.communicate(timeout=60)[1]
    if stop == signal.SIGKILL:
        eventually(lambda: not left_behind(scratch) and not list(scratch.iterdir()))
    else:
        assert process.returncode == 130
        assert (left_behind(scratch), list(scratch.iterdir())) == ([], [])
        assert json.loads((tmp_path / "report.json").read_text())["runs"][0]["complete"] is False


def _session_files(scratch):
    try:
        return list(scratch.glob("*/*/logs/*.ndjson"))
    except OSError:  # a scenario ended while we looked
        return []


def test_a_hung_target_gets_a_verdict_and_leaves_nothing(tmp_path):
    hanging = [sys.executable, "-m", "tailproof.mutants", "sink-retries-for-ever"]
    process, scratch = start(tmp_path, "--budget", "0", "-j", "1", "--", *hanging, tailproof=[SHORTCUTS])
    process.communicate(timeout=300)
    assert process.returncode == 1
    rules = json.loads((tmp_path / "report.json").read_text())["runs"][0]["rules"]
    verdicts = {rule["id"]: rule["verdict"] for rule in rules}
    assert (verdicts["common.no-hang"], verdicts["sink.cap"]) == ("fail", "pass")
    assert (left_behind(scratch), list(scratch.iterdir())) == ([], [])
    assert {path.name for path in tmp_path.iterdir()} == {"report.json", "scratch", "tailproof-out"}
