"""Finds the file in the scratch directory that a stopped call's descriptor or path refers to."""

import os

from tailproof.faults.disk import Disk
from tailproof.faults.seccomp.paths import DELETED, absolute, c_int, resolve
from tailproof.faults.seccomp.stopped_calls import NotInScratch
from tailproof.faults.seccomp.thread import Thread
from tailproof.spec.history import Call, CallKind

OUTSIDE = "../elsewhere"  # the name of whatever lies outside the scratch directory


class FileLookup:
    """The methods that return a `Call` raise NotInScratch if the file lies outside the scratch directory."""

    def __init__(self, thread: Thread, disk: Disk) -> None:
        self._thread, self._disk = thread, disk

    def on_fd(self, kind: CallKind, fd: int) -> Call:
        return self.with_offset(kind, fd)[0]

    def with_offset(self, kind: CallKind, fd: int) -> tuple[Call, int, int]:
        """The record of a call on a descriptor, with the descriptor's offset and flags."""
        thread, disk, fd = self._thread, self._disk, c_int(fd)
        offset, flags, number, link = thread.descriptor(fd)
        if not link.startswith("/"):  # a pipe, a socket or the like
            raise NotInScratch
        if link.startswith(disk.root) and len(names := disk.names_of(disk.known_inode(number))) == 1:
            return Call(kind, names[0], None, disk.files[names[0]].inode), offset, flags
        return self._on_proc_link(kind, thread.fd_path(fd)), offset, flags

    def on_path(self, kind: CallKind, at: int, address: int, *, follow: bool) -> Call:
        """`address` is that of the path. A followed symlink keeps its name, but gets the inode of its
        target.
        """
        path = self._thread.string(address)
        if not path:
            return self.on_fd(kind, at)  # AT_EMPTY_PATH
        path = absolute(self._thread, at, path)
        if name := self._disk.plain_name(path):
            return self._named(kind, name, name)
        path = self.resolve(at, path)
        name = self._disk.name(path)
        file = self._disk.files.get(name or "")
        if follow and (name is None or (file and file.kind == "symlink")):
            path = resolve(self._thread.tid, path, follow=True)
            if path.startswith("/proc/"):
                return self._on_proc_link(kind, path)
        real_name = self._disk.name(path)
        if real_name is None and name is None:
            return self._on_hard_link(kind, path)
        return self._named(kind, name or real_name or "", real_name)

    def between(
        self, kind: CallKind, source: tuple[int, int], target: tuple[int, int], *, follow: bool
    ) -> Call:
        """For a rename or link. `source` and `target` are each a directory's descriptor and a path's
        address.
        """
        target_name = self._disk.name(self.resolve(target[0], self._thread.string(target[1])))
        try:
            call = self.on_path(kind, *source, follow=follow)
        except NotInScratch:
            if target_name is None or self._disk.is_special(target_name):
                raise
            call = Call(kind, OUTSIDE)
        call.target = target_name or OUTSIDE
        return call

    def resolve(self, at: int, path: str) -> str:
        """The absolute path, with the symlinks resolved in all but its last part."""
        path = absolute(self._thread, at, path)
        return path if self._disk.plain_name(path) else resolve(self._thread.tid, path, follow=False)

    def _on_proc_link(self, kind: CallKind, link: str) -> Call:
        path = os.readlink(link)
        name = self._disk.name(path)
        if name is None:
            return self._on_hard_link(kind, link if path.startswith("/") else None)
        if path.endswith(DELETED) and name not in self._disk.files:
            inode = self._disk.inode(os.stat(link).st_ino)
            return Call(kind, self._disk.name_of(inode), inode=inode)
        return self._named(kind, name, name)

    def _on_hard_link(self, kind: CallKind, path: str | None) -> Call:
        """A change through a name outside the scratch directory can still reach a file inside."""
        if path and kind in ("write", "truncate", "chmod", "open", "fsync"):
            inode = self._disk.inode_with(os.stat(path))
            if name := inode and self._disk.name_of(inode):
                return Call(kind, name, inode=inode)
        raise NotInScratch

    def _named(self, kind: CallKind, name: str, real_name: str | None) -> Call:
        inode = self._disk.inode_of(real_name)
        if inode is None and self._disk.is_special(real_name):
            raise NotInScratch
        return Call(kind, name, inode=inode)
