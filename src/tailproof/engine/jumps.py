"""Lets time pass by jumps of the virtual clock, so that a sleeping writer costs no real time.

Each jump ends at the next timer of any writer, and the writers go quiet before the one after it. So timers
fire in order, and each sees the time that it asked for.

Runtimes have *ticks*: timers that fire many times a second and change no file. A jump may pass over those,
by a *stride*. Strides are short after a file has changed and before the end of a wait, which is where a
logger that polls has work to do, and long in between. A wait of any length takes about five of them.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass

from tailproof.engine.driver import Driver
from tailproof.engine.waiting import Stopwatch

GROWTH = 16  # how many times longer the time since the last change is after a stride than before it
MOST_EXACT_JUMPS = 2000  # in one wait; after that, any timer may be passed over like a tick
SHORTEST_JUMP = 1e-6  # seconds, so that a rounding error cannot stall the clock
BUSY_SECONDS = 1.0  # without a change to a file, after which the clock jumps although a thread is running
MOST_BUSY_JUMPS = 2  # in a row; then the rest of the wait passes at once, as the writer may never go quiet
POLL_SECONDS = 0.0001


@dataclass(frozen=True)
class Jumps:
    """`serve` is the simulation's, which raises if a writer's process ends."""

    driver: Driver
    serve: Callable[[float], bool]

    def let_pass(self, seconds: float, until: Callable[[], object]) -> None:
        """Let this much time pass, or less if the condition comes to hold."""
        wait, busy_jumps = Stopwatch(self.driver.gate, self.driver.monotonic), 0
        for jumps in itertools.count():
            is_quiet = self._let_all_go_quiet(min(seconds, BUSY_SECONDS))
            is_over = until()  # first, as it may give the writers turns
            wait.update()
            if is_over or wait.seconds >= seconds:
                return
            busy_jumps = 0 if is_quiet else busy_jumps + 1
            if busy_jumps > MOST_BUSY_JUMPS:
                self.driver.advance(seconds - wait.seconds)
                return
            self.jump(wait, seconds, seconds - wait.seconds, exact=is_quiet and jumps < MOST_EXACT_JUMPS)

    def jump(
        self, wait: Stopwatch, whole: float, left: float, *, exact: bool = True, over_ticks: bool = True
    ) -> float:
        """Jump to the next timer, within what is `left` of a `whole` wait. Returns the seconds skipped.

        The pauses between retries look like ticks, and a jump over those would make a short retry a hang.
        """
        stride = max(whole / GROWTH**2, min(wait.since_progress * (GROWTH - 1), left * (1 - 1 / GROWTH)))
        timer = self.driver.next_timer(stride if over_ticks else 0)
        seconds = left if timer is None else min(timer if exact else max(timer, stride), left)
        self.driver.advance(seconds := max(seconds, SHORTEST_JUMP))
        return seconds

    def _let_all_go_quiet(self, patience: float) -> bool:
        wait, timeout = Stopwatch(self.driver.gate, self.driver.monotonic), 0.0
        while self.serve(timeout) or not self.driver.all_are_asleep() or self.serve(0):
            wait.update()
            if wait.since_progress > patience or wait.seconds > BUSY_SECONDS * self.driver.busy_factor:
                return False
            timeout = POLL_SECONDS
        return True
