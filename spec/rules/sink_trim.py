"""The rules that judge one trim, by the file before it and after it."""

from dataclasses import dataclass
from itertools import pairwise

from tailproof.spec.lines import excerpt, is_count
from tailproof.spec.rules.old_judge import Judge
from tailproof.spec.rules.sink_file import MARKER_BYTES, NO_FILE, SUFFIX, Content, Line, Session, Tally, Turn


def is_trim(before: Content, after: Content) -> bool:
    """Anything but appending lines and mending fragments."""
    old, new = before.whole(), after.whole()
    if new[: len(old)] != old:
        return True
    # With nothing to cut but fragments, a trim only adds its marker.
    return not before.events and len(after.of_kind("seam")) > len(before.of_kind("seam"))


def check_order(judge: Judge, lines: list[Line]) -> None:
    ordered = [line for line in lines if line.kind in ("event", "seam")]
    for first, second in pairwise(ordered):
        for key in "seq", "ts":
            earlier, later = first.value.get(key), second.value.get(key)
            if isinstance(earlier, int | float) and isinstance(later, int | float) and later < earlier:
                judge.fail("sink.order", f"{key} never to decrease", f"{key} {later} after {earlier}")
    judge.checks["sink.order"] += len(ordered) > 1


@dataclass
class Trim:
    judge: Judge
    session: Session
    turn: Turn
    before: Content
    after: Content
    cap: int

    def __post_init__(self) -> None:
        remaining = {line.number for line in self.after.lines}
        self.cut = [line for line in self.before.events if line.number not in remaining]
        self.budget = self.before.tail_budget(self.cap)
        self.lost_tail = [line for line in self._promised_tail() if line.number not in remaining]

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
    def unfinished(self) -> bool:
        """The new content breaks off, as opposed to being complete but wrong."""
        newest, kept = self.before.events[-1:], len(self.before.events) - len(self.cut)
        lost_the_end = any(line in self.lost_tail or (kept and line in self.cut) for line in newest)
        return lost_the_end or not (self.after.of_kind("seam") or self.after.events)

    def check(self) -> None:
        self._check_need()
        from_the_head = self._check_what_is_left()
        self._check_header()
        self._check_legacy()
        if marker := self._the_marker():
            self._check_counts(marker)
            if from_the_head:
                self._check_marker_place(marker)
        else:
            self.accept_counts()
        if from_the_head and marker:
            check_order(self.judge, self.after.lines)
        if self.judge.setting.sees_calls:
            self._check_atomic()

    def _check_need(self) -> None:
        size, incoming = self.before.file.size + self.before.torn, self.turn.size or 1
        self.judge.check(
            "sink.trim",
            size + incoming > self.cap and size > self.cap // 2,
            f"a trim only if the append would cross the cap, {self.cap}, and the file is above half of it",
            f"a trim of a {size}-byte file for a {self.turn.size}-byte event",
        )

    def _check_what_is_left(self) -> bool:
        judge, old = self.judge, self.before.events
        kept = [line.number for line in self.after.lines if line.kind == "event"]
        survivors = [line.number for line in old[len(self.cut) :]]
        numbers = {line.number for line in old}
        if not judge.check(
            "sink.tail",
            [number for number in kept if number in numbers] == survivors,
            "a trim to cut only the oldest events, and keep the rest in order",
            f"events {[line.number for line in old]} become {kept}, by their field n",
        ):
            return False
        if self.budget >= 0:
            left = self.after.file.size - self._triggering_bytes()
            judge.check("sink.trim", left <= self.cap // 2, f"at most {self.cap // 2} bytes left", f"{left}")
            judge.check(
                "sink.trim",
                not self.lost_tail,
                f"the newest events within {self.budget} bytes to be kept",
                f"{len(self.lost_tail)} of them cut, and {len(survivors)} kept",
            )
        return True

    def _triggering_bytes(self) -> int:
        """What the file owes to the triggering event, whole, torn or glued, and to ending a fragment."""
        last = self.after.lines[-1] if self.after.lines else None
        fresh_fragment = last and last.kind == "fragment" and last not in self.before.lines
        if last and (last.number == self.turn.number or fresh_fragment):
            return min(last.size, self.turn.size) + self.before.torn
        return int(self.before.torn)

    def _check_header(self) -> None:
        if self.before.has_certain_header:
            first = self.after.lines[0] if self.after.lines else None
            self.judge.check(
                "sink.header",
                bool(first and first.value == self.before.lines[0].value),
                "the header on line 1 after the trim",
                excerpt(first.raw) if first else "an empty file",
            )

    def _check_legacy(self) -> None:
        if legacy := [line.value for line in self.before.of_kind("legacy")]:
            left = [line for line in self.after.of_kind("legacy") if line.value in legacy]
            seen = f"it beside the seam marker: {excerpt(left[0].raw)}" if left else ""
            self.judge.check("sink.legacy", not left, "the trim to remove the legacy marker", seen)

    def _the_marker(self) -> Line | None:
        judge, markers = self.judge, self.after.of_kind("seam")
        if not judge.check(
            "sink.one-marker", len(markers) == 1, "one seam marker after a trim", f"{len(markers)}"
        ):
            return None
        marker, value = markers[0], markers[0].value
        ahead = [
            line
            for line in self.after.lines[: self.after.lines.index(marker)]
            if line is not self.after.header
        ]
        where = f"it on line {self.after.lines.index(marker) + 1}"
        if ahead:
            judge.fail("sink.one-marker", "the seam marker first, or right behind the header", where)
            return None
        well_formed = (
            marker.size <= MARKER_BYTES
            and value.get("sessionId") == self.session.id
            and isinstance(value.get("reason"), str)
            and all(type(value.get(key)) in (int, float) for key in ("seq", "ts"))
        )
        expected = (
            f"a seam marker of at most {MARKER_BYTES} bytes, with seq, ts, a reason and the session's id"
        )
        return (
            marker
            if judge.check("sink.one-marker", well_formed, expected, excerpt(marker.raw, 200))
            else None
        )

    def _check_counts(self, marker: Line) -> None:
        least, slack = self.session.cut, self.session.slack
        least.add(sum(line.size for line in self.cut), len(self.cut))
        if (header := self.before.header) and header not in self.after.lines:
            slack.add(header.size)
        events, size = marker.value.get("droppedEvents"), marker.value.get("droppedBytes")

        def explained(extra: Tally) -> bool:
            return all(
                is_count(count) and low <= count <= low + more
                for count, low, more in (
                    (events, least.events, slack.events + extra.events),
                    (size, least.bytes, slack.bytes + extra.bytes),
                )
            )

        legacy = self.before.of_kind("legacy")
        holds = explained(Tally())
        counted_legacy = not holds and explained(Tally(len(legacy), sum(line.size for line in legacy)))
        expected = f"{least.events} events and {least.bytes} bytes in the seam marker"
        if slack.events:
            expected += f", or up to {slack.events} and {slack.bytes} more for refusals and fragments"
        rule = "sink.legacy" if counted_legacy else "sink.counts"
        if not self.judge.check(rule, holds, expected, f"droppedEvents {events}, droppedBytes {size}"):
            self.accept_counts()

    def accept_counts(self) -> None:
        """Take the marker at its word from here on."""
        self.session.cut = counts_of(self.after)

    def _check_marker_place(self, marker: Line) -> None:
        if not self.cut:
            return
        # A doubtful event, or the triggering one, may have been cut after the last certain one.
        gone = self.before.lines[self.before.lines.index(self.cut[-1]) :]
        candidates = [
            line.value
            for line in gone
            if line.value and line.kind != "legacy" and line not in self.after.lines
        ]
        if self.turn.event and all(line.number != self.turn.number for line in self.after.lines):
            candidates.append(self.turn.event)
        places = [(value.get("seq"), value.get("ts")) for value in candidates]
        place = marker.value["seq"], marker.value["ts"]
        self.judge.check(
            "sink.order",
            place in places,
            f"the seam marker to have the seq and ts of the last event cut, {places[0]}",
            f"{place}",
        )

    def _check_atomic(self) -> None:
        """A kill can fall after any call, so each state that the file passed through must be old or new."""
        allowed = [content.whole(without=self.turn.number) for content in (self.before, self.after)]
        name, judged = self.session.id + SUFFIX, (self.before.file, self.after.file)
        for call in self.turn.calls:
            file = call.files.get(name, NO_FILE)
            if file not in judged and self.session.read(file).whole(without=self.turn.number) not in allowed:
                seen = (
                    f"{file.size} bytes after the {call.kind} of {call.name}, which a kill there would leave"
                )
                self.judge.fail("sink.atomic", "the old content or the new after every call of a trim", seen)
                return
        self.judge.checks["sink.atomic"] += 1


def counts_of(content: Content) -> Tally:
    markers = content.of_kind("seam")
    counts = [markers[0].value.get(key) for key in ("droppedEvents", "droppedBytes")] if markers else []
    return Tally(*(count if isinstance(count, int) else 0 for count in counts))
