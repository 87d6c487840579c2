"""What an injector offers for one target process and its descendants."""

import os
import signal
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress

from tailproof.faults.disk import Disk
from tailproof.faults.gate import Gate, Recorder, RoleOf
from tailproof.faults.loop import Loop


class Child(ABC):
    process: subprocess.Popen[bytes]
    gate: Gate | None = None  # without one, every call passes
    on_stdout: Callable[[bytes], None]  # for output that the injector takes before it reaches the pipe

    @abstractmethod
    def __init__(self, command: Sequence[str], loop: Loop) -> None: ...

    @staticmethod
    def new_gate(disk: Disk, role_of: RoleOf, record: Recorder) -> Gate:
        return Gate(disk, role_of, record)

    def _start(
        self, command: Sequence[str], pass_fds: Sequence[int] = (), prepare: Callable[[], None] | None = None
    ) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(
            command,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            bufsize=0,
            pass_fds=pass_fds,
            start_new_session=True,
            preexec_fn=prepare,
        )

    def attach(self, gate: Gate | None) -> None:
        self.gate = gate

    # Two equal activities, this many seconds apart and with nothing served between, mean quiet.
    QUIET_SECONDS = 0.0

    @abstractmethod
    def activity(self) -> object | None:
        """None while a thread is running. Otherwise a value that changes whenever one has run."""

    @abstractmethod
    def open_paths(self) -> list[str]: ...

    def kill(self) -> None:
        with suppress(ProcessLookupError, PermissionError):  # macOS says EPERM for a group of zombies
            os.killpg(self.process.pid, signal.SIGKILL)
        with self.process:
            pass
