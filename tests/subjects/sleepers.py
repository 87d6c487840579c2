"""Waits in every way that Linux has, each in a process of its own: the nth for n times SECONDS.

Each prints a line of JSON with what its call returned, and how long it took by each clock.
"""

import ctypes
import json
import os
import platform
import select
import signal
import sys
import threading
import time
from ctypes import c_long

libc = ctypes.CDLL(None, use_errno=True)
ABSOLUTE = 1


def timespec(seconds):
    return (c_long * 2)(int(seconds), int(seconds % 1 * 1e9))


def itimerspec(seconds, interval=0):
    return (c_long * 4)(*timespec(interval), *timespec(seconds))


def until(clock):
    return lambda s: libc.clock_nanosleep(clock, ABSOLUTE, timespec(time.clock_gettime(clock) + s), None)


def timerfd(clock, flags, intervals=1):
    def wait(seconds):
        fd, first = libc.timerfd_create(clock, 0), seconds / intervals
        setting = itimerspec(first + (time.clock_gettime(clock) if flags else 0), first * (intervals > 1))
        libc.timerfd_settime(fd, flags, setting, None)
        ticks = 0
        while ticks < intervals:
            ticks += int.from_bytes(os.read(fd, 8), sys.byteorder)
        return ticks >= intervals

    return wait


def by_signal(start):
    def wait(seconds):
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGALRM])
        start(seconds)
        return signal.sigwait([signal.SIGALRM])

    return wait


def posix_timer(seconds):
    timer = ctypes.c_void_p()
    libc.timer_create(time.CLOCK_MONOTONIC, None, ctypes.byref(timer))
    libc.timer_settime(timer, 0, itimerspec(seconds), None)


def futex(seconds):
    number = 202 if platform.machine() == "x86_64" else 98
    return libc.syscall(number, (c_long * 1)(), 0, 0, timespec(seconds), None, 0), ctypes.get_errno()


def through_an_ignored_signal(seconds):
    threading.Timer(seconds / 2, os.kill, [os.getpid(), signal.SIGWINCH]).start()
    return libc.nanosleep(timespec(seconds), None)


WAYS = {
    "nanosleep": lambda s: libc.nanosleep(timespec(s), None),
    "a monotonic deadline": until(time.CLOCK_MONOTONIC),
    "a deadline on the wall clock": until(time.CLOCK_REALTIME),
    "select": lambda s: select.select([os.pipe()[0]], [], [], s),
    "poll": lambda s: select.poll().poll(s * 1000),
    "epoll": lambda s: select.epoll().poll(s),
    "a lock": lambda s: threading.Event().wait(s),
    "futex": futex,
    "sigtimedwait": lambda s: signal.sigtimedwait([signal.SIGUSR1], s),
    "timerfd": timerfd(time.CLOCK_MONOTONIC, 0),
    "a timerfd with a deadline": timerfd(time.CLOCK_REALTIME, ABSOLUTE),
    "a timerfd that repeats": timerfd(time.CLOCK_MONOTONIC, 0, intervals=3),
    "setitimer": by_signal(lambda s: signal.setitimer(signal.ITIMER_REAL, s)),
    "a POSIX timer": by_signal(posix_timer),
    "a sleep through an ignored signal": through_an_ignored_signal,
}


def read_clocks():
    tv = (c_long * 2)()
    libc.gettimeofday(tv, None)
    direct = timespec(0)
    libc.syscall(228 if platform.machine() == "x86_64" else 113, time.CLOCK_REALTIME, direct)
    exact = [time.time(), time.monotonic(), time.clock_gettime(time.CLOCK_BOOTTIME)]
    return [*exact, tv[0] + tv[1] / 1e6, direct[0] + direct[1] / 1e9]


def main(unit):
    for number, (name, wait) in enumerate(WAYS.items(), 1):
        if not os.fork():
            before = read_clocks()
            result = wait(number * unit)
            took = [after - start for start, after in zip(before, read_clocks(), strict=True)]
            os.write(1, json.dumps([name, repr(result), min(took), max(took)]).encode() + b"\n")
            os._exit(0)
    for _ in WAYS:
        os.wait()


if __name__ == "__main__":
    main(float(sys.argv[1]))
