"""The handler beside other writers, forks, signal handlers, and code that closes its descriptors."""

import bz2
import errno
import fcntl
import gc
import gzip
import os
import time
from contextlib import ExitStack, contextmanager

import pytest

from tailproof.properties.locks import is_locked
from tailproof.properties.rotating.handling import (
    descriptors_in,
    fail,
    gzip_rotator,
    log,
    logs_in,
    once,
    watching,
)
from tailproof.reference.handlers import RotatingFileHandler, following, lock, taking_turns, writing
from tailproof.reference.handlers.size import AMPLE_ROOM
from tailproof.reference.handlers.state import Backlog
from tailproof.reference.handlers.taking_turns import turns


@contextmanager
def stopped_peer(path):
    with open(path) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def append(path, text):
    with open(path, "a") as file:
        file.write(text)


# The lock.


def test_the_log_is_locked_for_each_write_and_only_then(tmp_path, make):
    handler, path, locked = make(maxBytes=9, backupCount=1), tmp_path / "app.log", []
    with watching("write pwrite", lambda *_: locked.append(is_locked(path))):
        for text in "one", "two", "six":
            log(handler, text)
            locked.append(is_locked(path))
    assert locked == [True, False] * 3


def test_a_stopped_peer_is_waited_for_once_and_nothing_is_rotated_meanwhile(tmp_path, make):
    handler, path, pauses = make(maxBytes=9, backupCount=1), tmp_path / "app.log", []
    log(handler, "one")
    with watching("sleep", pauses.append, time):
        with stopped_peer(path):
            log(handler, "two", "six")
            handler.doRollover()
        assert (logs_in(tmp_path), pauses) == ({"app.log": "one\ntwo\nsix\n"}, [lock.PAUSE_SECONDS] * 3)
        handler.maxBytes = 0
        log(handler, "ten")
        with stopped_peer(path):
            log(handler, "end")
    assert (len(pauses), handler.stats()["droppedEvents"]) == (6, 0)


def test_a_brief_wait_for_a_peer_is_part_of_the_quick_turn(tmp_path, make):
    handler, writes = make(), []
    log(handler, "one")
    with ExitStack() as peer, watching("sleep", lambda _: peer.close(), time):
        peer.enter_context(stopped_peer(tmp_path / "app.log"))
        with watching("pwrite", lambda *_: writes.append(is_locked(tmp_path / "app.log"))):
            log(handler, "two")
    assert (logs_in(tmp_path), writes) == ({"app.log": "one\ntwo\n"}, [True])


def test_a_filesystem_without_locks_still_gets_its_records_and_rotations(tmp_path, make):
    with watching("flock", fail, fcntl):
        log(make(maxBytes=9, backupCount=1), "one", "two", "six")
    assert logs_in(tmp_path) == {"app.log.1": "one\ntwo\n", "app.log": "six\n"}


@pytest.mark.parametrize("removes", [True, False])
def test_what_is_added_while_a_slow_rotator_works_is_kept(tmp_path, make, monkeypatch, removes):
    def rotator(source, dest):
        append(source, "late\n")
        os.remove(source) if removes else os.rename(source, dest)

    monkeypatch.setattr(writing, "CHUNK_BYTES", 3)
    handler = make(maxBytes=4, backupCount=1, delay=True)
    handler.rotator = rotator
    log(handler, "one")
    handler.doRollover()
    assert logs_in(tmp_path) == ({"app.log": "late\n"} if removes else {"app.log.1": "one\nlate\n"})


@pytest.mark.parametrize("replaced", [False, True])
def test_a_record_without_the_lock_is_written_again_if_its_file_has_gone(tmp_path, make, replaced):
    handler, path = make(maxBytes=99), tmp_path / "app.log"
    handler.shouldRollover = lambda record: not record.msg
    with stopped_peer(path), watching("write", once(lambda: (path.unlink(), replaced and path.touch()))):
        log(handler, "one")
    assert (logs_in(tmp_path), set(handler.stats().values())) == ({"app.log": "one\n"}, {0})


def filling_each_new_file(path, *texts):
    left = list(texts)
    return watching("open", lambda _, flags, *__: flags & os.O_CREAT and left and append(path, left.pop(0)))


