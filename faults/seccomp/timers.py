"""The timers of one target that no thread sleeps on: `alarm`, interval and POSIX timers, and timerfds.

A timer that sends a signal cannot be changed from outside its process. So we keep it here, in place of the
kernel, and send the signal when it is due. A timerfd can be reached through its descriptor, so the kernel
keeps it, and each jump of the clock sets it anew.
"""

import ctypes
import os
import platform
import re
import signal
import struct
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from ctypes import c_long
from dataclasses import dataclass
from functools import partial

from tailproof.faults.clock import SECOND
from tailproof.faults.proc import proc_field, proc_text
from tailproof.faults.seccomp.paths import c_int
from tailproof.faults.seccomp.sleeps import ABSOLUTE, MONOTONIC_CLOCKS, WALL_CLOCKS, packed_time, read_time
from tailproof.faults.seccomp.thread import Thread

FIRINGS_OF_A_TICKER = 1000  # after so many, a jump may pass over a repeating timer, as over a tick

_ALARM = -1  # stands for the id of a process's one real-time interval timer
_ITIMER_REAL, _SI_TIMER, _PIDFD_GETFD = 0, -2, 438
_QUEUE_TO_PROCESS, _QUEUE_TO_THREAD = (129, 297) if platform.machine() == "x86_64" else (138, 240)
_libc = ctypes.CDLL(None, use_errno=True)


@dataclass
class _SignalTimer:
    clock: int
    deadline: int  # nanoseconds on that virtual clock
    interval: int
    send: Callable[[], object]
    firings: int = 0


@dataclass
class _TimerFd:
    clock: int  # a jump of which moves it
    jumps: int = 0


class Timers:
    """`now` reads a virtual clock by its id. `on_change` is called when a timer has been set."""

    def __init__(self, now: Callable[[int], int], on_change: Callable[[], None]) -> None:
        self._now, self._on_change = now, on_change
        self._signal_timers: dict[tuple[int, int], _SignalTimer] = {}  # by process and timer id
        self._timerfds: dict[tuple[int, int], _TimerFd] = {}  # by process and descriptor

    def forget(self, pid: int, *, only_posix: bool = False) -> None:
        """The process has ended, or with `only_posix` it has executed another program."""
        for key in list(self._signal_timers):
            if key[0] == pid and not (only_posix and key[1] == _ALARM):
                del self._signal_timers[key]

    # The calls that set and read timers. One that we leave alone goes to the kernel.

    def serve_call(self, thread: Thread, call: str) -> None:
        first, second, third, fourth = thread.arguments[:4]
        alarm, posix = (thread.pid, _ALARM), (thread.pid, c_int(first))
        if call == "alarm":
            left = self._setting(alarm)[1]
            self._set_alarm(thread.pid, 0, first % 2**32 * SECOND)
            thread.skip_call(max(round(left / SECOND), 1) if left else 0)
        elif call == "setitimer" and c_int(first) == _ITIMER_REAL:
            if setting := _read_setting(thread, second, unit=1000) if second else (0, 0):
                self._answer(thread, alarm, third, unit=1000)
                self._set_alarm(thread.pid, *setting)
        elif call == "getitimer" and c_int(first) == _ITIMER_REAL:
            self._answer(thread, alarm, second, unit=1000)
        elif call == "timer_settime":
            self._set_posix_timer(thread, posix, second, third, fourth)
        elif call == "timer_gettime" and posix in self._signal_timers:
            self._answer(thread, posix, second)
        elif call == "timer_delete":
            self._signal_timers.pop(posix, None)
        elif call == "timerfd_settime":
            self._set_timerfd(thread, c_int(first), second, third)

    def _setting(self, key: tuple[int, int]) -> tuple[int, int]:
        """A signal timer's interval, and the time until it fires. Both are 0 if it is not set."""
        timer = self._signal_timers.get(key)
        return (timer.interval, max(timer.deadline - self._now(timer.clock), 1000)) if timer else (0, 0)

    def _answer(self, thread: Thread, key: tuple[int, int], address: int, unit: int = 1) -> None:
        if address:
            thread.write_memory(address, b"".join(packed_time(each, unit) for each in self._setting(key)))
        thread.skip_call(0)

    def _set(self, key: tuple[int, int], timer: _SignalTimer | None) -> None:
        self._signal_timers.pop(key, None)
        if timer:
            self._signal_timers[key] = timer
        self._on_change()

    def _set_alarm(self, pid: int, interval: int, value: int) -> None:
        deadline, send = self._now(time.CLOCK_MONOTONIC) + value, partial(os.kill, pid, signal.SIGALRM)
        self._set(
            (pid, _ALARM), _SignalTimer(time.CLOCK_MONOTONIC, deadline, interval, send) if value else None
        )

    def _set_posix_timer(self, thread: Thread, key: tuple[int, int], flags: int, new: int, old: int) -> None:
        setting, found = _read_setting(thread, new), _posix_timer(*key)
        if setting and found:
            (interval, value), (clock, send) = setting, found
            self._answer(thread, key, old)
            clock = clock if flags & ABSOLUTE else time.CLOCK_MONOTONIC
            deadline = value if flags & ABSOLUTE else self._now(clock) + value
            self._set(key, _SignalTimer(clock, deadline, interval, send) if value else None)

    def _set_timerfd(self, thread: Thread, fd: int, flags: int, new: int) -> None:
        setting = _read_setting(thread, new)
        info = proc_text(f"/proc/{thread.tid}/fdinfo/{fd}")
        if not setting or b"clockid:" not in info:
            return
        clock = int(proc_field(info, b"clockid:")) if flags & ABSOLUTE else time.CLOCK_MONOTONIC
        self._timerfds[thread.pid, fd] = _TimerFd(clock)
        if flags & ABSOLUTE and setting[1]:
            real_deadline = max(setting[1] - self._now(clock) + time.clock_gettime_ns(clock), 1)
            thread.pass_a_copy(2, packed_time(setting[0]) + packed_time(real_deadline))

    # Jumps.

    def waits(self, least_tick: float) -> Iterator[float]:
        """The seconds until each timer is due."""
        for timer in self._signal_timers.values():
            left = (timer.deadline - self._now(timer.clock)) / SECOND
            yield max(left, least_tick if timer.firings >= FIRINGS_OF_A_TICKER else 0)
        for key, timerfd in list(self._timerfds.items()):
            with suppress(OSError), self._borrowed(key) as fd:
                interval, left = _timerfd_setting(fd)
                if left:
                    is_tick = interval and timerfd.jumps >= FIRINGS_OF_A_TICKER
                    yield max(left / SECOND, least_tick if is_tick else 0)

    def follow_jump(self, jumps: Mapping[int, int]) -> None:
        """`jumps` says by how many nanoseconds each clock has moved."""
        for key, timerfd in list(self._timerfds.items()):
            with suppress(OSError), self._borrowed(key) as fd:
                timerfd.jumps += 1
                _bring_forward(fd, jumps.get(timerfd.clock, 0))

    def fire_due(self) -> list[float]:
        """Send the signals that are due. Returns the seconds until each of the others is."""
        waits = []
        for key, timer in list(self._signal_timers.items()):
            now = self._now(timer.clock)
            if timer.deadline <= now:
                with suppress(ProcessLookupError):
                    timer.send()
                if not timer.interval:
                    del self._signal_timers[key]
                    continue
                timer.firings += 1
                timer.deadline = now + timer.interval - (now - timer.deadline) % timer.interval
            waits.append((timer.deadline - now) / SECOND)
        return waits

    @contextmanager
    def _borrowed(self, key: tuple[int, int]) -> Iterator[int]:
        """Our own descriptor of a timerfd. One that we kept would stop the program from really closing it."""
        pid, fd = key
        try:
            process = os.pidfd_open(pid)
            own = _libc.syscall(c_long(_PIDFD_GETFD), c_long(process), c_long(fd), c_long(0))
            os.close(process)
            try:
                _timerfd_setting(own)
                yield own
            finally:
                os.close(own)
        except OSError:  # it has been closed
            del self._timerfds[key]
            raise


