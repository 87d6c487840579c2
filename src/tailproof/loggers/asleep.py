"""Whether a piped program has nothing left to do, as Linux's /proc tells."""

import os
import re
from pathlib import Path

_ACTIVITY = re.compile(rb"^State:\s+(\w).*^(voluntary_ctxt_switches.*)", re.M | re.S)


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
    for task in Path(f"/proc/{pid}/task").iterdir():
        threads += _ACTIVITY.findall((task / "status").read_bytes())
        if (task / "children").exists():
            for child in (task / "children").read_bytes().split():
                threads += _activity(int(child))
    return threads
