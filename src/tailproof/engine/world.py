"""The world that writers run in: real files, the gate, the event loop, and a supply of processes.

A world lasts for a whole check, and has a new disk and gate for each scenario. It knows nothing of
requests. Once a process has had to be replaced during a scenario, spares are kept warm.
"""

import shutil
import time
from collections.abc import Sequence

from tailproof.engine.writer import Writer
from tailproof.faults.child import Child, Unavailable
from tailproof.faults.disk import Disk
from tailproof.faults.gate import Gate, Recorder, RoleOf
from tailproof.faults.loop import Loop
from tailproof.faults.portable import PortableChild
from tailproof.faults.scratch import Scratch
from tailproof.faults.seccomp.probe import probe
from tailproof.faults.seccomp.supervisor import SeccompChild
from tailproof.spec.errors import NoVerdict

START_SECONDS = 15.0  # for an adapter to answer `hello`
MOST_SPARES = 2  # while kills come faster than a process starts


class World:
    disk: Disk
    gate: Gate

    def __init__(self, command: Sequence[str], injector: str) -> None:
        self.command = command
        self.loop = Loop()  # a collector may add its sockets
        self.scratch = Scratch()
        self.injector = injector
        self.notice: str | None = None  # why the portable injector was chosen
        self.in_scenario = False
        self._writers: list[Writer] = []  # all that live
        self._spares: list[Writer] = []  # oldest first

    def choose_injector(self) -> None:
        if self.injector == "portable":
            return
        try:
            probe(self.scratch.new_root())
        except Unavailable as reason:
            if self.injector == "seccomp":
                raise NoVerdict(f"the seccomp injector cannot run here: {reason}") from None
            self.notice = (
                f"Using the portable injector, which has fewer faults. Seccomp cannot run: {reason}."
            )
            self.injector = "portable"
        else:
            self.injector = "seccomp"

    @property
    def _child_class(self) -> type[Child]:
        return PortableChild if self.injector == "portable" else SeccompChild

    # Scenarios.

    def begin(self, role_of: RoleOf, record: Recorder) -> None:
        self.disk = Disk(self.scratch.new_root())
        self.gate = self._child_class.new_gate(self.disk, role_of, record)
        self.in_scenario = True

    def confirm_history(self) -> None:
        """Raises NoVerdict if something happened to the logs that the history does not have."""
        if self.injector == "portable":
            if self.disk.is_full():
                raise self.disk.full()
            return
        for name in sorted(self.disk.look_for_unseen_changes()):
            if not name.startswith("../") and self.gate.role_of(name):
                raise NoVerdict(
                    f"{name} was changed by means that the checker cannot watch or fault, such as a memory"
                    " map, or a process that the adapter did not start; try --injector portable"
                )

    def end(self) -> None:
        self.in_scenario = False
        shutil.rmtree(self.disk.root, ignore_errors=True)

    # Processes.

    def new_writer(self) -> Writer:
        """A process that has answered `hello`."""
        writer = self._spares.pop(0) if self._spares else self._spawn()
        while self.in_scenario and len(self._spares) < (1 if writer.hello else MOST_SPARES):
            self._spares.append(self._spawn())
        deadline = time.monotonic() + START_SECONDS
        while not writer.hello:
            served = self.loop.turn(0.05)
            if writer.has_ended(thorough=not served):
                raise NoVerdict(f"before it answered 'hello', the adapter {writer.obituary()}")
            if time.monotonic() > deadline:
                raise writer.silence(START_SECONDS)
        return writer

    def _spawn(self) -> Writer:
        writer = Writer(self.command, self._child_class, self.loop)
        self._writers.append(writer)
        self.scratch.guard(writer.child.process.pid)
        return writer

    def kill(self, writer: Writer) -> None:
        self._writers.remove(writer)
        writer.kill()
        self.scratch.unguard(writer.child.process.pid)

    def close(self) -> None:
        for writer in list(self._writers):
            self.kill(writer)
        self.scratch.close()
