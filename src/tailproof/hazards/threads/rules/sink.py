"""`threads` for sinks, with the ledger of each session's file that `peers` keeps."""

from tailproof.hazards.peers.rules import sink as peers
from tailproof.hazards.threads.rules import observer
from tailproof.hazards.threads.rules.observer import COMMON_RENAMED, ThreadsObserver, of_threads
from tailproof.spec.history import Rest
from tailproof.spec.rules.observer import Observer


class SinkThreadsObserver(ThreadsObserver[Observer], peers.SinkPeersObserver):
    checkers = (*observer.checkers, *of_threads(peers.checkers))
    renamed = COMMON_RENAMED
    rule_on_writing = "sink.tail"

    def unwritten(self, numbers: set[int]) -> str:
        missing = [
            number for ledger in self.ledgers.values() for number in ledger.lost() if number in numbers
        ]
        return peers.named_events(missing) if missing else ""

    def on_rest(self, rest: Rest) -> None:
        for ledger in self.ledgers.values():
            for number in self.excused & ledger.events.keys():
                ledger.events[number].owed = False
        super().on_rest(rest)
