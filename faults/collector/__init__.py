"""An OTLP/HTTP collector for testing trace exporters. It answers badly, or not at all, on demand."""

from tailproof.faults.collector.answers import ANSWERS, SLOW, Answer
from tailproof.faults.collector.network import IPV4, IPV6, Acceptor, Link, Network
from tailproof.faults.collector.server import MAX_REPEATS, MOVED, Collector

__all__ = [
    "ANSWERS",
    "IPV4",
    "IPV6",
    "MAX_REPEATS",
    "MOVED",
    "SLOW",
    "Acceptor",
    "Answer",
    "Collector",
    "Link",
    "Network",
]
