"""The interface of an injector for real programs: a target process with its descendants."""

import os
import signal
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

import psutil

from tailproof.faults.disk import Disk
from tailproof.faults.gate import Gate, Recorder, RoleOf
from tailproof.faults.loop import Loop


class Unavailable(Exception):
    """This machine cannot run the injector."""


class Child(ABC):
    """A target process that has been started under an injector, with pipes for stdin, stdout and stderr."""

    process: subprocess.Popen[bytes]
    gate: Gate | None = None  # without one, calls are neither faulted nor recorded
    actor = 0  # the writer's number in the history, where several share a directory
    # These receive the output that an injector intercepts before it reaches the pipes.
    on_stdout: Callable[[bytes], object]
    on_stderr: Callable[[bytes], object]

    @abstractmethod
    def __init__(self, command: Sequence[str], loop: Loop) -> None: ...

    @staticmethod
    def new_gate(disk: Disk, role_of: RoleOf, record: Recorder) -> Gate:
        """Make the kind of gate that this injector needs for a scenario."""
        return Gate(disk, role_of, record)

    def _start(
        self,
        command: Sequence[str],
        prepare: Callable[[], None] | None = None,
        environment: Mapping[str, str] | None = None,
    ) -> None:
        pipe = subprocess.PIPE
        process = self.process = subprocess.Popen(
            command,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            bufsize=0,
            start_new_session=True,
            preexec_fn=prepare,
            env=environment,
        )
        assert process.stdin and process.stdout and process.stderr
        self.stdin, self.stdout, self.stderr = (
            process.stdin.fileno(),
            process.stdout.fileno(),
            process.stderr.fileno(),
        )

    def attach(self, gate: Gate | None) -> None:
        """Send the process's file calls through this gate from now on, or through none."""
        self.gate = gate

    def rejoin_clock(self) -> None:  # noqa: B027
        """Follow the virtual clock although no gate is attached, until the next `attach` or `kill`."""

    def share_core(self) -> None:  # noqa: B027
        """Allow the process to be pinned to the harness's CPU core until its gate is detached."""

    def resume_all(self) -> None:  # noqa: B027
        """Resume every call that is waiting for the gate, without recording it."""

    def exit_status(self) -> int | None:
        """None while the process runs, and the negated number of a signal that has killed it."""
        return self.process.poll()

    @abstractmethod
    def is_quiet(self) -> bool:
        """Whether all threads are asleep or held, so that nothing happens until the next request."""

    @abstractmethod
    def open_paths(self) -> list[str]: ...

    @abstractmethod
    def pids(self) -> set[int]:
        """The ids of the process and of its descendants."""

    def resident_bytes(self) -> int:
        total = 0
        for pid in self.pids():
            with suppress(psutil.Error):  # it has just ended
                total += psutil.Process(pid).memory_info().rss
        return total

    def kill(self) -> None:
        with suppress(ProcessLookupError, PermissionError):  # macOS says EPERM for a group of zombies
            os.killpg(self.process.pid, signal.SIGKILL)
        with self.process:
            pass
