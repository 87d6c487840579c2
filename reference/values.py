"""What is stored in place of a Python value that JSON has no form for. docs/library.md has the table."""

import dataclasses
import json
import math
from collections import deque
from collections.abc import Mapping, Set, ValuesView
from datetime import date, time
from enum import Enum

MAX_DEPTH = 100  # well within what a reader's stack takes


def simpler(value: object) -> object:
    """One step towards JSON, for a value of a type that `json` refuses. Its parts stay as they are."""
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, bytes | bytearray | memoryview):
        return bytes(value).decode(errors="backslashreplace")
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Set):
        return sorted(value, key=repr)  # the same order in every process
    if isinstance(value, deque | ValuesView):
        return list(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        # A field that is kept out of the repr is usually a secret.
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value) if field.repr}
    return repr(value) if isinstance(value, BaseException) else str(value)


def to_json(value: object) -> object:
    """A copy that `json` is sure to take. Slow, but a part that fails costs only itself."""
    return _Copier().copy(value, MAX_DEPTH)


def to_text(value: object) -> str:
    """The value as a key, or as the name of a session."""
    copy = to_json(value)
    return copy if isinstance(copy, str) else json.dumps(copy)


def _readable_int(value: int) -> int | str:
    try:
        int.__repr__(value)
    except ValueError:  # by default, Python converts no integer of over 4,300 digits to or from decimal
        return hex(value)
    return value


class _Copier:
    def __init__(self) -> None:
        self._entered: dict[int, object] = {}  # by id, which the reference keeps from being reused
        self._cycles = 0

    def copy(self, value: object, depth: int) -> object:
        if id(value) in self._entered:
            self._cycles += 1
            return "<cycle>"
        self._entered[id(value)], cycles = value, self._cycles
        try:
            copy = self._convert(value, depth - 1) if depth else "<nested too deeply>"
        except Exception:  # the host's own objects may raise anything
            copy = f"<unprintable {type(value).__name__}>"
        if cycles == self._cycles:  # otherwise it is copied only once, or a dense graph would take for ever
            del self._entered[id(value)]
        return copy

    def _convert(self, value: object, depth: int) -> object:
        if isinstance(value, str):
            return str.__str__(value)  # without a subclass's own idea of its text
        if isinstance(value, float):
            return value if math.isfinite(value) else json.dumps(value)
        if isinstance(value, int):
            return _readable_int(value)
        if isinstance(value, list | tuple):
            return [self.copy(item, depth) for item in value]
        if isinstance(value, Set):
            return sorted((self.copy(item, depth) for item in list(value)), key=repr)
        if isinstance(value, dict):
            return self._convert_dict(value, depth)
        return None if value is None else self.copy(simpler(value), depth)

    def _convert_dict(self, items: dict[object, object], depth: int) -> dict[str, object]:
        copy: dict[str, object] = {}
        for key, value in list(items.items()):
            name = to_text(key)
            while name in copy or (not isinstance(key, str) and name in items):  # two keys with one text
                name += "'"
            copy[name] = self.copy(value, depth)
        return copy
