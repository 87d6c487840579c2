"""The harness's event loop. It has a single thread, so that the events of a history have one order."""

import heapq
import itertools
import select
import time
from collections.abc import Callable

from tailproof.faults.clock import Clock

Callback = Callable[[], object]


class Loop:
    def __init__(self) -> None:
        self.readers: dict[int, Callback] = {}
        self.writers: dict[int, Callback] = {}
        self.postponed: list[Callback] = []  # run at the start of the next iteration
        # Handles events that have no descriptor, and returns whether there were any.
        # Its argument says whether the loop is going to sleep if there were none.
        self.poll: Callable[[bool], bool] = lambda may_sleep: False
        self.clock = Clock()
        # Callbacks at a real monotonic time, at most one for each key. Jumps of the clock ignore them.
        self.alarms: dict[object, tuple[float, Callback]] = {}
        self._timers: list[tuple[float, int, Callback]] = []
        self._serial = itertools.count()

    def forget(self, fd: int) -> None:
        self.readers.pop(fd, None)
        self.writers.pop(fd, None)

    def call_later(self, seconds: float, callback: Callback) -> None:
        heapq.heappush(self._timers, (self.clock.monotonic() + seconds, next(self._serial), callback))

    def next_timer(self) -> float | None:
        """Seconds on the virtual clock until the next callback of `call_later`."""
        return self._timers[0][0] - self.clock.monotonic() if self._timers else None

    def run_postponed(self) -> None:
        """Run the callbacks that have been postponed."""
        while self.postponed:
            self.postponed.pop()()

    def turn(self, timeout: float) -> bool:
        """Run one iteration, waiting up to `timeout` seconds for an event. False if there was none.

        Descriptors are served in the order of their registration, and timers after them.
        """
        self.run_postponed()
        polled = self.poll(timeout > 0)
        if polled and self.postponed:
            return True  # the next iteration follows at once, and will check the descriptors
        if polled:
            timeout = 0
        if self._timers:
            timeout = min(timeout, self._timers[0][0] - self.clock.monotonic())
        for due, _ in self.alarms.values():
            timeout = min(timeout, due - time.monotonic())
        readable, writable = self._ready(max(timeout, 0))
        for callbacks, ready in (self.readers, readable), (self.writers, writable):
            for fd in ready:
                if fd in callbacks:  # an earlier callback may have closed it
                    callbacks[fd]()
        served = polled or bool(readable or writable)
        while self._timers and self._timers[0][0] <= self.clock.monotonic():
            heapq.heappop(self._timers)[2]()
            served = True
        for key in [key for key, (due, _) in self.alarms.items() if due <= time.monotonic()]:
            self.alarms.pop(key)[1]()
            served = True
        return served

    def _ready(self, timeout: float) -> tuple[list[int], list[int]]:
        try:
            return select.select(self.readers, self.writers, (), timeout)[:2]
        except ValueError:
            # `select` refuses descriptors from 1,024 up. `poll` cannot wait for less than a millisecond.
            poller = select.poll()
            for fd in self.readers.keys() | self.writers.keys():
                poller.register(
                    fd, select.POLLIN * (fd in self.readers) | select.POLLOUT * (fd in self.writers)
                )
            events = dict(poller.poll(timeout * 1000))
            readable = [fd for fd in self.readers if events.get(fd, 0) & ~select.POLLOUT]
            return readable, [fd for fd in self.writers if events.get(fd, 0) & ~select.POLLIN]
