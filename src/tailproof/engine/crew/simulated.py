"""A crew in this process, on pyfakefs. Each writer has its own threads and descriptors.

They share the implementation's modules, so the stand-ins there pass each use on to the writer that runs.
"""

import itertools
import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from tailproof.engine.crew.crew import Crew, OnReply
from tailproof.faults.gate import Recorder, RoleOf
from tailproof.faults.simulated.fakefs import FakeDisk, FakeIo
from tailproof.faults.simulated.locks import PeerFcntl, PeerOs
from tailproof.faults.simulated.threads import EPOCH, Scheduler
from tailproof.faults.turns import TurnGate
from tailproof.hosts.host import Host
from tailproof.spec.history import Json

if TYPE_CHECKING:
    from tailproof.engine.simulated import SimulatedTarget


@dataclass
class _Process:
    host: Host
    scheduler: Scheduler
    os: PeerOs
    modules: dict[str, object]


class _StandIn:
    def __init__(self, module: Callable[[], object]) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Any:
        return getattr(self._module(), name)


class SimulatedCrew(Crew):
    """For one scenario."""

    disk: FakeDisk
    _running: _Process

    def __init__(self, target: "SimulatedTarget", new_host: Callable[[], Host]) -> None:
        self._target, self._new_host = target, new_host
        self._processes: dict[int, _Process] = {}
        self._pids = itertools.count(100)
        self._now = 0.0

    def begin(self, role_of: RoleOf, record: Recorder, on_reply: OnReply) -> None:
        self._target.begin(role_of, record)
        assert isinstance(self._target.disk, FakeDisk)
        self.disk, self._on_reply = self._target.disk, on_reply
        self.gate = TurnGate(self.disk, role_of, self._target.gate.record)
        for name in "os", "io", "fcntl", "threading", "time":
            self._target.swap(name, self._stand_in(name))

    def _stand_in(self, name: str) -> _StandIn:
        return _StandIn(lambda: self._running.modules[name])

    def end(self) -> None:
        for actor in list(self._processes):
            self.kill(actor)
        self._target.end()

    def start(self, actor: int) -> None:
        if actor not in self._processes:
            scheduler = Scheduler()
            system = PeerOs(self.disk, self.gate, scheduler, actor, next(self._pids))
            locks = PeerFcntl(system, lambda: [each.os for each in self._processes.values()])
            modules = {"os": system, "io": FakeIo(system), "fcntl": locks, **scheduler.modules()}
            self._processes[actor] = _Process(self._new_host(), scheduler, system, modules)

    def send(self, actor: int, request: Json) -> None:
        def answer() -> None:
            reply = process.host.handle(json.loads(text))
            if not process.scheduler.halted:
                self._on_reply(actor, json.loads(json.dumps(reply)))

        process, text = self._processes[actor], json.dumps(request)
        process.scheduler.spawn(answer, first=True)

    def run(self, timeout: float) -> bool:
        until = self._now + timeout
        for process in self._processes.values():
            self._running, process.scheduler.now = process, self._now
            if self._target.run_one(process.scheduler, until):
                self._now = process.scheduler.now
                return True
        self._now = until
        return False

    def is_quiet(self, actor: int) -> bool:
        return not self.run(0)

    def obituary(self, actor: int, *, thorough: bool) -> str | None:
        crash = self._processes[actor].scheduler.crash
        return f"a thread raised {crash!r}" if crash else None

    def kill(self, actor: int) -> None:
        self._running = self._processes.pop(actor)
        self._running.scheduler.halt()

    def now(self) -> float:
        return EPOCH + self._now

    def clock(self) -> float:
        return self._now
