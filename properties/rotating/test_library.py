"""The handler's files, text and failures, as far as the adapter protocol cannot see them."""

import errno
import gzip
import logging
import logging.handlers
import os
import resource
import sys
from contextlib import contextmanager

import pytest

from tailproof.properties.rotating.handling import descriptors_in, fail, log, logs_in, once, watching
from tailproof.reference.handlers import RotatingFileHandler
from tailproof.reference.handlers.writing import BACKLOG_CHARACTERS

# In place of the standard library's.


def test_it_carries_on_the_standard_librarys_files(tmp_path, make):
    theirs = logging.handlers.RotatingFileHandler(tmp_path / "app.log", "a", 5, 3)
    log(theirs, "one", "two")
    theirs.close()
    log(make("a", 5, 3), "six", "ten", "end")
    expected = {"app.log": "end\n", "app.log.1": "ten\n", "app.log.2": "six\n", "app.log.3": "two\n"}
    assert logs_in(tmp_path) == expected
    assert not list(tmp_path.glob(".*"))


def test_the_defaults_and_attributes_are_the_standard_librarys(tmp_path, make):
    for arguments in (), ("w", 1, 2, "ascii", True, "replace"):
        theirs = logging.handlers.RotatingFileHandler(tmp_path / "app.log", *arguments)
        theirs.close()
        ours = make(*arguments)
        for name in "baseFilename", "mode", "maxBytes", "backupCount", "encoding", "errors", "delay":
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


@pytest.mark.parametrize("mode", ["w", "x", "w+", "r+"])
def test_a_log_that_is_opened_again_is_appended_to(tmp_path, make, mode):
    if mode == "r+":
        (tmp_path / "app.log").touch()
    handler = make(mode)
    for text in "one", "two":
        log(handler, text)
        handler.close()
    assert (logs_in(tmp_path), handler.mode, handler.stream) == ({"app.log": "one\ntwo\n"}, mode, None)
    assert handler._closed and not descriptors_in(tmp_path)


@pytest.mark.parametrize(("mode", "delay"), [("x", True), ("r", False), ("rt", False), ("ab", False)])
def test_a_mode_that_forbids_the_write_is_obeyed(tmp_path, make, mode, delay):
    (tmp_path / "app.log").write_text("old\n")
    handler = make(mode, delay=delay)
    log(handler, "one", "two")
    assert [text for text, _ in handler.reports] == ["one", "two"]
    assert logs_in(tmp_path) == {"app.log": "old\n"}


def test_a_binary_log_takes_bytes(tmp_path, make):
    handler = make("ab")
    handler.format, handler.terminator = lambda record: record.msg, b"|"
    log(handler, b"one", b"two")
    assert logs_in(tmp_path) == {"app.log": "one|two|"}


@pytest.mark.parametrize("backups", [0, -1])
def test_without_backups_no_log_is_removed(tmp_path, make, backups):
    for name in "app.log", "app.log.1":
        (tmp_path / name).write_text("old\n")
    handler = make(maxBytes=1, backupCount=backups, compress=True)
    log(handler, "one", "two")
    handler.doRollover()
    assert logs_in(tmp_path) == {"app.log": "old\none\ntwo\n", "app.log.1": "old\n"}
    assert handler.stats() == {"errors": 0, "droppedEvents": 0, "lostEvents": 0}


def test_a_record_that_would_just_fill_the_file_begins_a_new_one_as_in_the_standard_handler(tmp_path, make):
    log(make(maxBytes=8, backupCount=1), "one", "two")
    assert logs_in(tmp_path) == {"app.log.1": "one\n", "app.log": "two\n"}


def test_records_are_counted_as_lost_rightly_after_a_rotation_that_failed(tmp_path, make):
    handler = make(maxBytes=5, backupCount=1)
    log(handler, "one", "two", "six")
    with watching("rename", fail):
        log(handler, "ten")
    log(handler, "old", "new")
    assert (logs_in(tmp_path), handler.stats()["lostEvents"]) == (
        {"app.log.1": "old\n", "app.log": "new\n"},
        4,
    )


def test_a_record_longer_than_the_cap_has_a_file_of_its_own(tmp_path, make):
    log(make(maxBytes=6, backupCount=9), "too long", "a", "b", "too long", "c")
    expected = {"app.log.3": "too long\n", "app.log.2": "a\nb\n", "app.log.1": "too long\n", "app.log": "c\n"}
    assert logs_in(tmp_path) == expected


@pytest.mark.parametrize(("compress", "backup"), [(False, "app.log.1"), (True, "app.log.1.gz")])
def test_do_rollover_rotates_unless_the_file_is_empty(tmp_path, make, compress, backup):
    handler = make(backupCount=2, compress=compress)
    log(handler, "one")
    handler.doRollover()
    handler.doRollover()
    assert logs_in(tmp_path) == {"app.log": "", backup: "one\n"}


