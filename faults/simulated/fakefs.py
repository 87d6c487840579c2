"""The in-process injector: an `os` module on pyfakefs whose file calls pass through the gate, and an `io`."""

import errno
import io
import itertools
import os
import stat
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from greenlet import greenlet
from pyfakefs.fake_os import FakeOsModule

from tailproof.faults.disk import Disk
from tailproof.faults.gate import Attempt, Gate
from tailproof.faults.simulated.filesystem import QuickFilesystem
from tailproof.faults.simulated.threads import Halted, Scheduler
from tailproof.spec.history import Call, CallKind

# No real directory has this path, so a call that misses the fake fails and writes nothing.
ROOT = "/dev/null/scratch"
FIRST_FD = 2**30  # nor is any real descriptor so high, should `logging` close a handler after its scenario
UMASK = 0o022

# A thread that makes this many calls without blocking lets the harness look at the clock.
CALLS_PER_TURN = 500
SECONDS_PER_TURN = 0.05

_HARMLESS = frozenset({"fspath", "fsencode", "fsdecode", "getpid", "urandom", "strerror", "sep", "PathLike"})


class FakeDisk(Disk):
    """`now` reads the simulated wall clock, in seconds."""

    def __init__(self, now: Callable[[], float]) -> None:
        self.fs = QuickFilesystem(path_separator="/")
        self.fs.umask = UMASK
        self._root = self.fs.create_dir(ROOT)
        super().__init__(ROOT, FakeOsModule(self.fs), lambda: int(now() * 1e9))

    def _dated_status(self, path: str) -> Any:
        """pyfakefs dates a new file by the real clock."""
        node = self.node(path)
        if not hasattr(node, "is_dated"):
            self._date(node)
        self.times[self.inode(node.st_ino)].modified = node.stat_result.st_mtime_ns
        return node.stat_result

    def _date(self, node: Any) -> None:
        node.is_dated = True
        node.stat_result.st_mtime_ns = node.stat_result.st_ctime_ns = self._now()

    def store(self, node: Any, data: bytes) -> None:
        node.set_contents(data)
        self._date(node)

    def set_modified(self, name: str, nanoseconds: int) -> None:
        self._date(self.node(self.path(name)))
        super().set_modified(name, nanoseconds)

    def node(self, path: str) -> Any:
        """The fake file at an existing path without symlinks. Much faster than resolving the path."""
        node: Any = self._root
        for part in path[len(ROOT) :].split("/")[1:]:
            node = node.entries[part]
        return node

    def _clear(self) -> None:
        for name in self._list(ROOT):
            self._root.remove_entry(name)

    def _list(self, path: str) -> list[str]:
        return list(self.node(path).entries)

    def _read(self, path: str, start: int, length: int) -> bytes:
        return bytes((self.node(path).byte_contents or b"")[start : start + length])

    def _create(self, path: str, data: bytes, hole: int) -> None:
        self.fs.create_file(path, contents=bytes(hole) + data)

    def _make_fifo(self, path: str) -> None:
        self.fs.create_file(path).st_mode = stat.S_IFIFO | 0o644


class _Attempt(Attempt):
    def __init__(self, call: Call, action: Callable[[int], Any], scheduler: Scheduler) -> None:
        self.call = call
        self._action = action
        self._scheduler = scheduler
        self._waiter: list[greenlet] = []
        self._answered = False
        self._result: Any = None

    def perform(self, length: int) -> None:
        try:
            self._result = self._action(length)
        except OSError as error:
            self.call.errno = error.errno or errno.EIO

    def answer(self) -> None:
        self._answered = True
        self._scheduler.wake(self._waiter)

    def result(self) -> Any:
        if not self._answered:
            self._scheduler.block(self._waiter)
        if self.call.errno:
            raise OSError(self.call.errno, os.strerror(self.call.errno))
        return self._result


@dataclass
class _Descriptor:
    """Kept here rather than by pyfakefs, whose descriptors copy the file at every call and lack pread."""

    node: Any
    inode: int
    flags: int
    offset: int = 0
    lock: int = 0  # LOCK_SH or LOCK_EX, while it holds one

    def content(self, unless_opened: int) -> bytes:
        if self.flags & os.O_ACCMODE == unless_opened:
            raise OSError(errno.EBADF, "")
        return self.node.byte_contents or b""


