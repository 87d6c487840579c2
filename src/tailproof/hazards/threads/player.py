"""The steps of `threads`. Each hands requests to one thread and gives it a turn, or starts a burst.

The profile's own steps go to the adapter's main thread, once all other threads have finished.
"""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

from tailproof.engine.player import Player
from tailproof.engine.run import Run
from tailproof.engine.thread_turns import ThreadTurns
from tailproof.faults.turns import Turn
from tailproof.hazards.threads.rules.observer import ThreadsObserver
from tailproof.spec.errors import NoVerdict, ScenarioTooLarge
from tailproof.spec.history import Died, Json, Reply, Request
from tailproof.spec.steps import parse_step
from tailproof.spec.steps.common import Fault, Hold, ReadOnly
from tailproof.spec.steps.step import Step
from tailproof.spec.steps.threads import (
    THREADS,
    Burst,
    ThreadClose,
    ThreadEmit,
    ThreadFlush,
    ThreadReopen,
    ThreadResume,
    ThreadStep,
)

MOST_EVENTS = 10_000  # in one scenario
REQUESTS_MEANWHILE = 20  # of `flush` or `reopen`, beside a burst

EventMaker = Callable[[], object]


class ThreadsPlayer(Player[Run, ThreadsObserver[Any]]):
    _events_queued = 0
    _closing = False  # a thread has been handed `close`, and the rest that follows it is yet to come

    @cached_property
    def _turns(self) -> ThreadTurns:
        return ThreadTurns(self.run.simulation, self.run.patience_for("emit"))

    def on_request(self, request: Request) -> None:
        self.strikes = int(self.observer.has_struck)

    def on_reply(self, reply: Reply) -> None:
        if reply.actor and reply.op == "close":
            self.run.instance = "closed"
            for thread in self.run.simulation.writers.values():
                thread.queue.clear()  # no request is made of an instance that is known to be closed

    def on_died(self, record: Died) -> None:
        self._closing = False
        self.run.simulation.kill(list(self.run.simulation.writers.values()))

    def perform(self, step: Step) -> bool:
        if isinstance(step, ThreadStep):
            self._queue_requests(step)
            self._turns.give(Turn(step.thread, step.pause_before, step.nth))
        elif isinstance(step, Burst):
            self._burst(step)
        elif step.ends_process or isinstance(step, Hold | ReadOnly) or _lasts(step):
            raise NoVerdict(f"a scenario with steps of the hazard threads cannot have {step.describe()}")
        else:
            self.finish()
        return isinstance(step, ThreadStep | Burst)

    def finish(self) -> None:
        self._turns.finish()
        if self._closing:
            self._closing = False
            self.run.rest_after_reply()

    def _queue_requests(self, step: ThreadStep) -> None:
        if isinstance(step, ThreadResume):
            self._turns.resume_background(step.thread)
            return
        self._ensure_open()
        match step:
            case ThreadEmit():
                for make_event in self._event_makers(step.bytes, step.count, step.session):
                    self._queue(step.thread, "emit", partial(_events, [make_event]))
                if step.flush:
                    self._queue(step.thread, "flush")
            case ThreadFlush():
                self._queue(step.thread, "flush")
            case ThreadReopen():
                self._queue(step.thread, "reopen")
            case ThreadClose() if not self._closing:
                self._closing = True
                self._queue(step.thread, "close")

    def _burst(self, step: Burst) -> None:
        self.finish()
        self._ensure_open()
        for thread in THREADS[: step.threads]:
            self._queue(thread, "emit", partial(_events, self._event_makers(step.bytes, step.count)))
        for _ in range(REQUESTS_MEANWHILE) if step.meanwhile else ():
            self._queue(THREADS[-1], str(step.meanwhile))
        self._turns.race()

    def _ensure_open(self) -> None:
        if self.run.instance != "open":
            self.finish()
            self.run.ensure_open()

    def _queue(self, thread: int, op: str, make_fields: Callable[[], Json] = dict) -> None:
        simulation = self.run.simulation
        if op != "reopen" or op in simulation.hello.features:
            simulation.writer(thread).queue.append((op, make_fields))

    def _event_makers(self, size: int, count: int, session: str = "a") -> list[EventMaker]:
        self._events_queued += count
        if self._events_queued > MOST_EVENTS:
            raise ScenarioTooLarge(
                f"a scenario of the hazard threads may emit {MOST_EVENTS:,} events at most"
            )
        emit = {"do": "emit", "bytes": size, "count": count, "session": session}
        return list(self.run.event_makers(parse_step(self.run.profile, emit)))


def _events(makers: list[EventMaker]) -> Json:
    return {"events": [make() for make in makers]}


def _lasts(step: Step) -> bool:
    """A logger may wait out such a fault, and nothing here would tell that from waiting for a lock."""
    return isinstance(step, Fault) and (step.lasting or step.spreads)
