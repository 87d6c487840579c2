"""Accounts for every event of a mirror's instance, after the fact.

From outside, nothing says at `emit` whether a line was accepted. So at each rest the lines written since
the last one are laid beside the events emitted. An event with no line was dropped, and the sizes at that
point say whether it might be. The markers and rotations that had to follow are then known exactly.

A failure leaves a gap, in which an event with no line may have been lost instead. From there the account
is *unsure*: it keeps bounds on the drops, until a rotation marker within those bounds makes it sure again.
"""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from tailproof.spec.history import Json
from tailproof.spec.lines import encode, excerpt, is_count
from tailproof.spec.rules.mirror_files import DROPPED, ROTATED, Event, Gap, Generation, Line, Trail
from tailproof.spec.rules.old_judge import Judge

DEFAULTS = {"maxFileBytes": 64 * 1024 * 1024, "maxQueuedBytes": 16 * 1024 * 1024}
LARGEST_MARKER = 130  # bytes, with counts of any size that a scenario can reach


class Drops(NamedTuple):
    events: int = 0
    size: int = 0

    def plus(self, size: int) -> "Drops":
        return Drops(self.events + 1, self.size + size)

    def __str__(self) -> str:
        return f"{self.events} dropped events of {self.size} bytes"


def drop_marker(drops: Drops) -> Json:
    return {"kind": DROPPED, "droppedEvents": drops.events, "droppedBytes": drops.size}


def rotation_marker(size: int, rotations: int, drops: Drops) -> Json:
    return (
        {"kind": ROTATED, "rotatedBytes": size, "rotations": rotations}
        | drop_marker(drops)
        | {"kind": ROTATED}
    )


def drops_in(counts: Json) -> Drops | None:
    events, size = counts.get("droppedEvents"), counts.get("droppedBytes")
    return Drops(events, size) if is_count(events) and is_count(size) else None


def _shown(markers: list[Json]) -> str:
    return " and ".join(excerpt(encode(marker)) for marker in markers[:3]) or "no marker"