@pytest.mark.parametrize("compress", [False, True])
def test_a_rollover_at_the_start_keeps_the_last_run_despite_mode_w(tmp_path, make, compress):
    handler = make("w", backupCount=1, delay=True, compress=compress)
    handler.doRollover()
    assert not logs_in(tmp_path)
    (tmp_path / "app.log").write_text("old\n")
    handler.doRollover()
    assert (tmp_path / "app.log").exists() == compress  # it is locked while the backup is compressed
    log(handler, "new")
    assert logs_in(tmp_path) == {"app.log": "new\n", "app.log.1" + ".gz" * compress: "old\n"}


def test_a_log_that_cannot_be_opened_can_be_rolled_over(tmp_path, make):
    (tmp_path / "app.log").write_text("old\n")
    with watching("open", fail):
        make(backupCount=1, delay=True).doRollover()
    assert logs_in(tmp_path) == {"app.log.1": "old\n"}


def test_new_files_follow_the_umask_and_an_archive_is_as_private_as_its_source(tmp_path, make):
    umask = os.umask(0o002)
    try:
        handler = make(maxBytes=4, backupCount=1, compress=True)
        log(handler, "one")
        (tmp_path / "app.log").chmod(0o600)
        log(handler, "two")
        modes = {path.name: path.stat().st_mode & 0o777 for path in tmp_path.iterdir()}
        assert modes == {"app.log": 0o664, "app.log.1.gz": 0o600}
        (tmp_path / "app.log").unlink()
        make("w")
        assert (tmp_path / "app.log").stat().st_mode & 0o777 == 0o664
    finally:
        os.umask(umask)


# Kinds of file.


def test_a_fifo_gets_its_records_and_is_never_rotated(tmp_path, make):
    os.mkfifo(tmp_path / "app.log")
    with open(os.open(tmp_path / "app.log", os.O_RDONLY | os.O_NONBLOCK)) as reader:
        handler = make(maxBytes=1, backupCount=1, sync=True)
        log(handler, "one", "two")
        handler.doRollover()
        handler.close()
        assert (reader.read(), os.listdir(tmp_path), handler.reports) == ("one\ntwo\n", ["app.log"], [])


def test_standard_output_is_never_rotated_even_if_it_is_a_file(tmp_path, make):
    with open(tmp_path / "app.log", "w") as output:
        handler = make(path=f"/dev/fd/{output.fileno()}", maxBytes=1, backupCount=1)
        log(handler, "one", "two")
    assert (logs_in(tmp_path), handler.reports) == ({"app.log": "one\ntwo\n"}, [])


def test_a_log_that_is_replaced_by_a_fifo_is_not_followed(tmp_path, make):
    handler = make(maxBytes=1, backupCount=1)
    (tmp_path / "app.log").rename(tmp_path / "app.log.old")
    os.mkfifo(tmp_path / "app.log")
    log(handler, "one", "two")
    assert logs_in(tmp_path) == {"app.log.old": "one\ntwo\n"}


def test_a_path_that_is_out_of_reach_leaves_the_open_file_in_use(tmp_path, make):
    (tmp_path / "old").mkdir()
    handler = make(path=tmp_path / "old/app.log", maxBytes=1, backupCount=1)
    (tmp_path / "old").rename(tmp_path / "new")
    log(handler, "one", "two")
    assert (logs_in(tmp_path / "new"), handler.reports) == ({"app.log": "one\ntwo\n"}, [])


def test_records_wait_for_a_directory_that_was_removed(tmp_path, make):
    directory = tmp_path / "logs"
    directory.mkdir()
    handler = make(path=directory / "app.log")
    (directory / "app.log").unlink()
    directory.rmdir()
    log(handler, "one")
    directory.mkdir()
    log(handler, "two")
    assert (logs_in(directory), len(handler.reports)) == ({"app.log": "one\ntwo\n"}, 1)


@pytest.mark.parametrize("target", ["nowhere", "app.log.1"])
def test_a_broken_link_among_the_backups_is_a_free_number(tmp_path, make, target):
    (tmp_path / "app.log.1").symlink_to(target)
    log(make(maxBytes=1, backupCount=2), "one", "two")
    assert (logs_in(tmp_path), len(os.listdir(tmp_path))) == ({"app.log.1": "one\n", "app.log": "two\n"}, 2)


# Text.


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig", "utf-8", "latin-1"])
def test_each_file_is_one_text_in_the_encoding_and_the_cap_counts_bytes(tmp_path, make, encoding):
    full = "é\né\né\n".encode(encoding)
    writers = [make(maxBytes=len(full) + 1, backupCount=1, encoding=encoding) for _ in range(2)]
    for number in 0, 1, 0, 0:
        log(writers[number], "é")
    assert (tmp_path / "app.log.1").read_bytes() == full
    assert (tmp_path / "app.log").read_bytes() == "é\n".encode(encoding)


