"""With no fault armed, a program gets the same results, offsets, errors and files as without the injector."""

import hashlib
import itertools
import json
import os
import signal
import subprocess
import sys
import time
from importlib.util import find_spec

import pytest
from support import ROOT, lacking

from tailproof.faults.disk import Disk
from tailproof.faults.gate import Gate
from tailproof.faults.loop import Loop
from tailproof.faults.seccomp.supervisor import SeccompChild
from tailproof.spec.history import Call

SUBJECTS = ROOT / "tests/subjects"


def place(tmp_path, name):
    """A disk, and the start of a command that works in its directory."""
    disk = Disk(str(tmp_path / name))
    disk.make_dir()
    return disk, ["env", "-C", disk.dir, f"TMPDIR={disk.dir}"]


def unsupervised(tmp_path, *command):
    disk, start = place(tmp_path, "plain")
    os.mkdir(f"{disk.root}/outside")
    done = subprocess.run([*start, *command], capture_output=True, timeout=600)
    return done.returncode, done.stdout, disk


def supervised(tmp_path, *command, fast=False):
    """Also the calls that were recorded. `fast` takes the short cuts of a sweep."""
    disk, start = place(tmp_path, "watched")
    os.mkdir(tmp_path / "beyond")  # truly outside the scratch directory
    os.symlink(tmp_path / "beyond", f"{disk.root}/outside")
    disk.scan()
    loop, records, stdout = Loop(), [], bytearray()
    child = SeccompChild([*start, *command], loop)
    try:
        child.on_stdout, child.on_stderr = stdout.extend, lambda data: None
        child.attach(Gate(disk, lambda name: "log", records.append))
        if fast:
            child.gate.records_looks = False
            child.share_core()
        deadline = time.monotonic() + 600
        while (status := child.exit_status()) is None:
            assert time.monotonic() < deadline
            loop.turn(0.05)
    finally:
        child.kill()
    assert disk.find_unseen_changes() == set()
    return status, bytes(stdout), disk, [record for record in records if isinstance(record, Call)]


def regular(files):
    return {
        name: [file.mode, hashlib.sha1(file.data).hexdigest()]
        for name, file in files.items()
        if file.kind == "file"
    }


def changes(states):
    return [state for state, _ in itertools.groupby([{}, *states])]


@pytest.mark.parametrize("seed", range(int(os.environ.get("TAILPROOF_DIFFERENTIAL_SEEDS", 12))))
@pytest.mark.parametrize("warm", [False, True])
def test_random_file_calls(tmp_path, seed, warm):
    command = sys.executable, "-I", "-S", SUBJECTS / "random_calls.py", str(seed)
    status, stdout, plain_disk = unsupervised(tmp_path, *command)
    watched_status, watched_stdout, disk, calls = supervised(tmp_path, *command, fast=warm)
    log = json.loads(stdout)
    assert (status, watched_status) == (0, 0)
    for watched_step, step in zip(json.loads(watched_stdout), log, strict=True):
        assert watched_step == step
    assert regular(disk.files) == regular(plain_disk.scan())
    # The history has every state that the files went through, and no other.
    assert changes(regular(call.files) for call in calls) == changes(step["files"] for step in log)
    writes = [call for call in calls if call.stored and call.name]
    assert writes
    for call in writes:
        assert call.files[call.name].data[call.offset :][: call.stored] == call.data[: call.stored]


OS_TESTS = (
    "FileTests StatAttributeTests WalkTests FwalkTests MakedirTests RemoveDirsTests LinkTests TestScandir"
)
LOGGING_TESTS = "FileHandlerTest RotatingFileHandlerTest EncodingTest"
CPYTHON_TESTS = {
    "test_fileio": ["test.test_fileio"],
    "test_shutil": ["test.test_shutil"],
    "test_os": [f"test.test_os.{name}" for name in OS_TESTS.split()],
    "test_logging": [f"test.test_logging.{name}" for name in LOGGING_TESTS.split()],
}


@pytest.mark.parametrize("suite", CPYTHON_TESTS)
def test_cpythons_own_file_tests(tmp_path, suite):
    if not (find_spec("test") and find_spec(f"test.{suite}")):
        lacking("CPython's test package")
    command = sys.executable, "-I", SUBJECTS / "cpython_suite.py", *CPYTHON_TESTS[suite]
    outcomes = json.loads(unsupervised(tmp_path, *command)[1])
    _, stdout, _, calls = supervised(tmp_path, *command)
    assert json.loads(stdout) == outcomes
    assert list(outcomes.values()).count("passed") > len(outcomes) / 2
    assert {"open", "write", "unlink"} <= {call.kind for call in calls}


SIGNALS = {
    "the size limit ends it": ("ulimit -f 0; echo x > f", -signal.SIGXFSZ),
    "a broken pipe ends a child": ("(yes; echo $? > f) | true; exit $(cat f)", 128 + signal.SIGPIPE),
    "a handler runs": ("trap 'exit 7' USR1; kill -USR1 $$; exit 1", 7),
    "it stays stopped until continued": (
        "(sleep 0.2; echo 9 > f; while kill -CONT $$; do sleep 0.1; done) >/dev/null 2>&1 &"
        " kill -STOP $$; exit $(cat f)",
        9,
    ),
}


@pytest.mark.parametrize(("script", "status"), SIGNALS.values(), ids=SIGNALS)
def test_signals(tmp_path, script, status):
    assert unsupervised(tmp_path, "sh", "-c", script)[0] == status
    assert supervised(tmp_path, "sh", "-c", script)[0] == status
