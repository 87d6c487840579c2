"""What a handler knows of its stream, which a subclass may have opened and a daemon may have closed."""

import errno
import io
import os
import stat
from contextlib import suppress
from typing import Any

from .files import DEVICE_PATH, can_rotate, exists


class OpenFile:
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
    dated_size = 0  # its size when the handler that rotates by time last knew its period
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
                return not exists(path) or (can_rotate(path) and not self.matches(os.stat(path)))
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
            if self.is_direct:
                os.lseek(self.fd, 0, os.SEEK_END)  # for `tell`, as records may have gone past this descriptor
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
