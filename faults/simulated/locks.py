"""`fcntl` for the in-process driver, and the `os` of one simulated process.

As in the kernel, a lock belongs to a descriptor and ends with it. Lock calls pass through the gate only
where writers take turns (`faults/turns.py`).
"""

import errno
import fcntl
import os
from collections.abc import Callable, Iterable
from typing import Any

from tailproof.faults.gate import Gate
from tailproof.faults.simulated.fakefs import FakeDisk, FaultyOs, _Attempt
from tailproof.faults.simulated.threads import Halted, Scheduler
from tailproof.faults.turns import TurnGate
from tailproof.spec.history import Call

RETRY_SECONDS = 0.01  # of simulated time, for a thread that waits for a lock


class ProcessOs(FaultyOs):
    def __init__(self, disk: FakeDisk, gate: Gate, scheduler: Scheduler, actor: int, pid: int) -> None:
        super().__init__(disk, gate, scheduler)
        self.actor, self._pid = actor, pid

    def getpid(self) -> int:
        return self._pid

    def _attempt(self, call: Call, action: Callable[[int], Any]) -> Any:
        call.actor = self.actor
        return super()._attempt(call, action)


class FakeFcntl:
    """`everyone` gives the `os` of each process that shares the disk."""

    def __init__(self, system: ProcessOs, everyone: Callable[[], Iterable[FaultyOs]]) -> None:
        self._os, self._everyone = system, everyone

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
            self._os._scheduler.block([], RETRY_SECONDS)

    def _try(self, fd: int, wanted: int, *, blocks: bool) -> None:
        system = self._os
        if not isinstance(system._gate, TurnGate):
            self._set(fd, wanted)
            return
        if system._scheduler.halted:
            raise Halted
        call = system._on_fd("unlock" if wanted == fcntl.LOCK_UN else "lock", fd)
        attempt = _Attempt(call, lambda _: self._set(fd, wanted), system._scheduler)
        call.actor, attempt.blocks = system.actor, blocks
        system._gate.enter(attempt)
        attempt.result()

    def _set(self, fd: int, wanted: int) -> None:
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
