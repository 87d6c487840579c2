"""Reading Linux's /proc, quickly."""

import os


def proc_text(path: str) -> bytes:
    """Several times faster than `open().read()`, which matters for a file read at every write."""
    fd = os.open(path, os.O_RDONLY)
    try:
        return os.read(fd, 8192)
    finally:
        os.close(fd)


def proc_field(text: bytes, label: bytes) -> bytes:
    start = text.index(label) + len(label)
    return text[start : text.index(b"\n", start)].strip()


def state_in(stat: bytes) -> bytes:
    """The letter in a `stat` file: S is asleep, Z has ended, and R and D are at work."""
    start = stat.rindex(b")") + 2
    return stat[start : start + 1]
