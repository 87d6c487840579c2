"""A size-capped log file for `logging`, in place of `logging.handlers.RotatingFileHandler`.

This file needs only the standard library and a POSIX system, and can be copied alone. Names in
comments, such as `rotating.cap`, are the rules of tailproof that the code beside them keeps.

Each record is written in a *turn*. The handler checks that its descriptors are still its own, locks the
log, checks that the path still leads to that file, rotates if the record does not fit, and appends.
So another writer, logrotate, a failed call or a kill leaves nothing to get out of step. Whoever has
locked the file at the log's path may also change the backups, so a rotation moves that file last.

A rotation moves backups up only as far as the first free number, and removes the oldest only if none
is free. One that was interrupted has left a number free, so trying again destroys nothing more.
"""

import errno
import fcntl
import io
import logging
import logging.handlers
import os
import re
import stat
import sys
import threading
import time
import weakref
import zlib
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from typing import Any

TEMP_FLAGS = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NOFOLLOW
MODE = 0o666  # less the umask
GZIP_FORMAT = 31  # zlib's `wbits`
CHUNK_BYTES = 256 * 1024
DEVICE_PATH = re.compile(r"/dev/(std(out|err)|fd/\d+)|/proc/\w+/fd/\d+")  # may lead to a regular file

PWRITE_APPENDS = sys.platform == "linux"  # to a file that was opened for appending

UNWRITTEN = "some records could not be written"

NO_LOCK = nullcontext()
TRY_LOCK = fcntl.LOCK_EX | fcntl.LOCK_NB
LEAST_MARK, MARK_BYTES = 2**30, 3  # see `_FileLock`; every filesystem can seek that far
QUICK_TRIES = 20  # another writer's turn is over sooner than a sleeping process wakes up
SLOW_TRIES, PAUSE_SECONDS = 1000, 0.002  # counted, so that time in which this process is stopped is free

BACKLOG_CHARACTERS = 128 * 1024  # the size of the buffer in which the standard handler keeps failed writes
LONGEST_HEADER = 512  # bytes that a hook may be expected to write into each new file
AMPLE_ROOM = 16 * 1024  # bytes below the cap, for the records that others are just about to write

# The threads that are in a turn of any handler, each with the work that it has put off until afterwards.
_turns: dict[int, list[Callable[[], None]]] = {}


def plan_rollover(size: int, line: int, cap: int) -> bool:
    """Whether a line needs a new file. As in the standard library, it does if it would just reach the cap."""
    return 0 < cap <= size + line and size > 0


