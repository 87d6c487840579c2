"""Carrying out a trapped call.

The kernel gives no sign when a call that we let through has ended, so what we then saw on disk
could be stale. Hence the supervisor makes each change itself where it can, looks, and only then
answers. It keeps no copy of the target's descriptors, or the target's locks would outlive it.
"""

import errno
import os
import resource
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tailproof.faults.disk import Disk
from tailproof.faults.gate import Attempt
from tailproof.faults.seccomp.kernel import Notification
from tailproof.spec.history import Call


class Trapped(Attempt):
    """A call that changes nothing. The kernel runs it, unless it is failed."""

    def __init__(self, call: Call, thread: Notification, disk: Disk) -> None:
        self.call, self.thread, self.disk = call, thread, disk
        self._done = False  # by us, so the kernel must not run it
        self._answered = False

    def perform(self, length: int) -> None:
        try:
            self._perform(length)
        except OSError as error:
            self.call.errno = error.errno or errno.EIO

    def _perform(self, length: int) -> None:
        pass

    def answer(self) -> None:
        if self._answered:
            return
        if self._done or self.call.errno:
            self.thread.finish(self.call.stored, self.call.errno)
        else:
            self.thread.proceed()

    @contextmanager
    def _their_umask(self) -> Iterator[None]:
        ours = os.umask(int(self.thread.status(b"Umask"), 8))
        try:
            yield
        finally:
            os.umask(ours)


class Sync(Trapped):
    """Power loss is not modelled, so an fsync that is not failed succeeds at once."""

    def _perform(self, length: int) -> None:
        self._done = True


class Change(Trapped):
    """A change that `action` makes on the target's behalf. Without one, only the kernel can."""

    def __init__(
        self, call: Call, thread: Notification, disk: Disk, action: Callable[[], object] | None
    ) -> None:
        super().__init__(call, thread, disk)
        self._action = action

    def _perform(self, length: int) -> None:
        before = self.disk.files
        if not self._action:
            self.thread.proceed_and_wait()
            self._answered = True
            if self.disk.look() == before and self.call.kind in ("rename", "link"):
                self.call.errno = errno.EEXIST  # we cannot see the kernel's answer; this is the likely one
            return
        if self.call.kind == "mkdir":
            if self.call.name == "." and os.path.isdir(self.disk.dir):
                raise FileExistsError(errno.EEXIST, "")
            with self._their_umask():
                self._action()
        else:
            self._action()
        self._done = True
        found = self.disk.files.get(self.call.name or "")
        if self.call.kind == "chmod" and found and found.kind == "file":
            self.disk.look_at(found.inode, appended=b"")
        else:
            self.disk.look()


class Open(Trapped):
    def __init__(
        self, call: Call, thread: Notification, disk: Disk, path: str, flags: int, mode: int
    ) -> None:
        super().__init__(call, thread, disk)
        self._path, self._flags, self._mode = path, flags, mode
        self._fd: int | None = None

    def _perform(self, length: int) -> None:
        found = self.disk.files.get(self.call.name or "")
        changes_nothing = found and found.kind == "file" and not self._flags & (os.O_TRUNC | os.O_EXCL)
        if changes_nothing or not self._flags & (os.O_CREAT | os.O_TRUNC):
            return
        existed = os.path.exists(self._path)
        if existed and stat.S_ISFIFO(os.stat(self._path).st_mode):
            return  # if this blocks, it must block the target and not us
        with self._their_umask():
            self._fd = os.open(self._path, self._flags, self._mode)
        self.call.inode = self.disk.inode(os.fstat(self._fd).st_ino, created=not existed)
        self.disk.look()

    def answer(self) -> None:
        if self._fd is None:
            super().answer()
        else:
            self.thread.finish_with(self._fd, self._flags)
            self.abandon()

    def abandon(self) -> None:
        if self._fd is not None:
            os.close(self._fd)
            self._fd = None


class Write(Trapped):
    """`offset` is None for a write at the descriptor's own offset, which only the kernel can move."""

    def __init__(
        self,
        call: Call,
        thread: Notification,
        disk: Disk,
        fd: int,
        offset: int | None,
        *,
        copies: bool = False,
    ) -> None:
        super().__init__(call, thread, disk)
        self._their_fd, self._offset = fd, offset
        flags = thread.fd_state(fd)[1]
        self._appends = bool(flags & os.O_APPEND)
        self.valid = flags & os.O_ACCMODE != os.O_RDONLY and not (copies and self._appends)
        self._fd: int | None = None
        if self.valid and not copies and (self._appends or offset is not None):
            try:  # now, because the target may close its descriptor while this write is held
                self._fd = os.open(thread.fd_path(fd), os.O_WRONLY | flags & os.O_APPEND)
            except PermissionError:
                self._fd = None

    def _perform(self, length: int) -> None:
        data = self.call.data[:length]
        if self._fd is None:
            self._let_kernel_write(length)
            self.call.stored, self._answered = length, True
        else:
            self.call.stored = os.pwrite(self._fd, data, self._offset or 0)  # O_APPEND overrides the offset
            self._done = True
        self.disk.look_at(self.call.inode, appended=data[: self.call.stored] if self._appends else None)

    def _let_kernel_write(self, length: int) -> None:
        if length == len(self.call.data):
            self.thread.proceed_and_wait(self._their_fd)
            return
        if self._appends:
            start = os.stat(self.thread.fd_path(self._their_fd)).st_size
        else:
            start = self.thread.fd_state(self._their_fd)[0] if self._offset is None else self._offset
        pid = int(self.thread.status(b"Tgid"))
        limits = resource.prlimit(pid, resource.RLIMIT_FSIZE)
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (start + length, limits[1]))
        self.thread.proceed_and_wait(self._their_fd)
        try:
            resource.prlimit(pid, resource.RLIMIT_FSIZE, limits)
        except ProcessLookupError:
            return

    def answer(self) -> None:
        self.abandon()
        super().answer()

    def abandon(self) -> None:
        if self._fd is not None:
            os.close(self._fd)
            self._fd = None
