"""Drives a reference inside the checker's own process, on pyfakefs, with simulated threads and time.

For the length of a scenario, the globals `os`, `io`, `fcntl`, `threading` and `time` of the implementation's
modules are replaced by stand-ins, so the reference needs no seams for testing. Each writer has threads and
descriptors of its own. All share the modules, so the stand-ins are exchanged whenever another writer runs.
"""

import gc
import itertools
import json
import logging
import os
import sys
import time
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from types import ModuleType

from greenlet import getcurrent

from tailproof.engine.driver import Driver, Hello, OnReply
from tailproof.faults.collector.simulated import SimulatedNetwork
from tailproof.faults.crash import CrashState
from tailproof.faults.gate import Gate, Recorder, RoleOf
from tailproof.faults.simulated.fakefs import FakeDisk, FakeIo
from tailproof.faults.simulated.locks import FakeFcntl, ProcessOs
from tailproof.faults.simulated.threads import Scheduler
from tailproof.faults.turns import TurnGate
from tailproof.hosts import references
from tailproof.hosts.host import Host
from tailproof.spec.history import Json, Record


class _CheckerError(BaseException):
    """Carries an error of the checker out through the implementation, which must not get the blame."""


def _record_safely(record: Recorder, what: Record) -> None:
    try:
        record(what)
    except Exception as error:
        if getcurrent().parent:  # in one of the implementation's threads
            raise _CheckerError(error) from None
        raise


def _set_variable(name: str, value: str | None) -> None:
    if value is None:
        del os.environ[name]
    else:
        os.environ[name] = value


@dataclass
class _Process:
    host: Host
    scheduler: Scheduler
    os: ProcessOs
    stand_ins: dict[str, object]  # by the name of the global that each replaces


