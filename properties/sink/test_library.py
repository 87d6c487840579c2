"""What the sink offers as a library, which the adapter protocol cannot see."""

import errno
import fcntl
import json
import logging
import os
from datetime import datetime

import pytest

from tailproof.reference import lifetime
from tailproof.reference import sink as module
from tailproof.reference.lines import ends_in_fragment
from tailproof.reference.sink import Sink

EVENT = {"type": "step", "seq": 1, "sessionId": "a", "ts": 1}


def test_a_warning_is_logged_once_and_names_the_session_and_the_cause(tmp_path, caplog):
    sink = Sink(tmp_path, max_bytes=10)
    with caplog.at_level(logging.WARNING):
        sink.emit(EVENT)
        sink.emit(EVENT)
        sink.emit({**EVENT, "sessionId": "../b"})
    assert caplog.messages == [
        "session 'a' has events that are too large for its file",
        "session '../b' is not recorded: its id is not safe as a file name",
    ]
    assert sink.stats() == {"warnings": 2, "lostEvents": 3}


def test_the_directory_is_made_with_its_parents(tmp_path):
    Sink(tmp_path / "x" / "y").emit(EVENT)
    assert json.loads((tmp_path / "x" / "y" / "a.ndjson").read_text()) == EVENT


def test_new_files_follow_the_umask_and_a_temp_file_starts_private(tmp_path, monkeypatch):
    modes, fchmod = [], os.fchmod
    monkeypatch.setattr(
        os, "fchmod", lambda fd, mode: (modes.append(os.fstat(fd).st_mode & 0o777), fchmod(fd, mode))
    )
    sink, umask = Sink(tmp_path / "new", max_bytes=1024), os.umask(0o002)
    try:
        for event in [EVENT] * 25 + [{**EVENT, "sessionId": "b"}]:
            sink.emit(event)
    finally:
        os.umask(umask)
    assert modes == [0o600]
    assert [path.stat().st_mode & 0o777 for path in (tmp_path / "new").iterdir()] == [0o664, 0o664]


def test_another_process_may_make_the_directory_first(tmp_path, monkeypatch):
    makedirs = os.makedirs
    monkeypatch.setattr(os, "makedirs", lambda path, **options: (makedirs(path), makedirs(path, **options)))
    sink = Sink(tmp_path / "new")
    sink.emit(EVENT)
    assert sink.stats() == {"warnings": 0, "lostEvents": 0}


def test_a_trim_drops_lines_that_are_no_objects(tmp_path):
    (tmp_path / "a.ndjson").write_text("12\n" * 400)
    Sink(tmp_path, max_bytes=1200).emit(EVENT)
    marker, event = map(json.loads, (tmp_path / "a.ndjson").read_text().splitlines())
    assert (marker["droppedEvents"], event) == (0, EVENT)


