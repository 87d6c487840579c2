"""The steps of `peers`. A crew of writers takes the place of the target's one process."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from functools import partial
from typing import Self

from tailproof.engine.crew.turns import Turns
from tailproof.engine.run import NEVER_QUIET, NoInstance, Run
from tailproof.engine.target import Stuck
from tailproof.faults.turns import Turn
from tailproof.profiles.rotating.run import TIDYING_SECONDS, RotatingRun
from tailproof.profiles.sink.run import SinkRun
from tailproof.spec.errors import NoVerdict, ScenarioTooLarge
from tailproof.spec.history import Hung, Json, Rest, Stepped
from tailproof.spec.rules.peers import rotating, sink
from tailproof.spec.steps import rotating as rotating_steps
from tailproof.spec.steps import sink as sink_steps
from tailproof.spec.steps.common import Close, Flush, Kill, Restart, Wait
from tailproof.spec.steps.peers import PeerClose, PeerEmit, PeerKill, Resume, TurnStep
from tailproof.spec.steps.step import Step

MOST_EVENTS = 2000  # in one scenario

MakeEvent = Callable[[], object]


class PeersRun(Run):
    _events_queued = 0

    def __enter__(self) -> Self:
        self.crew = self.target.crew()
        self.turns = Turns(self.crew, self.patience_for("emit"), synchronous=self.synchronous)
        self.crew.begin(self.role_of, self.record, self.turns.on_reply)
        self.disk, self.gate = self.crew.disk, self.crew.gate
        if self.makes_dir:
            self.disk.make_dir()
        for actor in 0, 1:  # now, so that no writer stays paused for as long as a process takes to start
            self.crew.start(actor)
        return self

    def __exit__(self, *_: object) -> None:
        self.over, self.longest_wait = True, self.turns.longest_wait
        self.refused |= self.turns.refused
        self.faults_fired = self.gate.fired + self.observer.hazard_struck
        self.turns.abandon()
        self.crew.end()

    def finish(self) -> None:
        if not self.over:
            self.record(Stepped(len(self.steps), Close()))
            self._guarded(self.shut)
            self.over = True
        self.crew.confirm_history()

    def _guarded(self, action: Callable[[], object], *, hurry: bool = False) -> None:
        try:
            action()
        except NoInstance:
            pass
        except Stuck as stuck:
            unfinished = self.turns.unfinished()
            actor, op = next(((each.actor, each.last_op) for each in unfinished), (0, "emit"))
            self.record(Hung(op, stuck.seconds, stuck.state, stuck.certain, actor))
            self.cut_off, self.over = f"{op} got no reply", True
        if why := self.observer.gave_up or (NEVER_QUIET if self.turns.never_quiet else None):
            self.cut_off, self.over = why, True

    @abstractmethod
    def events_of(self, step: Step) -> Iterator[MakeEvent]:
        """Of a `peer-emit`, or of the profile's own `emit`."""

    def perform(self, step: Step) -> None:
        match step:
            case PeerEmit():
                self._hand_to(step.writer, step)
                if step.flush:
                    self.turns.member(step.writer).queue.append(("flush", dict))
                self._give_turn(step)
            case PeerClose():
                self._ask_to_close(step.writer)
                self._give_turn(step)
            case Resume():
                self._give_turn(step)
            case PeerKill():
                self._kill(step.writer)
            case Kill():
                self._kill(0)
            case Step(do="emit"):
                self._hand_to(0, step)
                self.turns.take(Turn(0))
            case Flush() | Close() | Restart() | Wait() | sink_steps.Place():
                super().perform(step)
            case _:
                raise NoVerdict(f"a scenario with steps of the hazard peers cannot have a {step.do} step")

    def _hand_to(self, actor: int, step: Step) -> None:
        config = self.open_config()
        self.crew.start(actor)
        member = self.turns.member(actor)
        if not member.open:
            member.open = True
            member.queue.append(("open", partial(dict, dir=self.disk.dir, config=config)))
        for make in self.events_of(step):
            self._events_queued += 1
            if self._events_queued > MOST_EVENTS:
                raise ScenarioTooLarge(
                    f"a scenario of the hazard peers may emit {MOST_EVENTS:,} events at most"
                )
            member.queue.append(("emit", partial(_fields_of_emit, make)))

    def _ask_to_close(self, actor: int) -> None:
        if (member := self.turns.members.get(actor)) and member.open:
            member.open = False
            member.queue.append(("close", dict))

    def _give_turn(self, step: TurnStep) -> None:
        if step.writer in self.turns.members:
            turn = Turn(step.writer, step.pause_before, step.nth)
            self.turns.take(turn)
            self.gate.fired += turn.paused

    def _kill(self, actor: int) -> None:
        member = self.turns.members.get(actor)
        if member and (member.open or member in self.turns.unfinished()):
            self.gate.fired += 1
            self.turns.kill(actor)

    # The steps of every profile concern all writers.

    def flush(self) -> None:
        for member in self.turns.members.values():
            if member.open:
                member.queue.append(("flush", dict))
        self._rest(closed=False)

    def shut(self) -> None:
        self.turns.see_through()  # first, as no writer may have to wait until another closes
        for actor in self.turns.members:
            self._ask_to_close(actor)
        self._rest(closed=True)

    def close(self) -> None:
        self.shut()

    def restart(self, config: Json | None) -> None:
        self.shut()
        self.config = self.config if config is None else config

    def wait(self, seconds: float) -> None:
        self.turns.let_timers_run(seconds)

    def _rest(self, *, closed: bool) -> None:
        self.turns.see_through()
        if not self.turns.never_quiet:
            self.let_timers_finish()
            self.record(Rest(self.disk.files, None, closed, None))


def _fields_of_emit(make: MakeEvent) -> Json:
    return {"events": [make()]}


class RotatingPeersRun(PeersRun, RotatingRun):
    rules = rotating.RULES  # type: ignore[assignment]

    def events_of(self, step: Step) -> Iterator[MakeEvent]:
        if isinstance(step, PeerEmit):
            step = rotating_steps.Emit(bytes=step.bytes, count=step.count)
        assert isinstance(step, rotating_steps.Emit)
        self._bytes_made += sum(step.sizes)
        if self._bytes_made > rotating_steps.MOST_EMITTED_BYTES:
            raise ScenarioTooLarge(f"a scenario may emit {rotating_steps.MOST_EMITTED_BYTES:,} bytes at most")
        return (partial(self._record, size, step) for size in step.sizes)

    def let_timers_finish(self) -> None:
        self.turns.let_timers_run(
            self._declared.settle_seconds + TIDYING_SECONDS, lambda: self.observer.is_tidy(self.disk.files)
        )


class SinkPeersRun(PeersRun, SinkRun):
    rules = sink.RULES  # type: ignore[assignment]

    def events_of(self, step: Step) -> Iterator[MakeEvent]:
        if isinstance(step, PeerEmit):
            step = sink_steps.Emit(bytes=step.bytes, count=step.count, session=step.session)
        assert isinstance(step, sink_steps.Emit)
        if step.unsafe:
            raise NoVerdict("a scenario with steps of the hazard peers cannot have unsafe session ids")
        return (partial(self._sized_event, step, serial) for serial in range(step.count))

    def _sized_event(self, step: sink_steps.Emit, serial: int) -> Json:
        return self._event(step.session, self._event_size(step.session, step, serial), step)
