"""The mirror on real files that others change too, and its warnings. Its threads are simulated."""

import copy
import errno
import fcntl
import json
import multiprocessing.util
import os
import shutil
from collections import deque
from types import SimpleNamespace

import pytest
from simulated_threads import simulated

from tailproof.reference import lifetime
from tailproof.reference import mirror as module
from tailproof.reference.mirror import Mirror
from tailproof.reference.mirror_files import Line, SharedFiles, Tally
from tailproof.reference.mirror_plan import NO_DROPS

CAP = 1000


@pytest.fixture
def logs(tmp_path):
    return tmp_path / "new" / "logs"


@pytest.fixture(autouse=True)
def no_lock_is_waited_for(monkeypatch):
    """Simulated threads would wait for each other for ever."""
    flock = fcntl.flock

    def at_once(fd, operation):
        try:
            flock(fd, operation | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Locked from None

    monkeypatch.setattr(fcntl, "flock", at_once)


class Locked(Exception):
    pass


def event(number, size=100):
    return {"n": number, "text": "x" * (size - len(f'{{"n":{number},"text":""}}\n'))}


def emit(mirror, numbers):
    for number in numbers:
        mirror.emit(event(number))


def lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()] if path.exists() else []


def numbers(logs):
    """Of the events in the old and in the current file."""
    paths = logs / "events.1.jsonl", logs / "events.jsonl"
    return [[line["n"] for line in lines(path) if "n" in line] for path in paths]


def rotated(size, rotations, events=0, dropped=0):
    return {"kind": "mirror-rotated", "rotatedBytes": size, "rotations": rotations} | drops(events, dropped)


def drops(events, size):
    return {"droppedEvents": events, "droppedBytes": size}


def fork(mirror):
    lifetime._in_parent()
    child = copy.copy(mirror)
    child._after_fork()
    return child


def fail(monkeypatch, call, code, times=1):
    real, failures = getattr(os, call), [OSError(code, "refused")] * times

    def failing(*arguments, **options):
        if failures:
            raise failures.pop()
        return real(*arguments, **options)

    monkeypatch.setattr(os, call, failing)


def causes(caplog, logs):
    return [message.removeprefix(f"the mirror in {logs} is losing events: ") for message in caplog.messages]


