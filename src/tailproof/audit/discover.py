"""Turns the paths on a command line into things to audit, each with its profile.

Each folder is listed once and its names are grouped into series. The files of a sink, mirror or daemon
are taken out of their series, and what is left is one ordinary log. Any other file is skipped with a reason.
"""

import os
from collections.abc import Iterable
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from tailproof.audit import backups, periods
from tailproof.audit.detect import Glance, glance, has_log_name
from tailproof.audit.mirror import pair_of
from tailproof.audit.names import SIDE_FILE
from tailproof.audit.reader import STDIN, Reading
from tailproof.audit.series import Folder, Series, join_backups_kept_elsewhere
from tailproof.audit.subject import Skipped, Subject
from tailproof.spec.errors import NoVerdict

ORDINARY = "rotating"
A_SIDE_FILE = "a lock file, or an editor's copy"
SUFFIXES = (".ndjson", ".jsonl")


class Discovery:
    def __init__(self, paths: Iterable[Path], profile: str | None) -> None:
        self.profile = profile
        self.subjects: list[Subject] = []
        self._skipped: dict[Path, Skipped] = {}
        self._folders: dict[Path, Folder] = {}
        self._glances: dict[Path, Glance] = {}
        self._taken: set[Path] = set()
        self._audited: dict[tuple[int, int], Path] = {}  # by device and inode
        trees = {path: self._list_folders(path) for path in paths}
        join_backups_kept_elsewhere(self._folders.values())
        for path, folders in trees.items():
            if path is STDIN:
                self._add_stdin()
            elif path.is_dir():
                self._add_folders(folders)
            else:
                self._add_named(path)
        self.skipped = [each for path, each in self._skipped.items() if path not in self._taken]

    def _add_stdin(self) -> None:
        reading = Reading(STDIN)
        seen = glance(reading)
        if seen.unreadable:
            raise NoVerdict(f"cannot audit standard input: it is {seen.unreadable}")
        if not reading.head() and not reading.bad_archive:
            raise NoVerdict("standard input is empty")
        profile = self.profile or seen.profile or ORDINARY
        self.subjects.append(Subject(profile, (STDIN,), opened=reading))

    def _add_named(self, path: Path) -> None:
        if not path.is_file():
            raise NoVerdict(f"{path} is not a regular file; give a pipe as standard input")
        if SIDE_FILE.fullmatch(path.name):  # a glob such as `logs/*` names these too
            self._skip(path, A_SIDE_FILE)
            return
        seen = self._glance(path)
        if seen.unreadable:
            self._skipped[path] = Skipped(path, seen.unreadable, denies_verdict=True)
            return
        folder = self._folder(path.parent)
        if self.profile not in (None, ORDINARY) or (self.profile is None and seen.profile):
            self._add_own(folder, path, self.profile or seen.profile or ORDINARY)
        elif path not in self._taken:
            base = folder.base_of[path.name]
            self._add_set(folder.moved.get(base, folder), base, named=True)
            if path not in self._taken:
                self._add_own(folder, path, seen.profile or ORDINARY)

    def _list_folders(self, top: Path) -> list[Folder]:
        """Those below a folder. For a file, its own folder and those in it, where its backups may be."""
        if top is STDIN or not top.is_dir():
            for path in self._folder(top.parent).subfolders() if top is not STDIN and top.is_file() else ():
                with suppress(OSError):
                    self._folder(path)
            return []
        folders, pending = [], [top]  # no recursion: folders may be nested more deeply than calls
        while pending:
            path = pending.pop()
            try:
                folders.append(self._folder(path))
            except OSError as error:
                self._skipped[path] = Skipped(path, str(error.strerror), denies_verdict=True)
                continue
            pending += reversed(folders[-1].subfolders())
        return folders

    def _add_folders(self, folders: list[Folder]) -> None:
        for folder in folders:
            for base in folder.series:
                self._add_set(folder, base, named=False)
            for entry in folder.entries:
                if SIDE_FILE.fullmatch(entry.name):
                    self._skip(folder.path / entry.name, A_SIDE_FILE)
                elif entry.name not in folder.base_of and not entry.is_dir(follow_symlinks=False):
                    self._skip_special(folder.path / entry.name)

    def _skip_special(self, path: Path) -> None:
        try:
            path.lstat()
        except OSError as error:
            self._skipped[path] = Skipped(path, str(error.strerror), denies_verdict=True)
        else:
            self._skip(path, "a link to a folder" if os.path.isdir(path) else "not a regular file")

    def _add_set(self, folder: Folder, base: str, named: bool) -> None:
        rest = {}
        for path, member in folder.series[base].items():
            profile = self._glance(path).profile
            if self.profile == ORDINARY or not (profile or self.profile):
                rest[path] = member
            elif named:
                continue  # a log of its own, which was not asked for
            elif profile and self.profile in (None, profile):
                self._add_own(self._folder(path.parent), path, profile)
            elif self.profile and not profile and path.suffix.lower() in SUFFIXES:
                self._add_own(self._folder(path.parent), path, self.profile)
            else:
                self._skip(path, f"not a {self.profile} file")
        rest = {path: member for path, member in rest.items() if path not in self._taken}
        if named or has_log_name(base) or self._reads_like_a_log(base, rest):
            self._add_ordinary(rest)
        else:
            for path in rest:
                self._skip(
                    path, self._glance(path).unreadable or "does not look like a log; name it to audit it"
                )

    def _reads_like_a_log(self, base: str, members: Series) -> bool:
        readable = [path for path in members if not self._glance(path).unreadable]
        has_backup = any(path.name.startswith(f"{base}.") for path in readable) and len(readable) > 1
        return has_backup or any(self._glance(path).reads_like_a_log for path in readable)

    def _add_own(self, folder: Folder, path: Path, profile: str) -> None:
        paths, surplus = [path], []
        if profile == "mirror":
            old, current = pair_of(path)
            paths = [each for each in (old, current) if each.name in folder.base_of]
            surplus = [each for each in folder.numbered[current.name] if each != old]
        if self._is_new(paths[-1]):
            self._taken.update(paths)
            self.subjects.append(Subject(profile, tuple(paths), surplus=tuple(surplus)))

    def _add_ordinary(self, members: Series) -> None:
        starts = {path.name: self._glance(path).start for path in members}
        ordered = backups.oldest_first(list(members.values()), starts)
        path_of = {path.name: path for path in members}
        paths = [path_of[member.name] for member in ordered]
        unread = {p: Skipped(p, reason, True) for p in paths if (reason := self._glance(p).unreadable)}
        readable = [path for path in paths if path not in unread and self._is_new(path)]
        if not readable:
            for path, skipped in unread.items():
                self._skipped.setdefault(path, skipped)
            return
        self._taken.update(readable, unread)
        holes = tuple((path_of[member.name], text) for member, text in backups.missing(ordered))
        after_unread = frozenset(newer for older, newer in pairwise(paths) if older in unread)
        gaps = {path_of[name]: gap for name, gap in periods.gaps_before(ordered).items()}
        self.subjects.append(
            Subject(ORDINARY, tuple(readable), (), holes, tuple(unread.values()), after_unread, gaps)
        )

    def _is_new(self, path: Path) -> bool:
        """False for a file that is audited already, perhaps under another name."""
        status = path.stat()
        identity = status.st_dev, status.st_ino
        if identity in self._audited:
            self._skip(path, f"the same file as {self._audited[identity]}")
            return False
        self._audited[identity] = path
        return True

    def _skip(self, path: Path, reason: str) -> None:
        self._skipped.setdefault(path, Skipped(path, reason))

    def _folder(self, path: Path) -> Folder:
        if path not in self._folders:
            self._folders[path] = Folder(path, self._glance)
        return self._folders[path]

    def _glance(self, path: Path) -> Glance:
        if path not in self._glances:
            try:
                self._glances[path] = glance(Reading(path))
            except OSError as error:
                self._glances[path] = Glance(unreadable=str(error.strerror))
                self._skipped[path] = Skipped(path, str(error.strerror), denies_verdict=True)
        return self._glances[path]
