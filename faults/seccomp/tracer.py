"""Receives the stops of all threads that this process traces, and hands each to its owner.

A stop can be had only from `waitpid`, which no event loop can watch. But each also raises SIGCHLD,
which Python turns into a byte on a pipe; so loops watch that pipe. `waitpid` is the whole process's,
hence there is one tracer, however many targets there are.
"""

import os
import signal
import time
from collections import deque
from contextlib import suppress
from typing import Any, Protocol

from tailproof.faults.loop import Loop
from tailproof.faults.seccomp.core import SHARED_CORE
from tailproof.faults.seccomp.kernel import Thread, status_number

# __WCLONE: traced threads only. The statuses of the process's other children are not ours to take.
_TRACED_ONLY = -0x80000000
_AT_RESULT = signal.SIGTRAP | 0x80
LONGEST_ROW_SECONDS = 0.002


class Owner(Protocol):
    def adopt(self, tid: int) -> None:
        """Take on a thread that one of its own has started."""

    def serve(self, tid: int, status: int) -> None:
        """One of its threads has stopped or ended."""


class Tracer:
    def __init__(self) -> None:
        self.owners: dict[int, Owner] = {}  # by thread id
        self._stops: deque[tuple[int, int]] = deque()  # received, and not yet served
        self._users = 0
        self._bell = self._clapper = -1  # the two ends of the pipe
        self._before: tuple[Any, int, set[int | signal.Signals]] = (None, -1, set())

    def join(self, loop: Loop) -> None:
        """Raises ValueError outside the main thread. Each `join` needs a `leave`."""
        if not self._users:
            handler = signal.signal(signal.SIGCHLD, lambda *_: None)
            signal.siginterrupt(signal.SIGCHLD, False)
            self._bell, self._clapper = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
            wakeup = signal.set_wakeup_fd(self._clapper, warn_on_full_buffer=False)
            self._before = handler, wakeup, signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGCHLD])
        self._users += 1
        loop.readers[self._bell] = self._serve_waiting

    def leave(self, loop: Loop) -> None:
        self._users -= 1
        if not self._users:
            handler, wakeup, mask = self._before
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            signal.set_wakeup_fd(wakeup)
            signal.signal(signal.SIGCHLD, handler or signal.SIG_DFL)
            loop.forget(self._bell)
            os.close(self._bell)
            os.close(self._clapper)

    def _serve_waiting(self) -> None:
        """Those that wait now or come in one short row, so that a busy program cannot hold up the loop."""
        if SHARED_CORE.guest is not None:
            self._serve_in_a_row()
        try:
            os.read(self._bell, 4096)
        except BlockingIOError:
            return
        try:
            while (stop := os.waitpid(-1, _TRACED_ONLY | os.WNOHANG))[0]:
                self._stops.append(stop)
        except ChildProcessError:
            pass
        for _ in range(len(self._stops)):
            if self._stops:
                self._serve(*self._stops.popleft())
        self._ring_if_any_wait()

    def _serve_in_a_row(self) -> None:
        """A program that shares our core runs as soon as it is resumed, so its next stop is often there.

        Taking that at once saves a signal and a turn of the loop for each call.
        """
        end = time.monotonic() + LONGEST_ROW_SECONDS
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
        try:
            while not self._stops and time.monotonic() < end:
                tid, status = os.waitpid(-1, _TRACED_ONLY | os.WNOHANG)
                if not tid:
                    break
                self._serve(tid, status)
        except ChildProcessError:
            pass
        finally:
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGCHLD])

    def _ring_if_any_wait(self) -> None:
        if self._stops:
            with suppress(BlockingIOError):
                os.write(self._clapper, b".")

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
            tid, status = os.waitpid(-1, _TRACED_ONLY)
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