class Account:
    """`charge(rule, *config keys)` names the rule that answers for a check, and its more general cause."""

    def __init__(
        self, judge: Judge, trail: Trail, events: list[Event], charge: Callable[..., tuple[str, str | None]]
    ) -> None:
        self._judge, self._trail, self._events, self._charge = judge, trail, events, charge
        config = DEFAULTS | judge.config
        self.cap: int = config["maxFileBytes"]
        self.bound: int = config["maxQueuedBytes"]
        self.may_go_off = False  # it recovered from a failure, but is free to count that as one
        self.off_from: int | None = None  # the first event that it must ignore
        self.cursor = len(events)  # the first event not yet accounted for
        self.file = trail.current  # that took the last line
        self._sizes = {self.file.size + change for change in (0, -self.file.fragment, self.file.fragment > 0)}
        self._least = self._most = Drops()
        self._sure, self._may_be_off = True, False
        self._owed = False  # there are drops that no marker before a line has told of
        self._markers: list[Json] = []  # since the last event's line
        self._accepted: Counter[Generation | None] = Counter()  # bytes since the last rest; None is a gap
        self._unfinished = 0  # the first generation that may have lines to judge
        self._gaps: list[Generation] = []  # since the last rest
        self._just_dropped: list[Event] = []

    def settle(self, stats: Json | None, *, closing: bool = False, killed: bool = False) -> None:
        """Judge all that has happened since the last call."""
        waiting = [event for event in self._events[self.cursor :] if not event.late]
        told = drops_in(stats or {})
        self._all_counted = not told or told.events >= self._least.events + sum(not e.stored for e in waiting)
        for generation in self._trail.generations[self._unfinished :]:
            if generation.remainder or killed:
                generation.unjudged.append(Gap(generation.failed_as_current or killed))
            while generation.unjudged:
                entry = generation.unjudged.popleft()
                if isinstance(entry, Gap):
                    self._enter_gap(generation, entry, killed=killed)
                elif entry.event:
                    self._stored(generation, entry, entry.event)
                elif entry.value:
                    self._markers.append(entry.value)
        if self.may_go_off and any(not event.late for event in self._events[self.cursor :]):
            self._sure, self._may_be_off = False, True
        self._skip_to(len(self._events))
        self._end(closing=closing)
        if stats is not None:
            self._check_stats(stats)
        self._unfinished = len(self._trail.generations) - 1
        self._accepted, self._gaps = Counter(), []

    def _check(self, rule: str, holds: bool, expected: str, seen: str, *keys: str) -> bool:
        charged, cause = self._charge(rule, *keys)
        return self._judge.check(charged, holds, expected, seen, unless=cause)

    # Events that have no line.

    def _skip_to(self, index: int) -> None:
        for event in self._events[self.cursor : index]:
            if not event.late:
                (self._missing if self._sure else self._maybe_lost)(event)
        self.cursor = max(self.cursor, index)

    def _writes(self, line: int) -> list[tuple[int, bool]]:
        """A line's write and whether it rotates, for each way of dealing with an inherited fragment."""
        marker = len(encode(drop_marker(self._least))) if self._owed else 0
        return [
            (marker + line, False)
            if size + marker + line <= self.cap
            else (len(encode(rotation_marker(size, self.file.number + 1, self._least))) + line, True)
            for size in self._sizes
        ]

    def _queued(self, event: Event) -> int:
        """The most that the mirror may believe to be unwritten."""
        queued = self._accepted.total() + (len(self._sizes) > 1)
        freed = (gap.given_up_at is not None and gap.given_up_at <= event.index for gap in self._gaps)
        if self._gaps and all(freed):
            queued -= sum(self._accepted[each] for each in {None, *self._gaps})
        return queued

    def _may_drop(self, event: Event) -> bool:
        return any(
            size > min(self.cap, self.bound - self._queued(event)) for size, _ in self._writes(event.size)
        )

    def _missing(self, event: Event) -> None:
        fair, what = self._may_drop(event), f"event {event.index + 1}, of {event.size} bytes,"
        room = (
            f"its write of {max(self._writes(event.size))[0]} bytes fits the cap, "
            f"and the bound with at most {self._queued(event)} bytes queued"
        )
        if not fair and not self._all_counted:
            self._check(
                "mirror.order", False, f"{what} on disk: {room}", "it neither stored nor counted as a drop"
            )
            # The stats cannot tell which events they leave out, so later counts are not held against it.
            self._most, self._sure, self._may_be_off = self._most.plus(event.size), False, True
            return
        self._check("mirror.accepts", fair, f"{what} to be accepted: {room}", "it dropped", *DEFAULTS)
        self._least = self._most = self._least.plus(event.size)
        self._owed = True
        self._just_dropped.append(event)

    def _maybe_lost(self, event: Event) -> None:
        if self.off_from is not None and event.index >= self.off_from:
            return
        largest, limit = event.size + LARGEST_MARKER, min(self.cap, self.bound)
        if largest > min(self.cap, self.bound - self._accepted.total()):
            self._most = self._most.plus(event.size)
        if event.size <= limit:
            self._accepted[None] += largest
        elif event.before_any_fault:
            self._least = self._least.plus(event.size)

    def _enter_gap(self, generation: Generation, gap: Gap, *, killed: bool) -> None:
        if self._sure and generation is not self.file and not killed:
            self._check_drained()
        self._sure, self._markers = False, []
        self._may_be_off |= gap.may_be_off
        self._gaps.append(generation)

    def _check_drained(self) -> None:
        """A later file has failed. That is no reason to give up lines that were queued for this one."""
        event = self._events[self.cursor] if self.cursor < len(self._events) else None
        if event and event.before_any_fault and not event.stored and not self.file.failed:
            its_own = not self._may_drop(event) and self.file.size + event.size + LARGEST_MARKER <= self.cap
            expected = f"event {event.index + 1} written, since its own file has not failed"
            self._judge.check("mirror.flush", not its_own, expected, "it lost", unless="mirror.order")

    # Events that have one.

    def _stored(self, generation: Generation, line: Line, event: Event) -> None:
        if event.index < self.cursor:
            if not self._judge.faulted:
                self._judge.fail(
                    "mirror.order", "events in order", f"event {event.index + 1} after {self.cursor}"
                )
            self._judge.lost = True
            return
        self._skip_to(event.index)
        if not self._sure:
            self._try_to_resume(generation)
        elif generation is not self.file:
            self._check_rotation(generation, event)
        else:
            self._check_markers(
                [drop_marker(self._least)] if self._owed else [], f"before event {event.index + 1}"
            )
        if self._sure:
            self._check("mirror.accepts", True, "", "")
        marker_bytes = sum(len(encode(marker)) for marker in self._markers)
        self._accepted[generation] += marker_bytes + event.size + line.after_fragment
        self.file, self._sizes, self.cursor = generation, {line.end}, event.index + 1
        self._owed, self._markers, self._just_dropped = False, [], []

    def _check_markers(self, expected: list[Json], where: str) -> None:
        if expected or self._markers:
            stray = any(marker["kind"] == ROTATED for marker in self._markers)
            rule = "mirror.rotation" if stray else "mirror.drop-marker"
            self._judge.check(
                rule, self._markers == expected, f"{_shown(expected)} {where}", _shown(self._markers)
            )

    def _check_rotation(self, fresh: Generation, event: Event | None) -> None:
        """Without an event, the rotation can only have been for the marker at `close`."""
        old = self.file
        write = (event.size if event else 0) + self._owed * len(encode(drop_marker(self._least)))
        needed = max(*self._sizes, old.size + bool(old.fragment)) + write > self.cap
        in_time = fresh.number <= old.number + 1 and (not event or event.index < fresh.emitted_before)
        if not (needed and in_time):
            if in_time and old.size + write + LARGEST_MARKER > self.cap:
                self._just_dropped = []  # a slip in sizing this write explains it better than a drop does
            self._needless_rotation(fresh, f"a write of {write} bytes would have fitted" if in_time else "")
            return
        self._check("mirror.rotation", True, "", "", "maxFileBytes")
        self._judge.checks["mirror.fit-first"] += bool(self._just_dropped)
        expected = rotation_marker(old.size, fresh.number, self._least)
        first = next((marker for marker in self._markers if marker["kind"] == ROTATED), {})
        if old.fragment and first.get("rotatedBytes") == old.size + 1:  # with the newline that it was due
            expected["rotatedBytes"] += 1
        true = first.keys() == expected.keys() and all(
            first[key] == expected[key] for key in ("rotatedBytes", "rotations")
        )
        said = f"{_shown([expected])} first in the fresh file", _shown(self._markers)
        if self._judge.check("mirror.rotation", true, *said):
            self._judge.check("mirror.drop-marker", self._markers == [expected], *said)

    def _needless_rotation(self, fresh: Generation, why: str = "") -> None:
        old = self.file
        culprits = [event for event in self._just_dropped if event.index < fresh.emitted_before]
        seen = f"a rotation at {old.size} bytes, " + (f"although {why}" if why else "with no line to write")
        if any(old.size + LARGEST_MARKER + event.size > self.cap for event in culprits):
            expected = f"no rename for event {culprits[-1].index + 1}, which was dropped"
            self._judge.check("mirror.fit-first", False, expected, seen, unless="mirror.rotation")
        else:
            self._check(
                "mirror.rotation", False, "no rotation until a write does not fit", seen, "maxFileBytes"
            )
        self._sure = False

    def _try_to_resume(self, generation: Generation) -> None:
        marker = self._markers[0] if len(self._markers) == 1 and generation is not self.file else {}
        told = drops_in(marker)
        if told and marker["kind"] == ROTATED and not self._may_be_off:
            self._check_drops(told, "a rotation marker with", unless="mirror.drop-marker")
            self._least = self._most = told
            self._sure = True

    # The end of the lines.

    def _end(self, *, closing: bool) -> None:
        current = self._trail.current
        self._judge.checks["mirror.fit-first"] += (
            self._sure and bool(self._just_dropped) and current is self.file
        )
        if current is not self.file:
            if self._sure and closing and self._owed and self._markers:
                self._check_rotation(current, None)
            elif self._sure:
                self._needless_rotation(current)
            elif not self._may_be_off and current not in self._gaps and not self._markers:
                self._check(
                    "mirror.order", False, "the line that the last rotation was made for", "an empty file"
                )
            self.file, self._sizes, self._sure = current, {current.size}, False
        elif self._sure and closing:
            marker = [drop_marker(self._least)] if self._owed else []
            size = len(encode(drop_marker(self._least)))
            fits = max(self._sizes) + size <= self.cap and size + (len(self._sizes) > 1) <= self.bound
            if self._markers or (fits and not self.may_go_off):
                self._check_markers(marker, "at close")
        if closing:
            self._markers, self._owed = [], False

    def _check_drops(self, told: Drops, source: str, unless: str | None = None) -> None:
        least, most = self._least, self._most
        holds = least.events <= told.events <= most.events and least.size <= told.size <= most.size
        expected = str(least) if least == most else f"between {least} and {most}"
        self._judge.check("mirror.counts", holds, expected, f"{source} {told}", unless=unless)

    def _check_stats(self, stats: Json) -> None:
        told, rotations = drops_in(stats), stats.get("rotations")
        if told is None or not is_count(rotations):
            self._judge.fail(
                "mirror.counts", "droppedEvents, droppedBytes and rotations", excerpt(encode(stats))
            )
            return
        self._check_drops(told, "stats with", unless=None if self._sure else "mirror.accepts")
        renames = self._trail.renames
        if self._judge.setting.sees_calls or not self._judge.instance_faulted:
            self._judge.check(
                "mirror.counts", rotations == renames, f"rotations {renames}", f"rotations {rotations}"
            )
