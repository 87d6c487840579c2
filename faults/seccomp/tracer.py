"""Receives the ptrace stops of all traced threads, and hands each to the target that owns the thread.

Stops are reported only by `waitpid`, which an event loop cannot watch, so the loop watches a `WakeupPipe`
instead. `waitpid` reports on the children of the whole process, so there is one tracer for all targets.
"""

import os
import signal
import time
from collections import deque
from contextlib import suppress
from functools import partial
from typing import Protocol

from tailproof.faults.loop import Loop
from tailproof.faults.seccomp.affinity import SHARED_CORE
from tailproof.faults.seccomp.thread import Thread, status_number
from tailproof.faults.seccomp.wakeup import WakeupPipe

# __WCLONE: traced threads only. The statuses of the process's other children are not ours to take.
_TRACED_ONLY = -0x80000000
AT_RESULT = signal.SIGTRAP | 0x80
LONGEST_BATCH_SECONDS = 0.005
SPIN_SECONDS = 0.0001
LONGEST_SPIN_PAUSE = 255  # the most waits in a row that skip polling

Stop = tuple[int, int]  # a thread's id and its status


def _next_stop() -> Stop | None:
    """A stop that has already happened, or None. It does not wait."""
    try:
        stop = os.waitpid(-1, _TRACED_ONLY | os.WNOHANG)
    except ChildProcessError:
        return None
    return stop if stop[0] else None


class Owner(Protocol):
    """A target, as the tracer sees it."""

    def adopt(self, tid: int) -> None:
        """Start following a new thread or process, which one of the target's threads has created."""

    def serve(self, tid: int, status: int) -> None:
        """Handle a stop, or the end, of one of the target's threads. `status` is from `waitpid`."""


class Tracer:
    _wakeup: WakeupPipe  # exists while there are targets

    def __init__(self) -> None:
        self.owners: dict[int, Owner] = {}  # by thread id
        self._stops: deque[Stop] = deque()  # received, and not yet served
        self._target_count = 0
        self._spin_pause = self._spins_to_skip = 0

    def join(self, loop: Loop) -> None:
        """Have the loop serve stops, until a matching `leave`. Raises ValueError outside the main thread."""
        if not self._target_count:
            self._wakeup = WakeupPipe()
        self._target_count += 1
        loop.readers[self._wakeup.fd], loop.poll = partial(self._on_wakeup, loop), partial(self._poll, loop)

    def leave(self, loop: Loop) -> None:
        self._target_count -= 1
        if not self._target_count:
            loop.forget(self._wakeup.fd)
            self._wakeup.close()

    def _on_wakeup(self, loop: Loop) -> None:
        self._wakeup.clear()
        self._wakeup.disable()
        self._serve_batch(loop, may_wait=False)

    def _poll(self, loop: Loop, may_sleep: bool) -> bool:
        """Serve the stops that have come, without a signal, and return whether there were any.

        SIGCHLD stays disabled while stops follow each other closely, and is enabled before the loop sleeps.
        """
        if not self._target_count or not (self._wakeup.is_disabled or SHARED_CORE.pinned_tid):
            return False
        if self._serve_batch(loop, may_wait=may_sleep):
            return True
        if may_sleep and self._wakeup.is_disabled:
            self._wakeup.enable()
            self._stops.extend(iter(_next_stop, None))
            self._wake_if_stops_are_queued()
        return False

    def _serve_batch(self, loop: Loop, *, may_wait: bool) -> bool:
        """Serve stops until none is left, a reply has come, or the loop's other work is overdue."""
        served, end = False, time.monotonic() + LONGEST_BATCH_SECONDS
        while stop := self._next(may_wait):
            if not served:
                served = True
                self._wakeup.disable()
            self._serve(*stop)
            if loop.postponed or time.monotonic() > end:
                break
        return served

    def _next(self, may_wait: bool) -> Stop | None:
        """The stop to serve next. All that have come by now are served before any later one.

        `waitpid` always reports the youngest thread first, so threads that poll would starve older ones.
        """
        if self._stops:
            return self._stops.popleft()
        if (stop := self._receive(may_wait)) and len(self.owners) > 1:
            self._stops.extend(iter(_next_stop, None))
        return stop

    def _receive(self, may_wait: bool) -> Stop | None:
        if (stop := _next_stop()) or not may_wait:
            return stop
        if not SHARED_CORE.pinned_tid:
            return self._spin()
        os.sched_yield()  # in case the target has not had the shared core yet
        return _next_stop()

    def _spin(self) -> Stop | None:
        """Poll briefly for a stop, because going to sleep and waking takes longer than a system call.

        On a busy machine the target may need this very core. So each time that no stop comes, twice as many
        of the following waits skip the polling.
        """
        if self._spins_to_skip:
            self._spins_to_skip -= 1
            return None
        deadline = time.monotonic() + SPIN_SECONDS
        while not (stop := _next_stop()) and time.monotonic() < deadline:
            pass
        self._spin_pause = 0 if stop else min(2 * self._spin_pause + 1, LONGEST_SPIN_PAUSE)
        self._spins_to_skip = self._spin_pause
        return stop

    def _wake_if_stops_are_queued(self) -> None:
        if self._stops:
            self._wakeup.wake()

    def _serve(self, tid: int, status: int) -> None:
        if tid not in self.owners and os.WIFSTOPPED(status):
            self._find_owner(tid)
        if owner := self.owners.get(tid):
            owner.serve(tid, status)

    def _find_owner(self, tid: int) -> None:
        """A new thread can stop before its creator has reported the fork or clone."""
        with suppress(OSError):
            relatives = (status_number(tid, label) for label in (b"Tgid", b"PPid"))
            if owner := next(filter(None, map(self.owners.get, relatives)), None):
                owner.adopt(tid)
            else:
                os.kill(tid, signal.SIGKILL)  # its parent was killed just as it forked

    def complete_call(self, thread: Thread) -> int | None:
        """Let the kernel carry out a call that cannot block, and leave the thread stopped behind it.

        No other call is served meanwhile, so the files change by one call at a time. Returns the
        result, which is negative for an errno, or None if the thread died.
        """
        if any(tid == thread.tid for tid, _ in self._stops):
            return None  # it died while it was held, and `waitpid` will not say so again
        thread.resume_until_result()
        while True:
            stop = self._spin() if SHARED_CORE.pinned_tid is None else None
            tid, status = stop or os.waitpid(-1, _TRACED_ONLY)
            if tid == thread.tid and status >> 8 == AT_RESULT:
                thread.stopped = True
                try:
                    return thread.read_result()
                except OSError:
                    return None
            self._stops.append((tid, status))
            if tid == thread.tid:
                return None

    def serve_until_gone(self, owner: Owner) -> None:
        """After a kill, wait until all of its threads have ended. Until then the target holds its locks."""
        others = []
        while owner in self.owners.values():
            try:
                tid, status = self._stops.popleft() if self._stops else os.waitpid(-1, _TRACED_ONLY)
            except ChildProcessError:
                self.owners = {tid: each for tid, each in self.owners.items() if each is not owner}
                break
            if self.owners.get(tid) is owner:
                owner.serve(tid, status)
            else:
                others.append((tid, status))
        self._stops.extendleft(reversed(others))
        self._wake_if_stops_are_queued()


TRACER = Tracer()
