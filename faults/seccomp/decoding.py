"""Turns a trapped system call into an attempt, if it concerns the scratch directory."""

import mmap
import os
from collections.abc import Callable
from functools import partial

from tailproof.faults.disk import Disk
from tailproof.faults.seccomp.attempts import Change, Open, Sync, Trapped, Write
from tailproof.faults.seccomp.kernel import Notification
from tailproof.spec.errors import NoVerdict
from tailproof.spec.history import Call, CallKind

AT_FDCWD = -100
AT_REMOVEDIR = 0x200
FALLOC_KEEP_SIZE = 1
DELETED = " (deleted)"


class Elsewhere(Exception):
    """The call does not concern the scratch directory."""


def _int(argument: int) -> int:
    """A C `int` argument: the upper half of its register is undefined."""
    return (argument + 0x80000000 & 0xFFFFFFFF) - 0x80000000


class Decoder:
    """Has a method for each trapped call, with that call's arguments. Each may raise Elsewhere."""

    def __init__(self, thread: Notification, disk: Disk) -> None:
        self.thread, self.disk = thread, disk

    # Which file a call is about.

    def _on_fd(self, kind: CallKind, fd: int) -> Call:
        link = self.thread.fd_path(_int(fd))
        path = os.readlink(link)
        name = self.disk.name(path)
        if name is None:
            raise Elsewhere
        if path.endswith(DELETED):
            inode = self.disk.inode(os.stat(link).st_ino)
            return Call(kind, self.disk.name_of(inode), inode=inode)
        return Call(kind, name, inode=self.disk.inode_of(name))

    def _path(self, at: int, address: int) -> str:
        return self._resolve(at, self.thread.string(address))

    def _resolve(self, at: int, path: str) -> str:
        if path.startswith("/"):
            return path
        base = f"/proc/{self.thread.tid}/cwd" if _int(at) == AT_FDCWD else self.thread.fd_path(_int(at))
        return f"{os.readlink(base)}/{path}"

    def _on_path(self, kind: CallKind, path: str) -> Call:
        name = self.disk.name(os.path.normpath(path))
        if name is None:
            raise Elsewhere
        return Call(kind, name, inode=self.disk.inode_of(name))

    def _between(self, kind: CallKind, source: str, target: str) -> Call:
        names = [self.disk.name(os.path.normpath(path)) for path in (source, target)]
        if names == [None, None]:
            raise Elsewhere
        return Call(kind, names[0], names[1] or "../elsewhere", self.disk.inode_of(names[0]))

    def _looks(self, call: Call) -> Trapped:
        return Trapped(call, self.thread, self.disk)

    def _changes(self, call: Call, action: Callable[[], object] | None) -> Trapped:
        return Change(call, self.thread, self.disk, action)

    # Calls that change nothing.

    def read(self, fd: int, *_: int) -> Trapped:
        return self._looks(self._on_fd("read", fd))

    def fstat(self, fd: int, *_: int) -> Trapped:
        return self._looks(self._on_fd("stat", fd))

    def fstatat(self, at: int, address: int, *_: int) -> Trapped:
        path = self.thread.string(address)
        return self._looks(self._on_path("stat", self._resolve(at, path))) if path else self.fstat(at)

    def stat(self, address: int, *_: int) -> Trapped:
        return self.fstatat(AT_FDCWD, address)

    def fsync(self, fd: int, *_: int) -> Trapped:
        return Sync(self._on_fd("fsync", fd), self.thread, self.disk)

    pread = readv = preadv = preadv2 = getdents = read
    statx = faccessat = faccessat2 = fstatat
    lstat = access = stat
    fdatasync = fsync

    # Opening.

    def openat(self, at: int, address: int, flags: int, mode: int, *_: int) -> Trapped:
        path, flags = self._path(at, address), _int(flags)
        call = self._on_path("open", path)
        call.creates = bool(flags & os.O_CREAT) or flags & os.O_TMPFILE == os.O_TMPFILE
        return Open(call, self.thread, self.disk, path, flags, mode & 0o7777)

    def open(self, address: int, flags: int, mode: int, *_: int) -> Trapped:
        return self.openat(AT_FDCWD, address, flags, mode)

    def creat(self, address: int, mode: int, *_: int) -> Trapped:
        return self.openat(AT_FDCWD, address, os.O_CREAT | os.O_WRONLY | os.O_TRUNC, mode)

    # Writing.

    def _write(
        self, fd: int, data: Callable[[], bytes], offset: int | None, *, copies: bool = False
    ) -> Trapped:
        call = self._on_fd("write", fd)
        found = self.disk.files.get(call.name or "")
        if found and found.kind != "file":
            raise Elsewhere  # a FIFO, where a write may block
        call.data = data()
        if not call.data:
            raise Elsewhere
        attempt = Write(call, self.thread, self.disk, _int(fd), offset, copies=copies)
        if not attempt.valid:
            raise Elsewhere  # the kernel will refuse it
        return attempt

    def write(self, fd: int, address: int, length: int, *_: int) -> Trapped:
        return self._write(fd, partial(self.thread.memory, address, length), None)

    def pwrite(self, fd: int, address: int, length: int, offset: int, *_: int) -> Trapped:
        return self._write(fd, partial(self.thread.memory, address, length), offset)

    def writev(self, fd: int, address: int, count: int, *_: int) -> Trapped:
        return self.pwritev(fd, address, count, -1)

    def pwritev(self, fd: int, address: int, count: int, offset: int, *_: int) -> Trapped:
        return self._write(
            fd, partial(self.thread.vectors, address, _int(count)), None if offset < 0 else offset
        )

    pwritev2 = pwritev

    def copy_file_range(self, source: int, source_at: int, fd: int, at: int, length: int, *_: int) -> Trapped:
        def data() -> bytes:
            path = self.thread.fd_path(_int(source))
            if not os.path.isfile(path):
                raise NoVerdict(self._unmodelled("a copy from a pipe or socket"))
            start = self._offset(source_at)
            with open(path, "rb") as file:
                file.seek(self.thread.fd_state(_int(source))[0] if start is None else start)
                return file.read(min(length % 2**64, os.fstat(file.fileno()).st_size))

        return self._write(fd, data, self._offset(at), copies=True)

    def sendfile(self, fd: int, source: int, source_at: int, length: int, *_: int) -> Trapped:
        return self.copy_file_range(source, source_at, fd, 0, length)

    splice = copy_file_range

    def _offset(self, address: int) -> int | None:
        return int.from_bytes(self.thread.memory(address, 8), "little") if address else None

    # Other changes.

    def ftruncate(self, fd: int, length: int, *_: int) -> Trapped:
        call = self._on_fd("truncate", fd)
        if self.thread.fd_state(_int(fd))[1] & os.O_ACCMODE == os.O_RDONLY:
            raise Elsewhere
        return self._changes(call, partial(os.truncate, self.thread.fd_path(_int(fd)), length))

    def truncate(self, address: int, length: int, *_: int) -> Trapped:
        path = self._path(AT_FDCWD, address)
        return self._changes(self._on_path("truncate", path), partial(os.truncate, path, length))

    def fallocate(self, fd: int, mode: int, *_: int) -> Trapped:
        if _int(mode) == FALLOC_KEEP_SIZE:
            raise Elsewhere
        return self._changes(self._on_fd("truncate", fd), None)

    def fchmod(self, fd: int, mode: int, *_: int) -> Trapped:
        return self._changes(
            self._on_fd("chmod", fd), partial(os.chmod, self.thread.fd_path(_int(fd)), mode & 0o7777)
        )

    def fchmodat(self, at: int, address: int, mode: int, *_: int) -> Trapped:
        path = self._path(at, address)
        return self._changes(self._on_path("chmod", path), partial(os.chmod, path, mode & 0o7777))

    def fchmodat2(self, at: int, address: int, *_: int) -> Trapped:
        return self._changes(self._on_path("chmod", self._path(at, address)), None)

    def chmod(self, address: int, mode: int, *_: int) -> Trapped:
        return self.fchmodat(AT_FDCWD, address, mode)

    def mkdirat(self, at: int, address: int, mode: int, *_: int) -> Trapped:
        path = self._path(at, address)
        return self._changes(self._on_path("mkdir", path), partial(os.mkdir, path, mode & 0o7777))

    def mkdir(self, address: int, mode: int, *_: int) -> Trapped:
        return self.mkdirat(AT_FDCWD, address, mode)

    def unlinkat(self, at: int, address: int, flags: int, *_: int) -> Trapped:
        path = self._path(at, address)
        remove = os.rmdir if flags & AT_REMOVEDIR else os.unlink
        return self._changes(self._on_path("unlink", path), partial(remove, path))

    def unlink(self, address: int, *_: int) -> Trapped:
        return self.unlinkat(AT_FDCWD, address, 0)

    def rmdir(self, address: int, *_: int) -> Trapped:
        return self.unlinkat(AT_FDCWD, address, AT_REMOVEDIR)

    def renameat2(
        self, at: int, address: int, target_at: int, target_address: int, flags: int, *_: int
    ) -> Trapped:
        source, target = self._path(at, address), self._path(target_at, target_address)
        call = self._between("rename", source, target)
        return self._changes(call, None if _int(flags) else partial(os.rename, source, target))

    def renameat(self, at: int, address: int, target_at: int, target_address: int, *_: int) -> Trapped:
        return self.renameat2(at, address, target_at, target_address, 0)

    def rename(self, address: int, target_address: int, *_: int) -> Trapped:
        return self.renameat2(AT_FDCWD, address, AT_FDCWD, target_address, 0)

    def linkat(self, at: int, address: int, target_at: int, target_address: int, *_: int) -> Trapped:
        call = self._between("link", self._path(at, address), self._path(target_at, target_address))
        return self._changes(call, None)

    def link(self, address: int, target_address: int, *_: int) -> Trapped:
        return self.linkat(AT_FDCWD, address, AT_FDCWD, target_address)

    def symlinkat(self, content: int, at: int, address: int, *_: int) -> Trapped:
        return self._changes(self._on_path("link", self._path(at, address)), None)

    def symlink(self, content: int, address: int, *_: int) -> Trapped:
        return self.symlinkat(content, AT_FDCWD, address)

    def mmap(self, address: int, length: int, protection: int, flags: int, fd: int, *_: int) -> Trapped:
        call = self._on_fd("read", fd)
        if protection & mmap.PROT_WRITE:
            raise NoVerdict(self._unmodelled("a writable mmap"))
        return self._looks(call)

    def _unmodelled(self, what: str) -> str:
        return f"the target writes under its directory by {what}, which cannot be watched or faulted"
