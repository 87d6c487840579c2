"""What the handler offers as a library, which the adapter protocol cannot see.

No test here starts a thread or a process, which a mutant could hang.
"""

import errno
import fcntl
import gzip
import locale
import logging
import logging.handlers
import os
import signal
import sys
from types import SimpleNamespace

import pytest

from tailproof.properties.effort import UNDER_MUTMUT
from tailproof.reference import handlers as module
from tailproof.reference.handlers import RotatingFileHandler


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    """A mutant that kept the lock, or went round in a loop, would take up all of mutmut's time limit."""

    def flock(fd, operation):
        fcntl.flock(fd, operation | fcntl.LOCK_NB)

    monkeypatch.setattr(module, "fcntl", SimpleNamespace(**vars(fcntl) | {"flock": flock}))
    before = signal.signal(signal.SIGPROF, lambda *_: pytest.fail("still at work after a second of CPU"))
    signal.setitimer(signal.ITIMER_PROF, *(1, 1) if UNDER_MUTMUT else (0,))
    yield
    signal.setitimer(signal.ITIMER_PROF, 0)
    signal.signal(signal.SIGPROF, before)


@pytest.fixture
def make(tmp_path, tmp_path_factory, monkeypatch):
    """Makes handlers of `app.log`, and keeps what they report."""
    monkeypatch.chdir(tmp_path_factory.mktemp("elsewhere"))  # where a mutant's stray files go
    made = []

    def make(*arguments, **options):
        handler = RotatingFileHandler(tmp_path / "app.log", *arguments, **options)
        handler.reports = []
        handler.handleError = lambda record: handler.reports.append((record.msg, str(sys.exception())))
        made.append(handler)
        return handler

    yield make
    monkeypatch.undo()
    for handler in made:
        handler.close()


def log(handler, *texts):
    for text in texts:
        handler.handle(logging.makeLogRecord({"msg": text}))


def logs_in(directory):
    """Unpacked."""
    return {
        path.name: (gzip.decompress if path.suffix == ".gz" else bytes)(path.read_bytes()).decode()
        for path in directory.glob("app.log*")
    }


def watch(monkeypatch, call, before):
    """Has `before` see the arguments of each such call. It may raise in its place."""
    real = getattr(os, call)
    monkeypatch.setattr(os, call, lambda *arguments: (before(*arguments), real(*arguments))[1])


def fail(*_):
    raise OSError(errno.EIO, "broken")


def is_locked(path):
    with open(path) as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


# In place of the standard library's.


def test_it_carries_on_the_standard_librarys_files(tmp_path, make):
    theirs = logging.handlers.RotatingFileHandler(tmp_path / "app.log", "a", 5, 3)
    log(theirs, "one", "two")
    theirs.close()
    log(make("a", 5, 3), "six", "ten", "end")
    expected = {"app.log": "end\n", "app.log.1": "ten\n", "app.log.2": "six\n", "app.log.3": "two\n"}
    assert logs_in(tmp_path) == expected
    assert [path.name for path in tmp_path.glob(".*")] == [".app.log.lock"]


def test_the_defaults_and_attributes_are_the_standard_librarys(tmp_path, make):
    for arguments in (), ("w", 1, 2, "ascii", True, "replace"):
        theirs = logging.handlers.RotatingFileHandler(tmp_path / "app.log", *arguments)
        theirs.close()
        ours = make(*arguments)
        for name in "baseFilename", "mode", "maxBytes", "backupCount", "encoding", "errors", "stream":
            assert getattr(ours, name) == getattr(theirs, name)
        assert (ours.compress, ours.sync) == (False, False)


@pytest.mark.parametrize(
    ("mode", "cap", "expected"), [("a", 0, "old\nnew\n"), ("w", 0, "new\n"), ("w", 99, "old\nnew\n")]
)
def test_only_a_log_without_a_cap_is_emptied_by_mode_w(tmp_path, make, mode, cap, expected):
    (tmp_path / "app.log").write_text("old\n")
    log(make(mode, cap), "new")
    assert logs_in(tmp_path) == {"app.log": expected}


