"""Reads and parses files in Linux's /proc."""

import os


def proc_text(path: str) -> bytes:
    """The content of a small file. This is several times faster than `open().read()`."""
    fd = os.open(path, os.O_RDONLY)
    try:
        return os.read(fd, 8192)
    finally:
        os.close(fd)


def proc_field(text: bytes, label: bytes) -> bytes:
    """The rest of the line after `label`, as in a `status` file."""
    start = text.index(label) + len(label)
    return text[start : text.index(b"\n", start)].strip()


def state_in(stat: bytes) -> bytes:
    """A thread's state from its `stat` file: S is asleep, Z has ended, and R and D are busy."""
    start = stat.rindex(b")") + 2
    return stat[start : start + 1]
