"""A gate for several writers, which lets the calls of only one through at a time.

It is one writer's *turn*. A call of any other is parked: its thread stays stopped until that writer's
own turn. So the order of all file and lock calls follows from the order of the turns, and replays exactly.

A turn can have a *pause*, the nth call of a kind. That call is parked too, and all that follow it.

No writer ever sleeps on a lock in the kernel, which would then choose who goes next. The injector
tries a blocking lock without waiting and, if it is refused, has the thread make the same call again.
The gate parks that second call, and the writer *waits*. A writer that polls for a lock, be it a lock
call, an exclusive open, a mkdir or a link, waits once the same try has been refused twice; after one
refusal it may well go on without the lock.
"""

import errno
from dataclasses import dataclass, field

from tailproof.faults.disk import Disk
from tailproof.faults.gate import Attempt, Gate, Recorder, RoleOf
from tailproof.spec.history import Call, CallKind, Held

_Try = tuple[CallKind, str | None]


@dataclass
class Turn:
    actor: int
    pause_before: CallKind | None = None
    nth: int = 1
    seen: int = 0  # calls of the pause's kind
    paused: bool = False
    refused: set[_Try] = field(default_factory=set)  # once, since the files last changed
    waits_for: set[_Try] = field(default_factory=set)

    def pauses_at(self, call: Call) -> bool:
        """Count the call, and say whether it is the one before which the turn has its pause."""
        self.seen += call.kind == self.pause_before
        return call.kind == self.pause_before and self.seen == self.nth


def is_refusal(call: Call) -> bool:
    """Whether it may be a try for a lock that another writer holds."""
    if call.kind == "lock":
        return call.errno in (errno.EAGAIN, errno.EACCES, errno.EEXIST)
    return call.errno == errno.EEXIST and call.name != "."


def _as_try(call: Call) -> _Try:
    return call.kind, call.target or call.name  # a lock made by a link may have a new source each time


class TurnGate(Gate):
    def __init__(self, disk: Disk, role_of: RoleOf, record: Recorder) -> None:
        super().__init__(disk, role_of, record)
        self.turn: Turn | None = None
        self.parked: list[Attempt] = []
        self.claims: dict[str, int] = {}  # paths made exclusively in a temp directory, and by whom last

    def begin_turn(self, turn: Turn) -> None:
        self.turn = turn
        own = [attempt for attempt in self.parked if attempt.call.actor == turn.actor]
        self._unpark(turn.actor)
        for attempt in own:
            self.enter(attempt.refreshed())

    def turn_is_over(self) -> bool:
        return self.turn is not None and (self.turn.paused or bool(self.turn.waits_for))

    def process_gone(self, actor: int) -> None:
        super().process_gone(actor)
        self._unpark(actor)

    def _unpark(self, actor: int) -> None:
        self.parked = [attempt for attempt in self.parked if attempt.call.actor != actor]

    def has_parked(self, actor: int) -> bool:
        return any(attempt.call.actor == actor for attempt in self.parked)

    def waiting(self) -> list[Attempt]:
        return self.parked

    def record_pause(self, call: Call) -> None:
        call.files = self.disk.files
        self.record(Held(call))

    def enter(self, attempt: Attempt) -> None:
        call, turn = attempt.call, self.turn
        if not turn or turn.actor != call.actor or turn.paused or _as_try(call) in turn.waits_for:
            self.parked.append(attempt)
            return
        if turn.pauses_at(call):
            turn.paused = True
            self.parked.append(attempt)
            self.record_pause(call)
            return
        changes = self.changes
        super().enter(attempt)
        if is_refusal(call):
            (turn.waits_for if attempt.blocks or _as_try(call) in turn.refused else turn.refused).add(
                _as_try(call)
            )
        elif self.changes != changes and self.roles(call):
            turn.refused.clear()