def test_a_new_file_that_a_peer_has_filled_is_rotated_too(tmp_path, make):
    handler = make(maxBytes=4, backupCount=3, compress=True)
    log(handler, "one")
    with filling_each_new_file(tmp_path / "app.log", "a\n", "b\n"):
        log(handler, "two")
    expected = {"app.log": "two\n", "app.log.1.gz": "b\n", "app.log.2.gz": "a\n", "app.log.3.gz": "one\n"}
    assert logs_in(tmp_path) == expected


@pytest.mark.parametrize(
    ("cap", "filled", "backups"), [(9, 512, 1), (9, 513, 2), (2000, 1000, 1), (2000, 1001, 2)]
)
def test_with_hooks_that_happens_once_and_only_if_it_is_no_header(tmp_path, make, cap, filled, backups):
    handler = make(maxBytes=cap, backupCount=9)
    handler.rotator = gzip_rotator
    log(handler, "one")
    with filling_each_new_file(tmp_path / "app.log", *["x" * (filled - 1) + "\n"] * 3):
        log(handler, "y" * cap)
    assert len(logs_in(tmp_path)) == backups + 1


# Forks.


@pytest.mark.parametrize("act", [lambda h: log(h, "two"), RotatingFileHandler.doRollover])
def test_a_child_forked_without_hooks_does_not_share_its_parents_lock(tmp_path, make, monkeypatch, act):
    handler, locked = make(backupCount=1), []
    log(handler, "one")

    def parent_unlocks(*_):
        fcntl.flock(parents, fcntl.LOCK_UN)
        locked.append(is_locked(tmp_path / "app.log"))

    with open(os.dup(handler._log_lock.fd)) as parents, watching("write pwrite rename", parent_unlocks):
        monkeypatch.setattr(os, "getpid", lambda: -1)
        act(handler)
    assert locked == [True]


def test_a_child_leaves_its_parents_locks_and_records_alone(tmp_path, make, monkeypatch):
    handler = make()
    with watching("write", fail):
        log(handler, "the parent's")
    handler._own_state.directory_lock.open(str(tmp_path))
    locks = handler._log_lock, handler._own_state.directory_lock
    parents = [os.dup(each.fd) for each in locks if each.acquire()]
    monkeypatch.setattr(os, "getpid", lambda: -1)
    taking_turns._after_fork()
    assert is_locked(tmp_path / "app.log") and is_locked(tmp_path)
    for fd in parents:  # the parent dies
        os.close(fd)
    assert not is_locked(tmp_path / "app.log") and not is_locked(tmp_path)
    log(handler, "one")
    assert logs_in(tmp_path) == {"app.log": "one\n"}


def test_a_child_that_may_not_open_the_log_uses_a_lock_of_the_process(tmp_path, make, monkeypatch):
    handler, operations = make(), []
    log(handler, "one")
    monkeypatch.setattr(os, "getpid", lambda: -1)
    with watching("open", fail), watching("lockf", lambda fd, operation: operations.append(operation), fcntl):
        log(handler, "two", "six")
    assert operations == [fcntl.LOCK_EX | fcntl.LOCK_NB, fcntl.LOCK_UN] * 2
    assert logs_in(tmp_path) == {"app.log": "one\ntwo\nsix\n"}


# Descriptors that are closed, and then given to another file.


class Plain(RotatingFileHandler):
    def _open(self):
        return open(self.baseFilename, "a")


class Packed(RotatingFileHandler):
    def _open(self):
        return gzip.open(self.baseFilename, "at")


class PackedOtherwise(RotatingFileHandler):
    def _open(self):
        return bz2.open(self.baseFilename, "at")


class Wrapper:
    """No more of a stream than `logging` needs, and a descriptor."""

    __slots__ = ("fileno", "flush", "stream", "write")

    def __init__(self, stream):
        self.stream, self.fileno, self.flush, self.write = stream, stream.fileno, stream.flush, stream.write


class Wrapped(RotatingFileHandler):
    def _open(self):
        return Wrapper(super()._open())


