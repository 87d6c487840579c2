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
        # Serves what no descriptor tells of, and says if there was any. It is told if the turn may sleep.
        self.poll: Callable[[bool], bool] = lambda may_sleep: False
        self._timers: list[tuple[float, int, Callback]] = []
        self._serial = itertools.count()

    def forget(self, fd: int) -> None:
        self.readers.pop(fd, None)
        self.writers.pop(fd, None)

    def call_later(self, seconds: float, callback: Callback) -> None:
        heapq.heappush(self._timers, (time.monotonic() + seconds, next(self._serial), callback))

    def catch_up(self) -> None:
        while self.postponed:
            self.postponed.pop()()

    def turn(self, timeout: float) -> bool:
        """Serve what is ready within `timeout` seconds, oldest registration first. False if nothing was."""
        self.catch_up()
        polled = self.poll(timeout > 0)
        if polled and self.postponed:
            return True  # the next turn is due at once, and will look at the descriptors
        if polled:
            timeout = 0
        elif self._timers:
            timeout = min(timeout, self._timers[0][0] - time.monotonic())
        readable, writable = self._ready(max(timeout, 0))
        for callbacks, ready in (self.readers, readable), (self.writers, writable):
            for fd in ready:
                if fd in callbacks:  # an earlier callback may have closed it
                    callbacks[fd]()
        served = polled or bool(readable or writable)
        while self._timers and self._timers[0][0] <= time.monotonic():
            heapq.heappop(self._timers)[2]()
            served = True
        return served

    def _ready(self, timeout: float) -> tuple[list[int], list[int]]:
        try:
            return select.select(self.readers, self.writers, (), timeout)[:2]
        except ValueError:  # a descriptor from 1,024 up; `poll` takes it, but cannot wait under a millisecond
            poller = select.poll()
            for fd in self.readers.keys() | self.writers.keys():
                poller.register(
                    fd, select.POLLIN * (fd in self.readers) | select.POLLOUT * (fd in self.writers)
                )
            events = dict(poller.poll(timeout * 1000))
            readable = [fd for fd in self.readers if events.get(fd, 0) & ~select.POLLOUT]
            return readable, [fd for fd in self.writers if events.get(fd, 0) & ~select.POLLIN]
