"""The system calls in which a thread sleeps until a timeout, and how each ends when its time is up."""

import errno
import struct
import time
from dataclasses import dataclass
from typing import Literal

from tailproof.faults.clock import SECOND
from tailproof.faults.seccomp.paths import c_int
from tailproof.faults.seccomp.thread import Thread

# By id: the real-time clock with its coarse, alarm and TAI forms, and the monotonic and boot-time clocks.
WALL_CLOCKS, MONOTONIC_CLOCKS = (0, 5, 8, 11), (1, 4, 6, 7, 9)

ABSOLUTE = 1  # the flag TIMER_ABSTIME, and the same for a timerfd
_FUTEX_COMMAND, _FUTEX_WAIT, _FUTEX_WAIT_BITSET, _FUTEX_CLOCK_REALTIME = 0x7F, 0, 9, 0x100


@dataclass(frozen=True)
class Timeout:
    """Where a call has its timeout, and what it returns when that has passed."""

    argument: int
    form: Literal["timespec", "timeval", "milliseconds"] = "timespec"
    result: int = 0
    clock: int | None = None  # the id of the clock on which it is a deadline, or None for a duration

    def nanoseconds(self, thread: Thread, arguments: tuple[int, ...]) -> int | None:
        """None if the call waits for ever, or if the kernel will refuse the value."""
        value = arguments[self.argument]
        if self.form == "milliseconds":
            return c_int(value) * 10**6 if c_int(value) >= 0 else None
        return read_time(thread, value, unit=1000 if self.form == "timeval" else 1) if value else None


_DURATIONS = {
    "nanosleep": Timeout(0),
    "poll": Timeout(2, "milliseconds"),
    "ppoll": Timeout(2),
    "select": Timeout(4, "timeval"),
    "pselect6": Timeout(4),
    "epoll_wait": Timeout(3, "milliseconds"),
    "epoll_pwait": Timeout(3, "milliseconds"),
    "epoll_pwait2": Timeout(3),
    "rt_sigtimedwait": Timeout(2, result=-errno.EAGAIN),
    "semtimedop": Timeout(3, result=-errno.EAGAIN),
}
# Those that the kernel goes on with after a signal that has no handler. The others fail with EINTR.
RESTARTED = ("nanosleep", "clock_nanosleep", "futex", "poll", "ppoll", "select", "pselect6")


def timeout_of(call: str, arguments: tuple[int, ...]) -> Timeout | None:
    """None for a call that has no timeout on a clock that we move."""
    if call == "clock_nanosleep" and (clock := c_int(arguments[0])) in WALL_CLOCKS + MONOTONIC_CLOCKS:
        return Timeout(2, clock=clock if arguments[1] & ABSOLUTE else None)
    if call == "futex" and arguments[1] & _FUTEX_COMMAND == _FUTEX_WAIT:
        return Timeout(3, result=-errno.ETIMEDOUT)
    if call == "futex" and arguments[1] & _FUTEX_COMMAND == _FUTEX_WAIT_BITSET:
        clock = time.CLOCK_REALTIME if arguments[1] & _FUTEX_CLOCK_REALTIME else time.CLOCK_MONOTONIC
        return Timeout(3, result=-errno.ETIMEDOUT, clock=clock)
    return _DURATIONS.get(call)


def report_nothing_ready(thread: Thread, call: str, arguments: tuple[int, ...], timeout: Timeout) -> None:
    """A `select` that times out empties its sets of descriptors, and has no time left."""
    if call in ("select", "pselect6"):
        for address in filter(None, arguments[1:4]):
            thread.write_memory(address, bytes(-(-c_int(arguments[0]) // 64) * 8))
        thread.write_memory(arguments[timeout.argument], bytes(16))


def read_time(thread: Thread, address: int, unit: int = 1) -> int | None:
    """Nanoseconds from a timespec or, with a `unit` of 1000, a timeval. None if it is not valid."""
    seconds, fraction = thread.words(address, 2)
    return seconds * SECOND + fraction * unit if seconds >= 0 and 0 <= fraction * unit < SECOND else None


def packed_time(nanoseconds: int, unit: int = 1) -> bytes:
    """A timespec or, with a `unit` of 1000, a timeval. A value that does not fit becomes the nearest."""
    seconds, fraction = divmod(max(nanoseconds, 0), SECOND)
    return struct.pack("qq", min(seconds, 2**63 - 1), fraction // unit)
