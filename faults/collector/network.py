"""The collector's transport: `loopback` serves a real process, and `simulated` an in-process writer."""

from collections.abc import Callable
from typing import Protocol

IPV4, IPV6 = "127.0.0.1", "[::1]"


class Link(Protocol):
    """The collector's end of one connection."""

    def send(self, data: bytes) -> None: ...

    def close(self) -> None:
        """Close the connection, once everything has been sent."""


# Is called with a new connection, and returns the callback for its incoming data, which is empty at the end.
Acceptor = Callable[[Link], Callable[[bytes], None]]


class Network(Protocol):
    def listen(self, host: str, accept: Acceptor) -> str:
        """Listen on that loopback address, or on 127.0.0.1 if it is missing. Returns `host:port`."""

    def refuse(self, address: str, *, refusing: bool) -> None:
        """Stop listening there and drop every connection, but keep the port; or listen again."""

    def call_later(self, seconds: float, callback: Callable[[], object]) -> None: ...

    def close(self) -> None: ...
