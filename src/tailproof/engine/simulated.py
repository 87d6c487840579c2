"""The in-process target: a reference on pyfakefs, with simulated threads and time.

For the length of a scenario, the globals `os`, `io`, `fcntl`, `threading` and `time` of the
implementation's modules are swapped for stand-ins. So the reference needs no seams for testing.
"""

import json
import logging
import sys
from collections.abc import Callable
from functools import partial
from types import ModuleType

from greenlet import getcurrent

from tailproof.engine.crew.simulated import SimulatedCrew
from tailproof.engine.target import Gone, Hello, Stuck, Target
from tailproof.faults.gate import Gate, Recorder, RoleOf
from tailproof.faults.simulated.fakefs import FakeDisk, FakeIo, FaultyOs
from tailproof.faults.simulated.locks import FakeFcntl
from tailproof.faults.simulated.threads import EPOCH, Scheduler
from tailproof.hosts import references
from tailproof.spec.history import Json, Record


class _CheckerError(BaseException):
    """Carries an error of the checker out through the implementation, which must not get the blame."""


def _record_safely(record: Recorder, what: Record) -> None:
    try:
        record(what)
    except Exception as error:
        if getcurrent().parent:
            raise _CheckerError(error) from None
        raise


class SimulatedTarget(Target):
    injector = "simulated"

    def __init__(self, profile: str, package: str | None = None) -> None:
        self._package = package or references.home(profile)
        self._new_host = partial(references.host, profile, self._package)
        self.host = self._new_host()
        hello = self.host.hello
        self.hello = Hello(hello["name"], profile, frozenset(hello["features"]), hello.get("declares", {}))
        self.scheduler = Scheduler()
        self._modules = [
            module for name, module in sys.modules.items() if references.is_part_of(self._package, name)
        ]
        self._swapped: list[tuple[ModuleType, str, object]] = []

    def begin(self, role_of: RoleOf, record: Recorder) -> None:
        logging.getLogger(self._package).setLevel(logging.CRITICAL)  # warnings about faults that we cause
        self.scheduler = Scheduler()
        self.disk = disk = FakeDisk()
        self.gate = Gate(disk, role_of, partial(_record_safely, record))
        self._os = FaultyOs(disk, self.gate, self.scheduler)
        for name, stand_in in {
            "os": self._os,
            "io": FakeIo(self._os),
            "fcntl": FakeFcntl(self._os),
            "_writers": set(),  # a real exit or fork must not reach simulated writers
            **self.scheduler.modules(),
        }.items():
            self.swap(name, stand_in)

    def crew(self) -> SimulatedCrew:
        return SimulatedCrew(self, self._new_host)

    def swap(self, name: str, stand_in: object) -> None:
        """Until the scenario ends, replace a global in each module of the implementation that has it."""
        for module in self._modules:
            if name in vars(module):
                self._swapped.append((module, name, vars(module)[name]))
                setattr(module, name, stand_in)

    def end(self) -> None:
        self.kill()
        logging.getLogger(self._package).setLevel(logging.NOTSET)
        while self._swapped:
            setattr(*self._swapped.pop())

    def _send(self, request: Json) -> None:
        def answer() -> None:
            reply = self.host.handle(json.loads(text))
            if not self.scheduler.halted:
                self._received(json.loads(json.dumps(reply)))

        text = json.dumps(request)  # as on a pipe, so that the two sides share no object
        self.scheduler.spawn(answer, first=True)

    def _run(self, seconds: float, until: Callable[[], object], limit: float = 0) -> None:
        """Let `seconds` pass. Threads that never block get `limit` seconds more."""
        end = self.scheduler.now + seconds
        while not until() and self.scheduler.now <= end + limit:
            if not self.gate.kill_due and not self.run_one(self.scheduler, end):
                self.scheduler.now = max(self.scheduler.now, end)
                return
            if self.gate.kill_due or self.scheduler.crash:
                how = None if self.gate.kill_due else f"a thread raised {self.scheduler.crash!r}"
                self.kill()
                raise Gone(how)

    @staticmethod
    def run_one(scheduler: Scheduler, until: float) -> bool:
        try:
            return scheduler.run_one(until)
        except _CheckerError as carried:
            raise carried.args[0] from None

    def await_reply(self, patience: float, grace: float) -> bool:
        self._run(0, lambda: not self.pending, patience)
        if self.pending and not self.gate.held:
            self._run(patience, lambda: not self.pending or self.gate.held)
        if self.pending and self.gate.held:
            self._run(grace, lambda: not self.pending, patience)
        elif self.pending:
            raise Stuck(patience)
        return not self.pending

    def settle(self, patience: float) -> bool:
        end = self.scheduler.now + patience
        self._run(0, lambda: False, patience)
        return self.scheduler.now <= end

    def pause(self, seconds: float, until: Callable[[], object] = lambda: False) -> None:
        self._run(seconds, until, limit=0.1)

    def now(self) -> float:
        return EPOCH + self.scheduler.now

    def descriptors(self) -> list[str]:
        return [self.disk.name_of(each.inode) or "(deleted)" for each in self._os.descriptors.values()]

    def kill(self) -> None:
        self.scheduler.halt()
        self._os.descriptors.clear()
        self.gate.process_gone()
        self.host, self.pending = self._new_host(), None

    def close(self) -> None:
        pass
