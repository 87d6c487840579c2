"""A gate for the threads of one process, which lets their file calls through one at a time.

While threads take turns, every call is parked: its thread stays stopped. The engine waits until no thread
can run, and then has the gate admit one call. So the order of the calls does not depend on the machine.

The threads that serve the checker's requests have the numbers from 1, and their calls go ahead only in their
own turns. Any other is a *background* thread, such as a logger's worker. Those have negative numbers, and
their calls go ahead in any turn, whenever the thread whose turn it is has none to make.

A turn's pause is the nth call of a kind, whichever thread makes it. A pause of a background thread does not
end the turn, and lasts until `resume_background`.
"""

from tailproof.faults.disk import Disk
from tailproof.faults.gate import Attempt, Gate, Recorder, RoleOf
from tailproof.faults.turns import Turn, TurnGate


class ThreadGate(TurnGate):
    def __init__(self, disk: Disk, role_of: RoleOf, record: Recorder) -> None:
        super().__init__(disk, role_of, record)
        self.takes_turns = False  # if not, each call goes ahead at once
        self.paused: dict[Attempt, int] = {}  # and the thread in whose turn each was paused
        self._background: dict[int, int] = {}  # numbers, by the kernel's id of the thread

    def background_number(self, tid: int) -> int:
        return self._background.setdefault(tid, -1 - len(self._background))

    def enter(self, attempt: Attempt) -> None:
        if self.takes_turns:
            self.parked.append(attempt)
        else:
            Gate.enter(self, attempt)

    def begin_turn(self, turn: Turn) -> None:
        self.turn, self.takes_turns = turn, True
        self.paused = {each: owner for each, owner in self.paused.items() if each.call.actor != turn.actor}

    def resume_background(self, thread: int) -> None:
        """End the pauses of background threads that began in this thread's turns."""
        self.paused = {each: owner for each, owner in self.paused.items() if owner != thread}

    def next_call(self) -> Attempt | None:
        """The parked call that would go ahead next in this turn."""
        assert self.turn
        free = [attempt for attempt in self.parked if attempt not in self.paused]
        own = (attempt for attempt in free if attempt.call.actor == self.turn.actor)
        background = (attempt for attempt in free if attempt.call.actor <= 0)
        return next(own, None) or next(background, None)

    def admit(self, attempt: Attempt) -> None:
        """Let a parked call go ahead, unless it is the one before which the turn has its pause."""
        turn = self.turn
        assert turn
        if turn.pauses_at(attempt.call):
            self.paused[attempt] = turn.actor
            turn.paused = attempt.call.actor == turn.actor
            self.fired += 1
            self.record_pause(attempt.call)
        else:
            self.parked.remove(attempt)
            Gate.enter(self, attempt.refreshed())

    def has_parked(self, actor: int) -> bool:
        return super().has_parked(actor) or actor in self.paused.values()

    def run_freely(self) -> None:
        """End every pause, and let all calls go ahead as they come, until the next turn."""
        parked, self.parked, self.paused, self.takes_turns = self.parked, [], {}, False
        for attempt in parked:
            self.enter(attempt.refreshed())

    def process_gone(self, actor: int) -> None:
        super().process_gone(actor)
        self.parked, self.paused, self.takes_turns = [], {}, False
