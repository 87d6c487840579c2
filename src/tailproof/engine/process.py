"""The target behind the adapter protocol: any program, as one writer in a world of real files.

One process serves scenario after scenario. This module decides how long to wait for it: a reply is
awaited for as long as the files change, and given up after `patience` seconds of sleep or of
retrying failed calls, or ten times as long of other work.

Starting a process costs as much as dozens of scenarios. So where `warm_crashes` is set, a kill is
only acted out: the files are copied as the kill would leave them, the instance is left to finish
and close unseen in the old directory, and the next instance gets the copy.
"""

import time
from collections.abc import Callable, Sequence

from tailproof.engine.crew.processes import ProcessCrew
from tailproof.engine.target import Gone, Stuck, Target
from tailproof.engine.waiting import BUSY_PATIENCES, CERTAIN_SECONDS, SAMPLE_SECONDS, WaitAccount
from tailproof.engine.world import World
from tailproof.engine.writer import Writer
from tailproof.faults.crash import CrashState
from tailproof.faults.gate import Recorder, RoleOf
from tailproof.spec.history import Json, Stderr

FAILURES_AN_EVENT = 20  # more failed calls than this, with no progress, are a loop and not a long burst
GLANCE_SECONDS = 0.001
WIND_UP_SECONDS = 0.5  # for an instance that a warm crash has left behind
MOST_FAILED_WIND_UPS = 3  # in a row; after that kills are real


class ProcessTarget(Target):
    def __init__(self, command: Sequence[str], injector: str = "auto") -> None:
        self.world = World(command, injector)
        self.loop = self.world.loop
        self._writer: Writer | None = None
        self._crew: ProcessCrew | None = None
        self._events_sent = 0
        self._failed_wind_ups = 0
        try:
            self.world.choose_injector()
            self.injector, self.notice = self.world.injector, self.world.notice
            hello = self._running().hello
        except BaseException:
            self.close()
            raise
        assert hello
        self.hello = hello

    def _running(self) -> Writer:
        if not self._writer:
            self._writer = self.world.new_writer()
            self._watch(self._writer)
        return self._writer

    def _watch(self, writer: Writer) -> None:
        if self.world.in_scenario:
            writer.watch(self.gate, self._received, lambda data: self.gate.record(Stderr(data)))

    def begin(self, role_of: RoleOf, record: Recorder) -> None:
        self.world.begin(role_of, record)
        self.disk, self.gate, self._events_sent = self.world.disk, self.world.gate, 0
        if self._writer:
            self._watch(self._writer)

    def crew(self) -> ProcessCrew:
        self._crew = self._crew or ProcessCrew(self.world.command)
        return self._crew

    def confirm_history(self) -> None:
        self.world.confirm_history()

    def end(self) -> None:
        if self.gate.waiting() or self.gate.kill_due:
            self.kill()
        if self._writer:
            self._writer.look_away()
        self.world.end()

    def send(self, op: str, fields: Json) -> None:
        self._running()  # before the request's time is taken
        self._events_sent += len(fields.get("events", ()))
        super().send(op, fields)

    def _send(self, request: Json) -> None:
        writer = self._running()
        if self.warm_crashes:
            writer.child.share_core()
        writer.send(request)

    # Waiting.

    def _turn(self, timeout: float) -> bool:
        served = not self.gate.kill_due and self.loop.turn(timeout)
        if self.gate.kill_due:
            self.crash()
            raise Gone(None)
        if self._writer and self._writer.has_ended(thorough=not served):
            how = "it " + self._writer.obituary()
            self.kill()
            raise Gone(how)
        return served

    def _is_quiet(self) -> bool:
        return not self._writer or (self._writer.child.is_quiet() and not self._turn(0))

    def await_reply(self, patience: float, grace: float) -> bool:
        wait = WaitAccount(self.gate)
        while self.pending:
            served = self._turn(GLANCE_SECONDS if self.gate.waiting() else SAMPLE_SECONDS / 4)
            if not self.pending:
                break
            wait.update()
            overdue = wait.seconds > patience * BUSY_PATIENCES
            if self.gate.delayed:
                if wait.seconds > patience / 4 or (not served and self._is_quiet() and self.pending):
                    self.gate.admit_delayed()  # the reply is waiting for them
            elif self.gate.held:
                if overdue or (not served and wait.fruitless >= grace and self._is_quiet()):
                    return not self.pending
            elif wait.fruitless > patience and wait.failures > FAILURES_AN_EVENT * (self._events_sent + 5):
                raise Stuck(wait.seconds, "retrying")
            elif overdue:
                raise Stuck(wait.seconds, "busy")
            elif not served and wait.is_due_a_sample:
                wait.sample(asleep=self._is_quiet())
                if wait.asleep > patience and self.pending:
                    raise Stuck(wait.seconds, "asleep", certain=wait.asleep > CERTAIN_SECONDS)
        return True

    def settle(self, patience: float) -> bool:
        self.loop.catch_up()
        if self._writer and self._is_quiet():  # the usual case
            return True
        wait, timeout = WaitAccount(self.gate), 0.0
        while self._turn(timeout) or not self._is_quiet():
            wait.update()
            if wait.fruitless > patience or wait.seconds > patience * BUSY_PATIENCES:
                return False
            timeout = GLANCE_SECONDS / 10
        return True

    def pause(self, seconds: float, until: Callable[[], object] = lambda: False) -> None:
        wait = WaitAccount(self.gate)
        while not until() and wait.seconds < seconds:
            self._turn(min(seconds - wait.seconds, 0.02))
            wait.update()

    def now(self) -> float:
        return time.time()

    def descriptors(self) -> list[str]:
        paths = self._writer.child.open_paths() if self._writer else []
        return [name for name in map(self.disk.name, paths) if name and not name.startswith("../")]

    def resident_bytes(self) -> int:
        return self._running().child.resident_bytes()

    # Ending the process.

    @property
    def crashes_cheaply(self) -> bool:
        return (
            self.warm_crashes and self.injector == "seccomp" and self._failed_wind_ups < MOST_FAILED_WIND_UPS
        )

    def crash(self) -> None:
        if not (self._writer and self.crashes_cheaply):
            self.kill()
            return
        self.confirm_history()
        if not (state := CrashState.of(self.disk)):
            self.kill()
            return
        if self._writer.wind_up(WIND_UP_SECONDS):
            self._failed_wind_ups, self.pending = 0, None
            self.gate.process_gone()
            self._watch(self._writer)
        else:
            self._failed_wind_ups += 1
            self.kill()
        self.crashed_warm = True
        self.put_back(state)

    def put_back(self, state: CrashState) -> None:
        state.restore(self.disk, self.world.scratch.new_root())

    def kill(self) -> None:
        writer, self._writer = self._writer, None
        if writer:
            self.world.kill(writer)
        if self.world.in_scenario:
            self.gate.process_gone()
        elif self._crew:
            self._crew.kill_all()
        self.pending = None

    def close(self) -> None:
        self._writer = None
        if self._crew:
            self._crew.close()
        self.world.close()
