"""Decodes a stopped system call into a `Call` for the history, and an attempt that the gate can decide on.

A call that does not concern the scratch directory raises `NotInScratch`, and is resumed unrecorded. So is one
that the kernel is sure to refuse, for a bad descriptor or address.
"""

import mmap
import os
import stat
from collections.abc import Callable
from typing import Literal

from tailproof.faults.gate import Gate
from tailproof.faults.seccomp.affinity import SHARED_CORE
from tailproof.faults.seccomp.lookup import OUTSIDE, FileLookup
from tailproof.faults.seccomp.paths import AT_FDCWD, AT_SYMLINK_FOLLOW, AT_SYMLINK_NOFOLLOW, c_int
from tailproof.faults.seccomp.stopped_calls import (
    Change,
    NotInScratch,
    Open,
    StoppedCall,
    Sync,
    VectoredWrite,
    Write,
)
from tailproof.faults.seccomp.thread import Thread
from tailproof.spec.errors import NoVerdict
from tailproof.spec.history import Call, CallKind

RWF_DSYNC, RWF_SYNC, RWF_APPEND, RWF_NOAPPEND = 0x2, 0x4, 0x10, 0x20
IOV_MAX = 1024
MOST_WRITE_BYTES = 160 * 1024 * 1024

# The calls that never change a file, each with its kind in the history.
READ_ONLY_CALLS: dict[str, Literal["stat", "read"]] = {
    **dict.fromkeys(
        ("stat", "lstat", "fstat", "fstatat", "statx", "access", "faccessat", "faccessat2"), "stat"
    ),
    **dict.fromkeys(("read", "pread", "readv", "preadv", "preadv2", "getdents"), "read"),
}


def read_buffer(thread: Thread, address: int, length: int) -> bytes:
    data = thread.memory(address, min(length % 2**64, MOST_WRITE_BYTES))
    if len(data) == MOST_WRITE_BYTES:
        raise NoVerdict(f"the target writes {MOST_WRITE_BYTES:,} bytes or more in one call")
    return data


def read_iovecs(thread: Thread, address: int, count: int) -> list[bytes]:
    """The buffers of a vectored write, such as `writev`."""
    if not 0 <= c_int(count) <= IOV_MAX:
        raise NotInScratch
    words = thread.words(address, 2 * c_int(count))
    return [read_buffer(thread, start, length) for start, length in zip(words[::2], words[1::2], strict=True)]


