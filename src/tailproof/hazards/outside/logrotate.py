"""A model of logrotate 3.21: what it does to the files of one log, in its order.

    1. With `delaycompress`, it compresses what the last run has left.
    2. It makes room: each numbered file gets the next number, or the oldest dated files are removed.
    3. It renames the log and perhaps creates a new one, or it copies the log and perhaps truncates it.
    4. It runs the `postrotate` script.
    5. It compresses the rotated file, and removes the one for which there is no more room.
    6. It runs the `lastaction` script.

tests/test_logrotate.py compares the model with the real program.
"""

import gzip
import posixpath
import re
from datetime import datetime

from tailproof.faults.disk import Disk
from tailproof.hazards.outside.changes import Change, Signal
from tailproof.spec.history import Tampered, Tampering
from tailproof.spec.steps.outside import Stanza


class LogrotateRun:
    """One forced run on the log `name`. `date` goes into the names of files that have one."""

    def __init__(self, disk: Disk, name: str, stanza: Stanza, date: datetime) -> None:
        self._disk, self._log, self._stanza, self._date = disk, name, stanza, date
        folder, stem = posixpath.split(name)
        self._ending = stanza.addextension or (stanza.extension if stem.endswith(stanza.extension) else "")
        self._folder = posixpath.normpath(posixpath.join(folder, stanza.olddir)) if stanza.olddir else folder
        self._stem = posixpath.join(self._folder, stem.removesuffix(self._ending))
        self._gz = ".gz" if stanza.compress else ""

    def change(self) -> Change:
        disk, stanza = self._disk, self._stanza
        if stanza.notifempty and not disk.files[self._log].size:
            return
        if stanza.olddir:
            disk.make_folder(self._folder)
        if stanza.dateformat:
            rotated = self._stem + self._date.strftime(stanza.dateformat) + self._ending
            yield from self._compress_delayed(self._dated(stanza.dateformat))
            expired = self._dated_beyond_the_count(stanza.dateformat)
        else:
            rotated = self._numbered(stanza.start)
            yield from self._compress_delayed([rotated])
            yield from self._shift()
            expired = [self._numbered(stanza.start + stanza.rotate) + self._gz] if stanza.rotate > 0 else []
        if not stanza.rotate:
            expired.append(rotated + ("" if stanza.delaycompress else self._gz))
        yield from self._expire(expired[:-1])
        yield from self._copy_log(rotated) if stanza.copy or stanza.copytruncate else self._move_log(rotated)
        yield from self._script("postrotate")
        yield from self._finish(rotated)
        yield from self._expire(expired[-1:])
        yield from self._script("lastaction")

    # The names of rotated files.

    def _numbered(self, number: int) -> str:
        return f"{self._stem}.{number}{self._ending}"

    def _dated(self, dateformat: str, gz: str = "") -> list[str]:
        """The files with a date in their names, oldest first."""
        date = re.sub("%.", r"\\d+", re.escape(dateformat))
        pattern = re.compile(re.escape(self._stem) + date + re.escape(self._ending + gz))
        return sorted(filter(pattern.fullmatch, self._disk.files))

    def _dated_beyond_the_count(self, dateformat: str) -> list[str]:
        names, count = self._dated(dateformat, self._gz), self._stanza.rotate
        return [] if count < 0 else names[: max(0, len(names) + 1 - count)]

    # The parts of a run.

    def _compress_delayed(self, names: list[str]) -> Change:
        """This comes before the log is touched, so it is no place for a pause."""
        for name in names if self._stanza.compress and self._stanza.delaycompress else ():
            yield from (done for done in self._replace(name, name + ".gz") if isinstance(done, Tampered))

    def _shift(self) -> Change:
        first, count = self._stanza.start, self._stanza.rotate
        # The count may be huge, or -1 for no limit. No more names can be taken than there are files.
        most = len(self._disk.files) if count < 0 else min(max(count, 1), len(self._disk.files) + 100)
        for number in reversed(range(first, first + most)):
            if self._is_file(name := self._numbered(number) + self._gz):
                yield self._rename(name, self._numbered(number + 1) + self._gz, "renumbered")

    def _copy_log(self, rotated: str) -> Change:
        if self._stanza.rotate and self._is_file(self._log):
            yield self._copy(self._log, rotated)
        if self._stanza.copytruncate:
            inode = self._disk.inode_of(self._log)
            yield "truncate"
            if name := self._disk.name_of(inode):  # it has the file open, and the logger may have renamed it
                self._disk.truncate(name)
                yield Tampered(name, self._disk.files, "truncated")

    def _move_log(self, rotated: str) -> Change:
        disk, log, stanza = self._disk, self._log, self._stanza
        mode = int(stanza.permissions, 8) if stanza.permissions else disk.files[log].mode
        yield self._rename(log, log + ".tmp" if stanza.renamecopy else rotated, "moved")
        if stanza.create:
            yield "create"
            if log in disk.files:  # the logger was quicker, and logrotate sets its file aside
                yield self._rename(log, log + self._date.strftime("-%Y%m%d%H.backup"), "moved")
            disk.put(log, b"", mode)
            yield Tampered(log, disk.files, "created")

    def _script(self, script: str) -> Change:
        if self._stanza.script == script:
            yield "signal"
            yield Signal()

    def _finish(self, rotated: str) -> Change:
        if self._stanza.renamecopy:
            yield from self._replace(self._log + ".tmp", rotated)
        if self._stanza.compress and not self._stanza.delaycompress:
            yield from self._replace(rotated, rotated + ".gz")

    def _expire(self, names: list[str]) -> Change:
        for name in filter(self._is_file, names):
            self._disk.remove(name)
            yield Tampered(name, self._disk.files, "expired")

    # Single calls. A logger that has backups of its own may take a file away between any two of them.

    def _is_file(self, name: str) -> bool:
        return name in self._disk.files and self._disk.files[name].kind == "file"

    def _rename(self, name: str, to: str, how: Tampering) -> Tampered:
        self._disk.move(name, to)
        return Tampered(name, self._disk.files, how, to, signal_follows=bool(self._stanza.script))

    def _copy(self, name: str, to: str) -> Tampered:
        file = self._disk.files[name]
        data = gzip.compress(file.data, mtime=0) if to == name + ".gz" else file.data
        self._disk.put(to, data, file.mode)
        return Tampered(name, self._disk.files, "copied", to)

    def _replace(self, name: str, by: str) -> Change:
        """Copy or compress a file, and then remove it."""
        yield "compress"
        if self._is_file(name):
            yield self._copy(name, by)
            yield "unlink"
        if self._is_file(name):
            self._disk.remove(name)
            yield Tampered(name, self._disk.files, "superseded")
