"""The portable injector, for machines where the seccomp injector cannot run.

It sees no file calls, so it ignores faults that are aimed at one call, and sets real obstacles instead. It
can make the log directory read-only, kill the target between steps and, on Linux, limit the size of the
target's files, which shortens and fails writes.
"""

import ctypes
import os
import resource
import signal
import sys
import time
from collections.abc import Sequence
from contextlib import suppress

import psutil

from tailproof.faults.child import Child
from tailproof.faults.disk import Disk
from tailproof.faults.gate import Gate, Recorder, RoleOf
from tailproof.faults.loop import Loop
from tailproof.faults.proc import proc_text, state_in
from tailproof.spec.history import Hindered
from tailproof.spec.steps.common import Fault, Hold

PR_CAPBSET_DROP = 24
CAP_DAC_OVERRIDE = 1

# Only Linux tells whether a thread is asleep. macOS reports every live process as running.
KNOWS_THREAD_STATES = sys.platform == "linux"
QUIET_SECONDS = 0.003  # between the two samples of `is_quiet`
QUIET_SECONDS_WITHOUT_STATES = 0.03  # long enough for a runnable thread to get a core


def _prepare() -> None:
    """Runs in the new process, just before it executes the target."""
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    if os.geteuid() == 0 and sys.platform == "linux":  # root would ignore a read-only directory
        ctypes.CDLL(None).prctl(PR_CAPBSET_DROP, *map(ctypes.c_ulong, (CAP_DAC_OVERRIDE, 0, 0, 0)))


class PortableGate(Gate):
    """Turns a scenario's faults into real obstacles. No call ever passes through it."""

    child: "PortableChild | None" = None
    _size_limit: int | None = None

    def arm(self, step: Fault | Hold) -> None:
        if (
            isinstance(step, Hold)
            or step.ends_process
            or not (step.effect == "short" or step.call == "write")
        ):
            return
        if hasattr(resource, "prlimit"):
            sizes = [file.size for name, file in self.disk.scan().items() if self.role_of(name) == "log"]
            self._size_limit = max(sizes, default=0) + (abs(step.keep or 9) if step.effect == "short" else 0)
            self.apply_limit()
            self.record(Hindered("size-limit"))

    def apply_limit(self) -> None:
        if self.child and hasattr(resource, "prlimit"):
            hard = resource.getrlimit(resource.RLIMIT_FSIZE)[1]
            limit = hard if self._size_limit is None else self._size_limit
            for process in self.child.process_tree():
                with suppress(OSError):
                    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (limit, hard))

    def bytes_written(self) -> int:
        """A lower bound, since only the present sizes of the files are known."""
        return sum(file.size for file in self.disk.scan().values())

    def make_read_only(self) -> None:
        self.disk.make_dir()
        os.chmod(self.disk.dir, 0o555)
        self.disk.locked = True
        self.record(Hindered("read-only"))

    def heal(self) -> None:
        self.remove_obstacles()
        super().heal()

    def remove_obstacles(self) -> None:
        if self._size_limit is not None:
            self._size_limit = None
            self.apply_limit()
        if self.disk.locked:
            os.chmod(self.disk.dir, 0o755)
            self.disk.locked = False


class PortableChild(Child):
    def __init__(self, command: Sequence[str], loop: Loop) -> None:
        self._start(command, prepare=_prepare)

    @staticmethod
    def new_gate(disk: Disk, role_of: RoleOf, record: Recorder) -> Gate:
        return PortableGate(disk, role_of, record)

    def attach(self, gate: Gate | None) -> None:
        if isinstance(self.gate, PortableGate):
            self.gate.remove_obstacles()
        super().attach(gate)
        if isinstance(gate, PortableGate):
            gate.child = self
            gate.apply_limit()

    def process_tree(self) -> list[psutil.Process]:
        try:
            parent = psutil.Process(self.process.pid)
            return [parent, *parent.children(recursive=True)]
        except psutil.Error:
            return []

    def pids(self) -> set[int]:
        return {process.pid for process in self.process_tree()}

    def is_quiet(self) -> bool:
        """Whether no thread is busy, and none has run between two samples."""
        first = self._activity()
        if first is None:
            return False
        time.sleep(QUIET_SECONDS if KNOWS_THREAD_STATES else QUIET_SECONDS_WITHOUT_STATES)
        return first == self._activity()

    def _activity(self) -> object | None:
        """A value that changes whenever a thread has run, or None while one is known to be busy."""
        try:
            process_tree = self.process_tree()
            if not KNOWS_THREAD_STATES:
                return [(process.cpu_times(), process.num_ctx_switches()) for process in process_tree]
            ids = [thread.id for process in process_tree for thread in process.threads()]
            if any(state_in(proc_text(f"/proc/{id}/task/{id}/stat")) in b"RD" for id in ids):
                return None
            return [psutil.Process(id).num_ctx_switches() for id in ids]
        except (psutil.Error, OSError, ValueError):
            return None

    def open_paths(self) -> list[str]:
        paths: list[str] = []
        for process in self.process_tree():
            with suppress(psutil.Error):
                paths += [file.path for file in process.open_files()]
        return paths

    def kill(self) -> None:
        for process in self.process_tree():  # some may have left the process group
            with suppress(psutil.Error):
                process.kill()
        super().kill()
