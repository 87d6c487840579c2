"""Lock calls, for writers that take turns (`faults/turns.py`). No other program is stopped at them.

`flock` and the locking commands of `fcntl` count on any file. Within the scratch directory, a lock
file is made and removed by calls that are seen anyway. In a temp directory, making a name exclusively
counts as a lock, and removing that name as an unlock.
"""

import fcntl
import os
import sys
from collections.abc import Callable

from tailproof.faults.disk import Disk
from tailproof.faults.gate import Gate, Recorder, RoleOf
from tailproof.faults.seccomp.decoding import Decoder
from tailproof.faults.seccomp.paths import DELETED, c_int
from tailproof.faults.seccomp.stopped_calls import NotInScratch, StoppedCall
from tailproof.faults.seccomp.supervisor import SeccompChild
from tailproof.faults.seccomp.syscalls import LOCK_COMMANDS
from tailproof.faults.seccomp.thread import Thread
from tailproof.faults.turns import TurnGate, is_refusal
from tailproof.spec.history import Call, CallKind

TEMP_DIRECTORIES = ("/tmp/", "/var/tmp/", "/var/lock/", "/run/", "/dev/shm/")
_EXCLUSIVE = os.O_CREAT | os.O_EXCL
_AS_MKSTEMP = os.O_RDWR | os.O_NOFOLLOW


def _outside(kind: CallKind, path: str) -> Call:
    return Call(kind, "../elsewhere/" + os.path.basename(path.removesuffix(DELETED)))


class Lock(StoppedCall):
    """`at_once` is the second argument with which a blocking call would not wait."""

    def __init__(self, call: Call, thread: Thread, disk: Disk, at_once: int | None) -> None:
        super().__init__(call, thread, disk)
        self._at_once, self.blocks = at_once, at_once is not None

    def perform(self, length: int) -> None:
        if self._at_once is None:
            self._carry_out()
            return
        self.thread.set_argument(1, self._at_once)
        self._carry_out()
        self.thread.set_argument(1, self.thread.arguments[1])
        if is_refusal(self.call):
            self.thread.repeat_call()


class Claim(StoppedCall):
    """Makes or removes a name in a temp directory."""

    def __init__(self, call: Call, thread: Thread, gate: TurnGate, path: str) -> None:
        super().__init__(call, thread, gate.disk)
        self._claims, self._path = gate.claims, path

    def perform(self, length: int) -> None:
        if self._carry_out() is not None:
            self._claims[self._path] = self.call.actor


class LockDecoder(Decoder):
    gate: TurnGate

    def flock(self, fd: int, operation: int, *_: int) -> StoppedCall:
        if operation & fcntl.LOCK_UN:
            return self._on_fd("unlock", fd, None)
        return self._on_fd("lock", fd, None if operation & fcntl.LOCK_NB else operation | fcntl.LOCK_NB)

    def fcntl(self, fd: int, command: int, address: int, *_: int) -> StoppedCall:
        at_once = LOCK_COMMANDS.get(c_int(command))
        if at_once is None:  # from a filter of the program's own
            raise NotInScratch
        if int.from_bytes(self.thread.memory(address, 2), sys.byteorder) == fcntl.F_UNLCK:
            return self._on_fd("unlock", fd, None)
        return self._on_fd("lock", fd, None if at_once == c_int(command) else at_once)

    def _on_fd(self, kind: CallKind, fd: int, at_once: int | None) -> StoppedCall:
        try:
            call = self.lookup.on_fd(kind, fd)
        except NotInScratch:
            call = _outside(kind, os.readlink(self.thread.fd_path(c_int(fd))))
        return Lock(call, self.thread, self.disk, at_once)

    def openat(self, at: int, address: int, flags: int, *_: int) -> StoppedCall:
        # A temp file is no lock. Runtimes make one on first use, which a warm process would not repeat.
        if flags & _EXCLUSIVE != _EXCLUSIVE or flags & _AS_MKSTEMP == _AS_MKSTEMP:
            return super().openat(at, address, flags)
        return self._or_claim("lock", at, address, lambda: Decoder.openat(self, at, address, flags))

    def mkdirat(self, at: int, address: int, *_: int) -> StoppedCall:
        return self._or_claim("lock", at, address, lambda: Decoder.mkdirat(self, at, address))

    def symlinkat(self, content: int, at: int, address: int, *_: int) -> StoppedCall:
        return self._or_claim("lock", at, address, lambda: Decoder.symlinkat(self, content, at, address))

    def linkat(self, at: int, address: int, target_at: int, target: int, flags: int, *_: int) -> StoppedCall:
        return self._or_claim(
            "lock", target_at, target, lambda: Decoder.linkat(self, at, address, target_at, target, flags)
        )

    def unlinkat(self, at: int, address: int, *_: int) -> StoppedCall:
        return self._or_claim("unlock", at, address, lambda: Decoder.unlinkat(self, at, address))

    def _or_claim(
        self, kind: CallKind, at: int, address: int, inside: Callable[[], StoppedCall]
    ) -> StoppedCall:
        try:
            return inside()
        except (NotInScratch, FileNotFoundError):
            path = self.lookup.resolve(at, self.thread.string(address))
        scratch = os.path.dirname(self.disk.root) + "/"  # it has the writers' own temp directory
        in_temp = path.startswith((scratch, *TEMP_DIRECTORIES)) and "/__pycache__" not in path
        if not (in_temp if kind == "lock" else path in self.gate.claims):
            raise NotInScratch
        return Claim(_outside(kind, path), self.thread, self.gate, path)


class TurnTakingChild(SeccompChild):
    decoder = LockDecoder

    @staticmethod
    def new_gate(disk: Disk, role_of: RoleOf, record: Recorder) -> Gate:
        return TurnGate(disk, role_of, record)
