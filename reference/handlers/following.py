"""Keeps a handler's stream and lock on the file that is at the log's path, whatever has moved or forked."""

import errno
import io
import logging.handlers
import os
import re
import stat
from contextlib import suppress
from typing import Any

from .files import open_to_append
from .lock import FileLock
from .open_file import OpenFile
from .state import State


class FollowingHandler(logging.handlers.BaseRotatingHandler):
    stream: Any

    def __init__(self, shipped_class: type, *arguments: Any, **options: Any) -> None:
        """`shipped_class` is the handler of this folder. The other arguments go to the standard handler."""
        self._shipped_class = shipped_class
        self._known_file, self._log_lock, self._own_state = OpenFile(), FileLock(), State()
        try:
            super().__init__(*arguments, delay=True, **options)  # type: ignore[misc]
        except FileNotFoundError:
            # The standard timed handler ends by asking whether the log exists, and then for its time.
            # A rotation may come in between (outside.no-throw), and ours reads that time again anyway.
            if "baseFilename" not in vars(self):
                raise  # it is the working directory that is gone

    def __del__(self) -> None:
        """The stream's finalizer comes next, and would close its descriptor whoever has that by now."""
        try:
            if isinstance(self._known_file.stream, io.IOBase):
                self._log_lock.close()
                self._known_file.abandon_if_lost()
        except Exception:
            pass  # the interpreter is shutting down

    def _open(self) -> Any:
        if io is None:  # see `_append_at_shutdown`
            return super()._open()
        errors = self.errors if "b" in self.mode else self.errors or "backslashreplace"
        options: dict[str, Any] = {"encoding": self.encoding, "errors": errors, "opener": open_to_append}
        stream = self._own_state.own_stream = io.open(self.baseFilename, self.mode, **options)  # noqa: SIM115, UP020
        return stream

    def _overrides(self, *hooks: str) -> bool:
        """Whether a subclass, or an assignment to this handler, has replaced one of these methods."""
        return any(
            getattr(getattr(self, hook), "__func__", None) is not getattr(self._shipped_class, hook)
            for hook in hooks
        )

    def _notice_a_fork(self) -> None:
        state = self._own_state
        if state.pid != os.getpid():  # servers written in C fork without Python's hooks
            state.backlog.clear()  # the parent writes these
            state.directory_lock.held = False
            state.directory_lock.close()
            self._log_lock.stop_sharing(self.baseFilename)
            self._known_file.is_quick = False
            state.pid = os.getpid()

    def _current_file(self) -> OpenFile:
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
        new = OpenFile(stream, self.baseFilename, from_open or own, plain)
        if stream is not old.stream:
            old.abandon_if_lost(taken=new.fd)
        self.stream, self._known_file = stream, new
        self._own_state.has_opened |= new.is_log

    def _lock_the_log(self) -> OpenFile:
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

    def _follow_the_path(self, old: OpenFile) -> bool:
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
