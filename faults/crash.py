"""The files that a crash leaves behind.

Starting a process is slow, so a search often only simulates a kill: it takes a `CrashState`, and restores
that in a new directory for the writer's next instance.
"""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field

from tailproof.faults.disk import Disk
from tailproof.spec.history import Files


@dataclass(frozen=True)
class CrashState:
    files: Files
    has_dir: bool = True
    modified: Mapping[str, int] = field(default_factory=dict)  # in nanoseconds; loggers sort files by it
    symlinks: Mapping[str, str] = field(default_factory=dict)  # the target of each, by its name

    @classmethod
    def of(cls, disk: Disk) -> "CrashState | None":
        """Take the disk's present state. None if it has links, or a file too large for the snapshot."""
        files = disk.files
        plain = all(file.kind in ("file", "dir") and file.whole for file in files.values())
        if not plain or len({file.inode for file in files.values()}) < len(files):
            return None
        modified = {name: os.lstat(disk.path(name)).st_mtime_ns for name in files}
        return cls(files, os.path.isdir(disk.dir), modified)

    def restore(self, disk: Disk, root: str) -> None:
        """Move the disk to the empty directory `root`, and recreate these files under their old ids."""
        old_root = disk.root
        disk.move_to(root)
        if self.has_dir:
            disk.make_dir()
        for name in sorted(self.files, key=lambda name: self.modified.get(name, 0)):  # the oldest first
            if name in self.symlinks:
                disk.put_back_symlink(name, self.files[name], self.symlinks[name].replace(old_root, root))
            else:
                disk.put_back(name, self.files[name], self.modified.get(name))
        disk.files = self.files
