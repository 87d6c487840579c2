"""Follows several writers through a history. A subclass follows their files.

The hazard has struck once two writers have had an instance at the same time.
"""

import itertools
from abc import abstractmethod
from collections.abc import Iterable

from tailproof.spec.history import (
    Call,
    Died,
    Hung,
    Killed,
    Placed,
    Record,
    Reply,
    Request,
    Rest,
    Setting,
    Stepped,
)
from tailproof.spec.rules.observer import Answered, Observer, Tell

COMMON_RENAMED = {"common.no-throw": "peers.no-throw", "common.no-hang": "peers.no-hang"}


class PeersObserver(Observer):
    """An *author* is one instance of one writer. Authors are numbered through the scenario."""

    def __init__(self, setting: Setting, tell: Tell) -> None:
        super().__init__(setting, tell)
        self.authors: dict[int, int] = {}  # by actor, while it has an instance
        self.killed: set[int] = set()  # authors
        self._numbers = itertools.count()

    def see(self, record: Record) -> None:
        match record:
            case Stepped():
                self.on_stepped(record)
            case Request(op="open"):
                self.on_request(record)
                self.authors[record.actor] = next(self._numbers)
                self.hazard_struck |= len(self.authors) > 1
                self.opened(record)
            case Request(op="emit"):
                self.handed_in(record, self.authors[record.actor])
            case Reply():
                self.tell(Answered(record, after_fault=self.hazard_struck, may_throw=False))
                if record.op == "close" or (record.op == "open" and not record.ok):
                    del self.authors[record.actor]
            case Killed() | Died():
                self.faulted = True
                if isinstance(record, Died):
                    self.on_died(record)
                if record.actor in self.authors:
                    self.killed.add(self.authors.pop(record.actor))
                self.files_changed(record)
            case Hung():
                self.on_hung(record)
            case Call() | Placed():
                self.files_changed(record)
            case Rest():
                self.at_rest(record)
            case _:
                pass  # pauses and waits change no file, and there are no faults

    @abstractmethod
    def opened(self, request: Request) -> None: ...

    @abstractmethod
    def handed_in(self, request: Request, author: int) -> None: ...

    @abstractmethod
    def files_changed(self, record: Call | Placed | Killed | Died) -> None: ...

    @abstractmethod
    def at_rest(self, rest: Rest) -> None:
        """Every writer is."""


def first_swap(numbers: Iterable[int]) -> tuple[int, int] | None:
    """The first two neighbours that are out of order."""
    return next((pair for pair in itertools.pairwise(numbers) if pair[0] > pair[1]), None)