@simulated
def test_it_makes_its_directory_and_stays_there(logs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    makedirs = os.makedirs

    def made_by_another_process_first(path, **options):
        logs.mkdir(parents=True)
        makedirs(path, **options)

    monkeypatch.setattr(os, "makedirs", made_by_another_process_first)
    mirror = Mirror("new/logs", CAP)
    assert (logs / "events.jsonl").stat().st_mode & 0o777 == 0o600
    monkeypatch.chdir("new")
    emit(mirror, range(12))
    mirror.close()
    assert numbers(logs) == [list(range(10)), [10, 11]]


DISTURBANCES = {
    "removed": lambda logs: (logs / "events.jsonl").unlink(),
    "moved": lambda logs: (logs / "events.jsonl").rename(logs.parent / "kept"),
    "replaced": lambda logs: ((logs / "events.jsonl").unlink(), (logs / "events.jsonl").touch(0o600)),
    "directory removed": lambda logs: shutil.rmtree(logs.parent),
}


@pytest.mark.parametrize("disturb", DISTURBANCES.values(), ids=DISTURBANCES)
@pytest.mark.parametrize("before", [3, 10])
@simulated
def test_it_begins_a_new_file_and_fills_it_to_the_cap(logs, caplog, disturb, before):
    mirror = Mirror(logs, CAP)
    emit(mirror, range(before))
    mirror.flush()
    for _ in range(2):
        disturb(logs)
        emit(mirror, range(20, 32))
        mirror.flush()
        assert numbers(logs) == [list(range(20, 30)), [30, 31]]
        assert lines(logs / "events.jsonl")[0] == rotated(CAP, mirror.stats()["rotations"])
    assert (mirror.stats()["rotations"], caplog.messages) == (2, [])
    assert [path.stat().st_mode & 0o777 for path in logs.iterdir()] == [0o600, 0o600]


@simulated
def test_an_undisturbed_mirror_keeps_to_its_plan(logs, monkeypatch):
    monkeypatch.setattr(fcntl, "flock", pytest.fail)
    logs.mkdir(parents=True)
    mirror = Mirror(logs, CAP)
    fail(monkeypatch, "stat", errno.EIO)
    emit(mirror, range(30))
    mirror.close()
    assert numbers(logs) == [list(range(19, 28)), [28, 29]]


@pytest.mark.parametrize(("times", "lost"), [(1, 0), (5, 0), (6, 2)])
@simulated
def test_a_file_may_vanish_in_the_middle_of_a_rotation(logs, monkeypatch, times, lost):
    mirror = Mirror(logs, CAP)
    emit(mirror, range(10))
    mirror.flush()
    fail(monkeypatch, "replace", errno.ENOENT, times)
    emit(mirror, [10, 11])
    mirror.close()
    assert mirror.stats()["lostEvents"] == lost


@simulated
def test_the_rest_of_a_short_write_does_not_go_into_a_new_file(logs, monkeypatch):
    def short_write(fd, data):
        monkeypatch.setattr(os, "write", write)
        (logs / "events.jsonl").unlink()
        return write(fd, data[:10])

    mirror, write = Mirror(logs, CAP), os.write
    monkeypatch.setattr(os, "write", short_write)
    for number in range(2):
        mirror.emit(event(number))
        mirror.flush()
    assert lines(logs / "events.jsonl") == [event(1)]
    assert mirror.stats()["lostEvents"] == 0  # it cannot tell what went with the file


@simulated
def test_a_failed_rotation_is_warned_of_once_and_a_fork_does_not_make_close_wait(logs, monkeypatch, caplog):
    mirror = Mirror(logs, CAP)
    fail(monkeypatch, "replace", errno.EACCES)
    emit(mirror, range(25))
    mirror.flush()
    fork(mirror)
    mirror.close()
    assert causes(caplog, logs) == ["its file has failed: [Errno 13] refused"]


@simulated
def test_a_child_accepts_lines_as_large_as_the_bound(logs):
    emit(fork(Mirror(logs, CAP, max_queued_bytes=100)), range(2))
    assert numbers(logs) == [[], [0, 1]]


def test_each_line_that_fits_no_shared_file_is_handed_back(logs):
    large, small = Line(b"x" * CAP + b"\n", NO_DROPS), Line(b"{}\n", NO_DROPS)
    assert SharedFiles(str(logs), CAP, deque([Tally(0)])).append([large, large, small]) == [large, large]


@simulated
def test_a_rotation_survives_a_failed_fstat(logs, monkeypatch):
    mirror = Mirror(logs, CAP)
    fail(monkeypatch, "fstat", errno.EIO)
    emit(mirror, range(12))
    mirror.close()
    assert numbers(logs) == [list(range(10)), [10, 11]]


@simulated
def test_a_child_waits_for_what_was_queued_at_the_fork(logs):
    mirror = Mirror(logs, CAP)
    emit(mirror, range(12))
    child = fork(mirror)
    with pytest.raises(Locked):
        child.emit(event(99))
    mirror.flush()
    module.time.sleep(0)
    child.emit(event(12))
    assert numbers(logs) == [list(range(10)), [10, 11, 12]]


@simulated
def test_lines_keep_their_order_across_a_fork_even_if_the_directory_cannot_be_locked(logs, monkeypatch):
    mirror = Mirror(logs, CAP)
    emit(mirror, range(3))
    fail(monkeypatch, "open", errno.EMFILE)
    fork(mirror)
    emit(mirror, range(3, 12))
    mirror.close()
    assert numbers(logs) == [list(range(10)), [10, 11]]


@simulated
def test_parent_and_child_share_the_cap_and_count_their_own_events(logs):
    mirror = Mirror(logs, CAP)
    child = fork(mirror)
    for number in range(0, 22, 2):
        child.emit(event(number))
        mirror.emit(event(number + 1))
        mirror.flush()
    assert numbers(logs) == [list(range(10, 19)), [19, 20, 21]]
    assert lines(logs / "events.jsonl")[0] == rotated((logs / "events.1.jsonl").stat().st_size, 2)
    assert child.stats() == mirror.stats() == drops(0, 0) | {"rotations": 1, "lostEvents": 0}
    assert (logs / "events.jsonl").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("in_child", [False, True])
@simulated
def test_drops_are_marked_once_and_in_their_place_after_a_fork(logs, caplog, in_child):
    mirror = Mirror(logs, CAP)
    if not in_child:
        mirror.emit(event(0, 2000))
        mirror.emit(event(0))
        mirror.flush()
    child = fork(mirror)
    if in_child:
        mirror = child
        mirror.emit(event(0, 2000))
        mirror.emit(event(0))
    for number, size in enumerate([100, 2000, 100, 100, 2000, 600, 100, 2000], 1):
        mirror.emit(event(number, size))
    mirror.close()
    old = [line.get("n", line.get("droppedEvents")) for line in lines(logs / "events.1.jsonl")]
    assert old == [1, 0, 1, 2, 3, 4]  # a marker, two events, a marker, two events
    assert lines(logs / "events.jsonl") == [
        *(rotated(528, 1, 3, 6000), event(6, 600), event(7)),
        {"kind": "mirror-dropped", **drops(4, 8000)},
    ]
    assert mirror.stats() == drops(4, 8000) | {"rotations": 1, "lostEvents": 4}
    assert causes(caplog, logs) == ["they are too large for a file, or the queue is full"]


@pytest.mark.parametrize("in_child", [False, True])
@pytest.mark.parametrize(("size", "fits"), [(906, True), (907, False)])
@simulated
def test_a_line_that_fits_no_fresh_file_is_dropped_after_a_fork_too(logs, caplog, in_child, size, fits):
    parent = Mirror(logs, CAP)
    child = fork(parent)
    mirror, other = (child, parent) if in_child else (parent, child)
    other.emit(event(0))
    other.flush()
    mirror.emit(event(1, size))
    mirror.flush()
    assert numbers(logs) == ([[0], [1]] if fits else [[], [0]])
    assert mirror.stats()["droppedBytes"] == size * mirror.stats()["droppedEvents"] == (0 if fits else size)
    assert causes(caplog, logs) == ["they are too large for a file, or the queue is full"] * (not fits)


@simulated
def test_a_child_writes_behind_a_fragment_and_goes_off_when_a_write_fails(logs, monkeypatch, caplog):
    child = fork(Mirror(logs, CAP))
    (logs / "events.jsonl").write_bytes(b"{}")
    child.emit(event(0))
    fail(monkeypatch, "write", errno.ENOSPC)
    emit(child, [1, 2])
    assert lines(logs / "events.jsonl") == [{}, event(0)]
    assert (child.stats()["lostEvents"], causes(caplog, logs)) == (
        2,
        ["its file has failed: [Errno 28] refused"],
    )


@simulated
def test_each_cause_of_loss_is_warned_of_once_a_minute(logs, monkeypatch, caplog):
    clock = SimpleNamespace(now=5, monotonic=lambda: clock.now)
    monkeypatch.setattr(module, "time", clock)
    mirror = Mirror(logs, CAP)
    mirror.emit(None)
    assert mirror.stats() == drops(0, 0) | {"rotations": 0, "lostEvents": 1}
    fail(monkeypatch, "write", errno.ENOSPC)
    mirror.emit(event(0))
    mirror.flush()
    for clock.now, count in (64.9, 2), (65, 3), (66, 3):
        mirror.emit(event(1))
        assert len(caplog.messages) == count
    mirror.close()
    mirror.emit(event(2))
    assert causes(caplog, logs) == [
        "they are not mappings",
        *["its file has failed: [Errno 28] refused"] * 2,
        "it is closed",
    ]


@simulated
def test_a_mirror_that_cannot_open_its_file_says_so_at_once(logs, monkeypatch, caplog):
    fail(monkeypatch, "open", errno.EACCES)
    mirror = Mirror(logs)
    assert causes(caplog, logs) == ["its file has failed: [Errno 13] refused"]
    fork(mirror)
    mirror.close()


@simulated
def test_close_warns_if_its_marker_cannot_be_written(logs, monkeypatch, caplog):
    mirror = Mirror(logs, CAP)
    mirror.emit(event(0, 2000))
    fail(monkeypatch, "write", errno.ENOSPC)
    mirror.close()
    assert causes(caplog, logs)[1:] == ["its file has failed: [Errno 28] refused"]


@simulated
def test_a_logging_handler_may_emit_into_the_mirror_that_warns_and_flush_it(logs, monkeypatch):
    def forward(*warning):
        mirror.emit(event(1, 2000))
        mirror.emit(event(2))
        mirror.flush()

    monkeypatch.setattr(module._log, "warning", forward)
    mirror = Mirror(logs, CAP)
    mirror.emit(event(0, 2000))
    assert numbers(logs) == [[], [2]]


@pytest.mark.parametrize("in_a_worker", [False, True])
@simulated
def test_a_worker_of_multiprocessing_closes_the_mirrors_that_it_made(logs, monkeypatch, in_a_worker):
    monkeypatch.setattr(multiprocessing, "parent_process", lambda: in_a_worker)
    finalizers = []
    monkeypatch.setattr(multiprocessing.util, "Finalize", lambda *what, **how: finalizers.append((what, how)))
    mirror = Mirror(logs)
    assert finalizers == [((None, mirror.close), {"exitpriority": 0})] * in_a_worker