class FaultyOs:
    """What simulated code finds under the name `os`. A file call that is not modelled is missing."""

    def __init__(self, disk: FakeDisk, gate: Gate, scheduler: Scheduler) -> None:
        self._disk, self._gate, self._scheduler = disk, gate, scheduler
        self._os = disk.os
        self._calls = 0
        self.path = disk.os.path
        self.descriptors: dict[int, _Descriptor] = {}

    def __getattr__(self, name: str) -> Any:
        if name.isupper() or name in _HARMLESS:
            return getattr(os, name)
        raise AttributeError(f"os.{name} is not simulated")

    def open(self, path: str, flags: int, mode: int = 0o777) -> int:
        call = self._on_path("open", path)
        call.flags, call.creates = flags, bool(flags & os.O_CREAT)
        found = self._disk.files.get(call.name or "")
        if found and found.kind == "fifo" and flags & os.O_ACCMODE != os.O_RDWR and not flags & os.O_NONBLOCK:
            self._scheduler.block([])  # nobody ever opens the other end

        def action(_: int) -> int:
            found = self._disk.files.get(call.name or "")  # afresh, as the call may have waited
            if found and found.kind == "symlink" and flags & os.O_NOFOLLOW:
                raise OSError(errno.ELOOP, "")
            if found and found.kind == "fifo" and flags & os.O_ACCMODE == os.O_WRONLY:
                raise OSError(errno.ENXIO, "")
            if found and found.kind == "file" and not flags & os.O_EXCL:
                node, existed = self._disk.node(self._disk.path(call.name or "")), True
                if flags & os.O_TRUNC:
                    self._disk.store(node, b"")
            else:
                existed = self._os.path.exists(path)
                fake = self._os.open(path, flags, mode & ~UMASK)
                node = self._disk.fs.get_open_file(fake).get_object()
                self._os.close(fake)
            call.inode = self._disk.inode(node.st_ino, created=not existed)
            if not existed or flags & os.O_TRUNC:
                self._disk.scan()
            fd = next(number for number in itertools.count(FIRST_FD) if number not in self.descriptors)
            self.descriptors[fd] = _Descriptor(node, call.inode, flags)
            return fd

        return int(self._attempt(call, action))

    def close(self, fd: int) -> None:
        self._descriptor(fd)
        del self.descriptors[fd]

    def write(self, fd: int, data: bytes) -> int:
        call, file = self._on_fd("write", fd), self._descriptor(fd)
        call.data, call.flags = bytes(memoryview(data)), file.flags
        if file.flags & os.O_DSYNC:
            call.sync = "file" if file.flags & os.O_SYNC == os.O_SYNC else "data"

        def action(length: int) -> int:
            old = file.content(unless_opened=os.O_RDONLY)
            start = len(old) if file.flags & os.O_APPEND else file.offset
            file.offset, call.stored = start + length, length
            new = old[:start].ljust(start, b"\0") + call.data[:length] + old[file.offset :]
            self._disk.store(file.node, new)
            call.offset = start
            self._disk.rescan_after_write(call.inode, start, length)
            return length

        return int(self._attempt(call, action))

    def pwrite(self, fd: int, data: bytes, _offset: int) -> int:
        """Only to a file that is open for appending, where Linux ignores the offset."""
        file = self._descriptor(fd)
        assert file.flags & os.O_APPEND, "pwrite is simulated only with O_APPEND"
        position = file.offset
        try:
            return self.write(fd, data)
        finally:
            file.offset = position

    def read(self, fd: int, length: int) -> bytes:
        file = self._descriptor(fd)
        data = self.pread(fd, length, file.offset)
        file.offset += len(data)
        return data

    def pread(self, fd: int, length: int, offset: int) -> bytes:
        def action(_: int) -> bytes:
            if offset < 0 or length < 0:
                raise OSError(errno.EINVAL, "")
            return self._descriptor(fd).content(unless_opened=os.O_WRONLY)[offset : offset + length]

        return bytes(self._attempt(self._on_fd("read", fd), action))

    def lseek(self, fd: int, position: int, whence: int) -> int:
        file = self._descriptor(fd)
        file.offset = (
            position + {os.SEEK_SET: 0, os.SEEK_CUR: file.offset, os.SEEK_END: file.node.size}[whence]
        )
        return int(file.offset)

    def listdir(self, path: str) -> Any:
        return self._attempt(self._on_path("read", path), lambda _: sorted(self._os.listdir(path)))

    def stat(self, path: str) -> Any:
        return self._attempt(self._on_path("stat", path), lambda _: self._os.stat(path))

    def lstat(self, path: str) -> Any:
        return self._attempt(self._on_path("stat", path), lambda _: self._os.lstat(path))

    def fstat(self, fd: int) -> Any:
        return self._attempt(self._on_fd("stat", fd), lambda _: self._descriptor(fd).node.stat_result.copy())

    def fsync(self, fd: int) -> None:
        self._attempt(replace(self._on_fd("fsync", fd), sync="file"), lambda _: None)

    def fdatasync(self, fd: int) -> None:
        self._attempt(replace(self._on_fd("fsync", fd), sync="data"), lambda _: None)

    def ftruncate(self, fd: int, length: int) -> None:
        def change() -> None:
            if length < 0:
                raise OSError(errno.EINVAL, "")
            file = self._descriptor(fd)
            self._disk.store(file.node, file.content(unless_opened=os.O_RDONLY)[:length].ljust(length, b"\0"))

        self._change(replace(self._on_fd("truncate", fd), offset=length), change)

    def truncate(self, path: str, length: int) -> None:
        self._change(replace(self._on_path("truncate", path), offset=length), self._os.truncate, path, length)

    def fchmod(self, fd: int, mode: int) -> None:
        def change() -> None:
            file = self._descriptor(fd).node
            file.st_mode = stat.S_IFMT(file.st_mode) | stat.S_IMODE(mode)

        self._change(self._on_fd("chmod", fd), change)

    def chmod(self, path: str, mode: int) -> None:
        self._change(self._on_path("chmod", path), self._os.chmod, path, mode)

    def utime(self, path: str, times: tuple[float, float]) -> None:
        """Not a call that the gate knows, under any injector."""
        self._os.utime(path, times)

    def replace(self, source: str, target: str) -> None:
        call = self._on_path("rename", source)
        call.target = self._name(target)
        self._change(call, self._os.replace, source, target)

    def link(self, source: str, target: str) -> None:
        call = self._on_path("link", source)
        call.target = self._name(target)
        self._change(call, self._os.link, source, target)

    def unlink(self, path: str) -> None:
        self._change(self._on_path("unlink", path), self._os.unlink, path)

    def mkdir(self, path: str, mode: int = 0o777) -> None:
        self._change(self._on_path("mkdir", path), self._os.mkdir, path, mode)

    def makedirs(self, path: str, mode: int = 0o777, exist_ok: bool = False) -> None:
        try:
            self._change(self._on_path("mkdir", path), self._os.makedirs, path, mode)
        except OSError:
            if not (exist_ok and self._os.path.isdir(path)):
                raise

    rename, remove = replace, unlink

    def _name(self, path: str) -> str:
        path = os.path.normpath(os.path.join("/", path))
        return self._disk.name(path) or os.path.relpath(path, self._disk.dir)

    def _on_path(self, kind: CallKind, path: str) -> Call:
        name = self._name(path)
        return Call(kind, name, inode=self._disk.inode_of(name))

    def _descriptor(self, fd: int) -> _Descriptor:
        if fd not in self.descriptors:
            raise OSError(errno.EBADF, os.strerror(errno.EBADF)) if isinstance(fd, int) else TypeError(fd)
        return self.descriptors[fd]

    def _on_fd(self, kind: CallKind, fd: int) -> Call:
        file = self._descriptor(fd)
        is_dir = stat.S_ISDIR(file.node.st_mode) and file.node.path == self._disk.dir
        return Call(kind, "." if is_dir else self._disk.name_of(file.inode), inode=file.inode)

    def _change(self, call: Call, function: Callable[..., object], *arguments: object) -> None:
        def action(_: int) -> None:
            function(*arguments)
            self._disk.scan()

        self._attempt(call, action)

    def _attempt(self, call: Call, action: Callable[[int], Any]) -> Any:
        if self._scheduler.halted:  # a real kill runs no `finally` block
            raise Halted
        self._calls += 1
        if self._calls % CALLS_PER_TURN == 0:
            self._scheduler.give_way(SECONDS_PER_TURN)
        attempt = _Attempt(call, action, self._scheduler)
        self._gate.enter(attempt)
        return attempt.result()


class FakeIo:
    """What simulated code finds under the name `io`. It opens only text files, for appending."""

    def __init__(self, system: FaultyOs) -> None:
        self._os = system

    def __getattr__(self, name: str) -> Any:
        return getattr(io, name)

    def open(
        self, path: str, mode: str, *, encoding: str, errors: str, opener: Callable[[str, int], int]
    ) -> "_Stream":
        assert mode == "a", f"mode {mode!r} is not simulated"
        return _Stream(self._os, opener(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND), path, encoding, errors)


@dataclass
class _Stream:
    """It has no `write`, so its buffer is always empty."""

    system: FaultyOs
    fd: int
    name: str
    encoding: str
    errors: str
    closed: bool = False

    def fileno(self) -> int:
        return self.fd

    def flush(self) -> None:
        pass

    def close(self) -> None:
        if not self.closed:
            self.closed = True
            self.system.close(self.fd)
