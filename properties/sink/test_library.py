"""What the sink offers as a library, which the adapter protocol cannot see."""

import errno
import fcntl
import hashlib
import json
import logging
import os
import threading
import uuid
from types import SimpleNamespace

import pytest

from tailproof.properties.locks import is_locked
from tailproof.reference import interrupts, lifetime
from tailproof.reference import sink as module
from tailproof.reference.lines import ends_in_fragment
from tailproof.reference.sink import Sink

EVENT = {"type": "step", "seq": 1, "sessionId": "a", "ts": 1}


def events_in(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def test_a_warning_is_logged_once_and_names_the_session_and_the_cause(tmp_path, caplog):
    sink = Sink(tmp_path, max_bytes=10)
    with caplog.at_level(logging.WARNING):
        sink.emit(EVENT)
        sink.emit(EVENT)
        sink.emit({})
    assert caplog.messages == [
        "session 'a' has events that are too large for its file",
        "events are lost: their sessionId is None",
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
    assert counts == [2000 // len(module.encode(EVENT)) + 2, 4]  # the marker, the new, first and last cut


def test_a_file_that_ends_in_a_newline_is_not_taken_for_torn(tmp_path):
    """Taking it for torn would lose nothing, but make every emit read the whole file."""
    (tmp_path / "file").write_bytes(b"{}\n{")
    with (tmp_path / "file").open("rb") as file:
        assert [ends_in_fragment(file.fileno(), size) for size in (0, 1, 3, 4)] == [False, True, False, True]


def test_the_directory_is_locked_for_each_write_and_free_afterwards_even_after_a_fork(tmp_path, monkeypatch):
    flock, write, inherited, locked = fcntl.flock, os.write, [], []

    def flock_and_fork(fd, operation):
        if operation == fcntl.LOCK_EX:
            inherited.append(os.dup(fd))  # as a forked child has
        flock(fd, operation)

    monkeypatch.setattr(fcntl, "flock", flock_and_fork)
    monkeypatch.setattr(os, "write", lambda *what: locked.append(is_locked(tmp_path)) or write(*what))
    Sink(tmp_path).emit(EVENT)
    assert (locked, is_locked(tmp_path)) == ([True], False)
    os.close(*inherited)


def test_a_filesystem_without_locks_still_gets_its_events(tmp_path, monkeypatch):
    def refuse(fd, operation):
        raise OSError(errno.ENOLCK, "")

    monkeypatch.setattr(fcntl, "flock", refuse)
    Sink(tmp_path).emit(EVENT)
    assert json.loads((tmp_path / "a.ndjson").read_text()) == EVENT


SAFE_IDS = ["a", "A.b-c_", "x" * 200, 42, -1, 1.5, uuid.UUID(int=7)]
OTHER_IDS = [
    *("ann@example.org", "ann_example.org.", "ann/example.org", "ann%40example.org", "Ann@example.org"),
    *("", ".", "..", "../a", "/a", ".a", "a\n", "a\0", "é", "日本", "\ud800", "\udc80", "\\ud800"),
    *("x" * 201, "x" * 5000, "x" * 5000 + "y", "é" * 200, 10**300, ("a", 1)),
]


def test_each_session_id_has_a_file_of_its_own_in_the_directory(tmp_path):
    sink = Sink(tmp_path / "logs")
    for seq, session in enumerate((SAFE_IDS + OTHER_IDS) * 2):
        sink.emit({"sessionId": session, "seq": seq % len(SAFE_IDS + OTHER_IDS)})
    assert [path.name for path in tmp_path.iterdir()] == ["logs"]
    files = {path.name: events_in(path) for path in (tmp_path / "logs").iterdir()}
    assert sorted([event["seq"] for event in events] for events in files.values()) == [
        [seq, seq] for seq in range(len(SAFE_IDS + OTHER_IDS))
    ]
    assert {f"{session}.ndjson" for session in SAFE_IDS} <= files.keys()


@pytest.mark.parametrize(
    ("session", "start"),
    [("Ann@example.org", "Ann_example_org"), ("é" + "x" * 300, "x" * 63)],
    ids=["address", "long"],
)
def test_the_name_for_an_unsafe_id_is_readable_and_the_same_in_every_release(tmp_path, session, start):
    Sink(tmp_path).emit({"sessionId": session})
    digest = hashlib.sha256(ascii(session).encode()).hexdigest()[:32]
    assert [path.name for path in tmp_path.iterdir()] == [f"{start}~{digest}.ndjson"]


@pytest.mark.parametrize(
    ("session", "in_marker"),
    [(42, True), ("a@b", True), ("@" * 217, True), ("@" * 218, False)],
    ids=["number", "address", "longest", "too-long"],
)
def test_a_marker_has_the_id_as_its_events_do_or_else_the_name_of_the_file(tmp_path, session, in_marker):
    sink = Sink(tmp_path, max_bytes=1200)
    for _ in range(40):
        sink.emit({"sessionId": session, "seq": "x" * 58, "ts": "x" * 57})
    (path,) = tmp_path.iterdir()
    marker = events_in(path)[0]
    assert marker["sessionId"] == (session if in_marker else path.stem)
    assert (marker["seq"], marker["ts"]) == (0, "x" * 57)


def test_a_relative_directory_stays_where_it_was(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sink = Sink("logs")
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    sink.emit(EVENT)
    assert events_in(tmp_path / "logs/a.ndjson") == [EVENT]


@pytest.mark.parametrize(("room", "trims"), [(0, False), (-1, True)])
def test_a_last_event_that_lacks_only_its_newline_is_kept(tmp_path, room, trims):
    line, last = module.encode(EVENT), {**EVENT, "seq": 2}
    (tmp_path / "a.ndjson").write_bytes(line * 40 + module.encode(last)[:-1])
    Sink(tmp_path, max_bytes=42 * len(line) + room).emit(EVENT)
    events = events_in(tmp_path / "a.ndjson")
    assert (events[-3:], "droppedEvents" in events[0]) == ([EVENT, last, EVENT], trims)


def test_a_fragment_that_is_removed_takes_no_room(tmp_path):
    line = module.encode(EVENT)
    (tmp_path / "a.ndjson").write_bytes(line + line[:10])
    Sink(tmp_path, max_bytes=2 * len(line)).emit(EVENT)
    assert events_in(tmp_path / "a.ndjson") == [EVENT, EVENT]


def test_a_failed_trim_is_tried_again_after_a_minute(tmp_path, monkeypatch, caplog):
    clock = SimpleNamespace(now=5, monotonic=lambda: clock.now)
    monkeypatch.setattr(module, "time", clock)
    (tmp_path / "a.ndjson").write_bytes(module.encode(EVENT) * 40)
    (tmp_path / "a.ndjson.tmp").mkdir()
    sink = Sink(tmp_path, max_bytes=1200)
    sink.emit(EVENT)
    (tmp_path / "a.ndjson.tmp").rmdir()
    for clock.now in 64.9, 65:
        sink.emit({**EVENT, "ts": clock.now})
    assert [event["ts"] for event in events_in(tmp_path / "a.ndjson")[-2:]] == [1, 65]
    assert caplog.messages == ["session 'a' is not recorded for a minute: its file could not be trimmed"]


@pytest.mark.parametrize("event", [{}, {"sessionId": None}, None])
def test_an_event_without_a_session_is_counted(tmp_path, event):
    sink = Sink(tmp_path)
    sink.emit(event)
    assert (sink.stats()["lostEvents"], list(tmp_path.iterdir())) == (1, [])


def test_a_logging_handler_may_emit_into_the_sink_that_warns(tmp_path, monkeypatch):
    """Even if each of its events has a new session, and is lost in turn."""

    def forward(*warning):
        assert not sink._lock._is_owned()
        sink.emit({**EVENT, "sessionId": uuid.uuid4(), "text": "x" * 100})
        sink.emit(EVENT)

    sink = Sink(tmp_path, max_bytes=100)
    monkeypatch.setattr(module._log, "warning", forward)
    sink.emit({})
    assert events_in(tmp_path / "a.ndjson") == [EVENT]
    assert sink.stats() == {"warnings": 1, "lostEvents": 2}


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


def test_a_nan_in_another_writers_line_does_not_get_into_the_marker(tmp_path):
    assert marker_after_a_trim(tmp_path, "", "NaN") == (10, 0, "NaN")


def test_a_line_that_is_nested_too_deeply_goes_like_a_fragment(tmp_path):
    assert marker_after_a_trim(tmp_path, "[" * 200_000) == (10, 0, 1)


def test_a_fork_frees_the_lock_that_another_thread_held(tmp_path):
    sink = Sink(tmp_path)
    thread = threading.Thread(target=sink._lock.acquire)
    thread.start()
    thread.join()
    lifetime._in_child()
    assert sink._lock.acquire(blocking=False)


def test_a_forked_child_closes_its_copy_of_a_locked_directory_and_no_other_file(tmp_path):
    Sink(tmp_path).emit(EVENT)
    with (tmp_path / "a.ndjson").open() as file:  # gets the number that the directory had
        interrupts.Descriptors().lock(str(tmp_path))
        interrupts._open_directories.add(2**20)  # closed by someone else
        lifetime._in_child()
        assert not is_locked(tmp_path)
        assert json.load(file) == EVENT


def test_being_watched_keeps_no_writer_alive(tmp_path):
    sink = Sink(tmp_path)
    assert list(lifetime._writers) == [sink]
    del sink
    assert not lifetime._writers


def sessions_in(directory):
    return sorted(path.name.removesuffix(".ndjson") for path in directory.iterdir())


def write_in_turn(sink, directory, sessions):
    """Each a second after the one before, as files that are written at once may have the same time."""
    for session in sessions:
        for path in directory.iterdir():
            os.utime(path, (0, path.stat().st_mtime - 1))
        sink.emit({**EVENT, "sessionId": session})


@pytest.mark.parametrize(("most", "kept"), [(None, "abcde"), (1, "e"), (2, "de"), (3, "bde")])
def test_the_sessions_written_last_are_kept(tmp_path, most, kept):
    write_in_turn(Sink(tmp_path, max_sessions=most), tmp_path, "bca")
    write_in_turn(Sink(tmp_path, max_sessions=most), tmp_path, "bde")
    assert sessions_in(tmp_path) == list(kept)


def test_only_a_new_session_removes_others(tmp_path):
    write_in_turn(Sink(tmp_path), tmp_path, "abc")
    write_in_turn(Sink(tmp_path, max_sessions=1), tmp_path, "a")
    assert sessions_in(tmp_path) == ["a", "b", "c"]


def test_an_empty_file_goes_first_with_its_temp_file_and_other_files_stay(tmp_path):
    write_in_turn(Sink(tmp_path), tmp_path, "a")
    (tmp_path / "folder.ndjson").mkdir()
    for name in "empty.ndjson", "empty.ndjson.tmp", "notes":
        (tmp_path / name).touch()
    (tmp_path / "link.ndjson").symlink_to("notes")
    write_in_turn(Sink(tmp_path, max_sessions=2), tmp_path, "b")
    assert sessions_in(tmp_path) == ["a", "b", "folder", "link", "notes"]


def test_a_session_that_cannot_be_removed_costs_no_event_and_no_newer_session(tmp_path):
    write_in_turn(Sink(tmp_path), tmp_path, "ab")
    (tmp_path / "a.ndjson.tmp").mkdir()
    sink = Sink(tmp_path, max_sessions=1)
    write_in_turn(sink, tmp_path, "c")
    assert sessions_in(tmp_path) == ["a", "a.ndjson.tmp", "b", "c"]
    assert sink.stats() == {"warnings": 0, "lostEvents": 0}


def test_a_bound_of_no_sessions_is_refused(tmp_path):
    with pytest.raises(ValueError, match=r"^max_sessions must be at least 1, or None to keep all$"):
        Sink(tmp_path, max_sessions=0)
