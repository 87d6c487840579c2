"""The daemon's decisions about its limits, as pure functions of integers."""

APPEND, RESET, REFUSE = "append", "reset", "refuse"


def plan_eviction(length: int, limit: int) -> int:
    """How many of the oldest spans leave a ring or queue of `length`, so that one more fits."""
    return max(0, length + 1 - limit)


def plan_batch(queued: int, limit: int) -> int:
    """How many of the oldest queued spans go into the next request."""
    return min(queued, limit)


def plan_write(size: int, line: int, cap: int) -> str:
    """What to do with a line, in a file of `size` bytes (daemon.cap).

    `size` includes the newline that a fragment at the end of the file still needs.
    """
    if line > cap:
        return REFUSE
    return APPEND if size + line <= cap else RESET
