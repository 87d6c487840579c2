"""Follows the log files through a scenario, and notes on each record where it has been.

Files are known by inode, as their names mean nothing. A record's *home* is the file in which it
first showed; anywhere else it is a copy. A *generation* is one filling of a file with new records,
so a rotation starts a new one whether it renames the file or copies and empties it.
"""

from collections.abc import Iterator

from tailproof.spec.history import File, Files
from tailproof.spec.rules.rotating.contents import Contents, Logs
from tailproof.spec.rules.rotating.declared import is_log
from tailproof.spec.rules.rotating.records import LogRecord


class Directory:
    def __init__(self, globs: tuple[str, ...], records: list[LogRecord]) -> None:
        self.logs = Logs()
        self.files: Files = {}  # the logs, and all beside them
        self.generations = 0
        self.largest_file = 0  # in bytes, packed or not, at any time
        self.most_files = 0  # at one time
        self.wrapping: int | None = None  # the most bytes added to a record; None until one has been seen
        self.least_wrapping: int | None = None
        self.stored_since_deletion = False
        self.copies: set[int] = set()  # inodes that were given old records or an archive, and no new record
        self.excluded: set[int] = set()  # inodes that are no log files, whatever their names
        self.too_large: str | None = None  # the name of a file that could be read only in part
        self._globs, self._records = globs, records
        self._is_log: dict[str, bool] = {}

    def look(self, files: Files, *, short: bool = False) -> list[tuple[Contents, LogRecord]]:
        """Take `files` as the new truth. `short` says that a short write brought them about.

        Returns each file that has grown by a record of its own, rather than a copy, with that record.
        """
        if files is self.files:
            return []
        self.files, gone, self.logs = files, self.logs, Logs()
        grown = []
        for name, file in self._log_files(files):
            known = gone.pop(file.inode, None) or self.logs.get(file.inode)
            contents = self.logs[file.inode] = known or Contents(name)
            contents.name = name
            changed = file is not contents.file and file != contents.file
            if changed and (newest := self._read(contents, file, short)):
                grown.append((contents, newest))
        if gone and any(contents.data for contents in gone.values()):
            self.stored_since_deletion = False
        self.most_files = max(self.most_files, len(self.logs))
        return grown

    def peek(self, files: Files) -> Logs:
        """What the log files among `files` hold. Unlike `look`, it leaves no trace."""
        logs = Logs()
        for name, file in self._log_files(files):
            known = self.logs.get(file.inode)
            logs[file.inode] = known if known and known.file == file else self._read_apart(name, file)
        return logs

    def undeclared(self, files: Files) -> list[Contents]:
        """What those hold that are not declared as logs. It reads them all, so it is for rare use."""
        return [
            self._read_apart(name, file)
            for name, file in files.items()
            if file.kind == "file" and not is_log(name, self._globs)
        ]

    def _read_apart(self, name: str, file: File) -> Contents:
        contents = Contents(name)
        contents.read(file, self._records)
        return contents

    def _log_files(self, files: Files) -> Iterator[tuple[str, File]]:
        for name, file in files.items():
            if name not in self._is_log:
                self._is_log[name] = is_log(name, self._globs)
            if file.kind == "file" and self._is_log[name] and file.inode not in self.excluded:
                yield name, file

    def _read(self, contents: Contents, file: File, short: bool) -> LogRecord | None:
        change = contents.read(file, self._records)
        self.largest_file = max(self.largest_file, contents.bulk)
        self.stored_since_deletion &= not change.rewritten
        for record in change.found:
            record.home = record.home or file.inode
        for record in change.whole:
            record.seen = True
            if record.home == file.inode:
                record.provisional = short or record in contents.unended
                if record.generation is None:
                    self._assign_generation(contents, record)
        if contents.ended:
            self._learn_wrapping(contents)
        if not contents.complete:
            self.too_large = contents.name
        if not (change.rewritten or change.longer) or not self._records:
            return None
        newest = (change.found or contents.ended or self._records)[-1]
        return newest if newest.home == file.inode or not change.found else None

    def _learn_wrapping(self, contents: Contents) -> None:
        if self.wrapping is None or contents.wrapping > self.wrapping:
            self.wrapping = contents.wrapping
        least = contents.least_wrapping
        if least is not None and (self.least_wrapping is None or least < self.least_wrapping):
            self.least_wrapping = least

    def _assign_generation(self, contents: Contents, record: LogRecord) -> None:
        generation = (contents.ended or contents.unended)[0].generation
        if generation is None and contents.fragments:  # a file whose only record was torn is not a new one
            generation = contents.fragments[0].generation
        if generation is None:
            self.generations += 1
        record.generation = generation or self.generations
        self.stored_since_deletion = True
