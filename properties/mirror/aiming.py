"""Works out the sizes that put an event on an edge, for the mirror's machine."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from tailproof.properties.machine import Machine
from tailproof.spec.history import Json
from tailproof.spec.lines import encode
from tailproof.spec.rules.mirror.files import EMPTY
from tailproof.spec.rules.mirror.terms import CURRENT, Conditions, Drops, drop_marker, rotation_marker
from tailproof.spec.steps.common import Heal, Restart
from tailproof.spec.steps.mirror import SMALLEST_EVENT_BYTES, Emit

MOST_EVENTS_A_STEP = 60
LARGEST_EVENT_BYTES = 20_000


@dataclass
class _Guess:
    """Where a mirror would stand that is never off. It only aims events, so it may be wrong."""

    size: int = 0
    queued: int = 0
    rotations: int = 0
    drops: Drops = field(default_factory=Drops)
    owed: bool = False

    @property
    def drop_marker(self) -> int:
        return len(encode(drop_marker(self.drops))) if self.owed else 0

    @property
    def rotation_marker(self) -> int:
        return len(encode(rotation_marker(self.size, self.rotations + 1, self.drops)))

    def emit(self, line: int, cap: int, bound: int) -> None:
        rotates = self.size + self.drop_marker + line > cap
        write = line + (self.rotation_marker if rotates else self.drop_marker)
        self.owed = write > min(cap, bound - self.queued)
        if self.owed:
            self.drops = self.drops.plus(line)
        else:
            self.size = write if rotates else self.size + write
            self.queued += write
            self.rotations += rotates


class Aiming(Machine):
    profile = "mirror"

    _guessed = _Guess()

    @property
    def cap(self) -> int:
        return Conditions.of(self.run.config).cap

    @property
    def bound(self) -> int:
        return Conditions.of(self.run.config).bound

    @property
    def guess(self) -> _Guess:
        if self.run.instance != "open" or isinstance(self.run.steps[-1], Restart):
            self._guessed = _Guess()
        if not self.run.gate.held:
            self._guessed.size, self._guessed.queued = self.run.disk.files.get(CURRENT, EMPTY).size, 0
        return self._guessed

    @contextmanager
    def _healthy_instance(self, config: Json) -> Iterator[None]:
        """With other limits, which would narrow the rest of the scenario if they stayed."""
        before = self.run.config
        self.play(Heal())
        self.play(Restart(config=before | config))
        yield
        self.play(Restart(config=before))

    def _emit(self, size: int, count: int = 1, before: list[int] | None = None, **shape: Any) -> None:
        size, count = min(max(size, 0), LARGEST_EVENT_BYTES), min(count, MOST_EVENTS_A_STEP)
        if count > 0:
            guess = self.guess
            for each in (before or []) + [size] * count:
                guess.emit(max(each, SMALLEST_EVENT_BYTES - 3), self.cap, self.bound)
                if shape.get("paced") and not self.run.gate.held:
                    guess.queued = 0
            self.play(Emit(bytes=size, count=count, before=tuple(before or ()), **shape))

    def _emit_at(self, edge: str, offset: int, **shape: Any) -> None:
        guess, cap = self.guess, self.cap
        free, room = self.bound - guess.queued, cap - guess.size
        sizes = {
            "file": room - guess.drop_marker,
            "bare-file": room,
            "fresh": cap - guess.rotation_marker,
            "cap": cap,
            "queue": free - guess.drop_marker,
            "bare-queue": free,
            "rotating-queue": free - guess.rotation_marker,
            "marker": room - guess.drop_marker - len(encode(drop_marker(guess.drops.plus(2 * cap)))),
            "twice": 2 * cap,
        }
        self._emit(sizes[edge] + offset, 1, None, **shape)

    def _fill(self, size: int, more: int, **shape: Any) -> None:
        """Emit until the file is full, and `more` events after that."""
        count = (self.cap - self.guess.size) // max(size, SMALLEST_EVENT_BYTES)
        self._emit(size, max(count, 0) + more, None, **shape)
