"""Lines, and the file calls that all three writers need."""

import json
import os
from collections.abc import Mapping
from pathlib import Path

from .values import simpler, to_json

_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=simpler)


def encode(event: object) -> bytes:
    """One compact UTF-8 JSON line. Every size in the rule book is the length of such a line."""
    # UTF-8 has no lone surrogates, and Python's escape for one is JSON's too.
    return _ENCODER.encode(event).encode(errors="backslashreplace") + b"\n"


def encode_event(event: Mapping[str, object]) -> bytes:
    """The event's line, whatever values are in it. Empty if the event is no mapping."""
    try:
        return encode({**event})
    except Exception:  # a NaN, a cycle, a key that is no string, or an object that raises
        copy = to_json(event)
        return encode(copy) if isinstance(copy, dict) else b""


def absolute(directory: str | os.PathLike[str]) -> str:
    """So that a later `chdir` changes nothing. `abspath` would misread a `..` behind a symlink."""
    return str(Path(os.fsdecode(directory)).absolute())


def write_all(fd: int, data: bytes) -> None:
    """Write everything or raise: a short write is no error until the rest fails."""
    while data:
        data = data[os.write(fd, data) :]


def ends_in_fragment(fd: int, size: int) -> bool:
    """Whether the last line of a file of `size` bytes was cut short. `fd` must be readable."""
    return size > 0 and os.pread(fd, 1, size - 1) != b"\n"