def test_the_file_is_opened_at_once_unless_delayed(tmp_path, make):
    make(delay=True, sync=True).flush()
    assert not logs_in(tmp_path)
    with pytest.raises(FileNotFoundError):
        RotatingFileHandler(tmp_path / "missing" / "app.log")


@pytest.mark.parametrize("backups", [0, -1])
def test_the_cap_holds_without_backups_and_no_other_file_is_touched(tmp_path, make, backups):
    (tmp_path / "app.log.1").write_text("a")
    (tmp_path / "app.log.1.gz").write_bytes(gzip.compress(b"b"))
    handler = make(maxBytes=1, backupCount=backups, compress=True)
    log(handler, "", "", "too long")
    handler.doRollover()
    assert logs_in(tmp_path) == {"app.log": "\n", "app.log.1": "a", "app.log.1.gz": "b"}
    assert handler.stats() == {"errors": 1, "droppedEvents": 1, "lostEvents": 2}


@pytest.mark.parametrize(("compress", "backup"), [(False, "app.log.1"), (True, "app.log.1.gz")])
def test_do_rollover_rotates_unless_the_file_is_empty(tmp_path, make, compress, backup):
    handler = make(backupCount=2, compress=compress)
    log(handler, "one")
    handler.doRollover()
    handler.doRollover()
    assert logs_in(tmp_path) == {"app.log": "", backup: "one\n"}


@pytest.mark.parametrize("hook", ["namer", "rotator"])
def test_a_hook_is_refused_rather_than_ignored(make, hook):
    with pytest.raises(AttributeError):
        setattr(make(), hook, print)


def test_a_record_after_close_is_still_written(tmp_path, make):
    handler = make()
    handler.close()
    log(handler, "late")
    assert logs_in(tmp_path) == {"app.log": "late\n"}


def test_new_files_follow_the_umask_and_an_archive_is_as_private_as_its_source(tmp_path, make):
    umask = os.umask(0o002)
    try:
        handler = make(maxBytes=4, backupCount=1, compress=True)
        log(handler, "one")
        (tmp_path / "app.log").chmod(0o600)
        log(handler, "two")
        modes = {path.name: path.stat().st_mode & 0o777 for path in tmp_path.iterdir()}
        assert modes == {"app.log": 0o664, ".app.log.lock": 0o664, "app.log.1.gz": 0o600}
        (tmp_path / "app.log").unlink()
        make("w")
        assert (tmp_path / "app.log").stat().st_mode & 0o777 == 0o664
    finally:
        os.umask(umask)


# Text.


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig", "latin-1"])
def test_each_file_is_one_text_in_the_encoding_and_the_cap_counts_its_mark(tmp_path, make, encoding):
    full = "é\né\n".encode(encoding)
    for text in "é", "é", "abc", "abcdefg":
        log(make(maxBytes=len(full), backupCount=1, encoding=encoding), text)
    assert (tmp_path / "app.log.1").read_bytes() == full
    assert (tmp_path / "app.log").read_bytes() == "abc\n".encode(encoding)


@pytest.mark.parametrize(
    ("options", "expected"),
    [({}, "\\xe9\\ud800\n"), ({"encoding": "locale"}, "\\xe9\\ud800\n"), ({"errors": "replace"}, "??\n")],
)
def test_what_the_encoding_lacks_costs_no_record(tmp_path, make, monkeypatch, options, expected):
    monkeypatch.setattr(locale, "getencoding", lambda: "ascii")
    log(make(**options), "é\ud800")
    assert logs_in(tmp_path) == {"app.log": expected}


@pytest.mark.parametrize(("found", "ending"), [("a", "\r\n"), ("a\n", "\r\n"), ("\r\n", ""), ("a\r\n", "")])
def test_a_fragment_is_ended_with_the_terminator(tmp_path, make, found, ending):
    (tmp_path / "app.log").write_bytes(found.encode())
    handler = make()
    handler.terminator = "\r\n"
    log(handler, "b")
    assert logs_in(tmp_path) == {"app.log": found + ending + "b\r\n"}


