"""The scratch directory of one scenario, and a snapshot of the files in it.

The harness places and changes files through `Disk`, and the history records the snapshot, `Disk.files`. An
injector that sees every call keeps the snapshot up to date by reading only what that call changed. If a
file differs from the snapshot in any other way, something has changed it without the injector seeing that,
and its name is added to `Disk.unseen`.

Files are named by their path relative to the log directory. Their `inode` is an id that the snapshot
assigns, because a filesystem reuses its inode numbers.

Under a virtual clock, each file that has been written gets that clock's time as its modification time. Its
change and birth times cannot be set, so they are kept in `Disk.times`, for the injector to report.
"""

import errno
import itertools
import os
import shutil
import stat
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Literal

from tailproof.spec.errors import NoVerdict
from tailproof.spec.history import TAIL_BYTES, WHOLE_FILE_BYTES, File, Files

_KINDS: dict[int, Literal["dir", "symlink", "fifo"]] = {
    stat.S_IFDIR: "dir",
    stat.S_IFLNK: "symlink",
    stat.S_IFIFO: "fifo",
}
FULL_BELOW_BYTES = 64 * 1024

Entry = tuple[str, str, os.stat_result]  # a file's name in the snapshot, its path and its status


def scratch_is_full(path: str) -> NoVerdict:
    return NoVerdict(
        f"the scratch space is full, at {path}. Set TMPDIR to a directory with 500 MB free for each job"
    )


@contextmanager
def needing_space(path: str) -> Iterator[None]:
    """Turn a really full filesystem into an error that says so."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise scratch_is_full(path) from None
        raise


@dataclass
class FileTimes:
    """In nanoseconds, on the writers' clock."""

    born: int
    changed: int
    modified: int