@pytest.mark.filterwarnings("ignore::ResourceWarning")
@pytest.mark.parametrize("kind", [PackedOtherwise, Wrapped])
def test_no_layer_of_a_stream_closes_a_number_that_it_has_lost(tmp_path, make, kind):
    handler = make(kind=kind)
    first = handler.stream
    log(handler, "one")
    assert handler.stream is first
    fd = first.fileno()
    with open(tmp_path / "other", "w") as other:
        os.dup2(other.fileno(), fd)
    log(handler, "two")
    getattr(first, "stream", first).close()
    del first
    handler.close()
    with open(fd, "w") as other:
        other.write("its own")
    assert ((tmp_path / "other").read_text(), handler.reports) == ("its own", [])


@pytest.mark.parametrize("kind", [RotatingFileHandler, Plain, Packed])
@pytest.mark.parametrize("then", ["log", "doRollover", "flush", "close", "replace", "forget"])
def test_a_number_that_now_belongs_to_another_file_is_left_alone(tmp_path, kind, then):
    handler = kind(tmp_path / "app.log", backupCount=1)
    log(handler, "one", "two")
    handler.stream.write("unflushed")
    numbers, size = descriptors_in(tmp_path), (tmp_path / "app.log").stat().st_size
    with open(tmp_path / "other", "wb", buffering=0) as other:
        other.write(bytes(size))
        fcntl.flock(other, fcntl.LOCK_EX)
        for fd in numbers:
            os.dup2(other.fileno(), fd)
    if then == "replace":
        handler.stream = handler._open()
    if then in ("log", "replace"):
        log(handler, "six")
        assert handler.stats()["droppedEvents"] == 0 and (tmp_path / "app.log").stat().st_size > size
    elif then != "forget":
        getattr(handler, then)()
    if then != "forget":
        handler.close()
    del handler
    gc.collect(0)
    assert descriptors_in(tmp_path) == numbers
    assert (tmp_path / "other").read_bytes() == bytes(size) and is_locked(tmp_path / "other")
    for fd in numbers:
        os.close(fd)


def test_a_handler_that_is_dropped_leaves_no_descriptor(tmp_path):
    with pytest.warns(ResourceWarning):
        log(RotatingFileHandler(tmp_path / "app.log"), "one")
    assert not descriptors_in(tmp_path)


@pytest.mark.parametrize("spare_the_stream", [False, True])
def test_it_carries_on_when_its_descriptors_are_closed(tmp_path, make, spare_the_stream):
    handler = make(maxBytes=13, backupCount=1)
    log(handler, "one")
    for fd in descriptors_in(tmp_path):
        if not (spare_the_stream and fd == handler.stream.fileno()):
            os.close(fd)
    log(handler, "two", "six", "ten")
    assert (logs_in(tmp_path), handler.reports) == ({"app.log.1": "one\ntwo\nsix\n", "app.log": "ten\n"}, [])


def test_a_reader_of_the_log_that_gets_the_number_keeps_it(tmp_path, make):
    handler = make()
    fd = handler.stream.fileno()
    with open(tmp_path / "app.log") as reader:
        os.dup2(reader.fileno(), fd)
    log(handler, "one")
    handler.close()
    with open(fd) as reader:
        assert reader.read() == "one\n"


# Signal handlers.


def test_what_is_logged_in_the_middle_of_a_rotation_follows_it(tmp_path, make):
    handler = make(maxBytes=4, backupCount=3)
    with watching("rename", once(lambda: log(handler, "six", "ten"))):
        log(handler, "one", "two")
    expected = {"app.log": "ten\n", "app.log.1": "six\n", "app.log.2": "two\n", "app.log.3": "one\n"}
    assert logs_in(tmp_path) == expected


@pytest.mark.parametrize("same_handler", [True, False])
@pytest.mark.parametrize(
    ("cap", "closes", "at_once"),
    [(0, False, True), (AMPLE_ROOM + 8, False, True), (AMPLE_ROOM + 7, False, False), (99, True, True)],
)
def test_last_words_are_written_at_once_if_there_is_room(tmp_path, make, same_handler, cap, closes, at_once):
    first, seen = make(maxBytes=cap), []
    second = first if same_handler else make(maxBytes=cap)

    def signal_handler():
        log(second, "bye")
        if closes:
            second.close()
        seen.append(logs_in(tmp_path)["app.log"])

    log(first, "one")
    with watching("pwrite", once(signal_handler)), watching("sleep", fail, time):
        log(first, "two")
    assert seen == ["one\nbye\n" if at_once else "one\n"]
    assert sorted(logs_in(tmp_path)["app.log"].split()) == ["bye", "one", "two"]
    assert (second.stream is None, second.stats()["droppedEvents"]) == (closes, 0)


