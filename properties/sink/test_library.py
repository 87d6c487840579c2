"""What the sink offers as a library, which the adapter protocol cannot see."""

import errno
import fcntl
import json
import logging
import os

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