class InProcessDriver(Driver):
    injector = "simulated"
    busy_factor = 2  # simulated time does not depend on the machine
    disk: FakeDisk

    def __init__(self, profile: str, package: str | None = None) -> None:
        self._package = package or references.home(profile)
        self._new_host = partial(references.host, profile, self._package)
        hello = self._new_host().hello
        self.hello = Hello(hello["name"], profile, frozenset(hello["features"]), hello.get("declares", {}))
        prefix = references.module_prefix(self._package)
        self._modules = [module for name, module in sys.modules.items() if name.startswith(prefix)]
        self._originals: dict[tuple[ModuleType, str], object] = {}
        self._undo = ExitStack()  # for the time zone, which is that of the checker's own process
        logging.getLogger(self._package).setLevel(logging.CRITICAL)  # warnings about faults that we cause

    # Scenarios.

    def begin(self, role_of: RoleOf, record: Recorder, on_reply: OnReply, *, shared: bool) -> None:
        # The finalizer of an earlier scenario's writer would make its file calls in this one, at any moment.
        self._collects_garbage = gc.isenabled()
        gc.disable()
        self.disk, self._on_reply = FakeDisk(self.now), on_reply
        self.gate = (TurnGate if shared else Gate)(self.disk, role_of, partial(_record_safely, record))
        self._schedulers = {0: Scheduler()}  # by writer; one outlives a kill, as the network refers to it
        self._processes: dict[int, _Process] = {}
        self._running: _Process | None = None
        self._pids = itertools.count(100) if shared else itertools.repeat(os.getpid())
        self._now = self._epoch = 0.0
        self._replace_global("_writers", set())  # a real exit or fork must not reach simulated writers

    def end(self) -> None:
        for writer in list(self._processes):
            self.kill(writer)
        while self._originals:
            (module, name), original = self._originals.popitem()
            setattr(module, name, original)
        self._undo.close()
        if self._collects_garbage:
            gc.enable()

    def close(self) -> None:
        logging.getLogger(self._package).setLevel(logging.NOTSET)

    def _replace_global(self, name: str, stand_in: object) -> None:
        """Replace the global in each module of the implementation that has it, until the scenario ends."""
        for module in self._modules:
            if name in vars(module):
                self._originals.setdefault((module, name), vars(module)[name])
                setattr(module, name, stand_in)

    def _switch_to(self, process: _Process) -> None:
        if process is not self._running:
            self._running = process
            for name, stand_in in process.stand_ins.items():
                self._replace_global(name, stand_in)

    # Writers.

    def start(self, writer: int) -> None:
        if writer not in self._processes:
            scheduler = self._schedulers.setdefault(writer, Scheduler())
            system = ProcessOs(self.disk, self.gate, scheduler, writer, next(self._pids))
            locks = FakeFcntl(system, lambda: [each.os for each in self._processes.values()])
            stand_ins = {"os": system, "io": FakeIo(system), "fcntl": locks}
            stand_ins |= scheduler.modules(lambda: self._epoch)
            self._processes[writer] = _Process(self._new_host(), scheduler, system, stand_ins)

    def send(self, writer: int, request: Json) -> None:
        def answer() -> None:
            reply = process.host.handle(json.loads(text))
            if not process.scheduler.halted:
                self._on_reply(writer, json.loads(json.dumps(reply)))

        process = self._processes[writer]
        text = json.dumps(request)  # as on a pipe, so that the two sides share no object
        process.scheduler.spawn(answer, first=True)

    def serve(self, timeout: float) -> bool:
        """Run one thread until it blocks, or else one timer. If there is neither, the time passes at once."""
        until = self._now + timeout
        for process in self._processes.values():
            if process.scheduler.has_work(until):
                self._switch_to(process)
                process.scheduler.now = self._now
                try:
                    return process.scheduler.run_one(until)
                except _CheckerError as carried:
                    raise carried.args[0] from None
                finally:
                    self._now = process.scheduler.now
        self._now = self._schedulers[0].now = until  # the network sets its timers by that scheduler
        return False

    def is_asleep(self, writer: int) -> bool:
        return True  # threads run only within `serve`

    def cause_of_exit(self, writer: int, *, thorough: bool) -> str | None:
        crash = self._processes[writer].scheduler.crash if writer in self._processes else None
        return f"a thread raised {crash!r}" if crash else None

    def descriptors(self, writer: int) -> list[str]:
        opened = self._processes[writer].os.descriptors.values() if writer in self._processes else ()
        return [self.disk.name_of(each.inode) or "(deleted)" for each in opened]

    def kill(self, writer: int) -> None:
        if process := self._processes.pop(writer, None):
            self._switch_to(process)
            process.scheduler.halt()

    def restore(self, state: CrashState) -> None:
        state.restore(self.disk, self.disk.root)

    # Time and the network.

    def now(self) -> float:
        return self._epoch + self.monotonic()

    def monotonic(self) -> float:
        """The simulated time. A thread that is running may have advanced its scheduler's clock."""
        return max(self._now, self._running.scheduler.now) if self._running else self._now

    def set_clock(self, seconds: float) -> None:
        self._epoch = seconds - self.monotonic()

    def set_zone(self, zone: str) -> None:
        if time.tzname != (zone, zone):  # they are equal only in UTC, where most scenarios begin
            self._undo.callback(time.tzset)
            self._undo.callback(_set_variable, "TZ", os.environ.get("TZ"))
            _set_variable("TZ", zone)
            time.tzset()

    def all_are_asleep(self) -> bool:
        return True  # threads run only within `serve`

    def next_timer(self, least_tick: float) -> float | None:
        times = (process.scheduler.next_timer() for process in self._processes.values())
        return min((due - self._now for due in times if due is not None), default=None)

    def advance(self, seconds: float) -> None:
        self._now = self._schedulers[0].now = self.monotonic() + seconds

    def network(self) -> SimulatedNetwork:
        network = SimulatedNetwork(self._schedulers[0])
        self._replace_global("socket", network)
        return network
