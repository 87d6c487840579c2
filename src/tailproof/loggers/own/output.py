"""What a config says about one handler or appender that writes a file, whichever library reads it."""

import os
import re
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Literal, NamedTuple

from tailproof.hosts.host import Json

# The limits that a scenario sets: the bytes of a file, the number and the bytes of the backups,
# and their age in milliseconds.
Limit = Literal["cap", "backups", "total", "age"]

NUMBER = "[0-9]*"  # in a glob: a backup's index or date


class Files(NamedTuple):
    folder: str  # absolute, without symlinks
    glob: str  # relative to the folder

    @property
    def example(self) -> str:
        """A path that the glob matches."""
        name = re.sub(r"\[(.)[^]]*\]|\*", r"\1", self.glob.replace(NUMBER, "1"))
        return os.path.join(self.folder, name)

    def overlaps(self, other: "Files") -> bool:
        return self._matches(other.example) or other._matches(self.example)

    def _matches(self, path: str) -> bool:
        folder = os.path.join(self.folder, "")
        return path.startswith(folder) and fnmatchcase(path.removeprefix(folder), self.glob)


@dataclass
class Output:
    name: str
    library: str  # with its version
    declares: Json  # what the library promises for these settings, apart from `files`
    files: list[Files]  # the active file first
    limits: dict[Limit, int] = field(default_factory=dict)  # as written; none that is zero or missing
    likely_files: list[Files] = field(default_factory=list)  # where the user's code may put the backups
    pruned_folders: list[str] = field(default_factory=list)  # that it is told to delete files in
    unscalable: str | None = None  # why a limit cannot be scaled, so that no pass would mean anything
    features: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # for the user

    def shares_files_with(self, other: "Output") -> bool:
        return any(ours.overlaps(theirs) for ours in self.files for theirs in other.files)


def split(path: str) -> tuple[str, str]:
    """The folder, spelled in the same way for every path that leads there, and the name."""
    folder, name = os.path.split(path)
    return os.path.realpath(folder), name


def is_device(path: str) -> bool:
    """Such as /dev/stdout, which a config in a container names in place of a file."""
    return bool(re.fullmatch(r"/dev/(\w+|fd/\d+)|/proc/\w+/fd/\d+", path))
