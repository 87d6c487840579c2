"""Runs the writers of a crew one at a time, and tells a wait from a hang.

Each writer has a queue of requests. In its turn it works through them until none is left, it is paused,
or it waits. The gate sees a wait for a lock (`faults/turns.py`). A writer may also wait by means that
no call shows, such as a semaphore, so one that sleeps while another is unfinished counts as waiting too.

A wait becomes a hang only in `see_through`, where nobody is paused any more and still nobody gets on.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from tailproof.engine.crew.crew import Crew
from tailproof.engine.target import Stuck
from tailproof.engine.waiting import BUSY_PATIENCES, CERTAIN_SECONDS, WaitAccount
from tailproof.faults.turns import Turn
from tailproof.spec.history import Died, Json, Killed, Reply, Request, Waiting

GLANCE_SECONDS = 0.005
UNSEEN_WAIT_SECONDS = 0.1  # of sleep, after which a writer is taken to wait for an unfinished one
LONGEST_NAP_SECONDS = 0.05  # between two rounds in which nobody got on

Ending = Literal["done", "paused", "waits", "busy", "gone"]


@dataclass
class Member:
    """A writer. A request's fields are made when it is sent, so that events are numbered in that order."""

    actor: int
    queue: deque[tuple[str, Callable[[], Json]]] = field(default_factory=deque)
    pending: str | None = None
    last_op: str = "open"
    open: bool = False  # it will have an instance once its queue is done


class Turns:
    """For one scenario. With `synchronous`, a writer's work is done when its reply comes."""

    def __init__(self, crew: Crew, patience: float, *, synchronous: bool) -> None:
        self.members: dict[int, Member] = {}
        self.refused = False  # an `open` was
        self.never_quiet = False
        self.longest_wait = 0.0
        self._crew, self._patience, self._synchronous = crew, patience, synchronous
        self._replies = 0

    def member(self, actor: int) -> Member:
        return self.members.setdefault(actor, Member(actor))

    def unfinished(self) -> list[Member]:
        return [
            member
            for actor, member in sorted(self.members.items())
            if member.pending or member.queue or self._crew.gate.has_parked(actor)
        ]

    def on_reply(self, actor: int, body: Json) -> None:
        member = self.members[actor]
        assert member.pending
        reply, member.pending = (
            Reply(member.pending, body, self._crew.now(), self._crew.disk.files, actor),
            None,
        )
        self._replies += 1
        if reply.op == "open" and not reply.ok:
            self.refused |= "refused" in body
            member.queue.clear()
            member.open = False
        self._crew.gate.record(reply)

    def kill(self, actor: int, how: str | None = None) -> None:
        """`how` says how its process has ended by itself."""
        self._drop(actor)
        self._crew.confirm_history()
        files = self._crew.disk.look()
        self._crew.gate.record(Killed(files, actor) if how is None else Died(how, files, actor))

    def abandon(self) -> None:
        """End every writer that is in no state for another scenario."""
        unfinished = self.unfinished()
        for member in list(self.members.values()):
            if member.open or member in unfinished:
                self._drop(member.actor)

    def _drop(self, actor: int) -> None:
        self._crew.kill(actor)
        self._crew.gate.forget(actor)
        del self.members[actor]

    # One turn.

    def take(self, turn: Turn) -> Ending:
        member, gate = self.member(turn.actor), self._crew.gate
        self._crew.start(turn.actor)
        gate.begin_turn(turn)
        try:
            ending = self._work(member, turn)
        finally:
            gate.turn = None
        if ending == "gone":
            self.kill(turn.actor, self._crew.obituary(turn.actor, thorough=True))
        elif ending == "waits":
            gate.record(Waiting(member.pending or member.last_op, turn.actor))
        return ending

    def _work(self, member: Member, turn: Turn) -> Ending:
        while True:
            if ending := self._await_reply(member, turn):
                return ending
            if member.pending or not self._synchronous:
                self._settle(member)
            if self._crew.obituary(member.actor, thorough=True):
                return "gone"
            if turn.paused:
                return "paused"
            if member.pending or not member.queue:
                return "waits" if turn.waits_for else "done"
            op, make_fields = member.queue.popleft()
            member.pending = member.last_op = op
            fields = make_fields()
            self._crew.gate.record(Request(op, fields, self._crew.now(), member.actor))
            self._crew.send(member.actor, {"op": op, **fields})

    def _await_reply(self, member: Member, turn: Turn) -> Ending | None:
        """None if the reply has come, or the gate has stopped the writer."""
        crew, wait = self._crew, self._new_account()
        while member.pending and not turn.paused and not turn.waits_for:
            served = crew.run(GLANCE_SECONDS)
            wait.update()
            if not member.pending:
                self.longest_wait = max(self.longest_wait, wait.seconds)
                break
            if crew.obituary(member.actor, thorough=not served):
                return "gone"
            if not served and wait.is_due_a_sample:
                wait.sample(asleep=crew.is_quiet(member.actor) and bool(member.pending))
            if any(other is not member for other in self.unfinished()):
                if wait.asleep > UNSEEN_WAIT_SECONDS:
                    return "waits"
                if wait.fruitless > self._patience:  # it may be spinning on a lock that no call shows
                    return "busy"
            elif wait.asleep > self._patience:
                raise Stuck(wait.seconds, "asleep", certain=wait.asleep > CERTAIN_SECONDS)
            if wait.seconds > self._patience * BUSY_PATIENCES:
                raise Stuck(wait.seconds, "busy")
        return None

    def _settle(self, member: Member) -> None:
        crew, wait, timeout = self._crew, self._new_account(), 0.0
        while crew.run(timeout) or not crew.is_quiet(member.actor):
            wait.update()
            if crew.obituary(member.actor, thorough=True):
                return
            if wait.fruitless > self._patience or wait.seconds > self._patience * BUSY_PATIENCES:
                self.never_quiet |= all(other is member for other in self.unfinished())
                return
            timeout = GLANCE_SECONDS / 50

    def _new_account(self) -> WaitAccount:
        return WaitAccount(self._crew.gate, self._crew.clock)

    # Many turns.

    def see_through(self) -> None:
        """Give turns, in the order of the writers' numbers, until all are finished. Raises Stuck."""
        wait, replies = self._new_account(), self._replies
        while unfinished := self.unfinished():
            endings = {self.take(Turn(member.actor)) for member in unfinished}
            if replies != self._replies:
                wait, replies = self._new_account(), self._replies
                continue
            if endings == {"waits"}:
                self._crew.run(min(GLANCE_SECONDS + wait.asleep / 4, LONGEST_NAP_SECONDS))
            wait.update()
            wait.sample(asleep=endings == {"waits"})
            if wait.asleep > self._patience:
                raise Stuck(wait.seconds, "locked", certain=wait.asleep > CERTAIN_SECONDS)
            if wait.seconds > self._patience * BUSY_PATIENCES:
                raise Stuck(wait.seconds, "busy")

    def let_timers_run(self, seconds: float, until: Callable[[], object] = lambda: False) -> None:
        end = self._crew.clock() + seconds
        while not until() and (left := end - self._crew.clock()) > 0:
            self._crew.run(max(min(left, LONGEST_NAP_SECONDS), GLANCE_SECONDS / 50))
            self.see_through()
