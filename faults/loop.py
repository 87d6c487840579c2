"""The harness's one event loop. With a single thread, a history has a single order."""

import heapq
import itertools
import select
import time
from collections.abc import Callable

Callback = Callable[[], object]


class Loop:
    def __init__(self) -> None:
        self.readers: dict[int, Callback] = {}
        self.writers: dict[int, Callback] = {}
        self.postponed: list[Callback] = []  # until the next turn begins
        self._timers: list[tuple[float, int, Callback]] = []
        self._serial = itertools.count()

    def forget(self, fd: int) -> None:
        self.readers.pop(fd, None)
        self.writers.pop(fd, None)

    def call_later(self, seconds: float, callback: Callback) -> None:
        heapq.heappush(self._timers, (time.monotonic() + seconds, next(self._serial), callback))

    def turn(self, timeout: float) -> bool:
        """Serve what is ready within `timeout` seconds, oldest registration first. False if nothing was."""
        while self.postponed:
            self.postponed.pop()()
        if self._timers:
            timeout = min(timeout, self._timers[0][0] - time.monotonic())
        readable, writable, _ = select.select(self.readers, self.writers, (), max(timeout, 0))
        for callbacks, ready in (self.readers, readable), (self.writers, writable):
            for fd in ready:
                if fd in callbacks:  # an earlier callback may have closed it
                    callbacks[fd]()
        served = bool(readable or writable)
        while self._timers and self._timers[0][0] <= time.monotonic():
            heapq.heappop(self._timers)[2]()
            served = True
        return served
