"""Receives the stops of all threads that this process traces, and hands each to its owner.

A stop can be had only from `waitpid`, which no event loop can watch, so loops watch a `Bell`.
`waitpid` is the whole process's, hence there is one tracer, however many targets there are.
"""

import os
import signal
import time
from collections import deque
from contextlib import suppress
from functools import partial
from typing import Protocol

from tailproof.faults.loop import Loop
from tailproof.faults.seccomp.bell import Bell
from tailproof.faults.seccomp.core import SHARED_CORE
from tailproof.faults.seccomp.kernel import Thread, status_number

# __WCLONE: traced threads only. The statuses of the process's other children are not ours to take.
_TRACED_ONLY = -0x80000000
_AT_RESULT = signal.SIGTRAP | 0x80
LONGEST_ROW_SECONDS = 0.005
SPIN_SECONDS = 0.0001
LONGEST_SPIN_PAUSE = 255  # in waits

Stop = tuple[int, int]  # a thread's id and its status


def _next_stop() -> Stop | None:
    try:
        stop = os.waitpid(-1, _TRACED_ONLY | os.WNOHANG)
    except ChildProcessError:
        return None
    return stop if stop[0] else None


class Owner(Protocol):
    def adopt(self, tid: int) -> None:
        """Take on a thread that one of its own has started."""

    def serve(self, tid: int, status: int) -> None:
        """One of its threads has stopped or ended."""


class Tracer:
    _bell: Bell  # while it has users

    def __init__(self) -> None:
        self.owners: dict[int, Owner] = {}  # by thread id
        self._stops: deque[Stop] = deque()  # received, and not yet served
        self._users = 0
        self._spin_pause = self._spins_to_skip = 0

    def join(self, loop: Loop) -> None:
        """Raises ValueError outside the main thread. Each `join` needs a `leave`."""
        if not self._users:
            self._bell = Bell()
        self._users += 1
        loop.readers[self._bell.fd], loop.poll = partial(self._serve_waiting, loop), partial(self._poll, loop)

    def leave(self, loop: Loop) -> None:
        self._users -= 1
        if not self._users:
            loop.forget(self._bell.fd)
            self._bell.close()

    def _serve_waiting(self, loop: Loop) -> None:
        self._bell.clear()
        self._bell.mute()
        self._serve_in_a_row(loop, may_wait=False)

    def _poll(self, loop: Loop, may_sleep: bool) -> bool:
        """Serve the stops that can be had without a signal, and say whether there were any.

        While stops follow each other closely the bell is muted. It is on again before a loop sleeps.
        """
        if not self._users or not (self._bell.muted or SHARED_CORE.guest):
            return False
        if self._serve_in_a_row(loop, may_wait=may_sleep):
            return True
        if may_sleep and self._bell.muted:
            self._bell.unmute()
            self._stops.extend(iter(_next_stop, None))
            self._ring_if_any_wait()
        return False

    def _serve_in_a_row(self, loop: Loop, *, may_wait: bool) -> bool:
        """Until none is left, a reply has come, or the loop's other work has waited long enough."""
        served, end = False, time.monotonic() + LONGEST_ROW_SECONDS
        while (
            stop := self._stops.popleft()
            if self._stops
            else _next_stop() or (may_wait and self._wait_briefly())
        ):
            if not served:
                served = True
                self._bell.mute()
            self._serve(*stop)
            if loop.postponed or time.monotonic() > end:
                break
        return served

    def _wait_briefly(self) -> Stop | None:
        if not SHARED_CORE.guest:
            return self._spin()
        os.sched_yield()  # a program that shares our core has usually run already, as soon as it was resumed
        return _next_stop()

    def _spin(self) -> Stop | None:
        """Wait briefly for a stop without sleeping, because waking an idle core takes longer than a call.

        On a busy machine the program may need this very core, so each miss doubles the number of waits
        that are left to the kernel.
        """
        if self._spins_to_skip:
            self._spins_to_skip -= 1
            return None
        deadline = time.monotonic() + SPIN_SECONDS
        while not (stop := _next_stop()) and time.monotonic() < deadline:
            pass
        self._spins_to_skip = self._spin_pause = (
            0 if stop else min(2 * self._spin_pause + 1, LONGEST_SPIN_PAUSE)
        )
        return stop

    def _ring_if_any_wait(self) -> None:
        if self._stops:
            self._bell.ring()

    def _serve(self, tid: int, status: int) -> None:
        if tid not in self.owners and os.WIFSTOPPED(status):
            self._find_owner(tid)
        if owner := self.owners.get(tid):
            owner.serve(tid, status)

    def _find_owner(self, tid: int) -> None:
        """A new thread can stop before the one that started it has told of that."""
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
        thread.resume_until_result()
        while True:
            stop = self._spin() if SHARED_CORE.guest is None else None
            tid, status = stop or os.waitpid(-1, _TRACED_ONLY)
            if tid == thread.tid and status >> 8 == _AT_RESULT:
                thread.stopped = True
                try:
                    return thread.read_result()
                except OSError:
                    return None
            self._stops.append((tid, status))
            if tid == thread.tid:
                return None

    def serve_until_gone(self, owner: Owner) -> None:
        """After a kill. Until its threads have ended, a process holds its locks."""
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
        self._ring_if_any_wait()


TRACER = Tracer()
