"""`peers` for rotating loggers.

To the profile's own observer the writers are made to look like one instance, so its checkers of the cap,
of `keep`, of whole lines and of what goes first serve here too. What differs is which of two records is
the older: if two writers were working on them at the same time, neither counts as older.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from tailproof.hazards.peers.rules.observer import COMMON_RENAMED, FileChange, PeersObserver, first_swap
from tailproof.spec.history import ClockSet, Died, Killed, Reply, Request, Rest
from tailproof.spec.rules.checks import Check, Checker, Checkers, Checks
from tailproof.spec.rules.rotating.log import Log, repeated
from tailproof.spec.rules.rotating.moments import Finished, Moment
from tailproof.spec.rules.rotating.observer import RotatingObserver
from tailproof.spec.rules.rotating.records import LogRecord, named


@dataclass(slots=True)
class AllClosed:
    log: Log
    killed: set[int]  # authors
    actor_noun: str


checkers = Checkers()


@checkers.rule("peers.no-loss", AllClosed)
def every_record_has_been_written(closed: AllClosed) -> Checks:
    log = closed.log
    lost = [record for record in log.unwritten() if log.author[record] not in closed.killed]
    if not closed.killed:
        lost = [record for record in lost if not record.home]  # a part of one is `peers.whole-lines`
    seen = f"{named(lost)} never reached a log file{log.elsewhere(lost)}"
    yield Check(not lost, "every record written when all have closed", seen, unless="rotating.closed")


@checkers.rule("peers.order", AllClosed)
def each_writer_keeps_its_order(closed: AllClosed) -> Checks:
    log, who = closed.log, closed.actor_noun
    if closed.killed or repeated(log.logs, across_files=True):
        groups = [[contents] for contents in log.logs.values()]  # a copy may be left beside its original
    else:
        groups = [list(stream.values()) for stream in log.streams()]
    for author in sorted(set(log.author.values())):
        for group in groups:
            files = [
                [r.number for r in dict.fromkeys(each.whole) if log.author[r] == author] for each in group
            ]
            swap = first_swap(number for file in sorted(files) for number in file)
            seen = f"record {swap[1]} behind record {swap[0]} of the same {who}" if swap else ""
            yield Check(not swap, f"each {who}'s records in its order", seen, unless="rotating.closed")


class RotatingPeersObserver(PeersObserver[RotatingObserver]):
    checkers: ClassVar[Sequence[Checker]] = checkers
    renamed: ClassVar[dict[str, str]] = COMMON_RENAMED | {
        "rotating.cap": "peers.cap",
        "rotating.period": "peers.cap",
        "rotating.keep": "peers.keep",
        "rotating.expiry": "peers.keep",
        "rotating.total": "peers.keep",
        "rotating.newest": "peers.newest",
        "rotating.age": "peers.newest",
        "rotating.marker": "peers.counts",
        "common.whole-lines": "peers.whole-lines",
    }

    def begin(self) -> None:
        super().begin()
        self.log = self.observer.log
        self._underway: list[LogRecord] = []  # handed in, and not yet in a file
        self._kills_before = 0  # kills before the combined instance of all the writers was opened

    def admits(self, moment: object) -> bool:
        if isinstance(moment, Finished) and len(self.killed) > self._kills_before:
            return False  # its rules would ask for the records of a writer that was killed
        if isinstance(moment, Moment):
            return bool(self.hazards_struck)
        return super().admits(moment)

    def on_clock_set(self, record: ClockSet) -> None:
        self.forward(record)

    def on_reply(self, reply: Reply) -> None:
        self.observer.note_time(reply.time)
        super().on_reply(reply)

    def opened(self, request: Request) -> None:
        log = self.log
        if not log.instance.open:
            self._kills_before = len(self.killed)
            self.forward(request)
        elif log.declared.retention == "instance":
            log.interruptions += log.instance.keep  # each excuses a file, and this writer may keep its own

    def handed_in(self, request: Request, author: int) -> None:
        known = len(self.log.records)
        self.forward(request)
        self.log.author |= dict.fromkeys(self.log.records[known:], author)
        self._underway += self.log.records[known:]

    def files_changed(self, record: FileChange) -> None:
        log, was_open = self.log, self.log.instance.open
        self.forward(record)
        if isinstance(record, Killed | Died):
            log.instance.open = was_open  # only one of the writers has ended
        log.arrival |= {each: len(log.records) for each in self._underway if each.seen}
        self._underway = [each for each in self._underway if not each.seen]

    def on_rest(self, rest: Rest) -> None:
        if rest.closed and self.has_struck and self.log.instance.open:
            self.tell(AllClosed(self.log, self.killed, self.actor_noun))
        self.forward(rest)
