"""A supply of adapter processes, which are reused from scenario to scenario.

Once a process has had to be replaced during a scenario, spares are started ahead of the next need.
"""

import os
import time
from collections.abc import Sequence
from unittest import mock

from tailproof.drivers.adapter.process import AdapterProcess
from tailproof.faults.child import Child
from tailproof.faults.loop import Loop
from tailproof.faults.scratch import Scratch
from tailproof.spec.errors import NoVerdict

START_SECONDS = 15.0  # for an adapter to answer `hello`
MOST_SPARES = 2  # while kills come faster than a process starts


class Pool:
    """With `temp`, its processes get that as their temp directory."""

    process_class = AdapterProcess

    def __init__(
        self, command: Sequence[str], child_class: type[Child], loop: Loop, scratch: Scratch, temp: str = ""
    ) -> None:
        self.child_class, self.temp = child_class, temp
        self.in_use: dict[int, AdapterProcess] = {}  # by writer
        self._command, self._loop, self._scratch = command, loop, scratch
        self._spares: list[AdapterProcess] = []  # oldest first
        self._has_killed = False

    def start(self, writer: int) -> AdapterProcess:
        """Give the writer a process, and wait until that has answered `hello`."""
        process = self.in_use[writer] = self._spares.pop(0) if self._spares else self._spawn()
        while self._has_killed and len(self._spares) < (1 if process.hello else MOST_SPARES):
            self._spares.append(self._spawn())
        deadline = time.monotonic() + START_SECONDS
        while not process.hello:
            served = self._loop.turn(0.05)
            if process.has_ended(thorough=not served):
                raise NoVerdict(f"before it answered 'hello', the adapter {process.describe_exit()}")
            if time.monotonic() > deadline:
                raise process.hello_timeout(START_SECONDS)
        return process

    def _spawn(self) -> AdapterProcess:
        with mock.patch.dict(os.environ, {"TMPDIR": self.temp} if self.temp else {}):
            process = self.process_class(self._command, self.child_class, self._loop)
        self._scratch.add_process_group(process.child.process.pid)
        return process

    def kill(self, writer: int) -> None:
        if process := self.in_use.pop(writer, None):
            self._has_killed = True
            self._end(process)

    def kill_all_in_use(self) -> None:
        for writer in list(self.in_use):
            self.kill(writer)

    def close(self) -> None:
        self.kill_all_in_use()
        self.discard_spares()

    def discard_spares(self) -> None:
        while self._spares:
            self._end(self._spares.pop())

    def _end(self, process: AdapterProcess) -> None:
        process.kill()
        self._scratch.remove_process_group(process.child.process.pid)