def test_a_record_behind_its_own_needs_no_open_and_no_read(tmp_path, make, monkeypatch):
    (tmp_path / "app.log").write_text("torn")
    handler = make()
    log(handler, "one")
    for call in "open", "pread":
        watch(monkeypatch, call, fail)
    log(handler, "two", "six")
    assert logs_in(tmp_path) == {"app.log": "torn\none\ntwo\nsix\n"}


def test_a_new_file_of_the_old_ones_size_is_not_taken_for_whole(tmp_path, make):
    handler = make()
    log(handler, "one")
    (tmp_path / "app.log").unlink()
    (tmp_path / "app.log").write_text("torn")
    log(handler, "two")
    assert logs_in(tmp_path) == {"app.log": "torn\ntwo\n"}


# Losses.


def test_each_loss_is_reported_and_counted(make, monkeypatch):
    handler = make(maxBytes=4, backupCount=1)
    log(handler, "one", "two", "six", "long")
    watch(monkeypatch, "write", fail)
    log(handler, "ten")
    assert handler.reports == [
        ("long", "a record of 5 bytes does not fit in a file of maxBytes=4"),
        ("ten", "[Errno 5] broken"),
    ]
    assert handler.stats() == {"errors": 2, "droppedEvents": 2, "lostEvents": 4}


@pytest.mark.parametrize("compress", [False, True])
@pytest.mark.parametrize("backups", [2, 3])
def test_only_its_own_records_count_as_lost_when_files_are_pushed_out(tmp_path, make, compress, backups):
    for name in "app.log.1", "app.log.2":
        (tmp_path / name).write_text("old\n")
    (tmp_path / "app.log.1.gz").write_bytes(gzip.compress(b"old\n"))  # as after a kill
    handler = make(maxBytes=8, backupCount=backups, compress=compress)
    for logged in range(1, 12):
        log(handler, "new")
        assert handler.stats()["lostEvents"] == logged - "".join(logs_in(tmp_path).values()).count("new")
    assert not handler.reports


@pytest.mark.parametrize("call", ["read", "fsync", "rename", "unlink"])
def test_a_failed_compression_costs_nothing_and_leaves_no_copy_for_long(tmp_path, make, monkeypatch, call):
    handler = make(maxBytes=4, backupCount=3, compress=True)
    log(handler, "one")
    with monkeypatch.context() as patch:
        watch(patch, call, lambda first, *_: first == handler.baseFilename or fail())
        log(handler, "two")
    assert not (tmp_path / ".app.log.tmp").exists()
    log(handler, "six")
    oldest = "app.log.2.gz" if call == "unlink" else "app.log.2"
    assert logs_in(tmp_path) == {"app.log": "six\n", "app.log.1.gz": "two\n", oldest: "one\n"}
    assert handler.stats() == {"errors": 1, "droppedEvents": 0, "lostEvents": 0}


def test_the_cause_is_reported_if_the_temp_file_cannot_be_removed_either(tmp_path, make):
    (tmp_path / ".app.log.tmp").mkdir()
    handler = make(maxBytes=4, backupCount=1, compress=True)
    handler.handleError = lambda record: handler.reports.append(sys.exception().__context__)
    log(handler, "one", "two")
    assert handler.reports == [None]


def test_archives_are_left_alone_without_compress_and_found_files_are_not_counted(tmp_path, make):
    (tmp_path / "app.log").write_text("old\n")
    (tmp_path / "app.log.1.gz").write_bytes(gzip.compress(b"theirs"))
    plain = make(maxBytes=4, backupCount=1)
    log(plain, "one")
    assert logs_in(tmp_path) == {"app.log": "one\n", "app.log.1": "old\n", "app.log.1.gz": "theirs"}
    (tmp_path / "app.log.gz").write_bytes(gzip.compress(b"kept"))
    packing = make(maxBytes=4, backupCount=2, compress=True)
    log(packing, "two")
    assert logs_in(tmp_path)["app.log.gz"] == "kept"
    assert (plain.stats()["lostEvents"], packing.stats()["lostEvents"]) == (0, 0)