def test_only_a_sessions_first_trim_parses_every_line(tmp_path, monkeypatch):
    parse, parsed = module._parse, []
    monkeypatch.setattr(module, "_parse", lambda line: parsed.append(line) or parse(line))
    sink, counts = Sink(tmp_path, max_bytes=2000), []
    for _ in range(80):
        sink.emit(EVENT)
        counts += [len(parsed)] * bool(parsed)
        parsed.clear()
    assert counts == [2000 // len(module.encode(EVENT)) + 1, 3]  # the marker, the first and the last cut


def test_a_file_that_ends_in_a_newline_is_not_taken_for_torn(tmp_path):
    """Taking it for torn would lose nothing, but make every emit read the whole file."""
    (tmp_path / "file").write_bytes(b"{}\n{")
    with (tmp_path / "file").open("rb") as file:
        assert [ends_in_fragment(file.fileno(), size) for size in (0, 1, 3, 4)] == [False, True, False, True]


def is_locked(directory):
    """Whether even a shared lock is refused."""
    fd = os.open(directory, os.O_RDONLY)
    try:
        fcntl.flock(fd, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    finally:
        os.close(fd)
    return False


def test_the_directory_is_locked_for_each_write_and_free_afterwards_even_after_a_fork(tmp_path, monkeypatch):
    flock, write_all, inherited, locked = fcntl.flock, module.write_all, [], []

    def flock_and_fork(fd, operation):
        if operation == fcntl.LOCK_EX:
            inherited.append(os.dup(fd))  # as a forked child has
        flock(fd, operation)

    monkeypatch.setattr(fcntl, "flock", flock_and_fork)
    monkeypatch.setattr(
        module, "write_all", lambda *what: (locked.append(is_locked(tmp_path)), write_all(*what))
    )
    Sink(tmp_path).emit(EVENT)
    assert (locked, is_locked(tmp_path)) == ([True], False)
    os.close(*inherited)


def test_a_filesystem_without_locks_still_gets_its_events(tmp_path, monkeypatch):
    def refuse(fd, operation):
        raise OSError(errno.ENOLCK, "")

    monkeypatch.setattr(fcntl, "flock", refuse)
    Sink(tmp_path).emit(EVENT)
    assert json.loads((tmp_path / "a.ndjson").read_text()) == EVENT


@pytest.mark.parametrize(
    "value",
    ["\ud800", datetime(2020, 1, 1), b"x", float("nan"), float("inf")],
    ids=lambda value: type(value).__name__,
)
def test_an_event_that_json_cannot_hold_is_counted_and_warned_of(tmp_path, caplog, value):
    sink = Sink(tmp_path)
    sink.emit({**EVENT, "value": value})
    sink.emit(EVENT)
    assert json.loads((tmp_path / "a.ndjson").read_text()) == EVENT
    assert sink.stats() == {"warnings": 1, "lostEvents": 1}
    assert caplog.messages == ["session 'a' has events that JSON cannot hold"]


@pytest.mark.parametrize("event", [{}, {"sessionId": 1}, {"sessionId": []}, None])
def test_an_event_without_a_session_is_counted(tmp_path, event):
    sink = Sink(tmp_path)
    sink.emit(event)
    assert (sink.stats()["lostEvents"], list(tmp_path.iterdir())) == (1, [])


def test_a_logging_handler_may_emit_into_the_sink_that_warns(tmp_path, monkeypatch):
    def forward(*warning):
        assert not sink._lock.locked()
        sink.emit(EVENT)

    sink = Sink(tmp_path)
    monkeypatch.setattr(module._log, "warning", forward)
    sink.emit({**EVENT, "sessionId": "../b"})
    assert json.loads((tmp_path / "a.ndjson").read_text()) == EVENT


def marker_after_a_trim(directory, first_line, ts="1"):
    """The trim cuts each of ten events."""
    event = '{"seq":5,"ts":' + ts + ',"pad":"' + "x" * 200 + '"}\n'
    (directory / "a.ndjson").write_text(first_line + "\n" + event * 10)
    Sink(directory, max_bytes=1200).emit(EVENT)
    marker, last = map(json.loads, (directory / "a.ndjson").read_text().splitlines())
    assert last == EVENT
    return marker["droppedEvents"], marker["droppedBytes"] - 10 * len(event), marker["ts"]


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ({"droppedEvents": 3}, (13, 0, 1)),
        ({"droppedBytes": 70}, (10, 0, 1)),
        ({"droppedEvents": "3", "droppedBytes": 70}, (10, 70, 1)),
        ({"droppedEvents": 3, "droppedBytes": None}, (13, 0, 1)),
    ],
)
def test_a_marker_may_lack_a_count(tmp_path, counts, expected):
    assert marker_after_a_trim(tmp_path, json.dumps({"type": "trace_truncated", **counts})) == expected


@pytest.mark.parametrize("ts", ["NaN", r'"\ud800"'], ids=["NaN", "surrogate"])
def test_what_json_cannot_hold_is_not_copied_from_an_old_line_to_the_marker(tmp_path, ts):
    assert marker_after_a_trim(tmp_path, "", ts) == (10, 0, 0)


def test_a_line_that_is_nested_too_deeply_goes_like_a_fragment(tmp_path):
    assert marker_after_a_trim(tmp_path, "[" * 200_000) == (10, 0, 1)


def test_a_fork_frees_the_lock_that_another_thread_held(tmp_path):
    sink = Sink(tmp_path)
    sink._lock.acquire()
    lifetime._in_child()
    assert not sink._lock.locked()


def test_being_watched_keeps_no_writer_alive(tmp_path):
    sink = Sink(tmp_path)
    assert list(lifetime._writers) == [sink]
    del sink
    assert not lifetime._writers