def test_they_are_not_glued_to_a_fragment(tmp_path, make):
    (tmp_path / "app.log").write_text("torn")
    handler = make()
    with watching("write", once(lambda: log(handler, "bye"))):
        log(handler, "one")
    assert logs_in(tmp_path)["app.log"].split() == ["torn", "bye", "one"]


def test_a_rollover_in_the_middle_of_a_record_follows_it(tmp_path, make):
    handler = make(backupCount=1)
    with watching("write", once(handler.doRollover)):
        log(handler, "one")
    assert logs_in(tmp_path) == {"app.log.1": "one\n", "app.log": ""}


@pytest.mark.parametrize("call", ["lseek", "stat", "pwrite"])
def test_a_timeout_from_a_signal_handler_is_not_taken_for_a_failed_call(tmp_path, make, call):
    def alarm():
        raise TimeoutError("too slow")

    handler = make()
    log(handler, "one")
    with watching(call, once(alarm)):
        log(handler, "two")
    log(handler, "six")
    assert (logs_in(tmp_path), handler.reports) == ({"app.log": "one\nsix\n"}, [("two", "too slow")])


def test_a_lock_that_is_refused_with_eacces_is_taken(tmp_path, make):
    def refuse(*_):
        raise PermissionError(errno.EACCES, "as lockf may")

    with watching("flock", refuse, fcntl):
        log(make(maxBytes=1, backupCount=1), "one", "two")
    assert logs_in(tmp_path) == {"app.log": "one\ntwo\n"}


@pytest.mark.parametrize(("mode", "line"), [("w", "two\n"), ("wb", b"two\n")])
def test_it_appends_when_python_has_begun_to_take_its_modules_apart(tmp_path, make, monkeypatch, mode, line):
    handler = make(mode)
    handler.format, handler.terminator = lambda record: record.msg[:-1], line[-1:]
    log(handler, line)
    handler.close()
    with monkeypatch.context() as patch:
        for module, name in (writing, "fcntl"), (writing, "os"), (following, "io"), (following, "os"):
            patch.setattr(module, name, None)
        log(handler, line)
    assert (logs_in(tmp_path), handler.reports) == ({"app.log": "two\ntwo\n"}, [])


@pytest.mark.parametrize("cap", [0, 5], ids=["a quick turn", "a turn with a rotation"])
@pytest.mark.parametrize("logs_first", [False, True])
def test_ctrl_c_just_before_the_unlock_leaves_no_lock_and_no_record_behind(tmp_path, make, cap, logs_first):
    def interrupt():
        if logs_first:
            handler.maxBytes = 99
            log(handler, "bye")
        raise KeyboardInterrupt

    handler, strike = make(maxBytes=cap, backupCount=1), once(interrupt)
    log(handler, "one")

    def before_flock(fd, operation):
        if operation == fcntl.LOCK_UN and "two" in logs_in(tmp_path).get("app.log", ""):
            strike()

    with watching("flock", before_flock, fcntl), pytest.raises(KeyboardInterrupt):
        log(handler, "two")
    assert not is_locked(tmp_path / "app.log") and not turns
    assert logs_in(tmp_path)["app.log"].endswith("bye\n" if logs_first else "two\n")


def test_work_that_was_put_off_goes_on_after_some_of_it_fails(tmp_path, make):
    handler = make(maxBytes=99, backupCount=1)
    handler.rotator = fail
    with watching("write", once(lambda: (handler.doRollover(), handler.close()))):
        log(handler, "one")
    assert not descriptors_in(tmp_path)


class CountingLock:
    def __init__(self):
        self.taken = 0

    def __enter__(self):
        self.taken += 1

    def __exit__(self, *_):
        pass


def test_the_threads_lock_is_taken_unless_this_thread_is_in_a_turn(make):
    first, second = make(), make()
    second.lock = CountingLock()
    log(second, "one")
    second.lock.taken = 0
    second.flush()
    with watching("write", once(lambda: log(second, "nested"))):
        log(first, "one")
    assert second.lock.taken == 1
    turns["another thread"] = []
    log(second, "two")
    assert second.lock.taken == 2


