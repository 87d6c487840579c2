"""Writes records in turns, keeps those that the disk refuses, and calls the hooks of a rotation."""

import errno
import fcntl
import logging
import os
import threading
from collections.abc import Callable
from contextlib import suppress

from .files import CHUNK_BYTES, can_rotate, ends_with, exists, opened, sync_directory, write_all
from .lock import is_held
from .open_file import OpenFile
from .taking_turns import TurnTakingHandler, turns

UNWRITTEN = "some records could not be written"

BACKLOG_CHARACTERS = 128 * 1024  # the size of the buffer in which the standard handler keeps failed writes


class WritingHandler(TurnTakingHandler):
    """A subclass says when to rotate and where the files go, in the methods at the end."""

    # Subclasses of the standard handler may have a method of this name, and of short private ones.
    sync = property(lambda self: self._own_state.sync, lambda self, on: setattr(self._own_state, "sync", on))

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
            if thread in turns:
                if self._is_in_do_rollover() and self._overrides("doRollover"):  # such as a header
                    self._current_file().write_to_stream(text)
                    state.written += 1
                    return
                if not state.backlog and self._slip_in(text, is_last_chance=False):
                    return
            elif self._append_quickly(text, thread):
                return
            state.backlog.add(record, text)
            self._in_a_turn(self._write_backlog)
            if self._overrides("flush"):
                self.flush()  # a subclass expects that after each record
        except Exception:
            self._count_and_report(record)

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
        elif exists(source):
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
        if threading.get_ident() in turns:  # a signal handler shuts down, and may never return
            while backlog and self._slip_in(backlog[0][1], is_last_chance=True):
                backlog.take_oldest()
        self._in_a_turn(self._close_in_turn)

    def stats(self) -> dict[str, int]:
        """`droppedEvents` have not been written. `lostEvents` adds those that rotation has since removed."""
        state = self._own_state
        dropped = state.handed_in - state.written
        return {"errors": state.errors, "droppedEvents": dropped, "lostEvents": dropped + state.removed}

    def _has_own_rotation(self) -> bool:
        return callable(self.rotator) or self._overrides("rotate", "doRollover")

    def _is_in_do_rollover(self) -> bool:
        """Whether the caller runs within the `doRollover` that `emit` has called."""
        return self._own_state.rotating is turns.get(threading.get_ident(), False)

    def _count_and_report(self, record: logging.LogRecord) -> None:
        self._own_state.errors += 1
        self.handleError(record)  # rotating.reported

    def _flush_in_turn(self) -> None:
        self._notice_a_fork()
        errors = self._own_state.errors  # a record that waits without an error is a signal handler's
        self._write_backlog()
        self._adopt(self.stream)
        self._known_file.flush(self._own_state.sync)
        if self._own_state.sync and self._known_file.is_log:
            sync_directory(self.baseFilename)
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

    def _write_backlog(self) -> None:
        """Mostly it holds just the record in hand. One that the disk refuses stays for the next turn."""
        state = self._own_state
        backlog = state.backlog
        while backlog:
            record, text = backlog.take_oldest()
            written = state.written
            try:
                self._append_in_turn(record, text)
            except Exception as error:
                file = self._known_file
                refused = isinstance(error, OSError) and error.errno and state.written == written
                if not refused or not (file.is_direct or self.stream is None):  # a stream has its own buffer
                    self._count_and_report(record)
                    continue
                backlog.put_back(record, text)
                newest = backlog[-1][0]
                if backlog.characters > BACKLOG_CHARACTERS:
                    backlog.drop_newest()
                self._count_and_report(newest)
                return

    def _append_in_turn(self, record: logging.LogRecord, text: str) -> None:
        state = self._own_state
        rotated: list[OpenFile] = []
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
        else:
            file.write_to_stream(self.terminator + text if gap else text)
        if not file.may_rotate and file.was_removed(self.baseFilename):
            # The lock's holder has taken the file away, perhaps with the record.
            self._append_in_turn(record, text)
        else:
            state.written += 1
        self._after_writing(file)
        if failure:
            raise failure

    def _missing_newline(self, file: OpenFile) -> bytes:
        """The terminator, if the file's last line lacks it (common.torn-tail)."""
        if not file.is_text or not file.size or file.size == file.end:
            return b""
        lock, newline = self._log_lock, file.encode(self.terminator)
        if lock.inode == file.inode and lock.is_readable:
            with suppress(OSError):
                if ends_with(lock.fd, file.size, newline):
                    return b""
        elif file.size != file.torn_at:  # of a file that may not be read, only that is known
            return b""
        file.mended = True
        return newline

    def _write_directly(self, file: OpenFile, data: bytes) -> None:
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

    def _slip_in(self, text: str, is_last_chance: bool) -> bool:
        """Append a record in the middle of another's turn, if no rotation is near.

        It comes from a signal handler, which may end the process next, so putting it off is the last resort.
        """
        file = self._known_file
        if not file.is_direct:
            return False
        line = file.encode(text)
        with suppress(OSError), opened(self.baseFilename, os.O_RDWR | os.O_APPEND) as fd:
            size, newline = os.fstat(fd).st_size, file.encode(self.terminator)
            a_hook_is_at_work = is_held(os.path.dirname(self.baseFilename))
            if is_last_chance or (self._is_far_from_rotation(size + len(line)) and not a_hook_is_at_work):
                write_all(fd, line if ends_with(fd, size, newline) else newline + line)
                self._own_state.written += 1
                return True
        return False

    def _append_at_shutdown(self, record: logging.LogRecord) -> None:
        """A finalizer logs after Python has set the names of these modules, or of `fcntl`, to None."""
        self.mode = "ab" if "b" in self.mode else "a"
        self.stream = self.stream or self._open()
        self.stream.write(self.format(record) + self.terminator)
        self.stream.flush()

    # Rotating.

    def _roll_over(self) -> bool:
        """Call `doRollover` within this turn. False if that would do nothing."""
        if not self._keeps_backups() and not self._overrides("doRollover"):
            return False
        state = self._own_state
        state.in_hand, state.rotation_due, state.rotating = None, True, turns.get(threading.get_ident())
        try:
            self._with_hooks_in_line(self.doRollover)
        finally:
            state.rotating = None
        if self.stream is not self._known_file.stream:
            self._adopt(self.stream, from_open=True)
        return True

    def _lock_and_rotate(self) -> None:
        if can_rotate(self.baseFilename):
            self._own_state.has_opened = True  # or with `delay`, mode "w" would empty the file
            with suppress(OSError):  # a log that cannot be opened can still be renamed
                file = self._lock_the_log()
                empty = file.is_log and not file.size and not self._has_own_rotation()
                if empty or not file.may_rotate:  # rotating.empty-rotation
                    return
        self._with_hooks_in_line(self._rotate_in_turn)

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
        state, late = self._own_state, b""
        if self._keeps_backups() and can_rotate(self.baseFilename):
            state.kept[self.baseFilename] += state.written - state.removed - state.kept.total()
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
            with opened(self.baseFilename, os.O_WRONLY | os.O_APPEND) as fd:
                write_all(fd, late)

    def _move_files_with_hooks(self) -> bytes:
        """Returns what writers that gave up waiting have meanwhile added to a file that is now removed."""
        lock, size = self._log_lock, os.stat(self.baseFilename).st_size
        self._move_files()
        late = b""
        if lock.held and lock.is_readable and not os.fstat(lock.fd).st_nlink:
            while chunk := os.pread(lock.fd, CHUNK_BYTES, size + len(late)):
                late += chunk
        return late

    # What differs between rotating by size and by time.

    shouldRollover: Callable[[logging.LogRecord], bool]

    def _keeps_backups(self) -> bool:
        return True

    def _move_files(self) -> None:
        """Make the log a backup, and remove the backups that are no longer to be kept."""
        raise NotImplementedError

    def _may_rotate_again(self, rotated: list[OpenFile]) -> bool:
        """For the same record. Other processes may have used up the new file, but a hook may seem to."""
        return self._known_file.is_log and not self._has_hooks()

    def _has_hooks(self) -> bool:
        return self._has_own_rotation() or self._overrides("_open", "shouldRollover")

    def _is_far_from_rotation(self, size: int) -> bool:
        """Whether the log may grow to this size without its lock."""
        raise NotImplementedError

    def _append_quickly(self, text: str, thread: int) -> bool:
        """A short cut for the usual record. False if it has not been written."""
        return False

    def _after_writing(self, file: OpenFile) -> None:
        """Still within the turn. It comes last, so that its failure costs no record."""