def test_files_move_up_to_the_first_gap_and_what_is_beyond_stays(tmp_path, make):
    for suffix in "", ".1", ".3", ".4":
        (tmp_path / f"app.log{suffix}").write_text(f"was{suffix}")
    make(backupCount=3).doRollover()
    expected = {"app.log.1": "was", "app.log.2": "was.1", "app.log.3": "was.3", "app.log.4": "was.4"}
    assert logs_in(tmp_path) == {"app.log": "", **expected}


def test_a_log_that_the_directory_lists_in_other_letters_is_rotated(tmp_path, make, monkeypatch):
    handler, listdir = make(maxBytes=4, backupCount=1), os.listdir
    with monkeypatch.context() as patch:
        patch.setattr(os, "listdir", lambda path: [name.upper() for name in listdir(path)])
        log(handler, "one", "two")
    assert logs_in(tmp_path) == {"app.log": "two\n", "app.log.1": "one\n"}


def test_a_log_that_goes_just_before_its_rotation_costs_no_record(tmp_path, make, monkeypatch):
    handler = make(maxBytes=4, backupCount=1)
    log(handler, "one")
    with monkeypatch.context() as patch:
        watch(patch, "listdir", lambda path: (tmp_path / "app.log").unlink())
        log(handler, "two")
    assert logs_in(tmp_path) == {"app.log": "two\n"}


def test_a_plain_backup_pushes_out_an_archive(tmp_path, make):
    (tmp_path / "app.log.1").write_text("plain")
    (tmp_path / "app.log.2.gz").write_bytes(gzip.compress(b"oldest"))
    log(make(maxBytes=4, backupCount=2, compress=True), "one", "two")
    assert logs_in(tmp_path) == {"app.log": "two\n", "app.log.1.gz": "one\n", "app.log.2": "plain"}


def test_an_error_from_closing_a_file_costs_no_record(make, monkeypatch):
    handler, close = make(maxBytes=4, backupCount=1), os.close
    monkeypatch.setattr(os, "close", lambda fd: fail(close(fd)))
    log(handler, "one", "two")
    assert not handler.reports


def test_nothing_is_synced_unless_asked_for(make, monkeypatch):
    watch(monkeypatch, "fsync", fail)
    handler = make(maxBytes=4, backupCount=1)
    log(handler, "one", "two")
    handler.close()
    assert not handler.reports


# The lock.


@pytest.fixture
def locked(tmp_path, monkeypatch):
    """Whether the lock was held, for each write."""
    seen = []
    watch(monkeypatch, "write", lambda *_: seen.append(is_locked(tmp_path / ".app.log.lock")))
    return seen


def test_a_lock_file_that_was_removed_is_given_up_within_32_records(tmp_path, make, monkeypatch, locked):
    handler = make()
    log(handler, "one")
    lock, looks = tmp_path / ".app.log.lock", []
    lock.unlink()
    lock.touch()  # by a writer that has started since
    watch(monkeypatch, "fstat", looks.append)
    log(handler, *["two"] * 64)
    assert locked == [True] + [False] * 30 + [True] * 34
    assert (len(looks), is_locked(lock)) == (2, False)


def test_a_taken_lock_is_tried_for_a_while_and_then_waited_for(make, monkeypatch):
    handler, operations = make(), []

    def taken(fd, operation):
        assert fd == handler._lock_fd
        operations.append(operation)
        if operation & fcntl.LOCK_NB:
            raise BlockingIOError

    monkeypatch.setattr(module.fcntl, "flock", taken)
    log(handler, "one")
    assert operations == [fcntl.LOCK_EX | fcntl.LOCK_NB] * 20 + [fcntl.LOCK_EX, fcntl.LOCK_UN]


