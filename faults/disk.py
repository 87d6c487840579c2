"""The scratch directory of one scenario: putting files there, and looking at what is there."""

import itertools
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Literal

from tailproof.spec.history import TAIL_BYTES, WHOLE_FILE_BYTES, File, Files

_KINDS: dict[int, Literal["dir", "symlink", "fifo"]] = {
    stat.S_IFDIR: "dir",
    stat.S_IFLNK: "symlink",
    stat.S_IFIFO: "fifo",
}


class Disk:
    """`dir` is the directory under test. It lies in `root`, so that a stray write can be seen."""

    def __init__(self, root: str, system: Any = os) -> None:
        self.os = system
        self.root = root
        self.dir = root + "/logs"
        self.files: Files = {}  # replaced, never changed, so that records can share it
        self.locked = False  # `dir` is really read-only
        self._inodes: dict[int, int] = {}
        self._new_inode = itertools.count(1).__next__

    def name(self, path: str) -> str | None:
        """The name that a history has for a normalised path, or None outside the scratch directory."""
        if path.startswith(self.dir + "/"):
            return path[len(self.dir) + 1 :]
        if path == self.dir:
            return "."
        if path.startswith(self.root + "/"):
            return ".." + path[len(self.root) :]
        return None

    def path(self, name: str) -> str:
        return os.path.normpath(f"{self.dir}/{name}")

    def name_of(self, inode: int | None) -> str | None:
        return next((name for name, file in self.files.items() if file.inode == inode), None)

    def inode_of(self, name: str | None) -> int | None:
        file = self.files.get(name or "")
        return file.inode if file else None

    def inode(self, number: int, *, created: bool = False) -> int:
        """Filesystems reuse inode numbers, so a history has its own."""
        if created or number not in self._inodes:
            self._inodes[number] = self._new_inode()
        return self._inodes[number]

    def make_dir(self) -> None:
        self.os.makedirs(self.dir, exist_ok=True)

    @contextmanager
    def _replacing(self, name: str) -> Iterator[str]:
        """Make way for a new file, and give its path."""
        self.make_dir()
        if self.locked:
            self.os.chmod(self.dir, 0o755)
        path = self.path(name)
        if name in self.look():
            (self.os.rmdir if self.files[name].kind == "dir" else self.os.unlink)(path)
        yield path
        if self.locked:
            self.os.chmod(self.dir, 0o555)
        self.look()

    def put(self, name: str, data: bytes, mode: int = 0o644, *, hole: int = 0) -> None:
        """Replace a file with `hole` sparse bytes followed by `data`."""
        with self._replacing(name) as path:
            self._create(path, data, hole)
            self.os.chmod(path, mode)
            self.inode(self.os.lstat(path).st_ino, created=True)

    def put_special(
        self, name: str, kind: Literal["symlink", "hardlink", "fifo", "dir"], to: str = ""
    ) -> None:
        """Replace a file with something else. A link leads to the file named `to`."""
        with self._replacing(name) as path:
            if kind == "symlink":
                self.os.symlink(self.path(to), path)
            elif kind == "hardlink":
                self.os.link(self.path(to), path)
            elif kind == "fifo":
                self._make_fifo(path)
            else:
                self.os.mkdir(path)

    def look(self) -> Files:
        """Read everything afresh."""
        files: dict[str, File] = {}
        self._walk(self.root, files)
        self.files = files
        return files

    def look_at(self, inode: int | None, *, appended: bytes | None = None) -> None:
        """Read one file afresh, under each of its names. `appended` spares reading what is known."""
        files = dict(self.files)
        for name, old in self.files.items():
            if old.inode != inode:
                continue
            path = self.path(name)
            status = self._status(path)
            if appended is not None and old.size + len(appended) == status.st_size <= WHOLE_FILE_BYTES:
                mode = stat.S_IMODE(status.st_mode)
                files[name] = File(old.inode, old.kind, status.st_size, mode, old.data + appended)
            else:
                files[name] = replace(self._file(path, status), inode=old.inode)
        self.files = files

    def _walk(self, directory: str, files: dict[str, File]) -> None:
        for entry in sorted(self._list(directory)):
            path = f"{directory}/{entry}"
            try:
                if path == self.dir:
                    self._walk(path, files)
                    continue
                file = files[self.name(path) or ""] = self._file(path, self._status(path))
                if file.kind == "dir":
                    self._walk(path, files)
            except FileNotFoundError:
                files.pop(self.name(path) or "", None)  # a target that is not supervised removed it just now

    def _file(self, path: str, status: os.stat_result) -> File:
        inode, mode = self.inode(status.st_ino), stat.S_IMODE(status.st_mode)
        if kind := _KINDS.get(stat.S_IFMT(status.st_mode)):
            return File(inode, kind, 0, mode, b"")
        start = 0 if status.st_size <= WHOLE_FILE_BYTES else status.st_size - TAIL_BYTES
        data = self._read(path, start, status.st_size - start)
        return File(inode, "file", start + len(data), mode, data)

    def _list(self, path: str) -> list[str]:
        return os.listdir(path)

    def _status(self, path: str) -> os.stat_result:
        return os.lstat(path)

    def _read(self, path: str, start: int, length: int) -> bytes:
        try:
            fd = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW)
        except PermissionError:  # the target made it write-only; it is ours, so we may look
            mode = stat.S_IMODE(os.lstat(path).st_mode)
            os.chmod(path, mode | stat.S_IRUSR)
            fd = os.open(path, os.O_RDONLY)
            os.chmod(path, mode)
        try:
            return os.pread(fd, length, start)
        finally:
            os.close(fd)

    def _create(self, path: str, data: bytes, hole: int) -> None:
        with open(path, "xb") as file:
            file.truncate(hole)
            file.seek(hole)
            file.write(data)

    def _make_fifo(self, path: str) -> None:
        os.mkfifo(path)
