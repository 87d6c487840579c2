"""Turns the paths on a command line into things to audit, each with its profile.

Each folder is listed once and its names are grouped into rotated sets. The files of a sink, mirror or daemon
are taken out of their set, and what is left is one ordinary log. Every other file is skipped with a reason.
"""

import os
from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path

from tailproof.audit import backups
from tailproof.audit.detect import Glance, glance, has_log_name
from tailproof.audit.mirror import pair_of
from tailproof.audit.names import Member, rotated_sets
from tailproof.audit.reader import STDIN, Reading
from tailproof.audit.subject import Skipped, Subject
from tailproof.spec.errors import NoVerdict

ORDINARY = "rotating"
SUFFIXES = (".ndjson", ".jsonl")


class _Folder:
    def __init__(self, path: Path) -> None:
        with os.scandir(path) as entries:
            self.entries = sorted(entries, key=lambda entry: entry.name)
        self.path = path
        self.sets = rotated_sets(entry.name for entry in self.entries if os.path.isfile(entry))
        self.base_of = {member.name: base for base, members in self.sets.items() for member in members}
        self.numbered = defaultdict(list)  # NAME.7.jsonl, by NAME.jsonl
        for name in map(Path, self.base_of):
            stem, _, number = name.stem.rpartition(".")
            if number.isdigit():
                self.numbered[stem + name.suffix].append(path / name)


class Discovery:
    def __init__(self, paths: Iterable[Path], profile: str | None) -> None:
        self.profile = profile
        self.subjects: list[Subject] = []
        self._skipped: dict[Path, Skipped] = {}
        self._folders: dict[Path, _Folder] = {}
        self._glances: dict[Path, Glance] = {}
        self._taken: set[Path] = set()
        self._audited: dict[tuple[int, int], Path] = {}  # by device and inode
        for path in dict.fromkeys(paths):
            if path is STDIN:
                self._add_stdin()
            elif path.is_dir():
                self._walk(path)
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
        profile = self.profile or (seen.certain and seen.profile) or ORDINARY
        self.subjects.append(Subject(profile, (STDIN,), opened=reading))

    def _add_named(self, path: Path) -> None:
        if not path.is_file():
            raise NoVerdict(f"{path} is not a regular file; give a pipe as standard input")
        seen = self._glance(path)
        if seen.unreadable:
            self._skipped[path] = Skipped(path, seen.unreadable, denies_verdict=True)
            return
        folder = self._folder(path.parent)
        if self.profile not in (None, ORDINARY) or (self.profile is None and seen.profile and seen.certain):
            self._add_own(folder, path, self.profile or seen.profile or ORDINARY)
        elif path not in self._taken:
            self._add_set(folder, folder.base_of[path.name], named=True)
            if path not in self._taken:
                self._add_own(folder, path, seen.profile or ORDINARY)

    def _walk(self, top: Path) -> None:
        pending = [top]  # no recursion: folders may be nested more deeply than calls
        while pending:
            path = pending.pop()
            try:
                folder = self._folder(path)
            except OSError as error:
                self._skipped[path] = Skipped(path, str(error.strerror), denies_verdict=True)
                continue
            for base in folder.sets:
                self._add_set(folder, base, named=False)
            for entry in reversed(folder.entries):
                if entry.is_dir(follow_symlinks=False):
                    pending.append(path / entry.name)
                elif entry.name not in folder.base_of:
                    self._skip_special(path / entry.name)

    def _skip_special(self, path: Path) -> None:
        try:
            path.lstat()
        except OSError as error:
            self._skipped[path] = Skipped(path, str(error.strerror), denies_verdict=True)
        else:
            self._skip(path, "a link to a folder" if os.path.isdir(path) else "not a regular file")

    def _add_set(self, folder: _Folder, base: str, named: bool) -> None:
        members = {folder.path / member.name: member for member in folder.sets[base]}
        # With backups that no sink, mirror or daemon makes, only sure signs count.
        own_names = {folder.path / base, pair_of(folder.path / (base or "log"))[0]}
        is_rotated = len(members) > 1 and not members.keys() <= own_names
        rest = {}
        for path, member in members.items():
            seen = self._glance(path)
            has_own_name = path.suffix.lower() in SUFFIXES and not is_rotated
            profile = seen.profile if seen.certain or has_own_name else None
            if self.profile == ORDINARY or not (profile or self.profile):
                rest[path] = member
            elif named:
                continue  # a log of its own, which was not asked for
            elif profile and self.profile in (None, profile):
                self._add_own(folder, path, profile)
            elif self.profile and not profile and path.suffix.lower() in SUFFIXES:
                self._add_own(folder, path, self.profile)
            else:
                self._skip(path, f"not a {self.profile} file")
        rest = {path: member for path, member in rest.items() if path not in self._taken}
        if named or has_log_name(base) or self._reads_like_a_log(base, rest):
            self._add_ordinary(folder, rest)
        else:
            for path in rest:
                self._skip(
                    path, self._glance(path).unreadable or "does not look like a log; name it to audit it"
                )

    def _reads_like_a_log(self, base: str, members: dict[Path, Member]) -> bool:
        readable = [path for path in members if not self._glance(path).unreadable]
        has_backup = any(path.name.startswith(f"{base}.") for path in readable) and len(readable) > 1
        return has_backup or any(self._glance(path).reads_like_a_log for path in readable)

    def _add_own(self, folder: _Folder, path: Path, profile: str) -> None:
        paths, surplus = [path], []
        if profile == "mirror":
            old, current = pair_of(path)
            paths = [each for each in (old, current) if each.name in folder.base_of]
            surplus = [each for each in folder.numbered[current.name] if each != old]
        if self._is_new(paths[-1]):
            self._taken.update(paths)
            self.subjects.append(Subject(profile, tuple(paths), surplus=tuple(surplus)))

    def _add_ordinary(self, folder: _Folder, members: dict[Path, Member]) -> None:
        starts = {path.name: self._glance(path).start for path in members}
        ordered = backups.oldest_first(list(members.values()), starts)
        paths = [folder.path / member.name for member in ordered]
        unread = {p: Skipped(p, reason, True) for p in paths if (reason := self._glance(p).unreadable)}
        readable = [path for path in paths if path not in unread and self._is_new(path)]
        if not readable:
            for path, skipped in unread.items():
                self._skip(path, skipped.reason)
            return
        self._taken.update(readable, unread)
        holes = tuple((folder.path / member.name, text) for member, text in backups.missing(ordered))
        after_unread = frozenset(newer for older, newer in pairwise(paths) if older in unread)
        self.subjects.append(
            Subject(ORDINARY, tuple(readable), (), holes, tuple(unread.values()), after_unread)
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

    def _folder(self, path: Path) -> _Folder:
        if path not in self._folders:
            self._folders[path] = _Folder(path)
        return self._folders[path]

    def _glance(self, path: Path) -> Glance:
        if path not in self._glances:
            try:
                self._glances[path] = glance(Reading(path))
            except OSError as error:
                self._glances[path] = Glance(unreadable=str(error.strerror))
                self._skipped[path] = Skipped(path, str(error.strerror), denies_verdict=True)
        return self._glances[path]
