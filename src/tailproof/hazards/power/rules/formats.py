"""How each profile keeps its records: all that the rules of `power` need to know of a profile.

A record is known by its number. Lines that a `place` step put there may have negative ones.
"""

from abc import ABC, abstractmethod
from functools import lru_cache

from tailproof.spec.archives import content_of
from tailproof.spec.history import Files, Json
from tailproof.spec.lines import is_count, parse
from tailproof.spec.rules.daemon.terms import TRACE, number_of
from tailproof.spec.rules.mirror.terms import CURRENT, OLD
from tailproof.spec.rules.rotating.declared import is_log
from tailproof.spec.rules.rotating.records import PIECE, START
from tailproof.spec.rules.sink.content import SUFFIX

Numbers = frozenset[int]


class Format(ABC):
    def __init__(self) -> None:
        self.numbers_in = lru_cache(maxsize=64)(self._numbers_in)
        self._on_line = lru_cache(maxsize=4096)(self.numbers_on)

    @abstractmethod
    def is_log(self, name: str) -> bool: ...

    @abstractmethod
    def numbers_on(self, line: bytes) -> list[int]: ...

    def may_hold(self, name: str) -> bool:
        """Whether a record in this file is still there."""
        return self.is_log(name)

    def takes_records(self, name: str, newest_home: str) -> bool:
        """Whether a new instance would append to it. `newest_home` is where the last new record went."""
        return self.is_log(name)

    def begins_a_line(self, text: bytes) -> bool:
        """Whether it needs a line of its own."""
        return bool(text.strip())

    def unpacked(self, data: bytes) -> bytes:
        return data

    def _numbers_in(self, data: bytes) -> Numbers:
        """The records that are whole, newline and all. NULs before one are not its writer's fault."""
        lines = self.unpacked(data).split(b"\n")[:-1]
        return frozenset(number for line in lines for number in self._on_line(line.rpartition(b"\0")[2]))

    def logged(self, files: Files) -> set[int]:
        return {n for name, file in files.items() if self.is_log(name) for n in self.numbers_in(file.data)}

    def held(self, files: Files) -> set[int]:
        return {n for name, file in files.items() if self.may_hold(name) for n in self.numbers_in(file.data)}


class SinkFormat(Format):
    def is_log(self, name: str) -> bool:
        return name.endswith(SUFFIX) and name.count(".") == 1

    def numbers_on(self, line: bytes) -> list[int]:
        number = (parse(line) or {}).get("n")
        return [number] if is_count(number) else []


class MirrorFormat(Format):
    def is_log(self, name: str) -> bool:
        return name in (CURRENT, OLD)

    def takes_records(self, name: str, newest_home: str) -> bool:
        return name == CURRENT

    def numbers_on(self, line: bytes) -> list[int]:
        event = parse(line) or {}
        if is_count(placed := event.get("was")):
            return [-1 - placed]
        return [event["n"]] if is_count(event.get("n")) else []


class DaemonFormat(Format):
    def is_log(self, name: str) -> bool:
        return name == TRACE

    def numbers_on(self, line: bytes) -> list[int]:
        if not (span := parse(line)):
            return []
        number = number_of(span)
        return [-1 if number is None else number]


class RotatingFormat(Format):
    """Its file names are free, so a record may be on its way through a file that is no log."""

    def __init__(self, declares: Json) -> None:
        super().__init__()
        self._globs = declares["files"]

    def is_log(self, name: str) -> bool:
        return is_log(name, self._globs)

    def may_hold(self, name: str) -> bool:
        return True

    def takes_records(self, name: str, newest_home: str) -> bool:
        return name == newest_home

    def begins_a_line(self, text: bytes) -> bool:
        return bool(START.search(text))

    def numbers_on(self, line: bytes) -> list[int]:
        return [int(piece[1]) for piece in PIECE.finditer(line) if piece[1]]

    def unpacked(self, data: bytes) -> bytes:
        return content_of(data).data
