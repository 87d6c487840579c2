"""Letting a stopped call go ahead, in full or in part, or failing it.

The kernel carries out every call. Behind one that may change a file the thread stops again, so the
harness learns the real result and looks at the files before anything else can happen to them.
"""

import errno
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import fields

from tailproof.faults.disk import Disk
from tailproof.faults.gate import Attempt
from tailproof.faults.seccomp.kernel import Thread
from tailproof.faults.seccomp.tracer import TRACER
from tailproof.spec.history import Call

# The kernel's own results for a call that a signal has interrupted.
RESTART_IF_ASKED, RESTART_ALWAYS = 512, 513


class Elsewhere(Exception):
    """The call does not concern the files in the scratch directory."""


class Stopped(Attempt):
    """A call that changes nothing. Its thread goes on without a second stop, and may block."""

    decode_again: Callable[[], "Stopped"]

    def __init__(self, call: Call, thread: Thread, disk: Disk) -> None:
        self.call, self.thread, self.disk = call, thread, disk
        self._carried_out = False

    def refreshed(self) -> Attempt:
        try:
            fresh = self.decode_again()
        except (Elsewhere, OSError):
            return Strayed(self.call, self.thread, self.disk)
        for field in fields(Call):  # a history knows a held call by its identity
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
        """The call's result, or None if there is nothing to learn from it."""
        self._carried_out = True
        result = TRACER.complete_call(self.thread)
        if result is None:  # it died, before or after the kernel did the work
            self.disk.look()
        elif result == -RESTART_IF_ASKED:
            # Copies look for a signal before they begin, and our stop gave one time to come.
            self.thread.set_result(-RESTART_ALWAYS)
            self.call.errno = errno.EINTR
            return None
        elif result < 0:
            self.call.errno = -result
            if self.call.errno in (errno.ENOSPC, errno.EDQUOT):
                raise self.disk.full()
            return None
        return result


class Strayed(Stopped):
    """Another thread closed its descriptor while it waited, so it no longer reaches its file."""

    def perform(self, length: int) -> None:
        self._carried_out, self.call.errno = True, errno.EBADF


class Sync(Stopped):
    def perform(self, length: int) -> None:
        self._carry_out()


class Change(Stopped):
    """Of names, modes or, by a truncate, of one file's content."""

    def perform(self, length: int) -> None:
        call = self.call
        if self._carry_out() is None:
            return
        if call.name and call.kind in ("rename", "unlink"):
            self.disk.look_at_entries(call.name, call.target or call.name)
        else:
            self.disk.look_at_names(rewritten=call.inode if call.kind == "truncate" else None)


class Open(Stopped):
    """One that may create or empty a file."""

    def perform(self, length: int) -> None:
        call, fd = self.call, self._carry_out()
        if fd is None:
            return
        created = call.inode is None or call.flags & os.O_TMPFILE == os.O_TMPFILE
        with suppress(OSError):  # another thread may have closed it already
            call.inode = self.disk.inode(os.stat(self.thread.fd_path(fd)).st_ino, created=created)
        if created and call.name and call.name not in self.disk.files:  # so not through a symlink
            self.disk.look_at_entries(call.name)
        else:
            self.disk.look_at_names(rewritten=call.inode)


class Write(Stopped):
    """`length_at` is the argument that has its length."""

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
        self.disk.look_at_write(
            call.inode, call.offset or 0, stored, call.data[:stored] if is_certain else None
        )

    @contextmanager
    def _shortened(self, length: int) -> Iterator[None]:
        """A program may rely on a call to leave its registers as they were."""
        self.thread.set_argument(self._length_at, length)
        yield
        self.thread.set_argument(self._length_at, self.thread.arguments[self._length_at])


class VectoredWrite(Write):
    """`pieces` are the sizes in its array of (address, size), which is its second argument."""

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