def test_a_rollover_that_was_put_off_takes_the_lock(tmp_path, make):
    handler, locked = make(maxBytes=5, backupCount=2), []
    again = once(handler.doRollover)
    with watching("rename", lambda *_: (again(), locked.append(is_locked(tmp_path / "app.log")))):
        log(handler, "one", "two")
    assert locked == [True] * 3
    assert logs_in(tmp_path) == {"app.log.2": "one\n", "app.log.1": "two\n", "app.log": ""}


def test_a_child_takes_over_its_lock_only_once(make, monkeypatch):
    handler = make(maxBytes=99)
    monkeypatch.setattr(os, "getpid", lambda: -1)
    log(handler, "one")
    opened = []
    with watching("open", lambda *given: opened.append(given)):
        log(handler, "two")
        handler.flush()
    assert not opened


def test_an_error_in_a_quick_turn_leaves_no_lock(tmp_path, make):
    def interrupt(*_):
        raise KeyboardInterrupt

    handler = make()
    log(handler, "one")
    with watching("pwrite", interrupt), pytest.raises(KeyboardInterrupt):
        log(handler, "two")
    assert not is_locked(tmp_path / "app.log") and not turns


@pytest.mark.parametrize("options", [{"kind": Plain}, {"maxBytes": 1, "backupCount": 1}])
def test_a_record_that_cannot_be_slipped_in_is_written_afterwards(tmp_path, make, options):
    handler = make(**options)
    with watching("flock", once(lambda: log(handler, "bye")), fcntl):
        log(handler, "one")
    assert "".join(text for _, text in sorted(logs_in(tmp_path).items(), reverse=True)) == "one\nbye\n"


def test_a_writer_without_the_lock_compresses_nothing(tmp_path, make):
    handler, path = make(maxBytes=5, backupCount=1, compress=True), tmp_path / "app.log"
    log(handler, "one")
    with ExitStack() as peer:
        with watching("open", once(lambda: (append(path, ""), peer.enter_context(stopped_peer(path))))):
            log(handler, "two")
        assert logs_in(tmp_path) == {"app.log": "two\n", "app.log.1": "one\n"}


def test_a_stream_of_a_subclass_that_fails_keeps_the_record_itself(tmp_path, make):
    handler = make(kind=Plain)
    handler.stream.write = lambda text: fail(handler.stream.buffer.write(text.encode()))
    log(handler, "one")
    del handler.stream.write
    log(handler, "two")
    assert (logs_in(tmp_path), len(handler.reports)) == ({"app.log": "one\ntwo\n"}, 1)


def test_records_wait_for_a_first_stream(tmp_path, make):
    handler = make(delay=True)
    with watching("open", fail):
        log(handler, "one")
    with watching("fstat", fail):
        log(handler, "two")
    assert not descriptors_in(tmp_path)
    log(handler, "six")
    assert logs_in(tmp_path) == {"app.log": "one\ntwo\nsix\n"}


def test_a_lock_that_cannot_be_marked_is_closed_and_the_log_is_written(tmp_path, make):
    with watching("lseek", fail):
        log(make(maxBytes=5, backupCount=1), "one", "two")
    assert logs_in(tmp_path) == {"app.log.1": "one\n", "app.log": "two\n"}
    assert len(descriptors_in(tmp_path)) == 1


def test_a_stream_that_a_rollover_opens_is_followed_even_if_a_peer_moves_it_at_once(tmp_path, make):
    class Own(RotatingFileHandler):
        def doRollover(self):
            self.stream.close()
            self.stream = os.fdopen(os.open(self.baseFilename, os.O_WRONLY), "a")
            os.rename(self.baseFilename, self.baseFilename + ".1")

    log(make(maxBytes=5, kind=Own), "one", "two")
    assert logs_in(tmp_path) == {"app.log.1": "one\n", "app.log": "two\n"}


def test_ctrl_c_while_mode_x_makes_the_log_does_not_silence_it(tmp_path, make):
    def interrupt(*_):
        raise KeyboardInterrupt

    handler = make("x", delay=True)
    with watching("fstat", interrupt), pytest.raises(KeyboardInterrupt):
        log(handler, "one")
    log(handler, "two")
    assert logs_in(tmp_path) == {"app.log": "two\n"}


