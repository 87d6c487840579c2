"""Follows the requests of several threads through a history. A subclass follows the files.

The hazard has struck once a request has gone to a thread other than the main one. Records are known by the
numbers that the checker gives them.
"""

import itertools
import re
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import ClassVar

from tailproof.hazards.peers.rules.observer import PeersObserver
from tailproof.hazards.threads.rules.calls import CallList
from tailproof.spec.history import Call, Died, Held, Hung, Json, Killed, Placed, Record, Reply, Request
from tailproof.spec.rules.checks import Check, Checker, Checkers, Checks
from tailproof.spec.rules.hazard import ObserverT
from tailproof.spec.rules.observer import Answered

COMMON_RENAMED = {"common.no-throw": "threads.no-throw", "common.no-hang": "threads.no-hang"}


@dataclass(slots=True)
class Returned:
    """A request has returned, by which time some records had to be written."""

    missing: str  # those that are not, in words; empty if all are
    plain_rule: str | None  # that asks the same of one thread


class FlushReturned(Returned):
    pass


class CloseReturned(Returned):
    pass


checkers = Checkers()


@checkers.rule("threads.flush", FlushReturned)
def flush_waits_for_every_thread(flush: FlushReturned) -> Checks:
    expected = "every record whose emit had returned to be written when flush returns"
    yield Check(not flush.missing, expected, f"{flush.missing} not written", unless=flush.plain_rule)


@checkers.rule("threads.no-loss", CloseReturned)
def close_waits_for_every_thread(close: CloseReturned) -> Checks:
    expected = "every record whose emit had returned to be written when close returns"
    yield Check(not close.missing, expected, f"{close.missing} not written", unless=close.plain_rule)


def of_threads(of_peers: Iterable[Checker]) -> list[Checker]:
    """The checkers of `peers`, under the rules of this hazard that have the same names."""
    return [replace(each, rule=each.rule.replace("peers.", "threads.")) for each in of_peers]


class ThreadsObserver(PeersObserver[ObserverT]):
    """An *author* is one thread's use of one instance. A record is *late* if its `emit` overlaps `close`."""

    hazard = "threads"
    actor_noun = "thread"
    number_pattern: ClassVar[re.Pattern[bytes]] = re.compile(rb'"n":(\d+)[,}]')  # finds records in a write
    rule_on_writing: ClassVar[str]  # the profile's rule that asks for records to be written by `close`
    may_refuse_late_requests: ClassVar[bool] = True  # by throwing

    def begin(self) -> None:
        super().begin()
        self._calls = CallList()
        self._disturbed = False  # by a failed call, after which only hangs are judged
        self._offered: set[int] = set()  # records that the logger has passed to a write
        self._late: set[int] = set()
        self._begin_instance()
        tell = self.tell
        self.tell = lambda moment: None if self._disturbed else tell(moment)

    def _begin_instance(self) -> None:
        numbers = self._author_numbers
        self._author_of: defaultdict[int, int] = defaultdict(lambda: next(numbers))  # by thread
        self._in_hand: dict[int, list[int]] = {}  # for each thread with a request open, that one's records
        self._returned: set[int] = set()  # records whose `emit` has
        self._due: dict[int, set[int]] = {}  # by thread: those that had returned when its request began
        self._closing = False

    @property
    def excused(self) -> set[int]:
        """The records that the logger may have turned away because it was closing."""
        return self._late - self._offered

    @property
    def promises_flush(self) -> bool:
        return True

    def calls_for_report(self) -> tuple[str, ...]:
        return self._calls.lines()

    def see(self, record: Record) -> None:
        self._calls.see(record)
        super().see(record)

    def admits(self, moment: object) -> bool:
        if self._disturbed:
            return isinstance(moment, Hung)
        if isinstance(moment, Answered) and self._closing and moment.reply.op in ("emit", "flush", "reopen"):
            moment.may_throw |= self.may_refuse_late_requests
        return super().admits(moment)

    def on_request(self, request: Request) -> None:
        self.observer.see_without_files(request)
        thread, numbers = request.actor, list(map(self.number_of, request.fields.get("events", ())))
        if thread:
            self.strike()
        if request.op == "open":
            self._begin_instance()
            self.opened(request)
        elif request.op == "emit":
            self.handed_in(request, self._author_of[thread])
        elif request.op in ("flush", "close"):
            self._due[thread] = self._returned - self._late
        self._in_hand[thread] = numbers
        self._closing |= request.op == "close"
        if self._closing:
            self._late.update(itertools.chain(*self._in_hand.values()))

    def on_reply(self, reply: Reply) -> None:
        self.replied(reply)
        self._returned.update(self._in_hand.pop(reply.actor))
        due = self._due.pop(reply.actor, None)
        if not (due and reply.ok and self.has_struck):
            return
        if reply.op == "close":
            self.tell(CloseReturned(self.unwritten(due), self.rule_on_writing))
        elif self.promises_flush and not self._closing:
            self.tell(FlushReturned(self.unwritten(due), self.rule_on_writing))

    def on_held(self, record: Held) -> None:
        self._note_offered(record.call)

    def on_call(self, record: Call | Placed) -> None:
        if isinstance(record, Call):
            self._disturbed |= record.injected
            self._note_offered(record)
        super().on_call(record)

    def on_died(self, record: Killed | Died) -> None:
        super().on_died(record)
        self._disturbed = True

    def _note_offered(self, call: Call) -> None:
        self._offered.update(map(int, self.number_pattern.findall(call.data)))

    def number_of(self, event: Json) -> int:
        return int(event["n"])

    def replied(self, reply: Reply) -> None:
        self.observer.see_without_files(reply)

    @abstractmethod
    def unwritten(self, numbers: set[int]) -> str:
        """Which of these records are owed and have not reached a file, in words. Empty if none."""
