"""Plays the steps of one scenario in a simulation, and feeds what happens to a judge.

Any list of steps can be played: a step that needs an instance opens one, and a step that needs the writer
to answer first releases whatever is held. So the shrinker may drop any step.

An *instance* is one writer object, from `open` to `close`. A process is *quiet* when none of its threads can
run. It is *at rest* when it is quiet after `flush` or `close`, which is when most rules look at its files.

A subclass adds the steps of its profile. The steps of each hazard are added by its `Player`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar, Self

from tailproof.engine.player import PlayableHazard, Player
from tailproof.engine.simulation import Instance, ProcessEnded, Simulation
from tailproof.engine.turns import Turns
from tailproof.engine.waiting import Timeout
from tailproof.faults.gate import Recorder
from tailproof.spec.errors import NoVerdict, ScenarioTooLarge
from tailproof.spec.history import (
    Call,
    Hung,
    Json,
    Placed,
    Quiet,
    Record,
    Reply,
    Rest,
    Role,
    Stepped,
    Waiting,
)
from tailproof.spec.rules.judge import Judge, Rules
from tailproof.spec.rules.observer import Observer
from tailproof.spec.scenario import Scenario
from tailproof.spec.steps import common as steps
from tailproof.spec.steps.step import Step

PATIENCE = 1.0  # seconds without progress after which a request counts as hung
REST_TRIES = 3  # to find a rest; if the files change during each try, it is `stats` that changes them

NEVER_QUIET = "the process never went quiet"

_REQUIRED_OPS = ("open", "emit", "flush", "stats", "close")


class SkipStep(Exception):
    """The step cannot be played, usually because `open` threw or was refused."""


class Run(ABC):
    """A run may ask the observer what has happened, but never the judge, so that no verdict steers it.

    `listener` receives each record. `fast` allows the driver's shortcuts, such as kills that are acted out.
    """

    profile: ClassVar[str]
    rules: ClassVar[Rules[Observer]]
    defaults: ClassVar[Json] = {}  # what `common.defaults` expects of an absent config key
    plain_config: ClassVar[Json] = {}  # a config that every implementation accepts
    cap_key: ClassVar[str] = "maxBytes"  # the config key that limits the size of a file
    synchronous: ClassVar[bool] = False  # all work is done when a reply comes, so nothing need settle
    makes_dir: ClassVar[bool] = True  # the log directory exists before the first `open`

    def __init__(
        self,
        simulation: Simulation,
        config: Json,
        hazards: Sequence[PlayableHazard] = (),
        *,
        patience: float = PATIENCE,
        listener: Recorder | None = None,
        fast: bool = False,
    ) -> None:
        self.simulation = simulation
        self.first_config = config
        self.config = config  # for the next `open`
        self.patience = patience
        self.steps: list[Step] = []  # played so far
        self.judge = Judge(self.rules, simulation.setting, [each.observers[self.profile] for each in hazards])
        self.observer = self.judge.observer
        self.players: dict[str, Player[Any, Any]] = {
            name: hazard.player(self, observer)
            for hazard, (name, observer) in zip(hazards, self.judge.hazards.items(), strict=True)
        }
        self.turns: Turns | None = None  # with several writers
        self.records_calls = True
        self.over = False  # no further step will be played
        self.refused = False  # an `open` was refused, so steps were skipped
        self.cut_off: str | None = None  # why not all of the scenario was played and judged
        self.longest_wait = 0.0  # seconds, for a reply
        # Known once the run has ended:
        self.faults_fired = 0
        self.acted_out_a_kill = False  # so a failure has yet to be confirmed with a real kill
        self._shared = any(each.has_several_writers for each in hazards)
        self._threaded = any(each.has_threads for each in hazards)
        self._fast, self._listener = fast, listener
        self._seconds_waited = 0.0
        self._is_unobserved = False
        self._rest_due = False  # `flush` or `close` has been sent, and no `Rest` recorded since

    # What a profile tells the engine and the hazards.

    @abstractmethod
    def role_of(self, name: str | None) -> Role | None:
        """The role by which faults select a file, or None if none may. A deleted file has no `name`."""

    @classmethod
    def fit(cls, simulation: Simulation, scenario: Scenario) -> Scenario:
        """Adapt a scenario that was written for any writer to this one. A saved scenario is never adapted.

        It may play scenarios of its own to learn the writer's limits, so no run may be under way.
        """
        return scenario

    @classmethod
    def scenarios_for(
        cls, simulation: Simulation, written: dict[str, Scenario], hazards: tuple[str, ...], folder: str
    ) -> dict[str, Scenario]:
        """What this writer is to play, by name, given the files in a folder of `fixtures/`."""
        return {name: cls.fit(simulation, scenario) for name, scenario in written.items()}

    def fit_drawn(self, step: Step) -> list[Step]:
        """The steps to play for one that the random search has drawn."""
        return [step]

    @classmethod
    def fit_config(cls, simulation: Simulation, config: Json) -> Json:
        return cls.fit(simulation, Scenario(cls.profile, config, [])).config

    @classmethod
    @abstractmethod
    def sized_config(cls, cap: int, keep: int) -> Json:
        """A config under which everything is recorded, in files of this size. `keep` may be ignored."""

    @abstractmethod
    def sized_emit(self, size: int, count: int, text: str) -> Step:
        """A step that emits `count` records of `size` bytes in turn. `text` is "ascii" or "multibyte"."""

    def rotations(self) -> int | None:
        """The number of rotations so far, for a profile whose writers choose when they rotate."""
        return None

    def room(self) -> int:
        """The size of the record that would exactly fill the active file, for a profile that can tell."""
        raise NotImplementedError

    def event_makers(self, emit: Step) -> Iterator[Callable[[], object]]:
        """For a profile with several writers: a function for each event of the step, which makes it."""
        raise NotImplementedError

    def patience_for(self, op: str) -> float:
        """Seconds to wait for the reply to this request or, given "settle", for the writer to go quiet."""
        return self.patience

    def open_config(self) -> Json:
        return self.config

    def may_stay_busy(self) -> bool:
        """Whether the profile allows the writer not to go quiet just now."""
        return False

    def let_timers_finish(self) -> None:  # noqa: B027
        """Called just before a rest, for a profile whose writers may leave work to a timer."""

    # The scenario as a whole.

    @property
    def scenario(self) -> Scenario:
        """The scenario as far as it has been played."""
        return Scenario(self.profile, self.first_config, [step.as_json() for step in self.steps])

    def __enter__(self) -> Self:
        simulation = self.simulation
        simulation.begin(self.role_of, self.record, shared=self._shared, threaded=self._threaded)
        self.disk, self.gate = simulation.disk, simulation.gate
        if self._shared:
            self.turns = Turns(simulation, self.patience_for("emit"), synchronous=self.synchronous)
        elif self._fast and not self._threaded:
            simulation.driver.optimise_for_search(enabled=True)
            self.gate.records_looks = self.judge.needs_looks or bool(self._listener)
        if self.makes_dir:
            self.disk.make_dir()
        return self

    def __exit__(self, *_: object) -> None:
        strikes = sum(player.strikes for player in self.players.values())
        self.faults_fired = self.gate.fired + self.observer.unseen_faults + strikes
        self.over, self.acted_out_a_kill = True, self.simulation.acted_out_a_kill
        self.refused |= self.simulation.refused
        self.longest_wait = max(self.longest_wait, self.turns.longest_wait if self.turns else 0)
        if self.cut_off:  # a thread may still spin or write after `close`, and would disturb later scenarios
            self.simulation.kill(list(self.simulation.writers.values()))
        self.simulation.end()

    def record(self, record: Record) -> None:
        if self._is_unobserved or (not self.records_calls and isinstance(record, Call)):
            return
        if self._listener:
            self._listener(record)
        self.judge.see(record)
        for player in self.players.values():
            player.see(record)

    @contextmanager
    def unobserved(self) -> Iterator[None]:
        """Leave what happens meanwhile out of the history."""
        self._is_unobserved = True
        try:
            yield
        finally:
            self._is_unobserved = False

    def play(self, step: Step) -> None:
        if not self.over:
            self.steps.append(step)
            self.record(Stepped(len(self.steps) - 1, step))
            self._attempt(lambda: self._dispatch(step), hurry=step.hurry)

    def finish(self) -> None:
        if not self.over:
            self.record(Stepped(len(self.steps), steps.Close()))
            self._attempt(self._wind_up)
            self.over = True
        self.simulation.driver.confirm_history()

    def _wind_up(self) -> None:
        for player in self.players.values():
            player.finish()
        self.shut()

    def _dispatch(self, step: Step) -> None:
        if step.needs_clock:
            self.simulation.require_clock(f"the step `{step.describe()}`")
        if not any(player.perform(step) for player in self.players.values()):
            self.perform(step)

    def _attempt(self, action: Callable[[], object], *, hurry: bool = False) -> None:
        """Carry out one step, and record the kill, exit or hang that may cut it short."""
        try:
            action()
            if not hurry:
                self.come_to_rest()
        except SkipStep:
            pass
        except ProcessEnded as ended:
            self.record_end(ended)
        except Timeout as timeout:
            writer = next(iter(self.simulation.unfinished_writers()), self.simulation.writers[0])
            self.record(Hung(writer.last_op, timeout.seconds, timeout.state, timeout.certain, writer.number))
            self.cut_off, self.over = f"{writer.last_op} got no reply", True
        self.gate.end_step()
        if why := self.observer.gave_up or (NEVER_QUIET if self.turns and self.turns.never_quiet else None):
            self.cut_off, self.over = why, True

    def record_end(self, ended: ProcessEnded) -> None:
        self._rest_due = False
        self.simulation.driver.confirm_history()
        files = self.disk.scan()
        if ended.cause or not any(player.takes_over_crash() for player in self.players.values()):
            for record in ended.records(files):
                self.record(record)

    # Instances and requests.

    @property
    def instance(self) -> Instance:
        """The state of the instance of writer 0, which is usually the only writer."""
        return self.simulation.writers[0].instance

    @instance.setter
    def instance(self, state: Instance) -> None:
        self.simulation.writers[0].instance = state

    def request(self, op: str, fields: Json | None = None) -> Reply | None:
        """Ask the only writer. Returns None if a held call delays the reply, which is then recorded later."""
        self.drain()
        self._rest_due = op in ("flush", "close")
        self.simulation.send(op, fields or {})
        # Only `flush` and `close` are meant to wait. Other requests get time to show that they really do.
        if not self.await_reply(0 if self._rest_due else self.patience / 4):
            self.record(Waiting(op))
            return None
        reply = self.simulation.last_reply
        if op in _REQUIRED_OPS and reply.body.get("refused") == "unsupported":
            raise NoVerdict(f"the adapter calls {op!r} unsupported; every adapter must answer it")
        return reply

    def request_of_all(self, op: str) -> None:
        """Send a request without fields to each writer that has an open instance."""
        for writer in self.simulation.open_writers():
            writer.instance = "closed" if op == "close" else "open"
            if self.turns:
                writer.queue.append((op, dict))
            else:
                self.request(op)
        if self.turns:
            self.turns.finish()
            self._rest_due = op in ("flush", "close")

    def await_reply(self, grace: float = 0) -> bool:
        began = self.simulation.now()
        replied = self.simulation.await_reply(self.patience_for(self.simulation.pending or ""), grace)
        if replied:  # otherwise it was the checker's hold that took the time
            self.longest_wait = max(self.longest_wait, self.simulation.now() - began)
        return replied

    def drain(self) -> None:
        """If a request is still unanswered, release every held or paused call and wait for the reply."""
        if self.turns:
            self.turns.finish()
        elif self.simulation.pending:
            self.gate.release()
            self.await_reply()
            self.come_to_rest()

    def ensure_open(self) -> None:
        if self.instance == "open":
            return
        self.shut()
        self.request("open", {"dir": self.disk.dir, "config": self.open_config()})
        self.drain()
        if not self.simulation.last_reply.ok:
            raise SkipStep
        self.instance = "open"
        if not self.gate.delaying:
            self.settle()

    @contextmanager
    def starting_up(self) -> Iterator[None]:
        """Open a new instance, and keep the file calls that it leaves to other threads from finishing yet."""
        self.shut()
        self.gate.delaying = not self.simulation.setting.in_process
        try:
            self.ensure_open()
            yield
        finally:
            self.gate.delaying = False
            self.gate.admit_delayed()

    def shut(self) -> None:
        """Close every instance, and leave nothing held."""
        self.close()
        if self.simulation.pending or self.gate.held:
            self.gate.release()
            self.drain()
            self.settle()
        if self._rest_due:
            self.come_to_rest()

    def place(self, name: str, data: bytes, mode: int = 0o644, *, hole: int = 0) -> None:
        """Put a file in the directory, between two instances."""
        self.shut()
        self.disk.put(name, data, mode, hole=hole)
        self.record(Placed(name, self.disk.files, time=self.simulation.now()))

    # Waiting for quiet and for rest.

    def pause(self, seconds: float, until: Callable[[], object] = lambda: False) -> None:
        """Let the writers run for some time, or until the condition holds."""
        (self.turns or self.simulation).pause(seconds, until)

    def settle(self) -> bool:
        """Let the writer run until it is quiet. False if it never was."""
        if self.turns:
            return not self.turns.never_quiet  # each writer has settled at the end of its turn
        if self.synchronous or self.instance == "none":
            return True
        quiet = self.simulation.settle(self.patience_for("settle"))
        if quiet:
            self.record(Quiet(self.simulation.look(), len(self.gate.held), self.simulation.now()))
        return quiet

    def rest_after_reply(self) -> None:
        """Record the rest that follows a `flush` or `close` which a hazard has sent by itself."""
        self._rest_due = True
        self.come_to_rest()

    def come_to_rest(self) -> None:
        """Let the writer go quiet and, if `flush` or `close` has replied, record the rest."""
        for tries_left in reversed(range(REST_TRIES)):
            if not self._is_ready_for_rest():
                return
            self.let_timers_finish()
            while_quiet = self.simulation.look()
            if not (rest := self._look_at_rest()):
                return
            if rest.files == while_quiet or not tries_left:
                self.record(rest)
                return
            self._rest_due = True  # a timer has gone off meanwhile, and may be halfway through its work

    def _is_ready_for_rest(self) -> bool:
        quiet = self.settle()
        if self.simulation.pending and not self.gate.held:
            self.await_reply()
            quiet = self.settle()
        if not self._rest_due or self.simulation.pending or self.gate.held:
            return False
        if not quiet and not self.may_stay_busy():
            self.cut_off = self.cut_off or NEVER_QUIET
        return quiet

    def _look_at_rest(self) -> Rest | None:
        """The files, stats and descriptors at this rest, or None if `stats` waits for a held call."""
        if self.turns:  # no rule adds up the stats of several writers
            self._rest_due = False
            return Rest(self.disk.files, None, not self.simulation.open_writers(), None)
        closed = self.instance == "closed"
        descriptors = self.leaked_descriptors() if closed else None
        if not (reply := self.request("stats")):
            return None
        stats = reply.body.get("stats") if reply.ok else None
        if reply.ok and not isinstance(stats, dict):
            raise NoVerdict('the reply to "stats" must hold an object under the key "stats"')
        return Rest(self.simulation.look(), stats, closed, descriptors)

    def leaked_descriptors(self) -> list[str]:
        if not self.simulation.descriptors():
            return []
        self.simulation.settle(self.patience)  # a runtime may close in the background
        self.simulation.pause(self.patience / 50)
        return self.simulation.descriptors()

    # The steps that all profiles have.

    def perform(self, step: Step) -> None:
        match step:
            case steps.Begin():
                self.simulation.start_at(step)
            case steps.Flush():
                self.flush()
            case steps.Close():
                self.close()
            case steps.Restart():
                self.restart(step)
            case steps.Kill():
                self.kill()
            case steps.Fault() | steps.Hold():
                self.gate.arm(step)
            case steps.Release():
                self.gate.release(step)
            case steps.ReadOnly():
                self.gate.make_read_only()
            case steps.Heal():
                self.heal()
            case steps.Wait():
                self.wait(step.ms / 1000)
            case _:
                raise TypeError(f"the {self.profile} profile has no step {step.do}")

    def flush(self) -> None:
        self.ensure_open()
        self.request("flush")

    def close(self) -> None:
        if self.turns or self.instance == "open":
            self.drain()  # first, so that no writer has to wait until another has closed
            self.request_of_all("close")

    def restart(self, step: steps.Restart) -> None:
        self.config = self.config if step.config is None else step.config
        self.shut()
        if step.new_process:  # the old one has nothing left to do, so its end is no kill
            self.simulation.kill([self.simulation.writers[0]])
        self.ensure_open()

    def kill(self) -> None:
        if self.simulation.active_writers():
            self.gate.fired += 1
            raise self.simulation.crash()

    def heal(self) -> None:
        self.gate.heal()

    def wait(self, seconds: float) -> None:
        self._seconds_waited += seconds
        if self._seconds_waited > steps.MOST_WAITED_SECONDS:
            raise ScenarioTooLarge("a scenario may wait for 50 years at most")
        self.pause(seconds)
