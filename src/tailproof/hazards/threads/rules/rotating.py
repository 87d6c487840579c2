"""`threads` for rotating loggers. As under `peers`, the profile's own observer follows the files."""

from typing import Any, ClassVar

from tailproof.hazards.peers.rules import rotating as peers
from tailproof.hazards.threads.rules import observer
from tailproof.hazards.threads.rules.observer import ThreadsObserver, of_threads
from tailproof.spec.history import Reply, Rest
from tailproof.spec.rules.rotating.observer import RotatingObserver
from tailproof.spec.rules.rotating.records import START, named


class RotatingThreadsObserver(ThreadsObserver[RotatingObserver], peers.RotatingPeersObserver):
    checkers = (*observer.checkers, *of_threads(peers.checkers))
    renamed: ClassVar[dict[str, str]] = {
        rule: name.replace("peers.", "threads.") for rule, name in peers.RotatingPeersObserver.renamed.items()
    }
    number_pattern = START
    rule_on_writing = "rotating.closed"

    @property
    def promises_flush(self) -> bool:
        """The profile asks nothing of `flush`, unless the logger declares that it waits for the disk."""
        return "durable" in self.observer.setting.declares

    def number_of(self, event: Any) -> int:
        return int(START.findall(str(event).encode())[0])

    def replied(self, reply: Reply) -> None:
        self.forward(reply)

    def unwritten(self, numbers: set[int]) -> str:
        # A part of a record is `threads.whole-lines`.
        missing = [each for each in self.log.unwritten() if each.number in numbers and not each.home]
        return named(missing) if missing else ""

    def on_rest(self, rest: Rest) -> None:
        self.log.turned_away = self.excused
        super().on_rest(rest)