class Decoder:
    """Has a method for each system call, with the call's name and its arguments as raw registers."""

    def __init__(self, thread: Thread, gate: Gate) -> None:
        self.thread, self.gate, self.disk = thread, gate, gate.disk
        self.lookup = FileLookup(thread, gate.disk)

    def _read_only(self, call: Call) -> StoppedCall:
        return StoppedCall(call, self.thread, self.disk)

    def _changing(self, call: Call) -> StoppedCall:
        return Change(call, self.thread, self.disk)

    def _changing_a_name(self, kind: CallKind, at: int, address: int) -> StoppedCall:
        return self._changing(self.lookup.on_path(kind, at, address, follow=False))

    # Calls that change nothing.

    def read(self, fd: int, *_: int) -> StoppedCall:
        return self._read_only(self.lookup.on_fd("read", fd))

    def fstat(self, fd: int, *_: int) -> StoppedCall:
        return self._read_only(self.lookup.on_fd("stat", fd))

    def statx(self, at: int, address: int, flags: int, *_: int) -> StoppedCall:
        return self._read_only(
            self.lookup.on_path("stat", at, address, follow=not flags & AT_SYMLINK_NOFOLLOW)
        )

    def fstatat(self, at: int, address: int, buffer: int, flags: int, *_: int) -> StoppedCall:
        return self.statx(at, address, flags)

    def faccessat(self, at: int, address: int, *_: int) -> StoppedCall:
        return self.statx(at, address, 0)

    def stat(self, address: int, *_: int) -> StoppedCall:
        return self.statx(AT_FDCWD, address, 0)

    def lstat(self, address: int, *_: int) -> StoppedCall:
        return self.statx(AT_FDCWD, address, AT_SYMLINK_NOFOLLOW)

    def mmap(self, address: int, length: int, protection: int, flags: int, fd: int, *_: int) -> StoppedCall:
        call = self.lookup.on_fd("read", fd)
        if protection & mmap.PROT_WRITE:
            self._refuse_to_judge(call, "a writable mmap")
        return self._read_only(call)

    pread = readv = preadv = preadv2 = getdents = read
    faccessat2 = fstatat
    access = stat

    # Syncing.

    def fsync(self, fd: int, *_: int) -> StoppedCall:
        call = self.lookup.on_fd("fsync", fd)
        call.sync = "file"
        return Sync(call, self.thread, self.disk)

    def fdatasync(self, fd: int, *_: int) -> StoppedCall:
        attempt = self.fsync(fd)
        attempt.call.sync = "data"
        return attempt

    def sync(self, *_: int) -> StoppedCall:
        """`sync` cannot fail, so its record gets a file name that no fault matches."""
        return Sync(Call("fsync", OUTSIDE, sync="filesystem"), self.thread, self.disk)

    def syncfs(self, fd: int, *_: int) -> StoppedCall:
        if os.stat(self.thread.fd_path(c_int(fd))).st_dev != os.stat(self.disk.root).st_dev:
            raise NotInScratch
        return self.sync()

    # Opening.

    def openat(self, at: int, address: int, flags: int, *_: int) -> StoppedCall:
        flags = c_int(flags)
        exclusive = flags & os.O_CREAT and flags & os.O_EXCL
        call = self.lookup.on_path("open", at, address, follow=not (flags & os.O_NOFOLLOW or exclusive))
        call.flags, call.creates = flags, bool(flags & os.O_CREAT) or flags & os.O_TMPFILE == os.O_TMPFILE
        found = self.disk.files.get(self.disk.name_of(call.inode) or "")
        may_change = call.creates or flags & os.O_TRUNC
        # Unless it is seen to its end, an open may be overtaken by an interlude that removes the file.
        if found and not exclusive and not (self.gate.interludes and found.kind == "file"):
            # Opening a FIFO may block, and must then block the target and not the harness.
            may_change = {"file": flags & os.O_TRUNC, "fifo": False}.get(found.kind, may_change)
        return Open(call, self.thread, self.disk) if may_change else self._read_only(call)

    def openat2(self, at: int, address: int, how: int, *_: int) -> StoppedCall:
        return self.openat(at, address, self.thread.words(how, 1)[0])

    def open(self, address: int, flags: int, *_: int) -> StoppedCall:
        return self.openat(AT_FDCWD, address, flags)

    def creat(self, address: int, *_: int) -> StoppedCall:
        return self.openat(AT_FDCWD, address, os.O_CREAT | os.O_WRONLY | os.O_TRUNC)

    # Writing.

    def _write_call(self, fd: int, data: Callable[[], bytes], offset: int = -1, options: int = 0) -> Call:
        """An `offset` of -1 means the descriptor's position. `options` are the RWF flags of `pwritev2`."""
        call, position, flags = self.lookup.with_offset("write", fd)
        call.flags = flags
        found = self.disk.files.get(call.name or "")
        if (found and found.kind != "file") or call.flags & os.O_ACCMODE == os.O_RDONLY:
            raise NotInScratch
        if self.gate.ignores_data(call):
            return call
        call.data = data()
        if not call.data:
            raise NotInScratch
        if options & RWF_APPEND or (call.flags & os.O_APPEND and not options & RWF_NOAPPEND):
            call.offset = found.size if found else os.stat(self.thread.fd_path(c_int(fd))).st_size
        else:
            call.offset = position if offset == -1 else offset
        if options & RWF_SYNC or call.flags & os.O_SYNC == os.O_SYNC:
            call.sync = "file"
        elif options & RWF_DSYNC or call.flags & os.O_DSYNC:
            call.sync = "data"
        return call

    def write(self, fd: int, address: int, length: int, *_: int) -> StoppedCall:
        return self.pwrite(fd, address, length, -1)

    def pwrite(self, fd: int, address: int, length: int, offset: int, *_: int) -> StoppedCall:
        call = self._write_call(fd, lambda: read_buffer(self.thread, address, length), offset)
        return Write(call, self.thread, self.disk, length_at=2)

    def writev(self, fd: int, address: int, count: int, *_: int) -> StoppedCall:
        return self.pwritev2(fd, address, count, -1, 0, 0)

    def pwritev(self, fd: int, address: int, count: int, offset: int, *_: int) -> StoppedCall:
        return self.pwritev2(fd, address, count, offset, 0, 0)

    def pwritev2(self, fd: int, address: int, count: int, offset: int, _: int, options: int) -> StoppedCall:
        pieces: list[bytes] = []

        def data() -> bytes:
            pieces.extend(read_iovecs(self.thread, address, count))
            return b"".join(pieces)

        call = self._write_call(fd, data, offset, options)
        return VectoredWrite(call, self.thread, self.disk, tuple(map(len, pieces)))

    def _copy_call(self, fd: int, at: int, source: int, source_at: int, length: int) -> Call:
        """`at` and `source_at` are the addresses of offsets, or 0 for the descriptors' positions."""

        def offset_at(address: int) -> int:
            return self.thread.words(address, 1)[0] if address else -1

        def data() -> bytes:
            path = self.thread.fd_path(c_int(source))
            status = os.stat(path)
            if not stat.S_ISREG(status.st_mode):
                raise NotInScratch
            with open(path, "rb") as file:
                file.seek(offset_at(source_at) if source_at else self.thread.descriptor(c_int(source))[0])
                return file.read(min(length % 2**64, status.st_size, MOST_WRITE_BYTES))

        call = self._write_call(fd, data, offset_at(at))
        if call.flags & os.O_APPEND:
            raise NotInScratch
        return call

    def copy_file_range(
        self, source: int, source_at: int, fd: int, at: int, length: int, *_: int
    ) -> StoppedCall:
        return Write(self._copy_call(fd, at, source, source_at, length), self.thread, self.disk, length_at=4)

    def sendfile(self, fd: int, source: int, source_at: int, length: int, *_: int) -> StoppedCall:
        return Write(self._copy_call(fd, 0, source, source_at, length), self.thread, self.disk, length_at=3)

    def splice(self, source: int, source_at: int, fd: int, *_: int) -> StoppedCall:
        call, _offset, flags = self.lookup.with_offset("write", fd)
        if not flags & os.O_APPEND:
            self._refuse_to_judge(call, "a splice from a pipe")
        raise NotInScratch

    # Other changes.

    def ftruncate(self, fd: int, length: int, *_: int) -> StoppedCall:
        call = self.lookup.on_fd("truncate", fd)
        call.offset = length
        return self._changing(call)

    def truncate(self, address: int, length: int, *_: int) -> StoppedCall:
        call = self.lookup.on_path("truncate", AT_FDCWD, address, follow=True)
        call.offset = length
        return self._changing(call)

    def fallocate(self, fd: int, *_: int) -> StoppedCall:
        return self._changing(self.lookup.on_fd("truncate", fd))

    def fchmod(self, fd: int, *_: int) -> StoppedCall:
        return self._changing(self.lookup.on_fd("chmod", fd))

    def fchmodat2(self, at: int, address: int, mode: int, flags: int, *_: int) -> StoppedCall:
        return self._changing(
            self.lookup.on_path("chmod", at, address, follow=not flags & AT_SYMLINK_NOFOLLOW)
        )

    def fchmodat(self, at: int, address: int, *_: int) -> StoppedCall:
        return self.fchmodat2(at, address, 0, 0)

    def chmod(self, address: int, *_: int) -> StoppedCall:
        return self.fchmodat(AT_FDCWD, address)

    # A change of the owner or the times counts as a chmod.

    def fchownat(self, at: int, address: int, owner: int, group: int, flags: int, *_: int) -> StoppedCall:
        return self.fchmodat2(at, address, 0, flags)

    def lchown(self, address: int, *_: int) -> StoppedCall:
        return self.fchmodat2(AT_FDCWD, address, 0, AT_SYMLINK_NOFOLLOW)

    fchown = fchmod
    chown = utime = utimes = chmod
    futimesat = fchmodat
    utimensat = fchmodat2

    # Names.

    def mkdirat(self, at: int, address: int, *_: int) -> StoppedCall:
        return self._changing_a_name("mkdir", at, address)

    def mkdir(self, address: int, *_: int) -> StoppedCall:
        return self.mkdirat(AT_FDCWD, address)

    def unlinkat(self, at: int, address: int, *_: int) -> StoppedCall:
        return self._changing_a_name("unlink", at, address)

    def unlink(self, address: int, *_: int) -> StoppedCall:
        return self.unlinkat(AT_FDCWD, address)

    def renameat(self, at: int, address: int, target_at: int, target: int, *_: int) -> StoppedCall:
        return self._changing(self.lookup.between("rename", (at, address), (target_at, target), follow=False))

    def rename(self, address: int, target: int, *_: int) -> StoppedCall:
        return self.renameat(AT_FDCWD, address, AT_FDCWD, target)

    def linkat(self, at: int, address: int, target_at: int, target: int, flags: int, *_: int) -> StoppedCall:
        follow = bool(flags & AT_SYMLINK_FOLLOW)
        return self._changing(self.lookup.between("link", (at, address), (target_at, target), follow=follow))

    def link(self, address: int, target: int, *_: int) -> StoppedCall:
        return self.linkat(AT_FDCWD, address, AT_FDCWD, target, 0)

    def symlinkat(self, content: int, at: int, address: int, *_: int) -> StoppedCall:
        return self._changing_a_name("link", at, address)

    def symlink(self, content: int, address: int, *_: int) -> StoppedCall:
        return self.symlinkat(content, AT_FDCWD, address)

    def mknodat(self, at: int, address: int, mode: int, *_: int) -> StoppedCall:
        if stat.S_IFMT(mode & 0o177777) not in (0, stat.S_IFREG):
            raise NotInScratch
        return self._changing_a_name("link", at, address)

    def mknod(self, address: int, mode: int, *_: int) -> StoppedCall:
        return self.mknodat(AT_FDCWD, address, mode)

    rmdir = unlink
    renameat2 = renameat

    # CPU affinity.

    def sched_getaffinity(self, *_: int) -> StoppedCall:
        """A program may size a thread pool by the answer, so it is first unpinned (`affinity.py`)."""
        SHARED_CORE.restore()
        raise NotInScratch

    sched_setaffinity = sched_getaffinity

    def _refuse_to_judge(self, call: Call, means: str) -> None:
        """Raise NoVerdict, unless no rule is about this file, as with a lock file."""
        if self.gate.roles(call):
            raise NoVerdict(f"the target writes {call.name} by {means}, which cannot be watched or faulted")
