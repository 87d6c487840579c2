"""The base of the drivers for unmodified programs, which do not speak the adapter protocol.

The driver answers the engine's requests itself. `open` starts the program and `close` ends it, so each
instance is a process of its own, and every kill is real. A subclass of `Instance` says how one kind of
program is started, given records and stopped.
"""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from tailproof.drivers.processes import ProcessDriver
from tailproof.drivers.program.instance import Condition, Failed, Instance, Work
from tailproof.drivers.program.running import Program
from tailproof.engine.driver import EncodedEvents, OnReply
from tailproof.faults.gate import Recorder, RoleOf
from tailproof.faults.seccomp.locks import TurnTakingChild
from tailproof.spec.history import Json

POLL_SECONDS = 0.0003  # while a request waits: no event tells that a process has gone to sleep


@dataclass
class _Answering:
    """A request that awaits its reply."""

    work: Work
    reply: Json
    can_go_on: Condition = lambda: True


class ProgramDriver(ProcessDriver):
    def __init__(self, injector: str) -> None:
        self._instances: dict[int, Instance] = {}  # by writer
        self._answering: dict[int, _Answering] = {}
        super().__init__(injector)

    @abstractmethod
    def _new_instance(self, writer: int, directory: str, config: Json) -> Instance:
        """Start the program with `_run`. Raises ValueError if it cannot be given this config."""

    def _run(self, command: Sequence[str], writer: int) -> Program:
        child_class = TurnTakingChild if self._shared else self._child_class
        program = Program(command, child_class, self._loop, self._scratch)
        program.join(self.gate, writer)
        return program

    # Scenarios.

    def begin(self, role_of: RoleOf, record: Recorder, on_reply: OnReply, *, shared: bool) -> None:
        self._begin_scenario()
        self.gate = (TurnTakingChild if shared else self._child_class).new_gate(self.disk, role_of, record)
        self._on_reply, self._shared = on_reply, shared

    def end(self) -> None:
        self.discard_processes()
        super().end()

    def close(self) -> None:
        self.discard_processes()
        super().close()

    # Requests.

    def start(self, writer: int) -> None:
        """There is no process until `open`."""

    def send(self, writer: int, request: Json) -> None:
        reply: Json = {"ok": True}
        self._answering[writer] = _Answering(self._work_for(writer, request, reply), reply)

    def _work_for(self, writer: int, request: Json, reply: Json) -> Work:
        """Carries out the request, and changes `reply` to fit."""
        op, instance = request["op"], self._instances.get(writer)
        try:
            if op == "open":
                self._end_instance(writer)
                try:
                    instance = self._new_instance(writer, request["dir"], request["config"])
                except ValueError:
                    reply |= {"ok": False, "refused": "invalid_config"}
                    return
                self._instances[writer] = instance
                yield from instance.open()
            elif op == "stats":
                reply["stats"] = {"errors": instance.errors() if instance else 0}
            elif op == "emit" and instance:
                events = request["events"]
                yield from instance.emit(events.decoded() if isinstance(events, EncodedEvents) else events)
            elif op in ("flush", "reopen", "close") and instance:
                yield from getattr(instance, op)()
            else:
                reply |= {"ok": False, "refused": "unsupported"}
        except Failed as failure:
            reply |= {"ok": False, "threw": str(failure)}

    def serve(self, timeout: float) -> bool:
        if self._go_on():
            return True
        served = super().serve(min(timeout, POLL_SECONDS) if self._answering else timeout)
        return self._go_on() or served

    def _go_on(self) -> bool:
        """Take each request as far as it can go. False if none could go on."""
        went_on = False
        for writer, answering in list(self._answering.items()):
            while not self.gate.kill_due and answering.can_go_on():
                went_on = True
                self.gate.note_progress()  # even if no write succeeds
                if not (condition := next(answering.work, None)):
                    del self._answering[writer]
                    self._on_reply(writer, answering.reply)
                    break
                answering.can_go_on = condition
        return went_on

    # The programs' state.

    def is_asleep(self, writer: int) -> bool:
        instance, answering = self._instances.get(writer), self._answering.get(writer)
        return (not instance or instance.is_asleep()) and not (answering and answering.can_go_on())

    def all_are_asleep(self) -> bool:
        """The clock must not jump while a record is on its way."""
        return all(map(self.is_asleep, self._instances)) and super().all_are_asleep()

    def cause_of_exit(self, writer: int, *, thorough: bool) -> str | None:
        instance = self._instances.get(writer)
        return instance.cause_of_death() if instance else None

    def descriptors(self, writer: int) -> list[str]:
        instance = self._instances.get(writer)
        return self._files_open_in(instance.program.child) if instance else []

    def resident_bytes(self, writer: int) -> int:
        return self._instances[writer].program.child.resident_bytes()

    # Kills.

    @property
    def kills_cheaply(self) -> bool:
        return False

    def kill(self, writer: int) -> None:
        self._answering.pop(writer, None)
        self._end_instance(writer)

    def _end_instance(self, writer: int) -> None:
        if instance := self._instances.pop(writer, None):
            instance.kill()

    def discard_processes(self) -> None:
        for writer in {*self._instances, *self._answering}:
            self.kill(writer)
