"""Follows several writers through a history. A subclass follows their files.

The hazard has struck once two writers have had an instance at the same time.
"""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import ClassVar

from tailproof.spec.history import Call, Died, Hung, Killed, Placed, PowerLost, Record, Reply, Request
from tailproof.spec.rules.hazard import HazardObserver, ObserverT
from tailproof.spec.rules.observer import Answered

COMMON_RENAMED = {"common.no-throw": "peers.no-throw", "common.no-hang": "peers.no-hang"}

FileChange = Call | Placed | Killed | Died | PowerLost


class PeersObserver(HazardObserver[ObserverT], ABC):
    """An *author* is one instance of one writer. Authors are numbered through the scenario."""

    hazard = "peers"
    actor_noun: ClassVar[str] = "writer"  # for messages

    def begin(self) -> None:
        self.authors: dict[int, int] = {}  # by writer, while it has an instance
        self.killed: set[int] = set()  # authors
        self._author_numbers = itertools.count()

    def otherwise(self, record: Record) -> None:
        """Other records, such as pauses and waits, change no file, so they are not passed on."""

    def admits(self, moment: object) -> bool:
        if isinstance(moment, Answered):
            moment.after_fault = self.has_struck  # so that a reply counts for `peers.no-throw`
        return True

    def on_request(self, request: Request) -> None:
        self.observer.see_without_files(request)
        if request.op == "open":
            self.authors[request.actor] = next(self._author_numbers)
            if len(self.authors) > 1:
                self.strike()
            self.opened(request)
        elif request.op == "emit":
            self.handed_in(request, self.authors[request.actor])

    def on_reply(self, reply: Reply) -> None:
        self.observer.see_without_files(reply)
        if reply.op == "close" or (reply.op == "open" and not reply.ok):
            del self.authors[reply.actor]

    def on_hung(self, record: Hung) -> None:
        self.observer.see_without_files(record)

    def on_killed(self, record: Killed | Died) -> None:
        if record.actor in self.authors:
            self.killed.add(self.authors.pop(record.actor))
        self.files_changed(record)

    on_died = on_killed

    def on_power_lost(self, lost: PowerLost) -> None:
        self.killed.update(self.authors.values())
        self.authors.clear()
        self.files_changed(lost)

    def on_call(self, record: Call | Placed) -> None:
        self.files_changed(record)

    on_placed = on_call

    def opened(self, request: Request) -> None:
        """Called when a writer is asked to open an instance."""

    @abstractmethod
    def handed_in(self, request: Request, author: int) -> None: ...

    @abstractmethod
    def files_changed(self, record: FileChange) -> None: ...


def first_swap(numbers: Iterable[int]) -> tuple[int, int] | None:
    """The first two neighbours that are out of order."""
    return next((pair for pair in itertools.pairwise(numbers) if pair[0] > pair[1]), None)