class Disk:
    """`dir` is the log directory. It lies inside `root`, so that a write beside it is seen too.

    `virtual_now` reads the virtual clock, in nanoseconds, if the writers follow one.
    """

    def __init__(self, root: str, system: Any = os, virtual_now: Callable[[], int] | None = None) -> None:
        self.times: dict[int, FileTimes] = {}  # by the snapshot's id
        self._has_virtual_clock, self._now = bool(virtual_now), virtual_now or time.time_ns
        self._device: int | None = None
        self.os = system
        self.root = root
        self.dir = root + "/logs"
        self.files: Files = {}  # replaced, never changed, so that records can share it
        self.locked = False  # the portable injector has made `dir` read-only
        self.unseen: set[str] = set()
        self._placed_fifos: set[int] = set()
        self._inodes: dict[int, int] = {}
        self._new_inode = itertools.count(1).__next__

    def name(self, path: str) -> str | None:
        """The snapshot's name for a normalised absolute path, or None if that lies outside `root`."""
        if path.startswith(self.dir + "/"):
            return path[len(self.dir) + 1 :]
        if path == self.dir:
            return "."
        if path.startswith(self.root + "/"):
            return ".." + path[len(self.root) :]
        return None

    def plain_name(self, path: str) -> str | None:
        """The name of a path that lies directly in `dir` and is no symlink, and otherwise None."""
        directory, _, name = path.rpartition("/")
        if directory != self.dir or name in ("", ".", ".."):
            return None
        return None if name in self.files and self.files[name].kind == "symlink" else name

    def path(self, name: str) -> str:
        return os.path.normpath(f"{self.dir}/{name}")

    def name_of(self, inode: int | None) -> str | None:
        return next((name for name, file in self.files.items() if file.inode == inode), None)

    def names_of(self, inode: int | None) -> list[str]:
        return [name for name, file in self.files.items() if file.inode == inode]

    def known_inode(self, number: int) -> int | None:
        """The snapshot's id for an inode number of the filesystem, if it has one."""
        return self._inodes.get(number)

    def inode_of(self, name: str | None) -> int | None:
        file = self.files.get(name or "")
        return file.inode if file else None

    def inode(self, number: int, *, created: bool = False) -> int:
        """The snapshot's id for an inode number of the filesystem. A file just `created` gets a new one."""
        if created or number not in self._inodes:
            inode = self._inodes[number] = self._new_inode()
            self.times[inode] = FileTimes(now := self._now(), now, now)
        return self._inodes[number]

    def times_of(self, device: int, number: int) -> FileTimes | None:
        """For the device and inode number in a file's status. None for a file outside the snapshot."""
        return self.times[self._inodes[number]] if device == self._device and number in self._inodes else None

    def note_change(self, inode: int | None) -> None:
        """The file's content, name or mode has changed."""
        if inode in self.times:
            self.times[inode].changed = self._now()

    def _dated_status(self, path: str) -> os.stat_result:
        """The status of a file, which first gets the virtual time if the kernel has given it the real one."""
        status = os.lstat(path)
        times = self.times[self.inode(status.st_ino)]
        times.modified = status.st_mtime_ns
        # A write makes the two equal, and they differ from the moment that anyone sets the first.
        if self._has_virtual_clock and status.st_mtime_ns == status.st_ctime_ns:
            self._device = status.st_dev
            times.modified = times.changed = now = self._now()
            self.os.utime(path, ns=(now, now), follow_symlinks=False)
        return status

    def inode_with(self, status: os.stat_result) -> int | None:
        """The snapshot's id for a regular file with several hard links, if it has one."""
        ours = status.st_nlink > 1 and status.st_dev == os.stat(self.root).st_dev
        return self._inodes.get(status.st_ino) if ours and stat.S_ISREG(status.st_mode) else None

    def is_special(self, name: str | None) -> bool:
        """Whether it is a socket, FIFO or device that the target made. The snapshot leaves those out."""
        try:
            return name is not None and self._is_left_out(os.lstat(f"{self.dir}/{name}"))
        except OSError:
            return False

    def _is_left_out(self, status: os.stat_result) -> bool:
        ordinary = stat.S_IFMT(status.st_mode) in (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK)
        return not ordinary and status.st_ino not in self._placed_fifos

    def is_full(self) -> bool:
        return shutil.disk_usage(self.root).free < FULL_BELOW_BYTES

    def full(self) -> NoVerdict:
        return scratch_is_full(self.root)

    def make_dir(self) -> None:
        with needing_space(self.root):
            self.os.makedirs(self.dir, exist_ok=True)

    def make_folder(self, name: str) -> None:
        with self._changing():
            self.os.makedirs(self.path(name), exist_ok=True)

    def remove_dir(self) -> None:
        """Remove `dir` with all that is in it."""
        with self._changing():
            self._remove_tree(self.dir)

    def _remove_tree(self, path: str) -> None:
        if not stat.S_ISDIR(self.os.lstat(path).st_mode):
            self.os.unlink(path)
            return
        for name in self.os.listdir(path):
            self._remove_tree(f"{path}/{name}")
        self.os.rmdir(path)

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """Let the harness change files even if `dir` is read-only, and update the snapshot afterwards."""
        if self.locked:
            self.os.chmod(self.dir, 0o755)
        try:
            with needing_space(self.root):
                yield
        finally:
            if self.locked:
                self.os.chmod(self.dir, 0o555)
        self.scan()

    @contextmanager
    def _replacing(self, name: str) -> Iterator[str]:
        """Remove whatever has this name, and yield the path for the file that replaces it."""
        self.make_dir()
        with self._changing():
            path = self.path(name)
            if name in self.scan():
                (self.os.rmdir if self.files[name].kind == "dir" else self.os.unlink)(path)
            yield path

    def remove(self, name: str) -> None:
        with self._changing():
            self.os.unlink(self.path(name))

    def move(self, name: str, to: str) -> None:
        with self._changing():
            self.os.rename(self.path(name), self.path(to))
            self.note_change(self.inode_of(name))

    def truncate(self, name: str) -> None:
        with self._changing():
            path, mode = self.path(name), self.files[name].mode
            self.os.chmod(path, mode | stat.S_IWUSR)
            self.os.truncate(path, 0)
            self.os.chmod(path, mode)

    def put(self, name: str, data: bytes, mode: int = 0o644, *, hole: int = 0) -> None:
        """Replace a file with `hole` sparse bytes followed by `data`."""
        with self._replacing(name) as path:
            self._create(path, data, hole)
            self.os.chmod(path, mode)
            self.inode(self.os.lstat(path).st_ino, created=True)

    def move_to(self, root: str) -> None:
        """Remove all files and continue in the empty directory `root`. No id is given out again."""
        self._clear()
        self.root, self.dir, self.files, self._inodes = root, root + "/logs", {}, {}

    def put_back(self, name: str, file: File, modified: int | None) -> None:
        """Recreate a file or directory of an earlier snapshot. A second name becomes a hard link."""
        path = self.path(name)
        with needing_space(self.root):
            self.os.makedirs(path if file.kind == "dir" else os.path.dirname(path), exist_ok=True)
            if twin := self.name_of(file.inode):
                self.os.link(self.path(twin), path)
            elif file.kind == "file":
                self._create(path, file.data, 0)
        self.os.chmod(path, file.mode)
        if modified is not None:
            self.set_modified(name, modified)
        self._adopt(name, file)

    def set_modified(self, name: str, nanoseconds: int) -> None:
        self.os.utime(self.path(name), ns=(nanoseconds, nanoseconds))

    def put_back_symlink(self, name: str, file: File, text: str) -> None:
        self.os.makedirs(os.path.dirname(self.path(name)), exist_ok=True)
        self.os.symlink(text, self.path(name))
        self._adopt(name, file)

    def _adopt(self, name: str, file: File) -> None:
        self._inodes[self.os.lstat(self.path(name)).st_ino] = file.inode
        self.files = {**self.files, name: file}

    def put_special(
        self, name: str, kind: Literal["symlink", "hardlink", "fifo", "dir"], to: str = ""
    ) -> None:
        """Replace a file with a link, FIFO or directory. A link leads to the file named `to`."""
        with self._replacing(name) as path:
            if kind == "symlink":
                self.os.symlink(self.path(to), path)
            elif kind == "hardlink":
                self.os.link(self.path(to), path)
            elif kind == "fifo":
                self._make_fifo(path)
                self._placed_fifos.add(self.os.lstat(path).st_ino)
            else:
                self.os.mkdir(path)

    def scan(self) -> Files:
        """Read all files again, and return the new snapshot."""
        files = {}
        for name, path, status in self._walk(self.root):
            with suppress(FileNotFoundError):
                files[name] = self._file(path, status)
        self.files = files
        return files

    def rescan_names(self, rewritten: int | None = None) -> None:
        """Update the snapshot after a call that changed names, modes or the content of `rewritten`."""
        self.files = self._files_among(self._walk(self.root), rewritten)

    def rescan_entries(self, *names: str) -> None:
        """Update the snapshot after a call that only created, removed or renamed these names."""
        if any("/" in name or name == "." or self._is_dir(name) for name in names):
            self.rescan_names()
            return
        others = {name: file for name, file in self.files.items() if name not in names}
        self.files = dict(sorted((others | self._files_among(self._entries(self.dir, set(names)))).items()))

    def _is_dir(self, name: str) -> bool:
        return name in self.files and self.files[name].kind == "dir"

    def _files_among(self, entries: Iterable[Entry], rewritten: int | None = None) -> dict[str, File]:
        """The snapshot of these entries. Only files that are new or have changed are read."""
        known = {file.inode: file for file in self.files.values() if file.inode != rewritten}
        files = {}
        for name, path, status in entries:
            old = known.get(self.inode(status.st_ino))
            if old and old.kind == "file" and old.size != status.st_size:
                self.unseen.add(name)
            elif old and old.mode == stat.S_IMODE(status.st_mode):
                files[name] = old
                continue
            files[name] = self._file(path, status)
        return files

    def rescan_after_write(
        self, inode: int | None, offset: int, length: int, written: bytes | None = None
    ) -> None:
        """Update the snapshot after a write. The data is read back, unless it is given as `written`."""
        names = self.names_of(inode)
        if not names:
            return
        old, path = self.files[names[0]], self.path(names[0])
        status, end = self._dated_status(path), offset + length
        if status.st_size != max(old.size, end):
            self.unseen.add(names[0])
        elif status.st_size <= WHOLE_FILE_BYTES:
            written = written or self._read(path, offset, length)
            data = old.data[:offset].ljust(offset, b"\0") + written + old.data[end:]
            new = File(old.inode, "file", len(data), stat.S_IMODE(status.st_mode), data)
            self.files = {**self.files, **dict.fromkeys(names, new)}
            return
        self.files = {**self.files, **dict.fromkeys(names, self._file(path, status))}

    def find_unseen_changes(self) -> set[str]:
        """Compare all files with the snapshot. Returns the names of those that have ever differed."""
        recorded, real = self.files, self.scan()
        for name in recorded.keys() | real.keys():
            old, new = (files.get(name) for files in (recorded, real))
            if (old and (old.size, old.data)) != (new and (new.size, new.data)):
                self.unseen.update(name for file in (old, new) if file and file.kind == "file")
        return self.unseen

    def _walk(self, directory: str) -> Iterator[Entry]:
        try:
            names = sorted(self._list(directory))
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            return iter(())
        return self._entries(directory, names)

    def _entries(self, directory: str, names: Iterable[str]) -> Iterator[Entry]:
        """Yield those of these names that exist in the directory, and everything below them."""
        for name in names:
            path = f"{directory}/{name}"
            try:
                status = self._dated_status(path)
            except (FileNotFoundError, PermissionError):
                continue  # under the portable injector, the target may just have moved it
            if path != self.dir and not self._is_left_out(status):
                yield self.name(path) or "", path, status
            if stat.S_ISDIR(status.st_mode):
                yield from self._walk(path)

    def _file(self, path: str, status: os.stat_result) -> File:
        inode, mode = self.inode(status.st_ino), stat.S_IMODE(status.st_mode)
        if kind := _KINDS.get(stat.S_IFMT(status.st_mode)):
            return File(inode, kind, 0, mode, b"")
        start = 0 if status.st_size <= WHOLE_FILE_BYTES else status.st_size - TAIL_BYTES
        data = self._read(path, start, status.st_size - start)
        return File(inode, "file", start + len(data), mode, data)

    def _clear(self) -> None:
        shutil.rmtree(self.root, ignore_errors=True)

    def _list(self, path: str) -> list[str]:
        return os.listdir(path)

    def _read(self, path: str, start: int, length: int) -> bytes:
        try:
            fd = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW)
        except PermissionError:  # the target made it write-only, but as its owner we can change that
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
