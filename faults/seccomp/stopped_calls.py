"""A stopped system call as the gate sees it: it can be carried out in full or in part, or made to fail.

The kernel carries out every call. After one that may change a file, the thread stops a second time, so that
the harness learns the real result and updates its snapshot of the files before anything else can change
them.
"""

import errno
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import fields

from tailproof.faults.disk import Disk
from tailproof.faults.gate import Attempt
from tailproof.faults.seccomp.thread import ERESTARTNOINTR, ERESTARTSYS, Thread
from tailproof.faults.seccomp.tracer import TRACER
from tailproof.spec.history import Call


class NotInScratch(Exception):
    """The call does not concern the files in the scratch directory."""


class StoppedCall(Attempt):
    """A call that changes nothing, and the base of the others. It has no second stop, so it may block."""

    decode_again: Callable[[], "StoppedCall"]

    def __init__(self, call: Call, thread: Thread, disk: Disk) -> None:
        self.call, self.thread, self.disk = call, thread, disk
        self._carried_out = False

    def refreshed(self) -> Attempt:
        try:
            fresh = self.decode_again()
        except (NotInScratch, OSError):
            return DescriptorClosed(self.call, self.thread, self.disk)
        for field in fields(Call):  # the history has recorded this very object as held
            setattr(self.call, field.name, getattr(fresh.call, field.name))
        fresh.call, fresh.decode_again = self.call, self.decode_again
        return fresh

    def perform(self, length: int) -> None:
        pass

    def answer(self) -> None:
        if self.call.errno and not self._carried_out:
            self.thread.skip_call(-self.call.errno)
        self.thread.resume()

    def _carry_out(self) -> int | None:
        """Let the kernel run the call. Returns its result, or None if it failed or the thread died."""
        self._carried_out = True
        result = TRACER.complete_call(self.thread)
        if result is None:  # it died, before or after the kernel did the work
            self.disk.scan()
        elif result == -ERESTARTSYS:
            # A copy checks for signals before it begins. This one came during our stop, so try again.
            self.thread.set_result(-ERESTARTNOINTR)
            self.call.errno = errno.EINTR
            return None
        elif result < 0:
            self.call.errno = -result
            if self.call.errno in (errno.ENOSPC, errno.EDQUOT):
                raise self.disk.full()
            return None
        return result


class DescriptorClosed(StoppedCall):
    """A held call whose descriptor another thread has closed in the meantime. It fails with EBADF."""

    def perform(self, length: int) -> None:
        self._carried_out, self.call.errno = True, errno.EBADF


class Sync(StoppedCall):
    def perform(self, length: int) -> None:
        self._carry_out()


class Change(StoppedCall):
    """A call that changes names or modes, or truncates a file."""

    def perform(self, length: int) -> None:
        call = self.call
        if self._carry_out() is None:
            return
        if call.name and call.kind in ("rename", "unlink"):
            self.disk.rescan_entries(call.name, call.target or call.name)
        else:
            self.disk.rescan_names(rewritten=call.inode if call.kind == "truncate" else None)


class Open(StoppedCall):
    """An `open` that may create or truncate a file."""

    def perform(self, length: int) -> None:
        call, fd = self.call, self._carry_out()
        if fd is None:
            return
        created = call.inode is None or call.flags & os.O_TMPFILE == os.O_TMPFILE
        with suppress(OSError):  # another thread may have closed it already
            call.inode = self.disk.inode(os.stat(self.thread.fd_path(fd)).st_ino, created=created)
        if created and call.name and call.name not in self.disk.files:  # so not through a symlink
            self.disk.rescan_entries(call.name)
        else:
            self.disk.rescan_names(rewritten=call.inode)


class Write(StoppedCall):
    """A write or a copy. `length_at` is the position of its length among the arguments."""

    def __init__(self, call: Call, thread: Thread, disk: Disk, length_at: int) -> None:
        super().__init__(call, thread, disk)
        self._length_at = length_at

    def perform(self, length: int) -> None:
        call = self.call
        if length < len(call.data):
            with self._shortened(length):
                stored = self._carry_out()
        else:
            stored = self._carry_out()
        if stored is None:
            return
        if stored < length and self.disk.is_full():
            raise self.disk.full()
        call.stored = stored
        # Another thread could have changed the buffer after we read it, and a copy has its own source.
        is_certain = self.thread.is_alone and self._length_at == 2
        self.disk.rescan_after_write(
            call.inode, call.offset or 0, stored, call.data[:stored] if is_certain else None
        )

    @contextmanager
    def _shortened(self, length: int) -> Iterator[None]:
        """Lower the length for the call, and then restore it: a program may rely on its registers."""
        self.thread.set_argument(self._length_at, length)
        yield
        self.thread.set_argument(self._length_at, self.thread.arguments[self._length_at])


class VectoredWrite(Write):
    """A `writev` or the like. `pieces` are the sizes in its array of iovecs, the second argument."""

    def __init__(self, call: Call, thread: Thread, disk: Disk, pieces: tuple[int, ...]) -> None:
        super().__init__(call, thread, disk, length_at=2)
        self._pieces = pieces

    @contextmanager
    def _shortened(self, length: int) -> Iterator[None]:
        last = 0
        while length > self._pieces[last]:
            length -= self._pieces[last]
            last += 1
        size_address = self.thread.arguments[1] + 16 * last + 8
        self.thread.set_word(size_address, length)
        with super()._shortened(last + 1):
            yield
        self.thread.set_word(size_address, self._pieces[last])
