"""The names, limits and markers that `mirror.md` defines."""

from dataclasses import dataclass
from typing import NamedTuple

from tailproof.spec.history import Json
from tailproof.spec.lines import is_count

CURRENT, OLD = "events.jsonl", "events.1.jsonl"
ROTATED, DROPPED = "mirror-rotated", "mirror-dropped"
CAP, BOUND = "maxFileBytes", "maxQueuedBytes"
DEFAULTS = {CAP: 64 * 1024 * 1024, BOUND: 16 * 1024 * 1024}
LARGEST_MARKER = 130  # bytes, with counts of any size that a scenario can reach


@dataclass(slots=True)
class Conditions:
    """What one instance works under."""

    cap: int
    bound: int
    defaulted: frozenset[str]  # keys that its config leaves out
    old_file_failed: bool = False  # a write did, after the file had been rotated out

    @classmethod
    def of(cls, config: Json) -> "Conditions":
        limits = DEFAULTS | config
        return cls(limits[CAP], limits[BOUND], frozenset(DEFAULTS.keys() - config.keys()))


class Drops(NamedTuple):
    events: int = 0
    size: int = 0

    def plus(self, size: int) -> "Drops":
        return Drops(self.events + 1, self.size + size)

    def __str__(self) -> str:
        return f"{self.events} dropped event{'' if self.events == 1 else 's'} of {self.size} bytes"


def drop_marker(drops: Drops) -> Json:
    return {"kind": DROPPED, "droppedEvents": drops.events, "droppedBytes": drops.size}


def rotation_marker(size: int, rotations: int, drops: Drops) -> Json:
    rotation = {"kind": ROTATED, "rotatedBytes": size, "rotations": rotations}
    return rotation | {"droppedEvents": drops.events, "droppedBytes": drops.size}


def drops_in(counts: Json) -> Drops | None:
    events, size = counts.get("droppedEvents"), counts.get("droppedBytes")
    return Drops(events, size) if is_count(events) and is_count(size) else None
