"""What one session file shows of the sink's rules."""

from pathlib import Path

from tailproof.audit.counters import Counters
from tailproof.audit.findings import Audit, is_plausible_count
from tailproof.spec.history import Json


class SinkAudit(Audit):
    profile = "sink"
    default_cap = 10_485_760
    rules = ("common.torn-tail", "sink.cap", "sink.one-marker", "sink.counts", "sink.order", "sink.legacy")

    def __init__(self, paths: tuple[Path, ...], cap: int | None) -> None:
        super().__init__(paths, cap)
        self.past_seam_place = False  # a line other than the header has been seen
        self.seam_line: int | None = None
        self.previous: tuple[int, Json] | None = None
        self.counters = Counters(self)

    @staticmethod
    def recognises(value: Json) -> bool:
        return "type" in value and "seq" in value and "sessionId" in value and "ts" in value

    def see(self, number: int, value: Json) -> None:
        if value["type"] != "trace_truncated":
            self.count_event(value["ts"])
            self.counters.see(number, value)
        elif "droppedEvents" in value or "droppedBytes" in value:
            self._see_seam_marker(number, value)
            self.counters.interrupt()
        else:
            self.legacy_line = self.legacy_line or number
            self.counters.interrupt()
            return
        if self.previous is not None:
            self._check_order(*self.previous, number, value)
        if self.previous is not None or value["type"] != "session_started":
            self.past_seam_place = True
        self.previous = number, value

    def finish(self) -> None:
        self.counters.finish()
        if self.seam_line is None:
            # An untrimmed file keeps the rule by having no marker.
            self.checks["sink.one-marker"] += bool(self.events)
        elif not self.holds("sink.legacy", self.legacy_line is None):
            message = f"a legacy marker survived the trim that line {self.seam_line} records"
            self.fail("sink.legacy", self.legacy_line, message)

    def _see_seam_marker(self, number: int, marker: Json) -> None:
        if not self.holds("sink.one-marker", not self.past_seam_place):
            if self.seam_line is None:
                self.fail("sink.one-marker", number, "the seam marker is neither first nor behind the header")
            else:
                self.fail(
                    "sink.one-marker", number, f"another seam marker, after that on line {self.seam_line}"
                )
        self.seam_line = self.seam_line or number
        events, size = marker.get("droppedEvents", "absent"), marker.get("droppedBytes", "absent")
        if self.holds(
            "sink.counts", is_plausible_count(events) and is_plausible_count(size) and events <= size
        ):
            self.dropped_events += events
            self.dropped_bytes += size
        else:
            message = f"impossible counts: droppedEvents {events!r:.30}, droppedBytes {size!r:.30}"
            self.fail("sink.counts", number, message)

    def _check_order(self, earlier_number: int, earlier: Json, number: int, value: Json) -> None:
        for key in ("seq", "ts"):
            before, now = earlier[key], value[key]
            comparable = isinstance(before, int | float) and isinstance(now, int | float)
            if comparable and not self.holds("sink.order", not now < before):
                self.fail(
                    "sink.order",
                    number,
                    f"{key} falls to {now!r:.30}, from {before!r:.30} on line {earlier_number}",
                )
