"""Plays the steps of one scenario on a target, and feeds what happens to a judge.

Any list of steps can be played: a step that needs an instance opens one, and a step that needs
the adapter's attention first lets go of whatever is held. That is what makes shrinking simple.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import ClassVar, Literal, Self

from tailproof.engine.target import Gone, Stuck, Target
from tailproof.faults.gate import Recorder
from tailproof.spec.errors import NoVerdict
from tailproof.spec.history import (
    Died,
    Hung,
    Json,
    Killed,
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
from tailproof.spec.steps.common import (
    Close,
    Fault,
    Flush,
    Heal,
    Hold,
    Kill,
    ReadOnly,
    Release,
    Restart,
    Wait,
)
from tailproof.spec.steps.step import Step

PATIENCE = 1.0  # seconds without progress after which a request counts as hung
REST_TRIES = 3  # if the files change each time, then it is `stats` that changes them

NEVER_QUIET = "the process never went quiet"

_EVERY_ADAPTER_HAS = ("open", "emit", "flush", "stats", "close")


class NoInstance(Exception):
    """`open` threw or was refused, so the step cannot be played."""


class Run(ABC):
    """A subclass adds its profile's steps to `perform`. It may ask the observer, and never the judge."""

    profile: ClassVar[str]
    rules: ClassVar[Rules[Observer]]
    defaults: ClassVar[Json] = {}  # what `common.defaults` expects of an absent config key
    plain_config: ClassVar[Json] = {}  # one that every implementation accepts
    synchronous: ClassVar[bool] = False  # all work is done when a reply comes, so nothing need settle
    makes_dir: ClassVar[bool] = True

    def __init__(
        self,
        target: Target,
        config: Json,
        *,
        patience: float = PATIENCE,
        observer: Recorder | None = None,
        warm: bool = False,
    ) -> None:
        self.target = target
        self.first_config = config
        self.steps: list[Step] = []  # played so far
        self.config = config  # for the next `open`
        self.patience = patience
        self.judge = Judge(self.rules, target.setting)
        self.observer = self.judge.observer
        self.instance: Literal["none", "open", "closed"] = "none"
        self.over = False
        self.faults_fired = 0  # known once the run has ended
        self.refused = False  # an `open` was refused, so steps were skipped
        self.cut_off: str | None = None  # why not all of the scenario was played and judged
        self.longest_wait = 0.0  # seconds, for a reply
        self.crashed_warm = False  # so a failure has yet to be confirmed with a real kill
        self._warm = warm
        self._listener = observer
        self._rest_due = False

    @classmethod
    def fit(cls, target: Target, scenario: Scenario) -> Scenario:
        """A scenario that was written for any writer, as this one can play it.

        It may play probes, so no run may be under way. A saved scenario is never fitted.
        """
        return scenario

    @classmethod
    def fit_config(cls, target: Target, config: Json) -> Json:
        return cls.fit(target, Scenario(cls.profile, config, [])).config

    @property
    def scenario(self) -> Scenario:
        """What has been played so far."""
        return Scenario(self.profile, self.first_config, [step.as_json() for step in self.steps])

    def __enter__(self) -> Self:
        self.target.begin(self.role_of, self.record)
        self.target.warm_crashes, self.target.crashed_warm = self._warm, False
        self.disk, self.gate = self.target.disk, self.target.gate
        self.gate.records_looks = self.observer.needs_looks or bool(self._listener) or not self._warm
        if self.makes_dir:
            self.disk.make_dir()
        return self

    def __exit__(self, *_: object) -> None:
        self.over, self.crashed_warm = True, self.target.crashed_warm
        self.faults_fired = self.gate.fired + self.observer.unseen_faults
        if self.instance == "open" or self.target.pending:
            self.target.kill()
        self.target.end()

    @abstractmethod
    def role_of(self, name: str | None) -> Role | None:
        """None for a file that is never faulted. `name` is None for a file that has lost its name."""

    def record(self, record: Record) -> None:
        if self._listener:
            self._listener(record)
        self.judge.see(record)

    def play(self, step: Step) -> None:
        if not self.over:
            self.steps.append(step)
            self.record(Stepped(len(self.steps) - 1, step))
            self._guarded(lambda: self.perform(step), hurry=step.hurry)

    def finish(self) -> None:
        if not self.over:
            self.record(Stepped(len(self.steps), Close()))
            self._guarded(self.shut)
            self.over = True
        self.target.confirm_history()

    def _guarded(self, action: Callable[[], object], *, hurry: bool = False) -> None:
        try:
            action()
            if not hurry:
                self.come_to_rest()
        except NoInstance:
            pass
        except Gone as gone:
            self.instance, self._rest_due = "none", False
            self.target.confirm_history()
            files = self.disk.look()
            self.record(Killed(files) if gone.how is None else Died(gone.how, files))
        except Stuck as stuck:
            op = self.target.pending or self.target.last_reply.op
            self.record(Hung(op, stuck.seconds, stuck.state, stuck.certain))
            self.cut_off = f"{op} got no reply"
            self.over = True
        self.gate.end_step()
        if self.observer.gave_up:
            self.cut_off, self.over = self.observer.gave_up, True

    # Requests.

    def request(self, op: str, fields: Json | None = None) -> Reply | None:
        """None if the reply is waiting for a held write. It is recorded whenever it comes."""
        self.drain()
        self._rest_due = op in ("flush", "close")
        self.target.send(op, fields or {})
        # Only flush and close are meant to wait. Others get time to show that they really do.
        if not self.await_reply(0 if self._rest_due else self.patience / 4):
            self.record(Waiting(op))
            return None
        reply = self.target.last_reply
        if op in _EVERY_ADAPTER_HAS and reply.body.get("refused") == "unsupported":
            raise NoVerdict(f"the adapter calls {op!r} unsupported; every adapter must answer it")
        return reply

    def patience_for(self, op: str) -> float:
        """For a reply or, with "settle", for quiet."""
        return self.patience

    def await_reply(self, grace: float = 0) -> bool:
        began = self.target.now()
        replied = self.target.await_reply(self.patience_for(self.target.pending or ""), grace)
        if replied:  # otherwise the wait was for a hold of ours
            self.longest_wait = max(self.longest_wait, self.target.now() - began)
        return replied

    def drain(self) -> None:
        """If a request is waiting for a held write, let go of everything and see it through."""
        if self.target.pending:
            self.gate.release()
            self.await_reply()
            self.come_to_rest()

    def ensure_open(self) -> None:
        if self.instance == "open":
            return
        self.shut()
        self.request("open", {"dir": self.disk.dir, "config": self.open_config()})
        self.drain()
        reply = self.target.last_reply
        self.instance = "open" if reply.ok else "none"
        if not reply.ok:
            self.refused |= "refused" in reply.body
            raise NoInstance
        if not self.gate.delaying:
            self.settle()

    @contextmanager
    def starting_up(self) -> Iterator[None]:
        """Open a new instance, and keep the file calls that it leaves to other threads from finishing yet."""
        self.shut()
        self.gate.delaying = not self.target.setting.in_process
        try:
            self.ensure_open()
            yield
        finally:
            self.gate.delaying = False
            self.gate.admit_delayed()

    def open_config(self) -> Json:
        return self.config

    def shut(self) -> None:
        """Close the instance, if one is open, and leave nothing held."""
        if self.instance == "open":
            self.close()
        if self.target.pending or self.gate.held:
            self.gate.release()
            self.drain()
            self.settle()
        if self._rest_due:
            self.come_to_rest()

    def settle(self) -> bool:
        """Let the process run until it is quiet. False if it never was."""
        if self.synchronous or self.instance == "none":
            return True
        quiet = self.target.settle(self.patience_for("settle"))
        if quiet:
            self.record(Quiet(self.target.look(), len(self.gate.held), self.target.now()))
        return quiet

    def come_to_rest(self) -> None:
        self._try_to_rest(REST_TRIES)

    def _try_to_rest(self, tries: int) -> None:
        quiet = self.settle()
        if self.target.pending and not self.gate.held:
            self.await_reply()
            quiet = self.settle()
        if not self._rest_due or self.target.pending or self.gate.held:
            return
        if not quiet:
            self.cut_off = self.cut_off or (None if self.may_stay_busy() else NEVER_QUIET)
            return
        self.let_timers_finish()
        while_quiet = self.target.look()
        rest = self._look_at_rest()
        if rest and rest.files != while_quiet and tries > 1:
            self._rest_due = True  # a timer has gone off meanwhile, and may be halfway through its work
            self._try_to_rest(tries - 1)
        elif rest:
            self.record(rest)

    def _look_at_rest(self) -> Rest | None:
        closed = self.instance == "closed"
        descriptors = self._leaks() if closed else None
        if not (reply := self.request("stats")):
            return None
        stats = reply.body.get("stats") if reply.ok else None
        if reply.ok and not isinstance(stats, dict):
            raise NoVerdict('the reply to "stats" must hold an object under the key "stats"')
        return Rest(self.target.look(), stats, closed, descriptors)

    def may_stay_busy(self) -> bool:
        """Whether the profile allows the writer not to go quiet just now."""
        return False

    def let_timers_finish(self) -> None:  # noqa: B027
        """Just before a rest, for a profile whose writers may leave work to a timer."""

    def _leaks(self) -> list[str]:
        if not self.target.descriptors():
            return []
        self.target.settle(self.patience)  # a runtime may close in the background
        self.target.pause(self.patience / 50)
        return self.target.descriptors()

    def place(self, name: str, data: bytes, mode: int = 0o644, *, hole: int = 0) -> None:
        """Put a file in the directory, between two instances."""
        self.shut()
        self.disk.put(name, data, mode, hole=hole)
        self.record(Placed(name, self.disk.files))

    # The steps that all profiles have.

    def perform(self, step: Step) -> None:
        match step:
            case Flush():
                self.flush()
            case Close():
                self.close()
            case Restart():
                self.restart(step.config)
            case Kill():
                self.kill()
            case Fault() | Hold():
                self.gate.arm(step)
            case Release():
                self.gate.release(step)
            case ReadOnly():
                self.gate.make_read_only()
            case Heal():
                self.heal()
            case Wait():
                self.wait(step.ms / 1000)
            case _:
                raise TypeError(f"the {self.profile} profile has no step {step.do}")

    def flush(self) -> None:
        self.ensure_open()
        self.request("flush")

    def close(self) -> None:
        if self.instance == "open":
            self.drain()
            self.instance = "closed"
            self.request("close")

    def restart(self, config: Json | None) -> None:
        self.config = self.config if config is None else config
        self.shut()
        self.ensure_open()

    def kill(self) -> None:
        if self.instance == "open" or self.target.pending:
            self.gate.fired += 1
            self.target.crash()
            raise Gone(None)

    def heal(self) -> None:
        self.gate.heal()

    def wait(self, seconds: float) -> None:
        self.target.pause(seconds)
