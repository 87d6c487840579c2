"""Replacements for `threading` and `time` in a simulated writer: greenlets, and a virtual clock.

Only one greenlet runs at a time, as pyfakefs needs, and it runs until it blocks. So a run is deterministic,
the harness knows exactly when the writer is idle, and waiting for a deadline takes no real time.
"""

import heapq
import itertools
import time
from collections import deque
from collections.abc import Callable, Iterable
from functools import partial
from types import SimpleNamespace
from typing import Any

from greenlet import getcurrent, greenlet

TICK = 0.000_037  # seconds that pass at each reading of the clock, so that no duration is zero

_thread_ids = itertools.count(1)


class Halted(BaseException):
    """Unwinds the threads of a killed writer. Any call that they make while unwinding raises it again."""


def _thread_id() -> int:
    """No id is used twice. What a module has noted of a killed thread must not apply to a later one."""
    attributes = vars(getcurrent())
    if "thread_id" not in attributes:
        attributes["thread_id"] = next(_thread_ids)
    return int(attributes["thread_id"])


class Scheduler:
    """Runs the threads and timers of one simulated process."""

    def __init__(self) -> None:
        self.now = 0.0
        self.crash: Exception | None = None  # the uncaught exception that has ended a thread
        self.halted = False
        self._threads: list[greenlet] = []
        self._ready: deque[greenlet] = deque()
        self._timers: list[tuple[float, int, Callable[[], object]]] = []
        self._serial = itertools.count()

    # Called by the harness.

    def spawn(self, function: Callable[[], object], *, first: bool = False) -> None:
        """Make a thread that runs the function: before the other ready threads if `first` is set."""

        def run() -> None:
            try:
                function()
            except Halted:
                pass
            except Exception as error:
                self.crash = error

        thread = greenlet(run)
        self._threads = [other for other in self._threads if not other.dead] + [thread]
        (self._ready.appendleft if first else self._ready.append)(thread)

    def call_later(self, seconds: float, function: Callable[[], object]) -> None:
        heapq.heappush(self._timers, (self.now + max(seconds, 0), next(self._serial), function))

    def has_work(self, until: float) -> bool:
        """Whether `run_one` would find a thread that is ready, or a timer that is due."""
        return bool(self._ready) or (bool(self._timers) and self._timers[0][0] <= until)

    def next_timer(self) -> float | None:
        """The time at which it is due."""
        return self._timers[0][0] if self._timers else None

    def run_one(self, until: float) -> bool:
        """Run one thread until it blocks, or else one timer that is due by `until`. False if neither."""
        if self._ready:
            self._enter(self._ready.popleft()).switch()
        elif self._timers and self._timers[0][0] <= until:
            due, _, function = heapq.heappop(self._timers)
            self.now = max(self.now, due)
            function()
        else:
            return False
        return True

    def halt(self) -> None:
        """Kill the simulated process: end all of its threads, and drop its timers."""
        self.halted = True
        for thread in self._threads:
            if thread:  # started, and not finished
                self._enter(thread).throw(Halted)
        self._threads, self._timers, self.crash, self.halted = [], [], None, False
        self._ready.clear()

    def _enter(self, thread: greenlet) -> greenlet:
        thread.parent = getcurrent()
        return thread

    # Called by the simulated threads.

    def block(self, waiters: list[greenlet], timeout: float | None = None) -> bool:
        """Sleep until `wake(waiters)`. False if the timeout came first."""
        if self.halted:
            raise Halted
        me, state = getcurrent(), SimpleNamespace(asleep=True, woken=True)

        def expire() -> None:
            if state.asleep and me in waiters:
                waiters.remove(me)
                state.woken = False
                self._ready.append(me)

        waiters.append(me)
        if timeout is not None:
            self.call_later(timeout, expire)
        assert me.parent is not None, "only a simulated thread can block"
        me.parent.switch()
        state.asleep = False
        return bool(state.woken)

    def wake(self, waiters: list[greenlet], count: int | None = None) -> None:
        self._ready.extend(waiters[:count])
        del waiters[:count]

    def give_way(self, seconds_spent: float) -> None:
        """Advance the clock and return to the harness. This thread is the next to run."""
        me = getcurrent()
        self.now += seconds_spent
        self._ready.appendleft(me)
        assert me.parent is not None
        me.parent.switch()

    def monotonic(self) -> float:
        self.now += TICK
        return self.now

    def modules(self, epoch: Callable[[], float]) -> dict[str, object]:
        """The replacements for `threading` and `time`, by name. `epoch` is the wall clock's time at 0."""
        classes = {cls.__name__: partial(cls, self) for cls in (Lock, RLock, Condition, Event, Thread, Timer)}
        clock: SimpleNamespace = SimpleNamespace(
            monotonic=self.monotonic,
            perf_counter=self.monotonic,
            monotonic_ns=lambda: int(self.monotonic() * 1e9),
            time=lambda: epoch() + self.monotonic(),
            time_ns=lambda: int(epoch() * 1e9) + int(self.monotonic() * 1e9),
            localtime=lambda seconds=None: time.localtime(clock.time() if seconds is None else seconds),
            gmtime=lambda seconds=None: time.gmtime(clock.time() if seconds is None else seconds),
            strftime=lambda form, when=None: time.strftime(form, when or clock.localtime()),
            mktime=time.mktime,
            sleep=lambda seconds: self.block([], seconds),
        )
        return {"threading": SimpleNamespace(**classes, get_ident=_thread_id), "time": clock}


