"""A crew of adapter processes, which stay warm from scenario to scenario.

They live in a world of their own, as only they are stopped at lock calls. They also have a temp
directory of their own, so that a lock file there is shared with no other check and can be cleared away.
"""

import os
import shutil
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from tailproof.engine.crew.crew import Crew, OnReply
from tailproof.engine.world import World
from tailproof.engine.writer import Writer
from tailproof.faults.child import Child
from tailproof.faults.gate import Recorder, RoleOf
from tailproof.faults.seccomp.locks import TurnTakingChild
from tailproof.faults.turns import TurnGate
from tailproof.spec.history import Json, Stderr


class _World(World):
    def __init__(self, command: Sequence[str]) -> None:
        super().__init__(command, "seccomp")
        self.temp = self.scratch.new_root()

    def _spawn(self) -> Writer:
        ours, os.environ["TMPDIR"] = os.environ.get("TMPDIR"), self.temp
        try:
            return super()._spawn()
        finally:
            if ours is None:
                del os.environ["TMPDIR"]
            else:
                os.environ["TMPDIR"] = ours

    @property
    def _child_class(self) -> type[Child]:
        return TurnTakingChild


class ProcessCrew(Crew):
    def __init__(self, command: Sequence[str]) -> None:
        self._world = _World(command)
        self._writers: dict[int, Writer] = {}
        self._watched: set[int] = set()
        self._killed: set[int] = set()  # in this scenario

    def begin(self, role_of: RoleOf, record: Recorder, on_reply: OnReply) -> None:
        self._world.begin(role_of, record)
        assert isinstance(self._world.gate, TurnGate)
        self.disk, self.gate, self._on_reply = self._world.disk, self._world.gate, on_reply

    def end(self) -> None:
        while self._watched:
            self._writers[self._watched.pop()].look_away()
        for path, actor in self.gate.claims.items():
            if actor in self._killed and path.startswith(self._world.temp + "/"):
                with suppress(OSError):
                    (shutil.rmtree if os.path.isdir(path) else os.unlink)(path)
        self._killed.clear()
        self._world.end()

    def start(self, actor: int) -> None:
        if actor in self._watched:
            return
        if actor not in self._writers:
            self._writers[actor] = self._world.new_writer()
        writer = self._writers[actor]
        writer.child.actor = actor
        writer.watch(
            self.gate, partial(self._on_reply, actor), lambda data: self.gate.record(Stderr(data, actor))
        )
        self._watched.add(actor)

    def send(self, actor: int, request: Json) -> None:
        self._writers[actor].send(request)

    def run(self, timeout: float) -> bool:
        return self._world.loop.turn(timeout)

    def is_quiet(self, actor: int) -> bool:
        return self._writers[actor].child.is_quiet() and not self.run(0)

    def obituary(self, actor: int, *, thorough: bool) -> str | None:
        writer = self._writers[actor]
        return "it " + writer.obituary() if writer.has_ended(thorough=thorough) else None

    def kill(self, actor: int) -> None:
        self._world.kill(self._writers.pop(actor))
        self._watched.discard(actor)
        self._killed.add(actor)

    def kill_all(self) -> None:
        """Between scenarios, so that the next gets processes that no earlier one has affected."""
        while self._writers:
            self._world.kill(self._writers.popitem()[1])

    def now(self) -> float:
        return time.time()

    def clock(self) -> float:
        return time.monotonic()

    def confirm_history(self) -> None:
        self._world.confirm_history()

    def close(self) -> None:
        self._world.close()
