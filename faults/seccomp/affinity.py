"""Pins the harness and a single-threaded target to the same CPU core, for a while.

The two alternate at every file call. Without pinning, the kernel wakes each on an idle core, which in a
virtual machine takes longer than serving the call. A target with several threads keeps all of its cores,
because one core would hide its races.
"""

import ctypes
import os
from contextlib import suppress

_THIS_THREAD = 0
_libc = ctypes.CDLL(None)


class SharedCore:
    def __init__(self) -> None:
        self.pinned_tid: int | None = None  # the target's thread that shares the core
        self._cores: dict[int, set[int]] = {}  # the former affinity of both, by thread id

    def share_with(self, tid: int) -> None:
        """Pin that thread and the calling one to the current core, unless another thread is pinned."""
        if self.pinned_tid is not None:
            return
        self.pinned_tid, core = tid, _libc.sched_getcpu()
        with suppress(OSError):  # it has just ended, or a sandbox forbids this
            cores = {each: os.sched_getaffinity(each) for each in (tid, _THIS_THREAD)}
            if core in cores[tid]:
                self._cores = cores
                for each in cores:
                    os.sched_setaffinity(each, {core})

    def restore(self) -> None:
        """Give both threads the affinity that they had before."""
        cores, self._cores, self.pinned_tid = self._cores, {}, None
        for tid, allowed in cores.items():
            with suppress(OSError):
                os.sched_setaffinity(tid, allowed)

    def restore_with_child(self, child_tid: int) -> None:
        """End the sharing, because the pinned thread has started another, which inherited the pinning."""
        if self.pinned_tid in self._cores:
            self._cores[child_tid] = self._cores[self.pinned_tid]
        self.restore()

    def forget_pinned_thread(self) -> None:
        """The pinned thread has ended. Its affinity is not restored, as its id may be another's by now."""
        self._cores = {tid: cores for tid, cores in self._cores.items() if tid != self.pinned_tid}
        self.restore()


SHARED_CORE = SharedCore()
