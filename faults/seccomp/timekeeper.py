"""Makes the processes of one target follow the virtual clock (`faults/clock.py`).

Reading the clock. `vdso.py` adds the offsets inside the program. A program that makes the system call
itself is stopped, and gets the answer from here.

Sleeping until a deadline. The kernel knows only the real clock, so the thread is stopped at the call, and
the offset is taken off its deadline.

Sleeping for a duration. Such a call is not stopped. Before a jump we look in /proc at what each thread is
waiting for, and count the whole duration from then. So it may end late by the real time that it had slept
before, and never ends early.

After a jump, the kernel would wake a sleeper too late. So when its time has come we interrupt the call, and
make it return as it does after a timeout. Timers that no thread sleeps on are in `timers.py`.

Ticks. Runtimes have threads that wake many times a second and do nothing; on the JVM a day would take two
million jumps. Once a thread has woken often without a file changing, its short sleeps count as *ticks*,
which a jump may pass over, as when a laptop is suspended.
"""

import struct
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from tailproof.faults.clock import SECOND
from tailproof.faults.loop import Loop
from tailproof.faults.seccomp import vdso
from tailproof.faults.seccomp.paths import c_int
from tailproof.faults.seccomp.sleeps import (
    MONOTONIC_CLOCKS,
    RESTARTED,
    WALL_CLOCKS,
    Timeout,
    packed_time,
    report_nothing_ready,
    timeout_of,
)
from tailproof.faults.seccomp.thread import ERESTART_RESTARTBLOCK, ERESTARTNOHAND, Thread
from tailproof.faults.seccomp.timers import Timers

IDLE_WAKEUPS_OF_A_TICKER = 50  # in a row
LONGEST_TICK = 120 * SECOND
ON_TIME = SECOND // 500  # a sleep that is due within this much of a jump's end is what the jump aimed at


@dataclass
class _Sleep:
    call: str
    arguments: tuple[int, ...]
    timeout: Timeout
    clock: int
    deadline: int  # nanoseconds on that virtual clock
    duration: int
    # For a duration: where the call returns to, and a count that changes if the thread wakes.
    return_address: int = 0
    switches: int = 0
    outdated: bool = False  # the clock has jumped, so the kernel's timeout is wrong
    interrupted: bool = False


