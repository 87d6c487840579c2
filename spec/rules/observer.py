"""What every profile's observer shares.

An observer follows a history, one record at a time, and keeps what is known: the files, the events
handed in, the faults so far. Whenever something happens that a rule speaks of, it passes that
*moment* to `tell`. It never learns what the rules make of a moment, so a run can ask it anything
without touching a verdict.

It accepts whatever it sees as the new state, even if that breaks a rule, so that one broken rule neither
hides others nor makes them fail. If it cannot make sense of the files any more, it gives up.

The portable injector sees no calls. It sets real *obstacles* instead, such as a limit on the size of files.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

from tailproof.spec.history import (
    Call,
    Died,
    Files,
    Healed,
    Hindered,
    Hung,
    Json,
    Killed,
    Record,
    Reply,
    Request,
    Rest,
    Setting,
)
from tailproof.spec.listener import METHOD_NAMES, Listener

Tell = Callable[[object], None]


@dataclass(slots=True)
class Answered:
    """A request got its reply."""

    reply: Reply
    after_fault: bool  # a fault was seen to hit this instance
    may_throw: bool


@dataclass(slots=True)
class OutlivedObstacle:
    """An obstacle of the portable injector provably cost an event, and the writer lived on."""


@dataclass(slots=True)
class Counted:
    """The stats of a writer with the feature `ledger`, beside what is on disk."""

    stats: Json
    handed_in: int
    whole: int  # events that are stored in full
    doubtful: int  # events beside the whole ones that may count as stored or as lost


class Observer(Listener):
    """The records `Died`, `Hung` and `Rest` are passed to `tell` as they are, and serve as moments."""

    # False if a `stat` or `read` that met no fault tells it nothing, so that a history may leave those out.
    needs_looks: ClassVar[bool] = True
    timer_hint = ""  # added to a failure that a slow timer could explain, if the writer can declare one

    def __init__(self, setting: Setting, tell: Tell) -> None:
        self.setting = setting
        self.tell = tell
        self.gave_up: str | None = None  # why nothing further can be judged; the scenario ends
        self.config: Json = {}  # of the newest instance
        self.faulted = False  # a fault or kill so far in the scenario
        self.instance_faulted = False  # a fault since the newest `open`
        self.unseen_faults = 0  # obstacles of the portable injector that provably cost an event
        self.obstacle_set = False
        self._files_at_rest: Files = {}
        self._emitted_into_obstacle = False

    def see_without_files(self, record: Record) -> None:
        """Follow the record only as far as the common rules need, which read no file.

        A hazard uses this where the profile's observer could not make sense of the files.
        """
        if method := vars(Observer).get(METHOD_NAMES[type(record)]):
            method(self, record)

    def note_fault(self) -> None:
        self.faulted = self.instance_faulted = True

    def tell_count(self, stats: Json, handed_in: int, whole: int, doubtful: int = 0) -> None:
        if "ledger" in self.setting.features:
            self.tell(Counted(stats, handed_in, whole, doubtful))

    def on_request(self, request: Request) -> None:
        if request.op == "open":
            self.config = request.fields["config"]
            self.instance_faulted = self.obstacle_set
        self._emitted_into_obstacle |= self.obstacle_set and request.op == "emit"

    def on_call(self, call: Call) -> None:
        if call.injected:
            self.note_fault()

    def on_hindered(self, record: Hindered) -> None:
        self.obstacle_set = True
        self.note_fault()

    def on_healed(self, record: Healed) -> None:
        self.obstacle_set = False

    def on_killed(self, record: Killed) -> None:
        self.faulted = True

    def on_reply(self, reply: Reply) -> None:
        self.tell(
            Answered(reply, self.instance_faulted and self.setting.sees_calls, self.may_throw(reply.op))
        )

    def may_throw(self, op: str) -> bool:
        """Whether the profile excuses this request from `common.no-throw` just now."""
        return False

    def on_died(self, record: Died) -> None:
        self.faulted = True
        self.tell(record)

    def on_hung(self, record: Hung) -> None:
        self.tell(record)

    def on_rest(self, rest: Rest) -> None:
        # Where calls are not seen, only a directory that an emit left unchanged shows that a fault fired.
        if self._emitted_into_obstacle and rest.files == self._files_at_rest:
            self.unseen_faults += 1
            self.tell(OutlivedObstacle())
        self._files_at_rest, self._emitted_into_obstacle = rest.files, False
        self.tell(rest)