@pytest.mark.parametrize(("errors", "expected"), [(None, "\\xe9\\ud800\n"), ("replace", "??\n")])
def test_what_the_encoding_lacks_costs_no_record(tmp_path, make, errors, expected):
    log(make(encoding="ascii", errors=errors), "é\ud800", "é\ud800")
    assert logs_in(tmp_path) == {"app.log": expected * 2}


@pytest.mark.parametrize(("found", "ending"), [("a", "\r\n"), ("a\n", "\r\n"), ("\r\n", ""), ("a\r\n", "")])
def test_a_fragment_is_ended_with_the_terminator(tmp_path, make, found, ending):
    (tmp_path / "app.log").write_bytes(found.encode())
    handler = make()
    handler.terminator = "\r\n"
    log(handler, "b")
    assert logs_in(tmp_path) == {"app.log": found + ending + "b\r\n"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-8-sig"])
def test_so_is_one_that_another_writer_leaves(tmp_path, make, encoding):
    handler = make(encoding=encoding)
    log(handler, "one")
    with open(tmp_path / "app.log", "a", encoding=encoding) as other:
        other.write("torn")
    log(handler, "two")
    assert (tmp_path / "app.log").read_text(encoding) == "one\ntorn\ntwo\n"


@pytest.mark.parametrize(("cap", "files"), [(4, 1), (3, 2)])
def test_the_newline_behind_a_fragment_may_just_fill_the_file(tmp_path, make, cap, files):
    (tmp_path / "app.log").write_text("a")
    log(make(maxBytes=cap, backupCount=1), "b")
    assert len(logs_in(tmp_path)) == files


@pytest.mark.parametrize("cap", [0, 99])
def test_the_usual_record_needs_no_open_no_read_and_one_stat(tmp_path, make, cap):
    handler, calls = make(maxBytes=cap), []
    log(handler, "one")
    with watching("open pread fstat write stat", lambda first, *_: calls.append(first)):
        log(handler, "two", "six")
    assert (logs_in(tmp_path), calls) == ({"app.log": "one\ntwo\nsix\n"}, [handler.baseFilename] * 2)
    assert handler.stats()["droppedEvents"] == 0


def test_a_new_file_of_the_old_ones_size_is_not_taken_for_whole(tmp_path, make):
    handler = make()
    log(handler, "one")
    (tmp_path / "app.log").unlink()
    (tmp_path / "app.log").write_text("torn")
    log(handler, "two")
    assert logs_in(tmp_path) == {"app.log": "torn\ntwo\n"}


# Failures.


@contextmanager
def files_limited_to(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize("then", ["flush", "close"])
@pytest.mark.parametrize(("room", "fragment"), [(0, ""), (1, "t\n"), (2, "tw\n"), (3, "")])
def test_records_that_the_disk_refuses_are_written_once_it_has_room(tmp_path, make, then, room, fragment):
    handler = make()
    log(handler, "one")
    with files_limited_to(4 + room):
        log(handler, "two", "six")
    waiting = ["six"] if room == 3 else ["two", "six"]
    assert handler.reports == [(text, "[Errno 27] File too large") for text in waiting]
    assert set(handler.stats().values()) == {len(waiting)}
    getattr(handler, then)()
    assert logs_in(tmp_path) == {"app.log": f"one\n{fragment}two\nsix\n"}
    assert handler.stats()["droppedEvents"] == 0


def test_only_so_many_wait(tmp_path, make):
    handler, long = make(), "x" * (BACKLOG_CHARACTERS - 3)
    with watching("write", fail):
        log(handler, "a", long, "")
    log(handler, "b")
    assert logs_in(tmp_path) == {"app.log": f"a\n{long}\nb\n"}
    assert handler.stats()["droppedEvents"] == 1


def test_a_record_that_cannot_be_formatted_or_encoded_costs_no_other(tmp_path, make):
    handler = make(encoding="ascii", errors="strict")
    with watching("write", fail):
        log(handler, "one", "é")
    log(handler, "two")
    handler.handle(logging.makeLogRecord({"msg": "%d", "args": ("text",)}))
    assert [text for text, _ in handler.reports] == ["one", "é", "é", "%d"]
    assert logs_in(tmp_path) == {"app.log": "one\ntwo\n"}


@pytest.mark.parametrize("found", ["", "torn"])
def test_a_log_that_may_not_be_read_has_the_handlers_own_fragments_ended(tmp_path, make, found):
    def write_only(path, flags, *_):
        if flags & os.O_ACCMODE != os.O_WRONLY:
            raise PermissionError(errno.EACCES, "write only")

    (tmp_path / "app.log").write_text(found)
    with watching("open", write_only):
        handler = make()
        for room in 0, 1, 1:
            with files_limited_to(len(found) + room):
                handler.flush() if room else log(handler, "one")
        log(handler, "two", "six")
    assert logs_in(tmp_path) == {"app.log": found + "o\none\ntwo\nsix\n"}


def test_a_failed_rotation_is_reported_and_the_file_grows(tmp_path, make):
    handler = make(maxBytes=4, backupCount=1)
    with watching("rename", fail):
        log(handler, "one", "two", "six")
    log(handler, "ten")
    assert logs_in(tmp_path) == {"app.log.1": "one\ntwo\nsix\n", "app.log": "ten\n"}
    assert handler.reports == [("two", "[Errno 5] broken"), ("six", "[Errno 5] broken")]


@pytest.mark.parametrize("compress", [False, True])
@pytest.mark.parametrize("backups", [2, 3])
def test_only_its_own_records_count_as_lost_when_files_are_pushed_out(tmp_path, make, compress, backups):
    for name in "app.log.1", "app.log.2":
        (tmp_path / name).write_text("old\n")
    (tmp_path / "app.log.1.gz").write_bytes(gzip.compress(b"old\n"))  # as after a kill
    handler = make(maxBytes=9, backupCount=backups, compress=compress)
    for logged in range(1, 12):
        log(handler, "new")
        assert handler.stats()["lostEvents"] == logged - "".join(logs_in(tmp_path).values()).count("new")
    assert not handler.reports


@pytest.mark.parametrize("call", ["read", "fsync", "rename", "unlink"])
def test_a_failed_compression_costs_nothing_and_leaves_no_copy_for_long(tmp_path, make, call):
    handler = make(maxBytes=4, backupCount=3, compress=True)
    log(handler, "one")
    with watching(call, lambda first, *_: first == handler.baseFilename or fail()):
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


def test_a_plain_backup_pushes_out_an_archive(tmp_path, make):
    (tmp_path / "app.log.1").write_text("plain")
    (tmp_path / "app.log.2.gz").write_bytes(gzip.compress(b"oldest"))
    log(make(maxBytes=4, backupCount=2, compress=True), "one", "two")
    assert logs_in(tmp_path) == {"app.log": "two\n", "app.log.1.gz": "one\n", "app.log.2": "plain"}


def test_a_log_that_goes_just_before_its_rotation_costs_no_record(tmp_path, make):
    handler = make(maxBytes=4, backupCount=1)
    log(handler, "one")
    remove = once((tmp_path / "app.log").unlink)
    with watching("stat", lambda path: str(path).endswith(".1") and remove()):
        log(handler, "two")
    assert (logs_in(tmp_path), handler.reports) == ({"app.log": "two\n"}, [])


# Loss of power.


def test_nothing_is_synced_unless_asked_for(make):
    with watching("fsync", fail):
        handler = make(maxBytes=4, backupCount=1)
        log(handler, "one", "two")
        handler.close()
    assert not handler.reports


def test_an_archive_is_on_the_disk_under_its_name_before_its_source_goes(tmp_path, make):
    handler, calls = make(maxBytes=4, backupCount=1, compress=True), []
    log(handler, "one")
    with (
        watching("fsync", lambda fd: calls.append("directory" if os.path.samefile(fd, tmp_path) else "file")),
        watching("rename", lambda *_: calls.append("rename")),
        watching("unlink", lambda *_: calls.append("unlink")),
    ):
        log(handler, "two")
    assert calls == ["rename", "file", "rename", "directory", "unlink"]


def test_with_sync_files_that_were_moved_or_rotated_are_synced_too(tmp_path, make):
    handler, synced = make(backupCount=1, sync=True), []
    with watching("fsync", lambda fd: synced.append(os.fstat(fd).st_ino)):
        log(handler, "one")
        (tmp_path / "app.log").rename(tmp_path / "moved")
        log(handler, "two")
        handler.doRollover()
        handler.flush()
    assert synced == [(tmp_path / name).stat().st_ino for name in ("moved", "app.log.1", "app.log", ".")]


def test_with_sync_a_flush_raises_while_records_are_unwritten(make):
    handler = make()
    handler.sync = True
    with watching("write", fail), pytest.raises(OSError, match="could not be written"):
        log(handler, "one")
        handler.flush()


def test_a_directory_that_may_not_be_read_is_not_synced(tmp_path, make):
    def refuse(path, *_):
        if path == str(tmp_path):
            raise PermissionError(errno.EACCES, "unreadable")

    with watching("open", refuse):
        handler = make(maxBytes=5, backupCount=1, compress=True)
        log(handler, "one", "two")
    assert (logs_in(tmp_path), handler.reports) == ({"app.log.1.gz": "one\n", "app.log": "two\n"}, [])
