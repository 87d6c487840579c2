"""The standard handler's hooks, on ours: `stream`, `_open`, `namer`, `rotator` and the rollover methods."""

import gzip
import io
import logging
import logging.handlers
import os
from pathlib import Path

import pytest

from tailproof.properties.locks import is_locked
from tailproof.properties.rotating.handling import (
    descriptors_in,
    fail,
    gzip_rotator,
    log,
    logs_in,
    once,
    record,
    watching,
)
from tailproof.reference.handlers import RotatingFileHandler


class Private:
    def _open(self):
        return os.fdopen(os.open(self.baseFilename, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "a")


class Chmod:
    def _open(self):
        stream = super()._open()
        os.chmod(self.baseFilename, 0o640)
        stream.reconfigure(newline="\r\n")
        return stream


class Elsewhere:
    def _open(self):
        return open(self.baseFilename + ".today", "a")


class ElsewhereByDescriptor:
    def _open(self):
        return os.fdopen(os.open(self.baseFilename + ".today", os.O_WRONLY | os.O_CREAT | os.O_APPEND), "a")


class Wrapped:
    """Its stream has no descriptor."""

    def _open(self):
        class Loud(io.TextIOWrapper):
            fileno = io.IOBase.fileno

            def write(self, text):
                return super().write(text.upper())

        return Loud(open(self.baseFilename, "ab"))


class Header:
    def doRollover(self):
        self.stream.write("end\n")
        super().doRollover()
        self.stream.write("a long header\n")


class Cookbook:
    rotator = staticmethod(gzip_rotator)

    def namer(self, name):
        return name + ".gz"


class Truncating:
    def rotate(self, source, dest):
        Path(dest).write_bytes(Path(source).read_bytes())
        os.truncate(source, 0)


class Lazy:
    def rotator(self, source, dest):
        Path(dest).write_text("nothing has moved\n")


class OnDemand:
    def shouldRollover(self, record):
        return record.msg == "six" or super().shouldRollover(record)


class Numbered:
    """It keeps every file, and needs no `backupCount`."""

    def doRollover(self):
        self.stream.close()
        os.rename(self.baseFilename, f"{self.baseFilename}.{len(os.listdir(Path(self.baseFilename).parent))}")
        self.stream = self._open()


class ByTheHandlersMethods:
    def doRollover(self):
        self.stream.write("flushed\n")
        self.flush()
        Path(self.baseFilename + ".copy").write_bytes(Path(self.baseFilename).read_bytes())
        self.close()
        assert self.stream is None
        super().doRollover()
        self.emit(record("-"))


class CommonNames:
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.rotator, self._file, self._state = self.compress, None, None

    def compress(self, source, dest):
        gzip_rotator(source, dest)

    sync = _rotate = _compress = _close = _flush = fail


class OwnEmit:
    def emit(self, record):
        if self.shouldRollover(record):
            self.doRollover()
        logging.FileHandler.emit(self, record)


class Flushing:
    def flush(self):
        super().flush()
        Path(self.baseFilename + ".flushed").write_bytes(Path(self.baseFilename).read_bytes())

    def close(self):
        self.stream.close()


class Unlocked:
    def createLock(self):
        self.lock = None if isinstance(self, RotatingFileHandler) else logging.threading.RLock()


HOOKS = [Private, Chmod, Wrapped, Header, Cookbook, Truncating, Lazy, OnDemand, Numbered, OwnEmit, Flushing]


def subclass(hook, base=RotatingFileHandler):
    return type(hook.__name__, (hook, base), {})


@pytest.mark.parametrize(
    ("hook", "cap", "backups"),
    [
        *((hook, 12, 3) for hook in [*HOOKS, ByTheHandlersMethods, CommonNames, Unlocked]),
        *((hook, 0, 3) for hook in (OnDemand, Elsewhere, ElsewhereByDescriptor)),
        (Numbered, 12, 0),
    ],
)
def test_a_subclass_leaves_the_same_files_as_on_the_standard_handler(tmp_path, make, hook, cap, backups):
    found = []
    for base in logging.handlers.RotatingFileHandler, RotatingFileHandler:
        directory = tmp_path / base.__module__
        directory.mkdir()
        handler = make("a", cap, backups, kind=subclass(hook, base), path=directory / "app.log")
        log(handler, "one", "two", "six", "ten", "eleven", "a", "b", "c", "d", "twelve", "end")
        modes = {path.name: path.stat().st_mode for path in directory.iterdir()}
        found.append((logs_in(directory), modes, handler.reports))
    assert found[0] == found[1]


def test_a_gzip_stream_is_ended_before_it_is_rotated(tmp_path, make):
    class Packed(RotatingFileHandler):
        def _open(self):
            return gzip.open(self.baseFilename, "at")

    handler = make(maxBytes=1, backupCount=9, kind=Packed, compress=True)
    log(handler, "one")
    handler.maxBytes = 0
    log(handler, "two")
    handler.doRollover()
    handler.close()
    assert gzip.decompress(gzip.decompress((tmp_path / "app.log.1.gz").read_bytes())) == b"one\ntwo\n"


def test_a_namer_and_a_rotator_get_the_standard_names_and_run_under_locks(tmp_path, make):
    handler, seen = make(maxBytes=4, backupCount=2), []

    def rotator(source, dest):
        seen.append((source, dest, is_locked(tmp_path / "app.log"), is_locked(tmp_path), handler.stream))
        os.rename(source, dest)

    handler.namer, handler.rotator = lambda name: Path(name + ".old"), rotator
    handler.doRollover()  # of an empty file, as the hook may count on
    log(handler, "one", "two")
    assert seen == [(handler.baseFilename, handler.baseFilename + ".1.old", True, True, None)] * 2
    assert logs_in(tmp_path) == {"app.log": "two\n", "app.log.1.old": "one\n", "app.log.2.old": ""}
    assert len(descriptors_in(tmp_path)) == 2


def test_a_hook_that_fails_costs_no_record(tmp_path, make):
    handler = make(maxBytes=4, backupCount=1)
    handler.rotator = fail
    log(handler, "one", "two")
    assert (logs_in(tmp_path), len(handler.reports)) == ({"app.log": "one\ntwo\n"}, 1)


def test_a_hook_may_be_set_on_a_handler_that_is_in_use(tmp_path, make):
    handler = make(backupCount=1)
    log(handler, "one")
    handler.shouldRollover = lambda record: True
    log(handler, "two", "six")
    assert logs_in(tmp_path) == {"app.log.1": "two\n", "app.log": "six\n"}


def test_should_rollover_counts_bytes(make):
    handler = make(maxBytes=8, encoding="utf-8")
    assert not handler.shouldRollover(record("a"))
    log(handler, "one")
    assert [handler.shouldRollover(record(text)) for text in ("ab", "abc", "aé")] == [False, True, True]
    handler.maxBytes = 1
    assert handler.shouldRollover(record(""))
    handler.maxBytes = 0
    assert not handler.shouldRollover(None)


def test_what_is_written_to_the_stream_keeps_its_place(tmp_path, make):
    handler = make()
    for text in "one", "two":
        handler.stream.write("-\n")
        log(handler, text)
    handler.stream.write("-\n")
    handler.flush()
    assert (logs_in(tmp_path), handler.stream.name) == (
        {"app.log": "-\none\n-\ntwo\n-\n"},
        handler.baseFilename,
    )
    log(handler, "six")
    handler.setLevel("INFO")
    handler.flush()
    assert handler.stream.tell() == 18


def test_a_stream_that_was_closed_is_opened_again(tmp_path, make):
    handler = make()
    log(handler, "one")
    handler.stream.close()
    log(handler, "two")
    assert not handler.stream.closed
    assert logs_in(tmp_path) == {"app.log": "one\ntwo\n"}


def test_set_stream_redirects_the_records(tmp_path, make):
    handler, memory = make(), io.StringIO()
    log(handler, "one")
    first = handler.setStream(memory)
    log(handler, "two")
    with open(tmp_path / "app.log.other", "w") as other:
        handler.setStream(other)
        log(handler, "six")
        handler.setStream(first)
    log(handler, "ten")
    assert (memory.getvalue(), handler.stream) == ("two\n", first)
    assert logs_in(tmp_path) == {"app.log": "one\nten\n", "app.log.other": "six\n"}
    handler.close()
    assert not descriptors_in(tmp_path)


def test_a_stream_of_the_log_that_was_handed_in_is_followed(tmp_path, make):
    handler = make(delay=True)
    handler.stream = os.fdopen(os.open(tmp_path / "app.log", os.O_WRONLY | os.O_CREAT), "w")
    log(handler, "one")
    (tmp_path / "app.log").rename(tmp_path / "app.log.1")
    log(handler, "two")
    assert logs_in(tmp_path) == {"app.log.1": "one\n", "app.log": "two\n"}


def test_a_filter_may_refuse_a_record_or_replace_it(tmp_path, make):
    handler = make()
    handler.filter = lambda given: {"one": record("two"), "ten": "yes"}.get(given.msg)
    assert [bool(handler.handle(record(text))) for text in ("one", "six", "ten")] == [True, False, True]
    assert logs_in(tmp_path) == {"app.log": "two\nten\n"}


def test_what_a_rollover_logs_and_flushes_is_counted_and_synced(tmp_path, make):
    handler, synced = make("a", 9, 1, kind=subclass(ByTheHandlersMethods)), []
    handler._own_state.sync = True
    with watching("fsync", synced.append):
        log(handler, "one", "two", "six")
    assert (handler.stats()["droppedEvents"], len(synced)) == (0, 2)
    handler.close()
    assert not descriptors_in(tmp_path)


def test_an_overridden_rotate_is_a_hook_too(tmp_path, make):
    handler, seen = make(backupCount=1), []
    handler.rotate = lambda *_: seen.append((handler.stream, is_locked(tmp_path)))
    handler.doRollover()
    assert seen == [(None, True)]


def test_a_subclasss_stream_is_followed_even_if_the_log_moves_as_it_is_opened(tmp_path, make):
    move = once(lambda: (tmp_path / "app.log").rename(tmp_path / "app.log.1"))
    with watching("fstat", move):
        handler = make(kind=subclass(Private))
    log(handler, "one")
    assert logs_in(tmp_path) == {"app.log.1": "", "app.log": "one\n"}


def test_an_error_from_closing_a_log_that_has_moved_costs_no_record(tmp_path, make):
    handler = make(kind=subclass(Private))
    stream = handler.stream
    stream.close = lambda: fail(io.TextIOWrapper.close(stream))
    (tmp_path / "app.log").unlink()
    log(handler, "one")
    assert logs_in(tmp_path) == {"app.log": "one\n"}


def test_a_subclasss_stream_is_closed_before_the_log_moves(make):
    handler, streams = make(backupCount=1, kind=subclass(Private)), []
    log(handler, "one")
    with watching("rename", lambda *_: streams.append(handler.stream)):
        handler.doRollover()
    assert streams == [None]


def test_a_stream_that_names_another_file_is_opened_once(tmp_path, make):
    handler = make(kind=subclass(Elsewhere))
    first = handler.stream
    log(handler, "one")
    assert handler.stream is first and descriptors_in(tmp_path) == [first.fileno()]


def test_the_stream_that_a_rollover_has_opened_is_the_one_in_use(make):
    handler, opened = make(maxBytes=5, kind=subclass(Numbered)), []
    log(handler, "one")
    with watching("open", lambda _, flags, *__: flags & os.O_CREAT and opened.append(flags)):
        log(handler, "two")
    assert len(opened) == 1