def test_a_new_stream_that_gets_the_old_ones_number_keeps_it(tmp_path, make):
    handler = make(kind=Plain)
    fd = handler.stream.fileno()
    os.close(fd)
    handler.stream = stream = handler._open()
    assert stream.fileno() == fd
    log(handler, "one")
    assert (handler.stream, handler.reports, logs_in(tmp_path)) == (stream, [], {"app.log": "one\n"})


def test_a_lock_whose_number_was_given_to_another_file_is_replaced(tmp_path, make):
    handler, locked = make(), []
    with open(tmp_path / "other", "w") as other:
        fd = os.dup2(other.fileno(), handler._log_lock.fd)
    with watching("write", lambda *_: locked.append(is_locked(tmp_path / "app.log"))):
        log(handler, "one")
    os.close(fd)
    assert locked == [True]


def test_errors_from_closing_and_from_fstat_cost_no_record(tmp_path, make, monkeypatch):
    handler, close = make(maxBytes=5, backupCount=1), os.close
    first = handler.stream
    with watching("fstat", fail):
        log(handler, "one")
    assert handler.stream is first
    first.close = lambda: fail(type(first).close(first))
    monkeypatch.setattr(os, "close", lambda fd: fail(close(fd)))
    log(handler, "two")
    assert (logs_in(tmp_path), handler.reports) == ({"app.log.1": "one\n", "app.log": "two\n"}, [])


def test_a_closed_stream_is_not_mistaken_for_a_new_one_of_the_same_number(tmp_path, make):
    handler = make()
    handler.stream.close()
    with open(tmp_path / "app.log", "a"):
        log(handler, "one")
    assert logs_in(tmp_path) == {"app.log": "one\n"}


def test_last_words_wait_if_the_log_has_gone(tmp_path, make):
    handler = make()
    with watching("flock", once(lambda: ((tmp_path / "app.log").unlink(), log(handler, "bye"))), fcntl):
        log(handler, "one")
    assert (logs_in(tmp_path), handler.reports) == ({"app.log": "one\nbye\n"}, [])


def test_a_record_is_written_once_if_it_cannot_be_told_whether_its_file_has_gone(tmp_path, make):
    handler, path = make(), tmp_path / "app.log"
    with stopped_peer(path), watching("fstat", fail):
        log(handler, "one")
    with open(path) as old:
        path.unlink()
        os.mkfifo(path)
        log(handler, "two")
        assert (old.read(), handler.reports) == ("one\ntwo\n", [])


def test_the_end_is_read_only_after_another_has_written_and_if_in_doubt_a_line_is_ended(tmp_path, make):
    handler = make(kind=type("Subclass", (RotatingFileHandler,), {}))
    opened = []
    with watching("pread", fail), watching("open", lambda *given: opened.append(given)):
        log(handler, "one", "two")
        append(tmp_path / "app.log", "torn")
        log(handler, "six")
    assert (logs_in(tmp_path), opened) == ({"app.log": "one\ntwo\ntorn\nsix\n"}, [])


def test_a_backup_that_a_peer_has_moved_beyond_the_count_is_left_alone(tmp_path, make):
    def peer_rotates():
        (tmp_path / "app.log.1").rename(tmp_path / "app.log.2")
        append(tmp_path / "app.log.1", "a peer\n")

    handler = make(maxBytes=5, backupCount=1, compress=True)
    log(handler, "one")
    with watching("open", once(peer_rotates)):
        log(handler, "two")
    assert set(logs_in(tmp_path)) == {"app.log", "app.log.1", "app.log.2"}


def test_a_stream_that_names_no_way_with_errors_is_taken_to_be_strict(make):
    handler = make(kind=Wrapped)
    log(handler, "\ud800")
    assert "surrogates not allowed" in handler.reports[0][1]
    handler.stream.stream.close()


def test_a_record_that_a_signal_handler_logs_during_a_flush_is_no_failure(tmp_path, make):
    handler = make(maxBytes=99, sync=True)
    with watching("fsync", once(lambda: log(handler, "bye"))):
        handler.flush()
    assert logs_in(tmp_path) == {"app.log": "bye\n"}


def test_the_backlog_counts_its_characters():
    backlog = Backlog()
    backlog.characters = 5  # as a signal may leave it
    for text in "a", "bc", "defg":
        backlog.add(None, text)
    backlog.drop_newest()
    assert backlog.characters == 3