class RotatingFileHandler(logging.handlers.RotatingFileHandler):
    """Takes the standard library's arguments and hooks. Any number of processes may share the log.

    `compress` gzips each new backup, and `sync` makes `flush` and `close` wait for the disk.
    """

    lock: Any  # the threads' lock
    stream: Any

    # Subclasses of the standard handler may have methods of these names, and of short private ones.
    compress = property(
        lambda self: self._own_state.compress, lambda self, on: setattr(self._own_state, "compress", on)
    )
    sync = property(lambda self: self._own_state.sync, lambda self, on: setattr(self._own_state, "sync", on))

    def __init__(
        self,
        filename: str | os.PathLike[str],
        mode: str = "a",
        maxBytes: int = 0,
        backupCount: int = 0,
        encoding: str | None = None,
        delay: bool = False,
        errors: str | None = None,
        *,
        compress: bool = False,
        sync: bool = False,
    ) -> None:
        self._known_file, self._log_lock, self._own_state = _OpenFile(), _FileLock(), _State()
        self._own_state.compress, self._own_state.sync = compress, sync
        super().__init__(filename, mode, maxBytes, backupCount, encoding, delay=True, errors=errors)
        self.delay = delay
        _writers.add(self)
        if not delay:
            self._open_and_adopt()

    def __del__(self) -> None:
        """The stream's finalizer comes next, and would close its descriptor whoever has that by now."""
        try:
            if isinstance(self._known_file.stream, io.IOBase):
                self._log_lock.close()
                self._known_file.abandon_if_lost()
        except Exception:
            pass  # the interpreter is shutting down

    def handle(self, record: logging.LogRecord) -> Any:
        """As in `logging`, where before Python 3.13 an exception from a signal handler can leak the lock."""
        passed: Any = self.filter(record)
        if passed:
            if passed is not True and isinstance(passed, logging.LogRecord):
                record = passed
            lock = self._thread_lock() if _turns else self.lock or NO_LOCK
            with lock: self.emit(record)  # noqa: E701  # fmt: skip
        return passed

    def emit(self, record: logging.LogRecord) -> None:
        state = self._own_state
        state.handed_in += 1
        try:
            if fcntl is None or fcntl.flock is None:
                self._append_at_shutdown(record)
                return
            if record.process != state.pid:  # cheaper than asking for the id again
                self._notice_a_fork()
            text = self.format(record) + self.terminator
            thread = threading.get_ident()
            if thread in _turns:
                if self._is_in_do_rollover() and self._overrides("doRollover"):  # such as a header
                    self._current_file().write_to_stream(text)
                    state.written += 1
                    return
                if not state.backlog and self._slip_in(text, AMPLE_ROOM):
                    return
            elif self._append_quickly(text, thread):
                return
            state.backlog.append((record, text))
            self._in_a_turn(self._write_backlog)
            if self._overrides("flush"):
                self.flush()  # a subclass expects that after each record
        except Exception:
            self._count_and_report(record)

    def shouldRollover(self, record: logging.LogRecord) -> bool:
        """Whether the record would take the file to `maxBytes`, counted in bytes."""
        in_hand = self._own_state.in_hand
        if in_hand and in_hand[0] is record:
            return plan_rollover(in_hand[1], in_hand[2], self.maxBytes)
        file = self._current_file()
        if self.maxBytes <= 0 or not _can_rotate(self.baseFilename):
            return False
        if file.is_log and (size := os.stat(self.baseFilename).st_size):
            return plan_rollover(size, len(file.encode(self.format(record) + self.terminator)), self.maxBytes)
        return bool(super().shouldRollover(record))

    def doRollover(self) -> None:
        """Rotate now, unless no backups are kept or a stopped process has the lock."""
        state = self._own_state
        if state.rotation_due and self._is_in_do_rollover():
            state.rotation_due = False  # `emit` has called, and has the lock
            self._rotate_in_turn()
        else:
            self._notice_a_fork()
            self._in_a_turn(self._lock_and_rotate)

    def rotate(self, source: str, dest: str) -> None:
        if callable(self.rotator):
            self.rotator(source, dest)
        elif _exists(source):
            os.rename(source, dest)

    def flush(self) -> None:
        """With `sync`, make the records so far safe from a loss of power, or raise."""
        if self._is_in_do_rollover():
            self._adopt(self.stream)
            self._known_file.flush(self._own_state.sync)
        else:
            self._in_a_turn(self._flush_in_turn)

    def close(self) -> None:
        backlog = self._own_state.backlog
        if self._is_in_do_rollover() and self._overrides("doRollover"):
            self._drop_the_stream()
            return
        if threading.get_ident() in _turns:  # a signal handler shuts down, and may never return
            while backlog and self._slip_in(backlog[0][1], None):
                backlog.popleft()
        self._in_a_turn(self._close_in_turn)

    def stats(self) -> dict[str, int]:
        """`droppedEvents` have not been written. `lostEvents` adds those that rotation has since removed."""
        state = self._own_state
        dropped = state.handed_in - state.written
        return {"errors": state.errors, "droppedEvents": dropped, "lostEvents": dropped + state.removed}

    def _open(self) -> Any:
        if io is None:  # see `_append_at_shutdown`
            return super()._open()
        errors = self.errors if "b" in self.mode else self.errors or "backslashreplace"
        options: dict[str, Any] = {"encoding": self.encoding, "errors": errors, "opener": _open_to_append}
        stream = self._own_state.own_stream = io.open(self.baseFilename, self.mode, **options)  # noqa: SIM115, UP020
        return stream

    def _overrides(self, *hooks: str) -> bool:
        return any(
            getattr(getattr(self, hook), "__func__", None) is not getattr(RotatingFileHandler, hook)
            for hook in hooks
        )

    def _has_own_rotation(self) -> bool:
        return callable(self.rotator) or self._overrides("rotate", "doRollover")

    def _is_in_do_rollover(self) -> bool:
        """Whether the caller runs within the `doRollover` that `emit` has called."""
        return self._own_state.rotating is _turns.get(threading.get_ident(), False)

    def _count_and_report(self, record: logging.LogRecord) -> None:
        self._own_state.errors += 1
        self.handleError(record)  # rotating.reported

    # Turns. A signal handler may log or raise between any two lines. So each `with` on the threads' lock
    # is a single line, and a turn is ended a second time if the first was cut short.

    def _thread_lock(self) -> Any:
        """A thread that is in a turn waits for no lock, because its holder may be waiting for that turn."""
        return self.lock if self.lock and threading.get_ident() not in _turns else NO_LOCK

    def _in_a_turn(self, action: Callable[[], None]) -> None:
        """Take a turn now or, if this thread is in the middle of one, right after that."""
        if (later := _turns.get(threading.get_ident())) is not None:
            later.append(partial(self._in_a_turn, action))
        else:
            with self._thread_lock(): self._take_turn(action)  # noqa: E701  # fmt: skip

    def _take_turn(self, action: Callable[[], None]) -> None:
        thread = threading.get_ident()
        later: list[Callable[[], None]] = []
        try:
            try:
                _turns[thread] = later
                action()
            finally:
                self._end_turn(thread, later)
        finally:
            if thread in _turns or later:
                self._end_turn(thread, later)

    def _end_turn(self, thread: int, later: list[Callable[[], None]]) -> None:
        self._own_state.in_hand = None
        self._own_state.directory_lock.close()
        self._log_lock.release()
        _turns.pop(thread, None)
        while later:
            later.pop(0)()

    def _notice_a_fork(self) -> None:
        state = self._own_state
        if state.pid != os.getpid():  # servers written in C fork without Python's hooks
            state.backlog.clear()  # the parent writes these
            state.directory_lock.held = False
            state.directory_lock.close()
            self._log_lock.stop_sharing(self.baseFilename)
            self._known_file.is_quick = False
            state.pid = os.getpid()

    # The stream.

    def _current_file(self) -> "_OpenFile":
        """What is known of `stream`, which is opened anew if it is missing or has lost its descriptor."""
        self._adopt(self.stream)
        if not self._known_file.is_open():
            self._open_and_adopt()
        return self._known_file

    def _open_and_adopt(self) -> None:
        """Only the first time does `mode` empty the file, or insist on a new one."""
        state, mode = self._own_state, self.mode
        again, state.has_opened = state.has_opened, True
        try:
            self.mode = re.sub("[wxr]", "a", mode) if again else mode
            stream = self._open()
        except Exception:
            state.has_opened = again
            raise
        finally:
            self.mode = mode
        try:
            self._adopt(stream, from_open=True)
        except OSError:
            stream.close()
            raise
        if self._known_file.is_log:
            self._log_lock.open(self.baseFilename)  # at once, as the process may drop its privileges

    def _adopt(self, stream: Any, from_open: bool = False) -> None:
        """The stream may also be one that a subclass has opened, or that `setStream` was given."""
        old = self._known_file
        if stream is old.stream and not from_open:
            return
        own = stream is self._own_state.own_stream
        plain = own and not self._overrides("_open") and self.mode not in ("r", "rt")
        new = _OpenFile(stream, self.baseFilename, from_open or own, plain)
        if stream is not old.stream:
            old.abandon_if_lost(taken=new.fd)
        self.stream, self._known_file = stream, new
        self._own_state.has_opened |= new.is_log

    def _lock_the_log(self) -> "_OpenFile":
        """Lock the file that is at the path now, and learn its size. Failing that, stay with the open one."""
        lock = self._log_lock
        while True:
            file = self._current_file()
            if not file.is_log:
                file.may_rotate = True
                return file
            if lock.inode != file.inode or not lock.is_open():
                lock.open(self.baseFilename)
            file.may_rotate = lock.acquire()
            file.stream.flush()  # what the application has written to it comes first
            try:
                status = os.stat(self.baseFilename)
                if file.matches(status):
                    file.size = status.st_size
                    return file
                moved = stat.S_ISREG(status.st_mode)  # opening a FIFO could block for good
            except OSError as error:
                moved = error.errno == errno.ENOENT
            if not (moved and self._follow_the_path(file)):  # outside.recovers
                file.size, file.may_rotate = os.fstat(file.fd).st_size, False
                return file

    def _follow_the_path(self, old: "_OpenFile") -> bool:
        """False if the path cannot be opened, as after dropping privileges, but the old file still serves."""
        old.flush(self._own_state.sync)  # the handler's `flush` will no longer reach it
        try:
            self._open_and_adopt()
        except OSError:
            if os.fstat(old.fd).st_nlink:
                return False
            raise
        if (self._known_file.inode, self._known_file.device) == (old.inode, old.device):
            self._known_file.is_log = False  # a subclass's `_open` has a path of its own
        with suppress(OSError):
            old.close()
        return True

    def _drop_the_stream(self) -> None:
        self._adopt(self.stream)
        file = self._known_file
        try:
            file.flush(self._own_state.sync)
        finally:
            self.stream = None
            file.close()

    def _flush_in_turn(self) -> None:
        self._notice_a_fork()
        errors = self._own_state.errors  # a record that waits without an error is a signal handler's
        self._write_backlog()
        self._adopt(self.stream)
        self._known_file.flush(self._own_state.sync)
        if self._own_state.sync and self._known_file.is_log:
            _sync_directory(self.baseFilename)
        if self._own_state.sync and self._own_state.backlog and self._own_state.errors > errors:
            raise OSError(UNWRITTEN)

    def _close_in_turn(self) -> None:
        try:
            self._flush_in_turn()
        finally:
            try:
                self._drop_the_stream()
            finally:
                self._log_lock.close()
                logging.Handler.close(self)

    # Writing.

    def _append_quickly(self, text: str, thread: int) -> bool:
        """A whole turn in the fewest calls, for the usual record. False if it has not been written."""
        file, lock, state = self._known_file, self._log_lock, self._own_state
        if not file.is_quick or self.stream is not file.stream:
            return False
        if getattr(self.shouldRollover, "__func__", None) is not RotatingFileHandler.shouldRollover:
            return False
        line, fd, written = text.encode(file.encoding, file.errors), lock.fd, False
        later: list[Callable[[], None]] = []
        try:
            try:
                _turns[thread] = later
                if not state.backlog and os.lseek(fd, 0, os.SEEK_CUR) == lock.mark:  # `lock.is_open()`
                    lock.held = True
                    fcntl.flock(fd, TRY_LOCK)
                    file.stream.flush()
                    status = os.stat(self.baseFilename)
                    size = status.st_size
                    end = size + len(line)
                    if (
                        status.st_ino == file.inode
                        and not 0 < self.maxBytes <= end
                        and (size == file.end or _ends_with(fd, size, file.encode(self.terminator)))
                    ):
                        if (stored := os.pwrite(fd, line, size)) < len(line):  # `write` would move the mark
                            self._write_directly(self._current_file(), line[stored:])
                        written, file.end = True, end
                        state.written += 1
                    fcntl.flock(fd, fcntl.LOCK_UN)
                    lock.held = False
            except (OSError, ValueError) as error:
                if not getattr(error, "errno", None) and not file.stream.closed:
                    raise  # it comes from a signal handler
                lock.release()
            del _turns[thread]
        finally:
            if thread in _turns or later:
                self._end_turn(thread, later)
        return written

    def _write_backlog(self) -> None:
        """Mostly it holds just the record in hand. One that the disk refuses stays for the next turn."""
        state = self._own_state
        backlog = state.backlog
        while backlog:
            record, text = backlog.popleft()
            written = state.written
            try:
                self._append_in_turn(record, text)
            except Exception as error:
                file = self._known_file
                refused = isinstance(error, OSError) and error.errno and state.written == written
                if not refused or not (file.is_direct or self.stream is None):  # a stream has its own buffer
                    self._count_and_report(record)
                    continue
                backlog.appendleft((record, text))
                newest = backlog[-1][0]
                if sum(len(text) for _, text in backlog) > BACKLOG_CHARACTERS:
                    backlog.pop()
                self._count_and_report(newest)
                return

    def _append_in_turn(self, record: logging.LogRecord, text: str) -> None:
        state = self._own_state
        rotated: list[_OpenFile] = []
        failure = None
        while True:
            file = self._lock_the_log()
            line = file.encode(text) if file.is_log else b""
            gap = self._missing_newline(file)
            if failure or not file.may_rotate or (rotated and not self._may_rotate_again(rotated)):
                break
            # One added newline is left out of the count, so that files end where the standard handler's do.
            state.in_hand = (record, file.size + len(gap) - file.mended, len(line)) if file.is_log else None
            try:
                if not (self.shouldRollover(record) and self._roll_over()):  # rotating.cap
                    break
            except Exception as error:
                failure = error  # better a file that is too large than a lost record
            rotated.append(file)
        if file.is_direct:
            self._write_directly(file, gap + line)
            file.is_quick = type(self) is RotatingFileHandler and self._log_lock.can_append_to(file)
        else:
            file.write_to_stream(self.terminator + text if gap else text)
        if not file.may_rotate and file.was_removed(self.baseFilename):
            self._append_in_turn(
                record, text
            )  # the lock's holder has taken the file away, perhaps with the record
        else:
            state.written += 1
        if failure:
            raise failure
        if state.to_compress and file.may_rotate:
            self._compress_new_backups()  # last, so that its failure costs no record

    def _missing_newline(self, file: "_OpenFile") -> bytes:
        """The terminator, if the file's last line lacks it (common.torn-tail)."""
        if not file.is_text or not file.size or file.size == file.end:
            return b""
        lock, newline = self._log_lock, file.encode(self.terminator)
        if lock.inode == file.inode and lock.is_readable:
            with suppress(OSError):
                if _ends_with(lock.fd, file.size, newline):
                    return b""
        elif file.size != file.torn_at:  # of a file that may not be read, only that is known
            return b""
        file.mended = True
        return newline

    def _write_directly(self, file: "_OpenFile", data: bytes) -> None:
        """Past the stream's buffer, where a part of a record could stay behind when the lock is released."""
        end, file.end = file.size + len(data), None
        try:
            while data:
                data = data[os.write(file.fd, data) :]
            file.end = end
        except OSError as error:
            if error.errno == errno.EBADF:  # the number now belongs to a reader of the log
                file.abandon()
            file.torn_at = end - len(data) if end - len(data) > file.size else file.torn_at
            if data != file.encode(self.terminator):  # the next write supplies that
                raise

    def _slip_in(self, text: str, room: int | None) -> bool:
        """Append a record in the middle of another's turn, if that leaves `room` bytes below the cap.

        It comes from a signal handler, which may end the process next, so putting it off is the last resort.
        """
        file = self._known_file
        if not file.is_direct:
            return False
        line = file.encode(text)
        with suppress(OSError), _opened(self.baseFilename, os.O_RDWR | os.O_APPEND) as fd:
            size, newline = os.fstat(fd).st_size, file.encode(self.terminator)
            if room is None or self.maxBytes <= 0 or size + len(line) + room <= self.maxBytes:
                _write_all(fd, line if _ends_with(fd, size, newline) else newline + line)
                self._own_state.written += 1
                return True
        return False

    def _append_at_shutdown(self, record: logging.LogRecord) -> None:
        """A finalizer logs after Python has set the names of this module, or of `fcntl`, to None."""
        self.mode = "ab" if "b" in self.mode else "a"
        self.stream = self.stream or self._open()
        self.stream.write(self.format(record) + self.terminator)
        self.stream.flush()

    # Rotating.

    def _may_rotate_again(self, rotated: list["_OpenFile"]) -> bool:
        """Other processes may have filled the new file at once. But a hook may do that each time anew."""
        file = self._known_file
        if not (self._has_own_rotation() or self._overrides("_open", "shouldRollover")):
            return file.is_log
        is_new = file.inode != rotated[0].inode
        return len(rotated) == 1 and is_new and file.size > max(LONGEST_HEADER, self.maxBytes // 2)

    def _roll_over(self) -> bool:
        """Call `doRollover` within this turn. False if that would do nothing."""
        if self.backupCount <= 0 and not self._overrides("doRollover"):
            return False
        state = self._own_state
        state.in_hand, state.rotation_due, state.rotating = None, True, _turns.get(threading.get_ident())
        try:
            self._with_hooks_in_line(self.doRollover)
        finally:
            state.rotating = None
        if self.stream is not self._known_file.stream:
            self._adopt(self.stream, from_open=True)
        return True

    def _lock_and_rotate(self) -> None:
        state = self._own_state
        if _can_rotate(self.baseFilename):
            state.has_opened = True  # with `delay`, mode "w" must not empty the file that is to be kept
            with suppress(OSError):  # a log that cannot be opened can still be renamed
                file = self._lock_the_log()
                empty = file.is_log and not file.size and not self._has_own_rotation()
                if empty or not file.may_rotate:  # rotating.empty-rotation
                    return
        self._with_hooks_in_line(self._rotate_in_turn)
        if state.to_compress and self._lock_the_log().may_rotate:
            self._compress_new_backups()

    def _with_hooks_in_line(self, rotate: Callable[[], None]) -> None:
        """A hook may rename the log first and then work on the backups, so hooks also lock the directory."""
        directory = self._own_state.directory_lock
        try:
            if self._has_own_rotation() and directory.open(os.path.dirname(self.baseFilename)):
                directory.acquire()
            rotate()
        finally:
            directory.close()

    def _rotate_in_turn(self) -> None:
        late = b""
        if self.backupCount > 0 and _can_rotate(self.baseFilename):
            if self._has_own_rotation():
                self._drop_the_stream()
                late = self._move_files_with_hooks()
            else:
                if not self._known_file.is_direct:
                    self._drop_the_stream()  # it may have a trailer to write
                self._move_files()  # if that fails the stream is still there, and may be irreplaceable
                self._drop_the_stream()
        if late or not self.delay:
            self._current_file()
        if late:
            with _opened(self.baseFilename, os.O_WRONLY | os.O_APPEND) as fd:
                _write_all(fd, late)

    def _move_files_with_hooks(self) -> bytes:
        """Returns what writers that gave up waiting have meanwhile added to a file that is now removed."""
        lock, size = self._log_lock, os.stat(self.baseFilename).st_size
        self._move_files()
        late = b""
        if lock.held and lock.is_readable and not os.fstat(lock.fd).st_nlink:
            while chunk := os.pread(lock.fd, CHUNK_BYTES, size + len(late)):
                late += chunk
        return late

    def _move_files(self) -> None:
        state, log = self._own_state, self.baseFilename
        state.kept[log] += state.written - state.removed - state.kept.total()
        if len(self._endings(first := self._numbered_path(1))) > 1:
            self._replace_by_archive(first)  # that was interrupted
        paths, endings = [log, first], [[], self._endings(first)]
        while endings[-1] and len(paths) <= self.backupCount:
            paths.append(self._numbered_path(len(paths)))
            endings.append(self._endings(paths[-1]))
        top = len(paths) - 1
        for ending in endings[top]:  # rotating.keep
            os.unlink(paths[top] + ending)
            state.removed += state.kept.pop(paths[top] + ending, 0)
        for number in reversed(range(1, top)):
            for ending in endings[number]:
                os.rename(paths[number] + ending, paths[number + 1] + ending)
                state.kept[paths[number + 1] + ending] = state.kept.pop(paths[number] + ending, 0)
        if self._own_state.compress:
            state.to_compress.add(os.lstat(log).st_ino)
        self.rotate(log, first)
        state.kept[first] = state.kept.pop(log)

    def _numbered_path(self, number: int) -> str:
        return os.fspath(self.rotation_filename(f"{self.baseFilename}.{number}"))

    def _endings(self, path: str) -> list[str]:
        """The forms in which a backup exists. Only these exact names are touched (rotating.bystanders)."""
        return [
            ending
            for ending in (("", ".gz") if self._own_state.compress else ("",))
            if _exists(path + ending)
        ]

    def _compress_new_backups(self) -> None:
        """They are known by their inodes, because another process may have moved them on since."""
        inodes, self._own_state.to_compress = self._own_state.to_compress, set()
        for number in range(1, self.backupCount + 1):
            path = self._numbered_path(number)
            if not inodes or not (endings := self._endings(path)):
                break
            if "" in endings and (inode := os.lstat(path).st_ino) in inodes:
                inodes.remove(inode)
                self._replace_by_archive(path)

    def _replace_by_archive(self, backup: str) -> None:
        """The archive gets its name once it is whole and on the disk, and only then does the backup go."""
        name = os.path.basename(self.baseFilename)
        temp = os.path.join(os.path.dirname(backup), f".{name}.tmp")  # one name: rotating.leftovers
        try:
            _gzip(backup, temp)
            os.rename(temp, backup + ".gz")  # rotating.archives
        except OSError:
            with suppress(OSError):
                os.unlink(temp)
            raise
        _sync_directory(backup)  # power.keeps-data
        os.unlink(backup)
        self._own_state.kept[backup + ".gz"] = self._own_state.kept.pop(backup, 0)


class _State:
    """A handler's own variables, kept apart from those of `logging` and of subclasses."""

    compress = sync = has_opened = False
    own_stream: Any = None  # the latest that this module's `_open` has made
    in_hand: tuple[logging.LogRecord, int, int] | None = None  # with the file's size, and its own
    rotating: object = None  # the turn that is calling `doRollover`
    rotation_due = False  # and that call has yet to reach this module's

    def __init__(self) -> None:
        self.pid = os.getpid()
        self.backlog: deque[tuple[logging.LogRecord, str]] = deque()
        self.directory_lock = _FileLock()
        self.to_compress: set[int] = set()  # inodes
        self.handed_in = self.written = self.removed = self.errors = 0
        self.kept: Counter[str] = Counter()  # this handler's records in each file, as of its last rotation


class _OpenFile:
    """What is known of one stream."""

    fd: Any = None
    inode: int | None = None
    device: int | None = None
    is_log = False  # a regular file, opened at the log's path; any other stream is just written to
    is_text = False  # and its bytes are the encoded text, which in a gzip stream they are not
    is_direct = False  # and writing to its descriptor is the same as writing to the stream
    is_quick = False  # and `_append_quickly` may write to it
    size = 0  # as of the latest `_lock_the_log`
    may_rotate = False  # likewise
    end: int | None = None  # its size after this handler's last write, if that was whole
    torn_at: int | None = None  # and if it was not
    mended = False  # a newline has been added to a torn line

    def __init__(
        self, stream: Any = None, path: str = "", from_open: bool = False, own: bool = False
    ) -> None:
        self.stream = stream
        self.usable = stream is not None
        with suppress(AttributeError, ValueError):  # it has no descriptor, or is closed
            self.fd = stream.fileno()
        if self.fd is None:
            return
        status = os.fstat(self.fd)
        self.inode, self.device = status.st_ino, status.st_dev
        if not stat.S_ISREG(status.st_mode) or DEVICE_PATH.fullmatch(path):
            return
        name = getattr(stream, "name", None)
        self.is_log = os.path.abspath(name) == path if name and isinstance(name, str) else from_open
        with suppress(OSError):
            self.is_log = self.is_log or self.matches(os.stat(path))
        self.encoding: str = getattr(stream, "encoding", None) or "utf-8"
        self.errors: str = getattr(stream, "errors", None) or "strict"
        self._mark = "".encode(self.encoding)  # the byte order mark, if the encoding has one
        buffered = isinstance(getattr(stream, "buffer", None), io.BufferedWriter | io.BufferedRandom)
        self.is_direct = self.is_log and own and hasattr(stream, "encoding") and not self._mark
        self.is_text = self.is_direct or (self.is_log and buffered)

    def matches(self, status: os.stat_result) -> bool:
        return status.st_ino == self.inode and status.st_dev == self.device

    def is_open(self) -> bool:
        """False too once the descriptor has been closed behind the stream's back, as daemons do."""
        if not self.usable or getattr(self.stream, "closed", False):
            return False
        try:
            return self.fd is None or self.matches(os.fstat(self.fd))
        except OSError as error:
            return error.errno != errno.EBADF

    def was_removed(self, path: str) -> bool:
        with suppress(OSError):
            if not os.fstat(self.fd).st_nlink:
                return not _exists(path) or (_can_rotate(path) and not self.matches(os.stat(path)))
        return False

    def abandon_if_lost(self, taken: int | None = None) -> None:
        """`taken` is a number that another stream is known to have."""
        if self.fd is not None and (self.fd == taken or not self.is_open()):
            self.abandon()

    def abandon(self) -> None:
        """See to it that no layer of the stream closes the descriptor's number, or flushes to it."""
        self.usable = self.is_quick = False
        layer = self.stream
        while layer is not None:
            with suppress(AttributeError):
                layer.close = lambda: None
            inner = (getattr(layer, name, None) for name in ("buffer", "raw", "fileobj", "_fp", "stream"))
            layer = next((each for each in inner if each is not None and each is not layer), None)

    def close(self) -> None:
        self.abandon_if_lost()
        if self.usable and hasattr(self.stream, "close"):
            try:
                self.stream.close()
            except OSError:
                if not self.is_direct:  # otherwise nothing was buffered, and the descriptor is gone anyway
                    raise

    def flush(self, sync: bool) -> None:
        if self.is_open() and hasattr(self.stream, "flush"):
            self.stream.flush()
            if self.is_quick:
                os.lseek(self.fd, 0, os.SEEK_END)  # for `tell`, as records have gone past this descriptor
            if sync and self.is_log:
                os.fsync(self.fd)

    def encode(self, text: str | bytes) -> bytes:
        if isinstance(text, bytes):
            return text
        return text.encode(self.encoding, self.errors).removeprefix(self._mark)

    def write_to_stream(self, text: str) -> None:
        if self.is_text:
            self.stream.seek(0, os.SEEK_END)  # which also tells the encoder whether a byte order mark is due
        self.stream.write(text)
        if hasattr(self.stream, "flush"):
            self.stream.flush()


class _FileLock:
    """An `flock`, on a descriptor of its own because hooks close the stream and forked children share it.

    The descriptor's position is set to a random `mark`. That tells it from any other that gets its number.
    """

    fd = mark = -1
    inode: int | None = None  # while it is open
    held = is_readable = _is_writable = _is_shared = False
    _gave_up_on: int | None = None  # an inode

    def open(self, path: str) -> bool:
        """In any way that is allowed. If none is, the descriptor stays as it was."""
        for access in os.O_RDWR, os.O_WRONLY, os.O_RDONLY:
            with suppress(OSError):
                fd = os.open(path, access | os.O_APPEND | os.O_NONBLOCK)
                try:
                    inode = os.fstat(fd).st_ino
                    mark = os.lseek(fd, LEAST_MARK + int.from_bytes(os.urandom(MARK_BYTES)), os.SEEK_SET)
                except OSError:
                    os.close(fd)
                    raise
                self.close()
                self.is_readable, self._is_writable = access != os.O_WRONLY, access != os.O_RDONLY
                self._is_shared = False
                self.fd, self.mark, self.inode = fd, mark, inode
                return True
        return False

    def is_open(self) -> bool:
        try:
            if self.inode is not None and os.lseek(self.fd, 0, os.SEEK_CUR) == self.mark:
                return True
        except OSError as error:
            if not error.errno:
                raise  # it comes from a signal handler
        self.inode, self.held = None, False
        return False

    def close(self) -> None:
        if self.is_open():
            self.release()
            self.inode = None
            with suppress(OSError):  # the descriptor is gone whatever `close` reports
                os.close(self.fd)

    def stop_sharing(self, path: str) -> None:
        """A descriptor that came through a fork shares its `flock` with the parent, and excludes nobody."""
        self.held = False
        self._is_shared = self.is_open() and not self.open(path)

    def acquire(self) -> bool:
        """False if the holder seems to be stopped. That is waited for once, and not for each record."""
        self.held = self.inode is not None
        for attempt in range(QUICK_TRIES + (0 if self._gave_up_on == self.inode else SLOW_TRIES)):
            if attempt >= QUICK_TRIES:
                time.sleep(PAUSE_SECONDS)
            try:
                self._call(TRY_LOCK)
            except (BlockingIOError, PermissionError):
                continue
            except OSError:
                pass  # where there are no locks, one process is still served
            self._gave_up_on = None
            return True
        self._gave_up_on = self.inode
        return False

    def release(self) -> None:
        if self.held:
            with suppress(OSError):
                self._call(fcntl.LOCK_UN)
            self.held = False

    def _call(self, operation: int) -> None:
        if self.inode is not None:  # `lockf` belongs to the process, so it still keeps forked children apart
            (fcntl.lockf if self._is_shared else fcntl.flock)(self.fd, operation)

    def can_append_to(self, file: _OpenFile) -> bool:
        usable = self.is_readable and self._is_writable and not self._is_shared
        return PWRITE_APPENDS and usable and self.inode == file.inode != self._gave_up_on


def _open_to_append(path: str, flags: int) -> int:
    """Appending overwrites nothing, and leaves no hole after a truncation."""
    return os.open(path, flags | os.O_APPEND, MODE)


def _ends_with(fd: int, size: int, ending: bytes) -> bool:
    return not size or os.pread(fd, len(ending), max(size - len(ending), 0)) == ending


def _type_of(path: str) -> int | None:
    """Unlike `os.path`, it does not take an error for a missing file, which a rename would then replace."""
    try:
        return stat.S_IFMT(os.stat(path).st_mode)
    except OSError as error:
        if error.errno not in (errno.ENOENT, errno.ELOOP):
            raise
        return None


def _exists(path: str) -> bool:
    return _type_of(path) is not None


def _can_rotate(path: str) -> bool:
    return _type_of(path) == stat.S_IFREG and not DEVICE_PATH.fullmatch(path)


def _sync_directory(path: str) -> None:
    """That of the file at `path`, unless it may not be read."""
    with suppress(PermissionError), _opened(os.path.dirname(os.path.abspath(path)), os.O_RDONLY) as fd:
        os.fsync(fd)


def _gzip(source: str, target: str) -> None:
    with (
        _opened(source, os.O_RDONLY) as plain,
        _opened(target, TEMP_FLAGS, stat.S_IMODE(os.fstat(plain).st_mode)) as packed,
    ):
        packer = zlib.compressobj(wbits=GZIP_FORMAT)
        while chunk := os.read(plain, CHUNK_BYTES):
            _write_all(packed, packer.compress(chunk))
        _write_all(packed, packer.flush())
        os.fsync(packed)


@contextmanager
def _opened(path: str, flags: int, mode: int = MODE) -> Iterator[int]:
    fd = os.open(path, flags, mode)
    try:
        yield fd
    finally:
        os.close(fd)


def _write_all(fd: int, data: bytes) -> None:
    while data:
        data = data[os.write(fd, data) :]


def _after_fork() -> None:
    """At once, or a child that never logs would keep the lock alive if its parent died holding it."""
    _turns.clear()
    for handler in _writers:
        handler._notice_a_fork()


_writers: weakref.WeakSet[RotatingFileHandler] = weakref.WeakSet()
os.register_at_fork(after_in_child=_after_fork)