class Timekeeper:
    """`threads` are the target's, by id. `names` are those of the system calls, by number."""

    def __init__(self, threads: Mapping[int, Thread], names: Mapping[int, str], loop: Loop) -> None:
        self._threads, self._names, self._loop = threads, names, loop
        self._offsets: dict[int, int] = {}  # by clock id. They lag while the target is in no scenario.
        self._tables: dict[int, int] = {}  # the address of each process's table of offsets
        self._sleeps: dict[int, _Sleep] = {}  # by thread id
        self._restarting: dict[int, str] = {}  # by thread id, the call that a signal last interrupted
        self._idle_wakeups: Counter[int] = Counter()  # by thread id
        self._woken_on_time: list[int] = []
        self._changes_seen = 0
        self._timers = Timers(self._now, self._fire_due)

    def _now(self, clock: int) -> int:
        return time.clock_gettime_ns(clock) + self._offsets.get(clock, 0)

    def _left(self, sleep: _Sleep) -> int:
        return sleep.deadline - self._now(sleep.clock)

    # The target's processes.

    def after_exec(self, thread: Thread) -> None:
        self._sleeps.pop(thread.tid, None)
        self._timers.forget(thread.pid, only_posix=True)
        vdso.install(thread)
        self.add_process(thread)

    def add_process(self, thread: Thread) -> None:
        """A forked process has its parent's table, which may have been changed since."""
        self._tables[thread.pid] = vdso.table_address(thread)
        thread.write_memory(self._tables[thread.pid], vdso.table(self._offsets))

    def remove(self, thread: Thread) -> None:
        for by_thread in self._sleeps, self._restarting, self._idle_wakeups:
            by_thread.pop(thread.tid, None)
        if thread.tid == thread.pid:
            self._tables.pop(thread.pid, None)
            self._timers.forget(thread.pid)
        if not self._threads:
            self._loop.alarms.pop(self, None)

    # Its stops.

    def serve_call(self, thread: Thread, call: str) -> None:
        """Handle one of the calls about time that the filter stops. The caller then resumes the thread."""
        if call in ("clock_gettime", "gettimeofday", "time"):
            self._read_clock(thread, call)
        elif call not in ("futex", "clock_nanosleep"):
            self._timers.serve_call(thread, call)
        elif (timeout := timeout_of(call, thread.arguments)) and timeout.clock is not None:
            self._sleep_until(thread, call, timeout, timeout.clock)

    def _read_clock(self, thread: Thread, call: str) -> None:
        def add_offset(result: int) -> None:
            if call == "time":
                thread.set_result(seconds := self._now(time.CLOCK_REALTIME) // SECOND)
                if first:
                    thread.write_memory(first, struct.pack("q", seconds))
            elif call == "gettimeofday" and first and not result:
                thread.write_memory(first, packed_time(self._now(time.CLOCK_REALTIME), unit=1000))
            elif call == "clock_gettime" and c_int(first) in self._offsets and not result:
                thread.write_memory(second, packed_time(self._now(c_int(first))))

        first, second = thread.arguments[:2]
        thread.at_result = add_offset

    def _sleep_until(self, thread: Thread, call: str, timeout: Timeout, clock: int) -> None:
        if (deadline := timeout.nanoseconds(thread, thread.arguments)) is None:
            return
        sleep = _Sleep(call, thread.arguments, timeout, clock, deadline, deadline - self._now(clock))
        real_deadline = packed_time(deadline - self._offsets.get(clock, 0))
        thread.pass_a_copy(timeout.argument, real_deadline, partial(self._end_sleep_until, thread, sleep))
        self._sleeps[thread.tid] = sleep

    def _end_sleep_until(self, thread: Thread, sleep: _Sleep, result: int) -> None:
        del self._sleeps[thread.tid]
        timeout, is_due = sleep.timeout, self._left(sleep) <= 0
        if result in (-ERESTART_RESTARTBLOCK, -ERESTARTNOHAND):
            # With the first, the kernel would go on with the same real deadline, and we would not see it.
            thread.set_result(timeout.result if sleep.interrupted and is_due else -ERESTARTNOHAND)
        elif sleep.outdated and not is_due and result == timeout.result:
            thread.repeat_call()  # the clock has been set back

    def note_signal(self, thread: Thread, signal: int) -> None:
        """After a signal without a handler a sleep goes on, perhaps under the name `restart_syscall`."""
        if (number := thread.call_to_restart()) is not None and self._names.get(number) != "restart_syscall":
            self._restarting[thread.tid] = self._names.get(number, "")
        sleep = self._sleeps.get(thread.tid)
        if sleep and sleep.call in RESTARTED and thread.switches() == sleep.switches + 1:
            sleep.switches += 0 if thread.catches(signal) else 2  # for this stop, and for sleeping again

    def note_stop(self, thread: Thread, *, for_interrupt: bool) -> None:
        """Any stop of a thread uses up our interrupt of its sleep for a duration."""
        sleep = self._sleeps.get(thread.tid)
        if sleep and sleep.interrupted and sleep.timeout.clock is None:
            del self._sleeps[thread.tid]
            # The thread may have woken just before the interrupt, and have begun another sleep.
            is_same = for_interrupt and thread.has_arguments(sleep.arguments)
            is_same = is_same and thread.switches() == sleep.switches + 1  # for this stop
            if is_same and thread.end_interrupted_call(sleep.return_address, sleep.timeout.result):
                report_nothing_ready(thread, sleep.call, sleep.arguments, sleep.timeout)

    # Jumps.

    def next_timer(self, least_tick: float, changes: int) -> float | None:
        """See `Follower`. `changes` counts the calls that have changed a file."""
        if changes != self._changes_seen:
            for tid in self._woken_on_time:
                self._idle_wakeups.pop(tid, None)
        self._changes_seen, self._woken_on_time = changes, []
        for thread in self._threads.values():
            self._look_at(thread)
        waits = [
            max(self._left(sleep) / SECOND, least_tick if self._is_tick(tid, sleep) else 0)
            for tid, sleep in self._sleeps.items()
        ]
        return min([*waits, *self._timers.waits(least_tick)], default=None)

    def _is_tick(self, tid: int, sleep: _Sleep) -> bool:
        return self._idle_wakeups[tid] >= IDLE_WAKEUPS_OF_A_TICKER and sleep.duration <= LONGEST_TICK

    def _look_at(self, thread: Thread) -> None:
        """Bring up to date what we know of the thread's sleep for a duration."""
        known = self._sleeps.get(thread.tid)
        if known and (
            known.timeout.clock is not None or known.interrupted or self._still_sleeps(thread, known)
        ):
            return
        self._sleeps.pop(thread.tid, None)
        with suppress(OSError):  # it has just ended
            if thread.stopped or not (blocked := thread.blocking_call()):
                return
            number, arguments, return_address = blocked
            call = self._names.get(number, "")
            call = self._restarting.get(thread.tid, "") if call == "restart_syscall" else call
            timeout = timeout_of(call, arguments)
            if timeout and timeout.clock is None and (duration := timeout.nanoseconds(thread, arguments)):
                deadline = self._now(time.CLOCK_MONOTONIC) + duration
                sleep = _Sleep(
                    call, arguments, timeout, time.CLOCK_MONOTONIC, deadline, duration,
                    return_address, thread.switches(),
                )  # fmt: skip
                if thread.blocking_call() == blocked:  # or the count belongs to a later sleep
                    self._sleeps[thread.tid] = sleep

    @staticmethod
    def _still_sleeps(thread: Thread, sleep: _Sleep) -> bool:
        try:
            return thread.switches() == sleep.switches and thread.state() == b"S"
        except OSError:
            return False

    def follow_clock(self) -> None:
        clock, before = self._loop.clock, self._offsets
        self._offsets = dict.fromkeys(WALL_CLOCKS, clock.wall_offset)
        self._offsets |= dict.fromkeys(MONOTONIC_CLOCKS, clock.monotonic_offset)
        if self._offsets == before:
            return
        table = vdso.table(self._offsets)
        for pid, address in self._tables.items():
            for thread in self._threads_of(pid):  # the first will do, unless it has ended
                with suppress(OSError):
                    thread.write_memory(address, table)
                    break
        for sleep in self._sleeps.values():
            sleep.outdated = True
        self._timers.follow_jump({each: new - before.get(each, 0) for each, new in self._offsets.items()})
        self._fire_due()

    def _threads_of(self, pid: int) -> Iterator[Thread]:
        return (thread for thread in self._threads.values() if thread.pid == pid)

    def _fire_due(self) -> None:
        """Wake the sleepers and fire the timers whose time has come, and set an alarm for the next."""
        waits = self._timers.fire_due()
        for tid, sleep in list(self._sleeps.items()):
            if not sleep.outdated or sleep.interrupted:
                continue
            if (left := self._left(sleep)) > 0:
                waits.append(left / SECOND)
            else:
                self._wake(self._threads[tid], sleep, on_time=-left < ON_TIME)
        self._loop.alarms.pop(self, None)
        if waits:
            self._loop.alarms[self] = (time.monotonic() + min(waits), self._fire_due)

    def _wake(self, thread: Thread, sleep: _Sleep, *, on_time: bool) -> None:
        if sleep.timeout.clock is None and not self._still_sleeps(thread, sleep):
            del self._sleeps[thread.tid]
            return
        if on_time and not self._is_tick(thread.tid, sleep):
            self._woken_on_time.append(thread.tid)
        self._idle_wakeups[thread.tid] += 1
        sleep.interrupted = True
        thread.interrupt()
