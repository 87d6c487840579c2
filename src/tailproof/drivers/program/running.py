"""A program that runs under an injector, with all the processes that it starts, and their output."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from tailproof.drivers.output import KEPT_BYTES, describe_status, last_lines
from tailproof.faults.child import Child
from tailproof.faults.gate import Gate
from tailproof.faults.loop import Loop
from tailproof.faults.scratch import Scratch
from tailproof.spec.errors import NoVerdict
from tailproof.spec.history import Stderr


class Program:
    def __init__(
        self, command: Sequence[str], child_class: type[Child], loop: Loop, scratch: Scratch
    ) -> None:
        try:
            child = self.child = child_class(command, loop)
        except OSError as error:
            raise NoVerdict(f"cannot run {command[0]!r}: {error.strerror}") from None
        scratch.add_process_group(child.process.pid)
        self._loop, self._scratch = loop, scratch
        self._output = b""  # the end of stdout and stderr together
        self._is_killed = False
        child.on_stdout, child.on_stderr = self._take_output, self._take_stderr
        for pipe, take in (child.stdout, self._take_output), (child.stderr, self._take_stderr):
            os.set_blocking(pipe, False)
            loop.readers[pipe] = partial(self._read, pipe, take)

    def join(self, gate: Gate, writer: int) -> None:
        """From now on, its file calls and its stderr belong to the gate's scenario."""
        self.child.actor = writer
        self.child.attach(gate)

    def _read(self, pipe: int, take: Callable[[bytes], None]) -> None:
        with suppress(BlockingIOError):
            if data := os.read(pipe, 65536):
                take(data)
            else:
                self._loop.forget(pipe)

    def _take_output(self, data: bytes) -> None:
        self._output = (self._output + data)[-KEPT_BYTES:]

    def _take_stderr(self, data: bytes) -> None:
        self._take_output(data)
        if self.child.gate:
            self.child.gate.record(Stderr(data, self.child.actor))

    def read_output(self) -> None:
        """Take what is still in the pipes, so that it is recorded before the next reply."""
        for pipe in () if self._is_killed else (self.child.stdout, self.child.stderr):
            if read := self._loop.readers.get(pipe):
                read()

    def last_output(self) -> str:
        """For the end of a message."""
        self.read_output()
        return last_lines(self._output, "its last output")

    def describe_exit(self) -> str:
        """The status of a process that it has left in the background is not known."""
        status = self.child.exit_status()
        return ("ended" if status is None else describe_status(status)) + self.last_output()

    def has_ended(self) -> bool:
        """Whether all of its processes have."""
        return self.child.exit_status() is not None and not self.child.pids()

    def is_quiet(self) -> bool:
        self._loop.run_postponed()
        return self._is_killed or self.child.is_quiet()

    def is_idle(self) -> bool:
        """Whether it is quiet because it has nothing to do, and not because the gate holds a call."""
        waiting = self.child.gate.waiting() if self.child.gate else []
        return all(attempt.call.actor != self.child.actor for attempt in waiting) and self.is_quiet()

    def after(self, seconds: float) -> Callable[[], bool]:
        """A condition that comes to hold once this much time has passed on the program's clock."""
        passed: list[bool] = []
        self._loop.call_later(seconds, lambda: passed.append(True))
        return lambda: bool(passed)

    def kill(self) -> None:
        if not self._is_killed:
            self._is_killed = True
            for pipe in self.child.stdin, self.child.stdout, self.child.stderr:
                self._loop.forget(pipe)
            self.child.kill()
            self._scratch.remove_process_group(self.child.process.pid)
