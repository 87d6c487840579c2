"""Follows the files that the outsider has taken out of the log: moved, removed, or made as copies.

Whatever its name, such a *rotated* file is no log file. The logger may still write to it, even after it has
been removed, so where a record went tells a logger that missed a change from one that dropped the record.
"""

from dataclasses import replace

from tailproof.spec.history import Call, Files, Tampered
from tailproof.spec.rules.rotating.contents import Contents, Logs
from tailproof.spec.rules.rotating.log import Log
from tailproof.spec.rules.rotating.records import LogRecord


class RotatedFiles:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._files = Logs()  # with those that have lost their names
        self._named: set[int] = set()
        self.received: dict[LogRecord, str] = {}  # in whole or in part, and by which file, in words
        self.moved_away: set[LogRecord] = set()  # in a file that was moved while the logger was quiet
        self.erased: set[LogRecord] = set()  # the outsider has removed a copy of each, or a part of one
        self.destroyed: set[LogRecord] = set()  # of those, by a rotation that was meant to keep them

    def present(self) -> set[LogRecord]:
        """The records in the log files, and in the rotated files that still exist."""
        kept = Logs({inode: self._files[inode] for inode in self._named})
        return self._log.logs.present() | kept.present()

    def before_change(self, change: Tampered) -> None:
        """Called while the log is still as it was, so that its observer never takes these files for logs."""
        logs, inodes = self._log.logs, {file.inode for file in change.files.values()}
        taken = logs.keys() - inodes
        if change.target:
            taken.add(change.files[change.target].inode)
        for inode in taken - self._files.keys():
            self._files[inode] = Contents(change.name)
            if inode in logs and (file := logs[inode].file):
                self._files[inode].read(file, self._log.records)
                if change.how == "moved" and not change.midway:
                    self.moved_away.update(logs[inode].whole)
        self._log.directory.excluded |= taken
        emptied = change.files[change.name].inode if change.how == "truncated" else None
        for inode in logs.keys() | self._named:
            if inode not in inodes or inode == emptied:
                contents = logs.get(inode) or self._files[inode]
                self.erased.update(contents.whole, contents.fragments)

    def look(self, files: Files) -> None:
        if not self._log.sees_calls:
            self._forget_reused_inodes(files)
        self._named = set()
        for name, file in files.items():
            if contents := self._files.get(file.inode):
                self._named.add(file.inode)
                contents.name = name
                if file != contents.file:
                    self._note(contents.read(file, self._log.records).found, name)

    def before_call(self, call: Call) -> None:
        if call.inode is None or call.inode not in self._files or call.errno:
            return
        contents = self._files[call.inode]
        if call.kind == "open" and call.creates:  # the logger has chosen this name for a log file of its own
            self._forget(call.inode)
        elif call.stored and call.inode not in self._named and contents.file:
            data = contents.file.data + call.data[: call.stored]
            change = contents.read(replace(contents.file, data=data, size=len(data)), self._log.records)
            self._note(change.found, "a file that had been removed")

    def _forget_reused_inodes(self, files: Files) -> None:
        """Where calls are not seen, a new file may have the inode of one that is gone."""
        now = {file.inode: file for file in files.values()}
        for inode, contents in list(self._files.items()):
            if inode not in now or (contents.file and not now[inode].data.startswith(contents.file.data)):
                self._forget(inode)

    def _forget(self, inode: int) -> None:
        self._log.directory.excluded.discard(inode)
        self._named.discard(inode)
        del self._files[inode]

    def _note(self, records: list[LogRecord], place: str) -> None:
        for record in records:
            self.received.setdefault(record, place)
