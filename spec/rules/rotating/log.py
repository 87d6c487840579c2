"""All that is known of a logger's records and files, and the questions that rules ask about them.

Only the observer changes a `Log`. No method here changes anything, so checkers and runs may ask freely.
"""

from collections import Counter

from tailproof.spec.history import Setting
from tailproof.spec.rules.rotating.contents import Logs
from tailproof.spec.rules.rotating.declared import Declared
from tailproof.spec.rules.rotating.directory import Directory
from tailproof.spec.rules.rotating.instance import Instance
from tailproof.spec.rules.rotating.records import LogRecord, listed, named

UNSEEN_WRAPPING = 300  # bytes that a logger is supposed to add to a record, until it has been seen to
WRAPPING_JITTER = 16  # a time or a counter in the wrapping may gain digits


class Log:
    def __init__(self, setting: Setting) -> None:
        self.declared = Declared.from_json(setting.declares)
        self.sees_calls = setting.sees_calls
        self.records: list[LogRecord] = []  # all that were handed in
        self.directory = Directory(self.declared.files, self.records)
        self.instance = Instance(cap=0, keep=0, earlier_records=0, inherited=set(), open=False)  # the newest
        self.interruptions = 0  # failed calls and kills
        self.unseen_interruptions = False  # an obstacle may have failed any number of calls
        self.keep_changed = False  # from one instance to the next

    @property
    def logs(self) -> Logs:
        return self.directory.logs

    # What the declarations make of a record.

    def longest(self, record: LogRecord) -> int:
        """The most bytes that the logger may need for it."""
        wrapping = self.directory.wrapping
        if wrapping == 0:
            return len(record.text) + 1
        return record.escaped_size + (wrapping or UNSEEN_WRAPPING) + WRAPPING_JITTER

    def may_be_split(self, record: LogRecord) -> bool:
        if self.declared.oversize != "split":
            return False
        under_another_cap = not self.instance.owns(record) and not record.seen
        return under_another_cap or self.longest(record) * 2 > self.instance.cap

    def may_be_dropped(self, record: LogRecord) -> bool:
        return self.declared.oversize == "dropped" and self.longest(record) > self.instance.cap

    # The records of the newest instance.

    def handed_in(self) -> list[LogRecord]:
        return self.records[self.instance.earlier_records :]

    def owed(self) -> list[LogRecord]:
        """Those that it has to write whole."""
        if self.declared.oversize == "whole":
            return self.handed_in()
        return [
            record
            for record in self.handed_in()
            if not self.may_be_split(record) and (record.seen or not self.may_be_dropped(record))
        ]

    def unwritten(self) -> list[LogRecord]:
        """Those that are owed, and provably never reached a file."""
        oldest = 0
        if not self.sees_calls and len(self.logs) >= self.instance.keep - 1:
            # Older ones may have come and gone between two looks.
            oldest = min((record.number for record in self.logs.present()), default=len(self.records))
        return [record for record in self.owed() if not record.seen and record.number > oldest]

    def elsewhere(self, missing: list[LogRecord]) -> str:
        """For a message: which of these records are in files that are not declared as logs, if any."""
        wanted = set(missing)
        others = self.directory.undeclared() if wanted else []
        holders = [contents for contents in others if wanted.intersection(contents.whole)]
        if not holders:
            return ""
        found = named(record for contents in holders for record in contents.whole if record in wanted)
        names = listed(sorted(contents.name for contents in holders))
        return f" (found {found} in {names}, which the declared `files` do not match)"

    # Retention. These take the files, so that they can be asked of a `peek` too.

    def within_retention(self) -> list[LogRecord]:
        records = self.handed_in() if self.declared.retention == "instance" else self.records
        if self.declared.oversize != "split":
            return records
        return [record for record in records if not self.may_be_split(record)]

    def deleted(self, logs: Logs) -> list[LogRecord]:
        present = logs.present()
        return [record for record in self.within_retention() if record.seen and record not in present]

    def gaps(self, logs: Logs) -> list[LogRecord]:
        """Records that are gone although an older one is kept."""
        present = logs.present()
        kept = (record.number for record in self.within_retention() if record in present)
        oldest = next(kept, len(self.records))
        return [record for record in self.deleted(logs) if record.number > oldest]

    def surplus(self, logs: Logs) -> list[str]:
        """The names of the files within the retention, if they are too many."""
        inherited, keep = self.instance.inherited, self.instance.keep
        if self.declared.retention == "instance":
            names, most = [each.name for inode, each in logs.items() if inode not in inherited], keep
        else:
            names, most = [each.name for each in logs.values()], max(keep, len(inherited))
        excused = self.unseen_interruptions or len(names) <= most + self.interruptions
        return [] if excused else sorted(names)


def repeated(logs: Logs, *, across_files: bool) -> list[LogRecord]:
    """The records that are stored more than once."""
    groups = [contents.whole for contents in logs.values()]
    if across_files:
        groups = [[record for group in groups for record in group]]
    return [record for group in groups for record, times in Counter(group).items() if times > 1]