class Lock:
    reentrant = False

    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._waiters: list[greenlet] = []
        self.owner: greenlet | None = None
        self.depth = 0

    def acquire(self, blocking: bool = True, timeout: float = -1) -> bool:
        while self.depth and not (self.reentrant and self.owner is getcurrent()):
            if not blocking or not self._scheduler.block(self._waiters, None if timeout < 0 else timeout):
                return False
        self.owner = getcurrent()
        self.depth += 1
        return True

    def release(self) -> None:
        if self._scheduler.halted:
            raise Halted
        if not self.depth:
            raise RuntimeError("release unlocked lock")
        self.depth -= 1
        if not self.depth:
            self.owner = None
            self._scheduler.wake(self._waiters, 1)

    def __enter__(self) -> bool:
        return self.acquire()

    def __exit__(self, *_: object) -> None:
        self.release()


class RLock(Lock):
    reentrant = True

    def _is_owned(self) -> bool:
        return self.owner is getcurrent()


class Condition:
    def __init__(self, scheduler: Scheduler, lock: Lock | None = None) -> None:
        self._scheduler = scheduler
        self._lock = lock or RLock(scheduler)
        self._waiters: list[greenlet] = []
        self.acquire, self.release = self._lock.acquire, self._lock.release

    def __enter__(self) -> bool:
        return self.acquire()

    def __exit__(self, *_: object) -> None:
        self.release()

    def wait(self, timeout: float | None = None) -> bool:
        self._require_lock()
        depth, self._lock.depth = self._lock.depth, 1
        self.release()
        woken = self._scheduler.block(self._waiters, timeout)
        self.acquire()
        self._lock.depth = depth
        return woken

    def wait_for(self, predicate: Callable[[], Any], timeout: float | None = None) -> Any:
        end = None if timeout is None else self._scheduler.now + timeout
        while not (result := predicate()):
            if not self.wait(None if end is None else end - self._scheduler.now):
                return predicate()
        return result

    def notify(self, n: int = 1) -> None:
        self._require_lock()
        self._scheduler.wake(self._waiters, n)

    def notify_all(self) -> None:
        self.notify(len(self._waiters))

    def _require_lock(self) -> None:
        if self._lock.owner is not getcurrent():
            raise RuntimeError("the condition's lock is not held")


class Event:
    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._waiters: list[greenlet] = []
        self._set = False

    def is_set(self) -> bool:
        return self._set

    def set(self) -> None:
        self._set = True
        self._scheduler.wake(self._waiters)

    def clear(self) -> None:
        self._set = False

    def wait(self, timeout: float | None = None) -> bool:
        return self._set or self._scheduler.block(self._waiters, timeout)


class Thread:
    def __init__(
        self,
        scheduler: Scheduler,
        *,
        target: Callable[..., object],
        args: Iterable[object] = (),
        name: str | None = None,
        daemon: bool | None = None,
    ) -> None:
        self._scheduler = scheduler
        self._work = partial(target, *args)
        self._done = Event(scheduler)
        self.name, self.daemon = name, daemon

    def start(self) -> None:
        self._scheduler.spawn(self._run)

    def _run(self) -> None:
        self._work()
        self._done.set()

    def join(self, timeout: float | None = None) -> None:
        self._done.wait(timeout)

    def is_alive(self) -> bool:
        return not self._done.is_set()


class Timer(Thread):
    def __init__(
        self,
        scheduler: Scheduler,
        interval: float,
        function: Callable[..., object],
        args: Iterable[object] = (),
    ) -> None:
        cancelled = Event(scheduler)
        self.cancel = cancelled.set
        super().__init__(scheduler, target=lambda: cancelled.wait(interval) or function(*args))
