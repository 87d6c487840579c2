"""Keeps the checker and a program of one thread on the same processor core, for a while.

The two take turns, at every file call. Left alone, the kernel wakes each on an idle
core, which in a virtual machine costs more than serving the call. A program of several threads keeps
all of its cores, or its races would be hidden.
"""

import ctypes
import os
from contextlib import suppress

_THIS_THREAD = 0
_libc = ctypes.CDLL(None)


class SharedCore:
    def __init__(self) -> None:
        self.guest: int | None = None  # the thread that shares the core
        self._cores: dict[int, set[int]] = {}  # what each of the two may use otherwise

    def share_with(self, tid: int) -> None:
        if self.guest is not None:
            return
        self.guest, core = tid, _libc.sched_getcpu()
        with suppress(OSError):  # it has just ended, or a sandbox forbids this
            cores = {each: os.sched_getaffinity(each) for each in (tid, _THIS_THREAD)}
            if core in cores[tid]:
                self._cores = cores
                for each in cores:
                    os.sched_setaffinity(each, {core})

    def part(self) -> None:
        """Both get their cores back."""
        cores, self._cores, self.guest = self._cores, {}, None
        for tid, allowed in cores.items():
            with suppress(OSError):
                os.sched_setaffinity(tid, allowed)

    def pass_on(self, heir: int) -> None:
        """The guest has started a thread or a process, which was born with only the shared core."""
        if self.guest in self._cores:
            self._cores[heir] = self._cores[self.guest]
        self.part()

    def forget_guest(self) -> None:
        """It has ended, so its id may soon be another program's."""
        self._cores = {tid: cores for tid, cores in self._cores.items() if tid != self.guest}
        self.part()


SHARED_CORE = SharedCore()
