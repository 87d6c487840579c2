"""What carries the collector's bytes: `loopback` for a real process, `simulated` for one in this process."""

from collections.abc import Callable
from typing import Protocol

IPV4, IPV6 = "127.0.0.1", "[::1]"


class Link(Protocol):
    """The collector's end of one connection."""

    def send(self, data: bytes) -> None: ...

    def close(self) -> None:
        """Hang up, once everything has been sent."""


# Takes a new connection, and returns what takes its bytes. Empty bytes are the end.
Acceptor = Callable[[Link], Callable[[bytes], None]]


class Network(Protocol):
    def listen(self, host: str, accept: Acceptor) -> str:
        """Listen on that loopback address or, failing that, on IPv4's. Returns host and port as in a URL."""

    def call_later(self, seconds: float, callback: Callable[[], object]) -> None: ...

    def close(self) -> None: ...
