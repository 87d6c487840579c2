"""All that is known of a logger's records and files, and the questions that rules ask about them.

Only the observer changes a `Log`. No method here changes anything, so checkers and runs may ask freely.
"""

from collections import Counter

from tailproof.spec.history import Setting
from tailproof.spec.rules.rotating.contents import Logs
from tailproof.spec.rules.rotating.cuts import Cuts
from tailproof.spec.rules.rotating.declared import Declared, is_log
from tailproof.spec.rules.rotating.directory import Directory
from tailproof.spec.rules.rotating.instance import Instance
from tailproof.spec.rules.rotating.markers import MarkersSeen
from tailproof.spec.rules.rotating.records import LogRecord, listed, named
from tailproof.spec.rules.rotating.strays import Strays
from tailproof.spec.rules.rotating.timeline import Timeline

UNSEEN_WRAPPING = 300  # bytes that a logger is supposed to add to a record, until it has been seen to
WRAPPING_JITTER = 16  # a time or a counter in the wrapping may gain digits
MARKER_BYTES = 300  # that a logger with markers may set aside in a file
LEAST_TAIL = 1 / 10  # of the cap: the newest records that fit in this survive a cut


class Log:
    def __init__(self, setting: Setting) -> None:
        self.declared = Declared.from_json(setting.declares)
        self.sees_calls = setting.sees_calls
        self.has_clock = setting.has_clock
        self.records: list[LogRecord] = []  # all that were handed in
        self.directory = Directory(self.declared.files, self.records)
        self.timeline = Timeline(self.declared, self.directory)
        self.instance = Instance(cap=0, keep=0, earlier_records=0, inherited=set(), open=False)  # the newest
        self.interruptions = 0  # failed calls and kills
        self.unseen_interruptions = False  # an obstacle may have failed any number of calls
        self.keep_changed = False  # or the age, from one instance to the next
        self.calls_failed = False  # in any instance
        self.cuts = Cuts()
        self.markers = MarkersSeen(self.records)
        self.strays = Strays()
        self.foreign: set[int] = set()  # the inodes of log files that someone else made
        # Only with several writers:
        self.author: dict[LogRecord, int] = {}  # the instance that each record was handed to
        self.arrival: dict[LogRecord, int] = {}  # how many had been handed in when it reached a file
        self.turned_away: set[int] = set()  # the numbers of records that a thread handed in during `close`

    @property
    def logs(self) -> Logs:
        return self.directory.logs

    def streams(self) -> list[Logs]:
        """The groups of files through each of which the records run in order. Only sessions make several."""
        return [self.logs]

    @property
    def rotations(self) -> int:
        """A count that rises with each rotation, or each cut."""
        return self.cuts.count if self.declared.trims else self.directory.generations

    @property
    def has_rotated(self) -> bool:
        return self.cuts.count > 0 if self.declared.trims else self.directory.generations > 1

    @property
    def most_files(self) -> int:
        return self.instance.keep + self.declared.slack_files

    @property
    def total(self) -> int:
        """The cap on the total size, for a logger that declares one."""
        return self.instance.cap * (self.instance.keep - (self.declared.total == "backups"))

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
        if record.number in self.turned_away:
            return True
        if self.declared.oversize != "dropped":
            return False
        if self.declared.trims:
            return self.longest(record) * 2 > self.instance.cap
        return self.longest(record) + MARKER_BYTES * bool(self.declared.marker) > self.instance.cap

    # The records of the newest instance.

    def handed_in(self) -> list[LogRecord]:
        return self.records[self.instance.earlier_records :]

    def owed(self) -> list[LogRecord]:
        """Those that it has to write whole."""
        if self.declared.oversize == "whole" and not self.turned_away:
            return self.handed_in()
        return [
            record
            for record in self.handed_in()
            if not self.may_be_split(record) and (record.seen or not self.may_be_dropped(record))
        ]

    def unwritten(self) -> list[LogRecord]:
        """Those that are owed, and provably never reached a file."""
        oldest = 0
        may_be_full = self.declared.total or len(self.logs) >= self.instance.keep - 1
        if not self.sees_calls and may_be_full and self.declared.retention != "none":
            # Older ones may have come and gone between two looks.
            oldest = min((record.number for record in self.logs.present()), default=len(self.records))
        elif self.declared.trims and self._outgrew_the_cap() and (kept := self.logs.present()):
            # A writer need not store the head of a burst only to cut it off, with or without a fault.
            unseen = (record for record in self.owed() if not record.seen)
            return [record for record in unseen if any(self._is_older(each, record) for each in kept)]
        return [record for record in self.owed() if not record.seen and record.number > oldest]

    def _outgrew_the_cap(self) -> bool:
        return sum(map(self.longest, self.records)) + MARKER_BYTES > self.instance.cap

    def elsewhere(self, missing: list[LogRecord]) -> str:
        """For a message: which of these records are in files that are not declared as logs, if any."""
        wanted = set(missing)
        others = self.directory.undeclared(self.directory.files) if wanted else []
        others = [each for each in others if not is_log(each.name, self.declared.neighbours)]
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
        kept = [record for record in self.within_retention() if record in present]
        if self.timeline.went_back and self.declared.retention == "age":
            return []  # files go by their dates, in whatever order those are, and `rotating.age` judges that
        if self.timeline.went_back:
            return [gone for gone in self.deleted(logs) if self._outlived_by_a_file(gone, logs, set(kept))]
        if not self.author:  # one writer's oldest record is enough to compare with, which a long run needs
            return [gone for gone in self.deleted(logs) if gone.number > kept[0].number] if kept else []
        return [gone for gone in self.deleted(logs) if any(self._is_older(each, gone) for each in kept)]

    def _outlived_by_a_file(self, gone: LogRecord, logs: Logs, kept: set[LogRecord]) -> bool:
        """Whether a file is left that is older in every sense: by its records' numbers and by their times."""
        times = self.timeline.handed_at
        # Any record of its file may have given that its date.
        dated = min(times[each] for each in self.records if each.generation == gone.generation)
        return any(
            all(each in kept and each.number < gone.number and times[each] <= dated for each in records)
            for contents in logs.values()
            if (records := contents.whole)
        )

    def _is_older(self, record: LogRecord, than: LogRecord) -> bool:
        """Of two records that different writers had in hand at the same time, neither is the older."""
        if self.author.get(record) == self.author.get(than):
            return record.number < than.number
        # Under `instance` retention each writer removes only its own files.
        arrival = self.arrival.get(record, than.number)
        return self.declared.retention != "instance" and arrival < than.number

    def surplus(self, logs: Logs) -> list[str]:
        """The names of the files within the retention, if they are too many."""
        if not self.declared.counts_files:
            return []
        if self.foreign:  # such a file is the logger's only once it writes there
            logs = Logs(
                {inode: each for inode, each in logs.items() if each.size or inode not in self.foreign}
            )
        if self.interruptions:
            logs = _without_copies(logs)
        inherited, keep = self.instance.inherited, self.most_files
        if self.declared.retention == "instance":
            names, most = [each.name for inode, each in logs.items() if inode not in inherited], keep
        else:
            names, most = [each.name for each in logs.values()], max(keep, len(inherited))
        excused = self.unseen_interruptions or len(names) <= most + self.interruptions
        return [] if excused else sorted(names)

    def had_to_prune(self) -> bool:
        """Whether it has filled so many files that keeping them all would break `rotating.keep`."""
        if not self.declared.counts_files or self.unseen_interruptions:
            return False
        if self.declared.trims:
            return self.has_rotated
        filled = {record.generation for record in self.within_retention() if record.generation}
        return len(filled) > self.most_files + self.interruptions

    def exceeds_total(self, logs: Logs) -> bool:
        declared, instance = self.declared, self.instance
        if not declared.total or self.unseen_interruptions:
            return False
        ignored = instance.inherited if declared.retention == "instance" else ()
        sizes = sorted((each.size for inode, each in logs.items() if inode not in ignored), reverse=True)
        # Names mean nothing, so the largest file stands for the active one, and for each that is excused.
        active, *backups = sizes[declared.slack_files + self.interruptions :] or [0]
        counted = sum(backups) + (min(active, instance.cap) if declared.total == "all" else 0)
        found = 0 if ignored else instance.inherited_bytes
        has_rotated = any(inode not in instance.inherited for inode in logs)
        return counted > self.total + declared.slack_bytes and (has_rotated or sum(backups) > found)

    def is_far_below_total(self, spare_files: int = 0) -> bool:
        """Whether one more of the largest files so far would fit, beside a full active one."""
        kept = sum(each.bulk for each in self.logs.values())
        room = self.instance.cap * (self.instance.keep - 1) - kept
        return self.sees_calls and room > self.directory.largest_file * (1 + spare_files)

    def overcut(self) -> str | None:
        """What the cuts of a trimmed log have taken that they may not, in words."""
        present, gone = self.logs.present(), self.cuts.gone
        # With several writers the numbers do not give the order in the file, and `gaps` covers a cut too.
        if not gone or len(self.logs) > 1 or self.author:
            return None
        if torn := gone & {record for contents in self.logs.values() for record in contents.fragments}:
            return f"{named(torn)} torn by a cut"
        newest_gone = max(record.number for record in gone)
        has_gap = not self.cuts.met_damage and any(record.number < newest_gone for record in present)
        since = sum(map(self.longest, self.records[newest_gone - 1 :]))
        if has_gap or since < self.instance.cap * LEAST_TAIL:
            return f"{named(gone)} cut, and {named(present)} kept"
        return None


def _without_copies(logs: Logs) -> Logs:
    """A file and its archive count once. They begin with the same record."""
    by_start: dict[object, int] = {}
    for inode in sorted(logs):
        by_start.setdefault(next(iter(logs[inode].whole), inode), inode)
    return Logs({inode: logs[inode] for inode in by_start.values()})


def repeated(logs: Logs, *, across_files: bool) -> list[LogRecord]:
    """The records that are stored more than once."""
    groups = [contents.whole for contents in logs.values()]
    if across_files:
        groups = [[record for group in groups for record in group]]
    return [record for group in groups for record, times in Counter(group).items() if times > 1]
