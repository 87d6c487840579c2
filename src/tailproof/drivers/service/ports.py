"""Chooses a loopback port for a service, and finds the process that listens on it."""

import os
import socket
from collections.abc import Iterable, Iterator
from contextlib import suppress

_LISTENING = "0A"  # a TCP socket's state, in /proc/net/tcp


class Port:
    """A port that was free when it was chosen.

    The kernel may offer it again until the service has bound it. So that no other check takes it, an
    abstract Unix socket with its number in the name is held as a lock.
    """

    def __init__(self) -> None:
        self._lock = socket.socket(socket.AF_UNIX)
        while True:
            with socket.socket() as finder:
                finder.bind(("127.0.0.1", 0))
                self.number: int = finder.getsockname()[1]
            with suppress(OSError):
                self._lock.bind(f"\0tailproof-port-{self.number}")
                return

    def release(self) -> None:
        self._lock.close()

    def listeners(self, pids: Iterable[int]) -> list[int]:
        """Those of the processes that listen on it.

        Trying to connect would not tell whose port it is, and the service might log the attempt.
        """
        held = {pid: _sockets_of(pid) for pid in pids}
        for table in "tcp", "tcp6", "udp", "udp6":
            bound = set(self._sockets_in(table))
            if listeners := [pid for pid, sockets in held.items() if sockets & bound]:
                return listeners
        return []

    def _sockets_in(self, table: str) -> Iterator[str]:
        with suppress(FileNotFoundError), open(f"/proc/net/{table}") as lines:  # IPv6 may be switched off
            next(lines)  # the heading
            for fields in map(str.split, lines):
                if table.startswith("tcp") and fields[3] != _LISTENING:
                    break  # listeners come first, and thousands of closed connections may follow
                if int(fields[1].rpartition(":")[2], 16) == self.number:
                    yield f"socket:[{fields[9]}]"


def _sockets_of(pid: int) -> set[str]:
    links = set()
    with suppress(OSError):  # it has just ended
        for fd in os.listdir(f"/proc/{pid}/fd"):
            with suppress(OSError):
                links.add(os.readlink(f"/proc/{pid}/fd/{fd}"))
    return links
