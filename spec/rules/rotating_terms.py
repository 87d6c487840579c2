"""What the `rotating` rules ask about a logger's records, given its declarations."""

from collections import Counter
from dataclasses import dataclass, field

from tailproof.spec.history import Setting
from tailproof.spec.rules.old_judge import Judge
from tailproof.spec.rules.rotating_files import Directory, Record

UNSEEN_WRAPPING = 300  # bytes that a logger is supposed to add to a record, until it has been seen to
WRAPPING_JITTER = 16  # a time or a counter in the wrapping may gain digits


@dataclass
class Instance:
    first: int  # the index of its first record
    inherited: set[int]  # inodes
    policies: set[str] = field(default_factory=set)  # declared for the faults that it has met
    cleared_at: int | None = None  # records emitted when its last fault was cleared
    bursts_since: list[int] = field(default_factory=list)  # where each has ended
    grows_until: int = 0  # the last record that may pass the cap because of a fault that has been cleared
    errors: int = 0
    errors_read_at: tuple[int, int] | None = None  # records and interruptions by then
    reported: bool = False
    open: bool = True
    # For `rotating.keeps-data`: what there was when the present spell of faults began.
    at_risk: set[Record] | None = None
    generations_then: int = 0


class RotatingTerms(Judge):
    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self.declares = setting.declares
        self.records: list[Record] = []
        self.directory = Directory(self.declares["files"], self.records)
        self._instance = Instance(0, set(), open=False)
        self._interruptions = 0  # failed calls and kills
        self._keep_changed = False
        self._kept: set[Record] = set()  # at the last quiet

    def _longest(self, record: Record) -> int:
        """The most bytes that the logger may need for it."""
        wrapping = self.directory.wrapping
        if wrapping == 0:
            return len(record.text) + 1
        return record.escaped_size + (wrapping or UNSEEN_WRAPPING) + WRAPPING_JITTER

    def _may_be_split(self, record: Record) -> bool:
        smallest_cap = self.config["maxBytes"] if record.number > self._instance.first else 0
        long = self._longest(record) * 2 > self.config["maxBytes"] or not (smallest_cap or record.seen)
        return self.declares["oversize"] == "split" and long

    def _is_owed(self, record: Record) -> bool:
        dropped = self.declares["oversize"] == "dropped" and self._longest(record) > self.config["maxBytes"]
        return not self._may_be_split(record) and (record.seen or not dropped)

    def _own(self) -> list[Record]:
        return [record for record in self.records[self._instance.first :] if self._is_owed(record)]

    def _unwritten(self) -> list[Record]:
        """This instance's records that provably never reached a file."""
        own, oldest = self._own(), 0
        if not self.setting.sees_calls:  # older ones may have come and gone between two looks
            full = len(self.directory.logs) >= self.config["keep"] - 1
            oldest = (
                min((record.number for record in self.directory.present()), default=len(self.records)) * full
            )
        return [record for record in own if not record.seen and record.number > oldest]

    def _retained(self) -> list[Record]:
        first = self._instance.first if self.declares.get("retention") == "instance" else 0
        return [record for record in self.records[first:] if record.seen and not self._may_be_split(record)]

    def _gaps(self) -> list[Record]:
        """Records that are gone although an older one is kept."""
        present, retained = self.directory.present(), self._retained()
        oldest = next((record.number for record in retained if record in present), len(self.records))
        return [record for record in retained if record not in present and record.number > oldest]

    def _twice(self) -> list[Record]:
        logs = [contents.whole for contents in self.directory.logs.values()]
        groups = logs if self.faulted else [[record for whole in logs for record in whole]]
        return [record for group in groups for record, times in Counter(group).items() if times > 1]

    def _surplus(self) -> list[str]:
        """The files within the retention, if they are too many."""
        logs, inherited, keep = self.directory.logs, self._instance.inherited, self.config["keep"]
        own_only = self.declares.get("retention") == "instance"
        names = sorted(each.name for inode, each in logs.items() if not (own_only and inode in inherited))
        most = keep if own_only else max(keep, len(inherited))
        return names if len(names) > most + self._interruptions else []
