"""`fcntl` for the in-process target. As in the kernel, a lock belongs to a descriptor and ends with it."""

import errno
import fcntl
import os
from collections.abc import Callable, Iterable
from typing import Any

from tailproof.faults.simulated.fakefs import FaultyOs

RETRY_SECONDS = 0.01  # of simulated time, for a thread that waits for a lock


class FakeFcntl:
    """`everyone` gives the processes that share the disk, if there are several."""

    def __init__(self, system: FaultyOs, everyone: Callable[[], Iterable[FaultyOs]] | None = None) -> None:
        self._os = system
        self._everyone = everyone or (lambda: [system])

    def __getattr__(self, name: str) -> Any:
        if name.startswith("LOCK_"):
            return getattr(fcntl, name)
        raise AttributeError(f"fcntl.{name} is not simulated")

    def flock(self, fd: int, operation: int) -> None:
        while True:
            try:
                return self._try(fd, operation & ~fcntl.LOCK_NB, blocks=not operation & fcntl.LOCK_NB)
            except BlockingIOError:
                if operation & fcntl.LOCK_NB:
                    raise
            self._wait()

    def _wait(self) -> None:
        self._os._scheduler.block([], RETRY_SECONDS)

    def _try(self, fd: int, wanted: int, *, blocks: bool) -> None:
        mine = self._os._descriptor(fd)
        if wanted not in (fcntl.LOCK_SH, fcntl.LOCK_EX, fcntl.LOCK_UN):
            raise OSError(errno.EINVAL, os.strerror(errno.EINVAL))
        mine.lock = 0
        if wanted == fcntl.LOCK_UN:
            return
        for system in self._everyone():
            for other in system.descriptors.values():
                if other.lock and other.node is mine.node and fcntl.LOCK_EX in (wanted, other.lock):
                    raise OSError(errno.EAGAIN, os.strerror(errno.EAGAIN))
        mine.lock = wanted
