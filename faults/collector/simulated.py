"""The collector's transport for an in-process writer: a replacement for `socket`, on the virtual clock."""

from typing import Self

from greenlet import greenlet

from tailproof.faults.collector.network import Acceptor
from tailproof.faults.simulated.threads import Halted, Scheduler

FIRST_PORT = 4318


class SimulatedNetwork:
    """The simulated writer gets this object in place of the module `socket`. Nothing leaves the process."""

    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self.call_later = scheduler.call_later
        self._listeners: dict[tuple[str, int], Acceptor] = {}
        self._refused_port: int | None = None
        self._links: list[_Socket] = []

    def listen(self, host: str, accept: Acceptor) -> str:
        port = FIRST_PORT + len(self._listeners)
        self._listeners[host.strip("[]"), port] = accept
        return f"{host}:{port}"

    def refuse(self, address: str, *, refusing: bool) -> None:
        self._refused_port = int(address.rpartition(":")[2]) if refusing else None
        while refusing and self._links:
            self._links.pop().drop()

    def close(self) -> None:
        self._listeners.clear()

    def create_connection(self, address: tuple[str, int], timeout: float | None = None) -> "_Socket":
        if address not in self._listeners or address[1] == self._refused_port:
            raise ConnectionRefusedError
        self._links.append(_Socket(self._scheduler, self._listeners[address], timeout))
        return self._links[-1]


class _Inbox:
    """The collector's end of a connection. What it sends is kept here until the client reads it."""

    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self.data = bytearray()
        self.ended = False
        self.readers: list[greenlet] = []

    def send(self, data: bytes) -> None:
        self.data += data
        self._scheduler.wake(self.readers)

    def close(self) -> None:
        self.ended = True
        self._scheduler.wake(self.readers)


class _Socket:
    def __init__(self, scheduler: Scheduler, accept: Acceptor, timeout: float | None) -> None:
        self._scheduler = scheduler
        self._inbox = _Inbox(scheduler)
        self._receive = accept(self._inbox)
        self._timeout = timeout

    def settimeout(self, timeout: float | None) -> None:
        if timeout is not None and timeout < 0:
            raise ValueError("Timeout value out of range")
        self._timeout = timeout

    def sendall(self, data: bytes) -> None:
        if data:
            self._deliver(bytes(data))

    def recv_into(self, buffer: memoryview) -> int:
        inbox = self._inbox
        while not (inbox.data or inbox.ended):
            if not self._scheduler.block(inbox.readers, self._timeout):
                raise TimeoutError
        count = min(len(buffer), len(inbox.data))
        buffer[:count] = inbox.data[:count]
        del inbox.data[:count]
        return count

    def close(self) -> None:
        self._deliver(b"")

    def drop(self) -> None:
        self._inbox.close()

    def _deliver(self, data: bytes) -> None:
        if self._scheduler.halted:
            raise Halted
        # In a thread of its own, or the client's error handling would swallow a bug in the harness.
        self._scheduler.spawn(lambda: self._receive(data))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
