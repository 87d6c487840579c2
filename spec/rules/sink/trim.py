"""The moment of a trim: what it cut and kept, going by the file before it and after it."""

from dataclasses import dataclass

from tailproof.spec.lines import is_count
from tailproof.spec.rules.sink.content import MARKER_BYTES, Counts, Line
from tailproof.spec.rules.sink.interim import State
from tailproof.spec.rules.sink.moments import Change


class Trim:
    def __init__(self, change: Change) -> None:
        self.before, self.after, self.cap = change.before, change.after, change.cap
        self.exchange, self.session_id = change.exchange, change.session.id
        self.budget = self.before.tail_budget(self.cap)

        old, remaining = self.before.events, {line.number for line in self.after.lines}
        self.cut = [line for line in old if line.number not in remaining]
        self.cut_from_tail = [line for line in self._promised_tail() if line.number not in remaining]
        self.old_numbers = [line.number for line in old]
        self.new_numbers = [line.number for line in self.after.of_kind("event")]
        known = set(self.old_numbers)
        survivors = [number for number in self.new_numbers if number in known]
        self.from_the_head = survivors == self.old_numbers[len(self.cut) :]

        self.markers = self.after.of_kind("seam")
        sound = len(self.markers) == 1 and self.marker_leads and self.marker_is_well_formed
        self.marker = self.markers[0] if sound else None

        # All that trims have ever cut from the file, and what the marker may count beside it.
        self.all_cut = change.session.cut + Counts.of(self.cut)
        header = self.before.header
        lost_header = [header] if header and header not in self.after.lines else []
        self.slack = change.session.slack + Counts.of(lost_header)

    def _promised_tail(self) -> list[Line]:
        """Fragments and legacy markers use up the budget too, since a sink may measure before it filters."""
        room, tail, header = self.budget - self.before.torn, [], self.before.header
        for line in reversed(self.before.lines):
            room -= line.size
            if room < 0:
                break
            if line.kind == "event" and line is not header:
                tail.append(line)
        return tail

    @property
    def kept(self) -> int:
        return len(self.old_numbers) - len(self.cut)

    @property
    def unfinished(self) -> bool:
        """The new content breaks off, as opposed to being complete but wrong."""
        newest = self.before.events[-1:]
        lost_the_end = any(line in self.cut_from_tail or (self.kept and line in self.cut) for line in newest)
        return lost_the_end or not (self.markers or self.after.events)

    @property
    def bytes_left(self) -> int:
        """Without the triggering event, be it whole, torn or glued, or the newline that ends a fragment."""
        size = self.after.file.size - self.before.torn
        for last in self.after.lines[-1:]:
            fresh_fragment = last.kind == "fragment" and last not in self.before.lines
            if last.is_event(self.exchange.number) or fresh_fragment:
                size -= min(last.size, self.exchange.size)
        return size

    @property
    def marker_index(self) -> int:
        return self.after.lines.index(self.markers[0])

    @property
    def marker_leads(self) -> bool:
        return all(line is self.after.header for line in self.after.lines[: self.marker_index])

    @property
    def marker_is_well_formed(self) -> bool:
        marker = self.markers[0]
        return (
            marker.size <= MARKER_BYTES
            and marker.value.get("sessionId") == self.session_id
            and isinstance(marker.value.get("reason"), str)
            and all(type(marker.value.get(key)) in (int, float) for key in ("seq", "ts"))
        )

    def counts_add_up(self, *, with_legacy: bool = False) -> bool:
        """cut <= dropped <= cut + slack, for both events and bytes."""
        value = self.marker.value if self.marker else {}
        events, size = value.get("droppedEvents"), value.get("droppedBytes")
        least = self.all_cut
        most = least + self.slack + Counts.of(self.before.of_kind("legacy") if with_legacy else [])
        return (
            is_count(events)
            and is_count(size)
            and least.events <= events <= most.events
            and least.bytes <= size <= most.bytes
        )

    def places_of_the_last_cut(self) -> list[tuple[object, object]]:
        """`seq` and `ts`. A doubtful event, or the triggering one, may have gone after the last sure one."""
        onwards = self.before.lines[self.before.lines.index(self.cut[-1]) :]
        kept = {line.raw for line in self.after.lines}
        gone = [
            line.value for line in onwards if line.value and line.kind != "legacy" and line.raw not in kept
        ]
        if self.exchange.event and not any(line.is_event(self.exchange.number) for line in self.after.lines):
            gone.append(self.exchange.event)
        return [(value.get("seq"), value.get("ts")) for value in gone]


@dataclass(slots=True)
class TrimWatched:
    """A trim whose calls were seen."""

    trim: Trim
    states: list[State]  # that the file passed through, other than its old content


@dataclass(slots=True)
class TrimUndisturbed:
    """A trim by an instance that no fault has given an excuse."""

    trim: Trim
    left_by_kills: list[str]  # the session's temp files that are still there
