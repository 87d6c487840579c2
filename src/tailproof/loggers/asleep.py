"""Whether a piped program has nothing left to do, as Linux's /proc tells."""

import os
import re

_ACTIVITY = re.compile(rb"^State:\s+(\w).*^(voluntary_ctxt_switches.*)", re.M | re.S)
_LISTS_CHILDREN = os.path.exists("/proc/thread-self/children")


def is_asleep(pid: int) -> bool:
    """Every thread of the process and its descendants sleeps, and none ran while we looked.

    Where there is no /proc, it is taken to.
    """
    try:
        first = _activity(pid)
        return all(state in b"SZ" for state, _ in first) and first == _activity(pid)
    except OSError:  # a thread ended while we looked
        return not os.path.exists("/proc/self/task")


def _activity(pid: int) -> list[tuple[bytes, bytes]]:
    """For each thread: its state, and how often it has stopped running."""
    threads = []
    for tid in os.listdir(f"/proc/{pid}/task"):
        threads += _ACTIVITY.findall(_read(f"/proc/{pid}/task/{tid}/status"))
        if _LISTS_CHILDREN:
            for child in _read(f"/proc/{pid}/task/{tid}/children").split():
                threads += _activity(int(child))
    return threads


def _read(path: str) -> bytes:
    """In the fewest calls, since the injector stops the adapter at each."""
    fd = os.open(path, os.O_RDONLY)
    try:
        return os.read(fd, 2**16)
    finally:
        os.close(fd)
