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
from tailproof.spec.rules.judge import Judge
from tailproof.spec.scenario import Scenario

PATIENCE = 1.0  # seconds without progress after which a request counts as hung

_EVERY_ADAPTER_HAS = ("open", "emit", "flush", "stats", "close")


class NoInstance(Exception):
    """`open` threw or was refused, so the step cannot be played."""


class Run(ABC):
    """A step `{"do": "read-only"}` is played by `do_read_only`. Subclasses add their profile's steps."""

    profile: ClassVar[str]
    judge_class: ClassVar[type[Judge]]
    defaults: ClassVar[Json] = {}  # what `common.defaults` expects of an absent config key
    plain_config: ClassVar[Json] = {}  # one that every implementation accepts
    synchronous: ClassVar[bool] = False  # all work is done when a reply comes, so nothing need settle
    makes_dir: ClassVar[bool] = True

    def __init__(
        self, target: Target, config: Json, *, patience: float = PATIENCE, observer: Recorder | None = None
    ) -> None:
        self.target = target
        self.scenario = Scenario(self.profile, config, [])  # the steps played so far
        self.config = config  # for the next `open`
        self.patience = patience
        self.judge = self.judge_class(target.setting)
        self.instance: Literal["none", "open", "closed"] = "none"
        self.over = False
        self.faults_fired = 0  # known once the run has ended
        self._observer = observer
        self._rest_due = False

    def __enter__(self) -> Self:
        self.target.begin(self.role_of, self.record)
        self.disk, self.gate = self.target.disk, self.target.gate
        if self.makes_dir:
            self.disk.make_dir()
        return self

    def __exit__(self, *_: object) -> None:
        self.over = True
        self.faults_fired = self.gate.fired + self.judge.unseen_faults
        if self.instance == "open" or self.target.pending:
            self.target.kill()
        self.target.end()

    @abstractmethod
    def role_of(self, name: str | None) -> Role | None:
        """None for a file that is never faulted. `name` is None for a file that has lost its name."""

    def record(self, record: Record) -> None:
        if self._observer:
            self._observer(record)
        self.judge.see(record)

    def play(self, step: Json) -> None:
        if not self.over:
            self.scenario.steps.append(step)
            self.record(Stepped(len(self.scenario.steps) - 1, step))
            action = getattr(self, "do_" + step["do"].replace("-", "_"))
            self._guarded(lambda: action(step), hurry=step.get("hurry", False))

    def finish(self) -> None:
        if not self.over:
            self.record(Stepped(len(self.scenario.steps), {"do": "close"}))
            self._guarded(self.shut)
            self.over = True

    def _guarded(self, action: Callable[[], object], *, hurry: bool = False) -> None:
        try:
            action()
            if not hurry:
                self.come_to_rest()
        except NoInstance:
            pass
        except Gone as gone:
            self.instance, self._rest_due = "none", False
            files = self.disk.look()
            self.record(Killed(files) if gone.how is None else Died(gone.how, files))
        except Stuck as stuck:
            self.record(Hung(self.target.pending or "", stuck.seconds))
            self.over = True
        self.gate.end_step()
        self.over |= self.judge.lost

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
        return self.target.await_reply(self.patience_for(self.target.pending or ""), grace)

    def drain(self) -> None:
        """If a request is waiting for a held write, let go of everything and see it through."""
        if self.target.pending:
            self.gate.release({})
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
            self.do_close({})
        if self.target.pending or self.gate.held:
            self.gate.release({})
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
        quiet = self.settle()
        if self.target.pending and not self.gate.held:
            self.await_reply()
            quiet = self.settle()
        if quiet and self._rest_due and not self.target.pending and not self.gate.held:
            self.let_timers_finish()
            closed = self.instance == "closed"
            descriptors = self._leaks() if closed else None
            reply = self.request("stats")
            if reply:
                stats = reply.body.get("stats") if reply.ok else None
                if reply.ok and not isinstance(stats, dict):
                    raise NoVerdict('the reply to "stats" must hold an object under the key "stats"')
                self.record(Rest(self.target.look(), stats, closed, descriptors))

    def let_timers_finish(self) -> None:  # noqa: B027
        """Just before a rest, for a profile whose writers may leave work to a timer."""

    def _leaks(self) -> list[str]:
        if self.target.descriptors():  # a runtime may close in the background
            self.target.settle(self.patience)
            self.target.pause(self.patience / 50)
        return self.target.descriptors()

    def place(self, name: str, data: bytes, mode: int = 0o644, *, hole: int = 0) -> None:
        """Put a file in the directory, between two instances."""
        self.shut()
        self.disk.put(name, data, mode, hole=hole)
        self.record(Placed(name, self.disk.files))

    # The steps that all profiles have.

    def do_flush(self, step: Json) -> None:
        self.ensure_open()
        self.request("flush")

    def do_close(self, step: Json) -> None:
        if self.instance == "open":
            self.drain()
            self.instance = "closed"
            self.request("close")

    def do_restart(self, step: Json) -> None:
        self.config = step.get("config", self.config)
        self.shut()
        self.ensure_open()

    def do_kill(self, step: Json) -> None:
        if self.instance == "open" or self.target.pending:
            self.gate.fired += 1
            self.target.kill()
            raise Gone(None)

    def do_fault(self, step: Json) -> None:
        self.gate.arm(step)

    def do_hold(self, step: Json) -> None:
        self.gate.arm(step)

    def do_release(self, step: Json) -> None:
        self.gate.release(step)

    def do_read_only(self, step: Json) -> None:
        self.gate.make_read_only()

    def do_heal(self, step: Json) -> None:
        self.gate.heal()

    def do_wait(self, step: Json) -> None:
        self.target.pause(step["ms"] / 1000)
