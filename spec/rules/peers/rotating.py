"""`peers` for rotating loggers.

To the profile's own observer the writers are made to look like one instance, so its checkers of the cap,
of `keep`, of whole lines and of what goes first serve here too. What differs is which of two records is
the older: of records that two writers had in hand at the same time, neither is.
"""

from dataclasses import dataclass

from tailproof.spec.history import Call, Died, Killed, Placed, Request, Rest, Setting
from tailproof.spec.rules import rotating
from tailproof.spec.rules.checks import Check, Checkers, Checks
from tailproof.spec.rules.judge import Rules
from tailproof.spec.rules.observer import Tell
from tailproof.spec.rules.peers.observer import COMMON_RENAMED, PeersObserver, first_swap
from tailproof.spec.rules.rotating.contents import Logs
from tailproof.spec.rules.rotating.log import Log, repeated
from tailproof.spec.rules.rotating.moments import AtRest, Grew
from tailproof.spec.rules.rotating.observer import RotatingObserver
from tailproof.spec.rules.rotating.records import LogRecord, named

RENAMED = {
    "rotating.cap": "peers.cap",
    "rotating.keep": "peers.keep",
    "rotating.total": "peers.keep",
    "rotating.newest": "peers.newest",
    "rotating.marker": "peers.counts",
    "common.whole-lines": "peers.whole-lines",
}


class SharedLog(Log):
    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self.author: dict[LogRecord, int] = {}
        self.arrival: dict[LogRecord, int] = {}  # how many had been handed in when it reached a file

    def is_older(self, record: LogRecord, than: LogRecord) -> bool:
        if self.author[record] == self.author[than]:
            return record.number < than.number
        # Under `instance` retention each writer removes only its own files.
        arrival = self.arrival.get(record, than.number)
        return self.declared.retention == "directory" and arrival < than.number

    def gaps(self, logs: Logs) -> list[LogRecord]:
        present = logs.present()
        kept = [record for record in self.within_retention() if record in present]
        return [gone for gone in self.deleted(logs) if any(self.is_older(each, gone) for each in kept)]

    def overcut(self) -> str | None:
        """It takes the records' numbers for their order. Here `gaps` has to cover a trim too."""
        return None


@dataclass(slots=True)
class AllClosed:
    log: SharedLog
    killed: set[int]  # authors


class RotatingPeersObserver(PeersObserver):
    def __init__(self, setting: Setting, tell: Tell) -> None:
        super().__init__(setting, tell)
        self._as_one = RotatingObserver(setting, self._pass_on)
        self.log = self._as_one.log = SharedLog(setting)
        self.is_tidy = self._as_one.is_tidy
        self._underway: list[LogRecord] = []

    def _pass_on(self, moment: object) -> None:
        if self.hazard_struck and isinstance(moment, Grew | AtRest):
            self.tell(moment)

    def opened(self, request: Request) -> None:
        log = self.log
        if not log.instance.open:
            self._as_one.see(request)
        elif log.declared.retention == "instance":
            log.interruptions += log.instance.keep  # each excuses a file, and this writer may keep its own

    def handed_in(self, request: Request, author: int) -> None:
        known = len(self.log.records)
        self._as_one.see(request)
        self.log.author |= dict.fromkeys(self.log.records[known:], author)
        self._underway += self.log.records[known:]

    def files_changed(self, record: Call | Placed | Killed | Died) -> None:
        log, was_open = self.log, self.log.instance.open
        self._as_one.see(record)
        log.instance.open, self.gave_up = was_open, self._as_one.gave_up  # a kill ends only one writer
        log.arrival |= {each: len(log.records) for each in self._underway if each.seen}
        self._underway = [each for each in self._underway if not each.seen]

    def at_rest(self, rest: Rest) -> None:
        if rest.closed and self.hazard_struck and self.log.instance.open:
            self.tell(AllClosed(self.log, self.killed))
        self._as_one.see(rest)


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
    log = closed.log
    if closed.killed or repeated(log.logs, across_files=True):
        groups = [[contents] for contents in log.logs.values()]  # a copy may be left beside its original
    else:
        groups = [list(log.logs.values())]
    for author in sorted(set(log.author.values())):
        for group in groups:
            files = [
                [r.number for r in dict.fromkeys(each.whole) if log.author[r] == author] for each in group
            ]
            swap = first_swap(number for file in sorted(files) for number in file)
            seen = f"record {swap[1]} behind record {swap[0]} of the same writer" if swap else ""
            yield Check(not swap, "each writer's records in its order", seen, unless="rotating.closed")


_REUSED = [checker for module in rotating.RULES.modules for checker in module if checker.rule in RENAMED]

RULES = Rules(RotatingPeersObserver, _REUSED, checkers, renamed=COMMON_RENAMED | RENAMED)
