"""What a mirror's two files show of its rules.

Markers count per instance, so counts that start again normally mean a restart. But if the current
file begins with rotation 2 or later, one instance made the old file and rotated it out too, and
everything between the two rotation markers must add up.
"""

from pathlib import Path

from tailproof.audit.findings import Audit, Finding, is_plausible_count
from tailproof.audit.names import PACKED
from tailproof.spec.history import Json

MARKER_COUNTS = {
    "mirror-rotated": ("rotatedBytes", "rotations", "droppedEvents", "droppedBytes"),
    "mirror-dropped": ("droppedEvents", "droppedBytes"),
}


def marker_kind(value: Json) -> str | None:
    kind = value.get("kind")
    return kind if isinstance(kind, str) and kind in MARKER_COUNTS else None


def pair_of(path: Path) -> tuple[Path, Path]:
    """The old and the current file, given either."""
    plain = Path(PACKED.sub("", path.name) or path.name)
    stem, suffix = plain.stem.removesuffix(".1"), path.name.removeprefix(plain.stem)
    return path.parent / f"{stem}.1{suffix}", path.parent / (stem + suffix)


class MirrorAudit(Audit):
    profile = "mirror"
    default_cap = 67_108_864
    rules = ("common.torn-tail", "mirror.cap", "mirror.two-files", "mirror.rotation", "mirror.drop-marker")

    def __init__(self, paths: tuple[Path, ...], cap: int | None) -> None:
        super().__init__(paths, cap)
        self.previous_path: Path | None = None  # of the line before
        self.after_marker = False
        self.drops = (0, 0)  # events and bytes, by the newest marker
        self.rotation: int | None = None  # by the newest rotation marker
        self.needs_restart: Finding | None = None  # a marker that only a restart explains

    @staticmethod
    def recognises(value: Json) -> bool:
        return True

    def see(self, number: int, value: Json) -> None:
        kind = marker_kind(value)
        first = self.previous_path != self.path
        if first and self.path != self.paths[0] and kind != "mirror-rotated":
            self.note(number, "no rotation marker: its write failed, or the writer died before making it")
        if kind is None:
            self.count_event(value.get("ts"))
        elif self._well_formed(number, kind, value):
            self._see_drops(number, kind, value)
            if kind == "mirror-rotated":
                self._see_rotation(number, value, first)
        self.previous_path = self.path
        self.after_marker = kind is not None

    def finish(self) -> None:
        old, current = pair_of(self.paths[-1])
        if not self.holds("mirror.two-files", not self.subject.surplus):
            for path in self.subject.surplus:
                self.fail(
                    "mirror.two-files", None, f"a third file beside {current.name} and {old.name}", path
                )

    def _well_formed(self, number: int, kind: str, marker: Json) -> bool:
        rule = "mirror.rotation" if kind == "mirror-rotated" else "mirror.drop-marker"
        wrong = [key for key in MARKER_COUNTS[kind] if not is_plausible_count(marker.get(key))]
        if not self.holds(rule, not wrong):
            self.fail(rule, number, f"the marker has no valid count for {', '.join(wrong)}")
        return not wrong

    def _see_drops(self, number: int, kind: str, marker: Json) -> None:
        events, size = marker["droppedEvents"], marker["droppedBytes"]
        least = 1 if kind == "mirror-dropped" else 0
        if not self.holds("mirror.drop-marker", least <= events <= size and (events > 0 or size == 0)):
            self.fail(
                "mirror.drop-marker", number, f"impossible counts: {events} events of {size} bytes dropped"
            )
            return
        earlier_events, earlier_size = self.drops
        risen = events > earlier_events and size > earlier_size
        if not (risen or (kind == "mirror-rotated" and (events, size) == self.drops)):
            message = f"drops go from {earlier_events} events of {earlier_size} bytes to {events} of {size}"
            self.needs_restart = self.needs_restart or Finding(self.path, number, message)
            earlier_events = earlier_size = 0
        elif self.after_marker and kind == "mirror-dropped":
            self.needs_restart = self.needs_restart or Finding(self.path, number, "two markers in a row")
        self.dropped_events += events - earlier_events
        self.dropped_bytes += size - earlier_size
        self.drops = events, size

    def _see_rotation(self, number: int, marker: Json, first: bool) -> None:
        rotation = marker["rotations"]
        if not self.holds("mirror.rotation", first):
            self.fail("mirror.rotation", number, "a rotation marker that is not the file's first line")
        elif rotation == 0 or (self.rotation is not None and rotation not in (1, self.rotation + 1)):
            expected = "at least 1" if self.rotation is None else f"{self.rotation + 1}, or 1 after a restart"
            self.fail("mirror.rotation", number, f"rotations is {rotation}, but should be {expected}")
        elif self.path != self.paths[0]:
            self._check_old_file(number, marker)
        self.rotations += rotation if self.rotation is None else 1
        self.rotation = rotation

    def _check_old_file(self, number: int, marker: Json) -> None:
        old, stated = self.paths[0], marker["rotatedBytes"]
        size = self.sizes[old]
        if not self.holds("mirror.rotation", size <= stated):
            self.fail(
                "mirror.rotation", number, f"rotatedBytes is {stated:,}, but {old.name} has {size:,} bytes"
            )
        elif size + 1 < stated:  # the one byte is a final newline, which a copy may have lost
            self.note(
                number, f"{old.name} is {stated - size:,} bytes short of rotatedBytes: a write to it failed"
            )
        sign = self.needs_restart
        if marker["rotations"] > 1 and not self.holds("mirror.drop-marker", sign is None) and sign:
            self.fail("mirror.drop-marker", sign.line, f"{sign.message}, with no restart between", sign.file)
