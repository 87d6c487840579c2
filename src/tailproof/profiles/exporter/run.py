"""The steps of the `exporter` profile, with the collector that it exports to."""

import itertools
from collections.abc import Callable
from typing import ClassVar, Self

from tailproof.engine.run import Run
from tailproof.engine.waiting import Timeout
from tailproof.faults.collector.scripted import ScriptedCollector
from tailproof.spec.errors import NoVerdict
from tailproof.spec.history import Json, Posted, Record, Reply, Request, Role
from tailproof.spec.rules.exporter import RULES
from tailproof.spec.rules.exporter.observer import ExporterObserver
from tailproof.spec.rules.exporter.spans import PATH
from tailproof.spec.steps.exporter import Emit, Misbehave
from tailproof.spec.steps.step import Step

HANG_SECONDS = 1800.0
SHORT_JUMP_SECONDS = 0.5  # well within the rules' slack


def _lacks_its_result(reply: Reply) -> bool:
    return reply.op == "flush" and reply.ok and not isinstance(reply.body.get("succeeded"), bool)


class ExporterRun(Run):
    profile = "exporter"
    rules = RULES
    observer: ExporterObserver
    plain_config: ClassVar[Json] = {"maxQueue": 16, "maxBatch": 4, "delayMs": 5000, "timeoutMs": 10_000}

    _active_at = 0.0  # when the exporter was last sent a request, or sent one

    def __enter__(self) -> Self:
        self.simulation.require_clock("the exporter profile")
        super().__enter__()
        # Not `simulation.network`, which would make short waits real.
        self.collector = ScriptedCollector(self.simulation.driver.network(), self.record, self.simulation.now)
        self._names = (f"span-{number}" for number in itertools.count(1))
        self.simulation.driver.optimise_for_search(enabled=False)  # it would go on exporting after a kill
        return self

    def __exit__(self, *details: object) -> None:
        try:
            super().__exit__(*details)
        finally:
            self.faults_fired += self.observer.troubles.total()
            self.collector.close()

    def role_of(self, name: str | None) -> Role | None:
        return None

    @classmethod
    def sized_config(cls, cap: int, keep: int) -> Json:
        return cls.plain_config

    def sized_emit(self, size: int, count: int, text: str) -> Step:
        return Emit(count=count)

    def open_config(self) -> Json:
        self.collector.drip_seconds = self.config["timeoutMs"] / 4000
        return self.config | {"endpoint": f"http://{self.collector.listen_anew()}{PATH}"}

    def record(self, record: Record) -> None:
        if isinstance(record, Posted | Request):
            self._active_at = record.time
            self.gate.note_progress()
        elif isinstance(record, Reply) and _lacks_its_result(record):
            raise NoVerdict('an exporter\'s reply to "flush" must have "succeeded": true or false')
        super().record(record)

    def perform(self, step: Step) -> None:
        match step:
            case Emit():
                self._emit(step)
            case Misbehave():
                self.collector.follow(step)
            case _:
                super().perform(step)

    def _emit(self, step: Emit) -> None:
        is_late = step.late and self.instance == "closed"
        if not is_late:
            self.ensure_open()
        self.request("emit", {"events": list(itertools.islice(self._names, step.count))})
        if is_late:
            self.pause(self.config["delayMs"] / 500)
            self._rest_due = True

    def heal(self) -> None:
        super().heal()
        self.collector.follow(None)

    def leaked_descriptors(self) -> list[str]:
        return []

    # Time.

    def await_reply(self, grace: float = 0) -> bool:
        """The rules judge how long a request takes, so it is awaited far beyond its timeout."""
        if self.simulation.pending == "stats":
            return super().await_reply(grace)
        self.pause(HANG_SECONDS, lambda: not self.simulation.pending)
        if self.simulation.pending:
            raise Timeout(HANG_SECONDS, "asleep" if self.simulation.is_quiet() else "busy")
        return True

    def pause(self, seconds: float, until: Callable[[], object] = lambda: False) -> None:
        """A long jump may pass over the timers of a thread that polls. So jumps are short at first."""
        simulation = self.simulation
        counts_for = (2 * self.config["timeoutMs"] + self.config["delayMs"]) / 1000
        end = simulation.now() + seconds
        while (left := end - simulation.now()) > 0 and not until():
            active_at = self._active_at
            is_idle = simulation.now() - active_at > counts_for
            simulation.pause(
                left if is_idle else min(left, SHORT_JUMP_SECONDS),
                lambda active_at=active_at: until() or self._active_at != active_at,  # type: ignore[misc]
            )
