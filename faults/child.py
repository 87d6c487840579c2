"""What an injector offers for one target process and its descendants."""

import os
import signal
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress

import psutil

from tailproof.faults.disk import Disk
from tailproof.faults.gate import Gate, Recorder, RoleOf
from tailproof.faults.loop import Loop


class Unavailable(Exception):
    """This machine cannot run the injector."""


class Child(ABC):
    process: subprocess.Popen[bytes]
    gate: Gate | None = None  # without one, every call passes
    actor = 0  # for the records of its calls
    # For output that the injector takes before it reaches the pipe.
    on_stdout: Callable[[bytes], object]
    on_stderr: Callable[[bytes], object]

    @abstractmethod
    def __init__(self, command: Sequence[str], loop: Loop) -> None: ...

    @staticmethod
    def new_gate(disk: Disk, role_of: RoleOf, record: Recorder) -> Gate:
        return Gate(disk, role_of, record)

    def _start(self, command: Sequence[str], prepare: Callable[[], None] | None = None) -> None:
        pipe = subprocess.PIPE
        process = self.process = subprocess.Popen(
            command,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            bufsize=0,
            start_new_session=True,
            preexec_fn=prepare,
        )
        assert process.stdin and process.stdout and process.stderr
        self.stdin, self.stdout, self.stderr = (
            process.stdin.fileno(),
            process.stdout.fileno(),
            process.stderr.fileno(),
        )

    def attach(self, gate: Gate | None) -> None:
        self.gate = gate

    def share_core(self) -> None:  # noqa: B027
        """Until it is detached, it may run on the checker's core alone, if that is faster."""

    def let_go(self) -> None:  # noqa: B027
        """Let every call that waits for the gate go on, unrecorded."""

    def exit_status(self) -> int | None:
        """None while it lives, and negative for a signal."""
        return self.process.poll()

    @abstractmethod
    def is_quiet(self) -> bool:
        """Whether no thread can run."""

    @abstractmethod
    def open_paths(self) -> list[str]: ...

    @abstractmethod
    def pids(self) -> set[int]:
        """Of the process and its descendants."""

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