def _read_setting(thread: Thread, address: int, unit: int = 1) -> tuple[int, int] | None:
    """The interval and the value of an itimerspec or itimerval. None if the kernel will refuse it."""
    interval, value = read_time(thread, address, unit), read_time(thread, address + 16, unit)
    return None if interval is None or value is None else (interval, value)


def _posix_timer(pid: int, timer_id: int) -> tuple[int, Callable[[], object]] | None:
    """Its clock, and a function that sends its signal. None unless it follows a clock that we move."""
    pattern = rb"ID: %d\nsignal: (\d+)/(\w+)\nnotify: (\w+)/(pid|tid)\.(\d+)\nClockID: (-?\d+)" % timer_id
    if not (found := re.search(pattern, proc_text(f"/proc/{pid}/timers"))):
        return None
    number, value, receiver, clock = int(found[1]), int(found[2], 16), int(found[5]), int(found[6])
    info = struct.pack("iii4xiiQ96x", number, 0, _SI_TIMER, timer_id, 0, value)  # a siginfo_t
    call = (_QUEUE_TO_THREAD, pid, receiver) if found[4] == b"tid" else (_QUEUE_TO_PROCESS, pid)
    send = partial(_libc.syscall, *map(c_long, (*call, 0 if found[3] == b"none" else number)), info)
    return (clock, send) if clock in WALL_CLOCKS + MONOTONIC_CLOCKS else None


def _timerfd_setting(fd: int) -> tuple[int, int]:
    """The interval, and the time until it fires, in nanoseconds."""
    setting = (c_long * 4)()
    if _libc.timerfd_gettime(fd, setting):
        raise OSError(ctypes.get_errno(), "not a timerfd")
    return setting[0] * SECOND + setting[1], setting[2] * SECOND + setting[3]


def _bring_forward(fd: int, jump: int) -> None:
    """Make a timerfd fire earlier. With a deadline in the past, the kernel counts the intervals missed."""
    interval, left = _timerfd_setting(fd)
    if not left or not jump:
        return
    info = proc_text(f"/proc/self/fdinfo/{fd}")
    unread = int(proc_field(info, b"ticks:"))
    deadline = time.clock_gettime_ns(int(proc_field(info, b"clockid:"))) + left - jump
    # Setting it forgets what has not been read, so that is counted as intervals missed too.
    deadline -= unread * interval
    _libc.timerfd_settime(fd, ABSOLUTE, packed_time(interval) + packed_time(max(deadline, 1)), None)