def refuse_to_create_the_lock(monkeypatch):
    def refuse(path, flags, *_):
        if path.endswith(".lock") and flags & os.O_CREAT:
            raise PermissionError

    watch(monkeypatch, "open", refuse)


def test_another_users_lock_file_serves(tmp_path, make, monkeypatch, locked):
    (tmp_path / ".app.log.lock").touch()
    refuse_to_create_the_lock(monkeypatch)
    log(make(), "one")
    assert locked == [True]


def test_a_log_in_a_closed_directory_is_written(tmp_path, make, monkeypatch):
    refuse_to_create_the_lock(monkeypatch)
    log(make(), "one")
    assert logs_in(tmp_path) == {"app.log": "one\n"}


def test_a_filesystem_without_locks_still_gets_its_records(tmp_path, make, monkeypatch):
    monkeypatch.setattr(fcntl, "flock", fail)
    log(make(), "one")
    assert logs_in(tmp_path) == {"app.log": "one\n"}


def test_a_child_forked_without_hooks_does_not_share_its_parents_lock(make, monkeypatch, locked):
    handler = make()
    log(handler, "parent")
    with open(os.dup(handler._lock_fd)) as parents:
        monkeypatch.setattr(os, "getpid", lambda: -1)
        watch(monkeypatch, "write", lambda *_: fcntl.flock(parents, fcntl.LOCK_UN))
        log(handler, "child")
    assert locked == [True, True]


def test_nor_does_it_when_its_first_act_is_a_rollover(tmp_path, make, monkeypatch):
    handler, locked = make(backupCount=1), []
    log(handler, "parent")
    with open(os.dup(handler._lock_fd)) as parents:
        monkeypatch.setattr(os, "getpid", lambda: -1)
        watch(monkeypatch, "rename", lambda *_: locked.append(is_locked(tmp_path / ".app.log.lock")))
        watch(monkeypatch, "rename", lambda *_: fcntl.flock(parents, fcntl.LOCK_UN))
        handler.doRollover()
    assert locked == [True]


def test_a_forked_child_lets_go_of_the_lock_at_once(tmp_path, make):
    handler = make()
    log(handler, "one")
    fcntl.flock(handler._lock_fd, fcntl.LOCK_EX)
    module._after_fork()
    assert not is_locked(tmp_path / ".app.log.lock")


def test_what_a_signal_handler_logs_in_the_middle_of_a_rotation_follows_it(tmp_path, make, monkeypatch):
    handler, interruptions = make(maxBytes=4, backupCount=3), [["six", "ten"]]
    watch(monkeypatch, "rename", lambda *_: interruptions and log(handler, *interruptions.pop()))
    log(handler, "one", "two")
    expected = {"app.log": "ten\n", "app.log.1": "six\n", "app.log.2": "two\n", "app.log.3": "one\n"}
    assert logs_in(tmp_path) == expected


# Loss of power.


def test_an_archive_is_on_the_disk_under_its_name_before_its_source_goes(make, monkeypatch):
    handler, calls = make(maxBytes=4, backupCount=1, compress=True), []
    log(handler, "one")
    watch(monkeypatch, "fsync", lambda fd: calls.append("directory" if os.path.isdir(fd) else "file"))
    for call in "rename", "unlink":
        watch(monkeypatch, call, lambda *_, call=call: calls.append(call))
    log(handler, "two")
    assert calls == ["rename", "file", "rename", "directory", "unlink"]


def test_with_sync_a_file_that_was_moved_away_is_synced_too(tmp_path, make, monkeypatch):
    handler, synced = make(sync=True), []
    watch(monkeypatch, "fsync", lambda fd: synced.append(os.fstat(fd).st_ino))
    log(handler, "one")
    (tmp_path / "app.log").rename(tmp_path / "moved")
    log(handler, "two")
    handler.flush()
    assert synced == [(tmp_path / name).stat().st_ino for name in ("moved", "app.log", ".")]
