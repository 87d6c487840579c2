"""The virtual clock of real processes: the machine's clocks plus offsets that a scenario controls.

It runs on at the real pace, so between two jumps a program sees ordinary time. `seccomp/timekeeper.py`
makes a traced program follow it.
"""

import time
from typing import Protocol

SECOND = 10**9  # nanoseconds


class Follower(Protocol):
    """A target that is part of the current scenario."""

    def is_quiet(self) -> bool:
        """Whether all of its threads are asleep or held."""

    def next_timer(self, least_tick: float) -> float | None:
        """Seconds until its next timer is due. A timer that only ticks counts as `least_tick` or more."""

    def follow_clock(self) -> None:
        """Take over the clock's offsets, and fire the timers that are now due."""


class Clock:
    def __init__(self) -> None:
        self.is_installed = False  # otherwise programs cannot follow it, and it never jumps
        self.zone = "UTC"  # for processes that start from now on
        self.wall_offset = self.monotonic_offset = 0  # nanoseconds
        self.followers: list[Follower] = []

    def now_ns(self) -> int:
        return time.time_ns() + self.wall_offset

    def monotonic(self) -> float:
        return (time.monotonic_ns() + self.monotonic_offset) / SECOND

    def set(self, seconds: float) -> None:
        """Set the wall clock alone, as an administrator or NTP would."""
        for follower in self.followers:
            follower.next_timer(0)  # so that it knows its timers as they were before the jump
        self.wall_offset = round(seconds * SECOND) - time.time_ns()
        self._tell_followers()

    def advance(self, seconds: float) -> None:
        """Move both clocks forward at once."""
        jump = round(seconds * SECOND)
        self.wall_offset += jump
        self.monotonic_offset += jump
        self._tell_followers()

    def _tell_followers(self) -> None:
        for follower in self.followers:
            follower.follow_clock()
