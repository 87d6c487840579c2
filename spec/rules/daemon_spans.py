"""Judges each span that turns up, in a report, in the file or at the collector."""

from tailproof.spec.history import Json, WireSpan
from tailproof.spec.rules.daemon_model import Entry, Model, Moment
from tailproof.spec.rules.daemon_terms import METADATA, SECRET, SPAN_FIELDS, TOKEN, is_valid, number_of, show

KINDS = {"session.llm": 3, "client.command": 3, "daemon.command": 2}
CODES = {"cancelled": 0, "ok": 1, "error": 2}
FIXED_ATTRIBUTES = {
    "session.id": "sessionId",
    "gen_ai.usage.input_tokens": "inputTokens",
    "gen_ai.usage.output_tokens": "outputTokens",
}
VENDOR_ATTRIBUTES = {
    ".turn.id": "turnId",
    ".command.id": "commandId",
    ".role": "role",
    ".event.seq": "seq",
    ".attempt": "attempt",
    ".usage.cache_read_tokens": "cacheReadTokens",
    ".usage.cache_write_tokens": "cacheWriteTokens",
    ".first_token_ms": "firstTokenMs",
    ".tui.cols": "cols",
    ".tui.rows": "rows",
    ".queue.backlog": "backlog",
    ".operation": "operation",
    ".cancelled": "cancelled",
}

ROUNDING_MS = 2  # a time and a duration may each be rounded
# A runtime may work out the time from a monotonic clock, or read it once per turn of its event loop.
SAMPLE_CLOCK_MS, SPAN_CLOCK_MS = 10, 100


def _attributes(wire: WireSpan) -> Json:
    """By the names that a span has for them. An unknown one keeps its key, behind a question mark."""
    named = {}
    for key, value in wire.attributes.items():
        vendor = (name for suffix, name in VENDOR_ATTRIBUTES.items() if f".{key}".endswith(suffix))
        named[FIXED_ATTRIBUTES.get(key) or next(vendor, "?" + key)] = value
    return named


class Spans:
    def __init__(self, model: Model) -> None:
        self.model, self.judge = model, model.judge
        self.gating_rule = "daemon.gating"  # or the rule that has already explained a wrong switch
        self._span_ids: dict[str, Entry] = {}
        self._traces: dict[str, str] = {}  # by session
        self._owners: dict[str, str | None] = {}  # of each trace id

    def find(self, span: Json) -> Entry | None:
        number = number_of(span)
        return None if number is None else self.model.entries.get(number)

    def sighted(self, span: Json, where: str) -> Entry | None:
        """The entry of a span that this instance had to record. Any other is a failure."""
        entry = self.find(span)
        if not self._admit(entry, where, span):
            return None
        assert entry
        if entry.seen is None:
            entry.seen = span
            if self._judge_content(entry, span, where):
                self._judge_ids(
                    entry, span["traceId"].lower(), span["spanId"].lower(), span.get("parentSpanId")
                )
                self._judge_times(entry, span["startedAt"], span["durationMs"])
                self._compare_wire(entry)
        elif span != entry.seen and self._judge_content(entry, span, where):
            self.judge.fail("common.whole-lines", f"the same span as before, {show(entry.seen)}", show(span))
        return entry

    def _admit(self, entry: Entry | None, where: str, span: object) -> bool:
        recorded = self.model.recorded
        if entry and entry.fate == "recorded" and recorded[entry.index : entry.index + 1] == [entry]:
            return True
        if entry and entry.fate == "late":
            return False
        if entry is None:
            rule = "daemon.content-free" if self.model.invalid else "common.whole-lines"
            expected = "only spans that were handed in, and valid"
        else:
            rule, expected = {
                "open": ("daemon.gating", f"nothing of {entry.label} before its end"),
                "gated": (self.gating_rule, f"no {entry.label}, given the switches at its start and end"),
                "invalid": ("daemon.content-free", f"{entry.label} to be dropped for its metadata"),
                "refused": ("daemon.content-free", f"nothing of {entry.label}, a sample that is refused"),
                "recorded": ("daemon.ring", "no span of an earlier instance"),
            }[entry.fate]
        self.judge.fail(rule, expected, f"{show(span)} in {where}")
        self.judge.lost = True
        return False

    def _judge_content(self, entry: Entry, span: Json, where: str) -> bool:
        if TOKEN in repr(span):  # daemon.token has dealt with it
            return False
        seen, metadata = f"{show(span)} in {where}", span.get("metadata")
        extra = span.keys() - SPAN_FIELDS.keys() or (
            isinstance(metadata, dict) and metadata.keys() - METADATA
        )
        if extra or SECRET in repr(span):
            self.judge.fail("daemon.content-free", "no key or text from outside the schema", seen)
            return False
        same = all(
            span.get(key) == entry.given.get(key) for key in ("name", "metadata", "operation", "status")
        )
        if not self.judge.check("common.whole-lines", same, show(entry.given), seen):
            return False
        return self.judge.check(
            "daemon.content-free", is_valid(span, "span"), "a span that fits the schema", seen
        )

    def _judge_ids(self, entry: Entry, trace: str, span_id: str, parent: str | None) -> None:
        twin = self._span_ids.setdefault(span_id, entry)
        self._correlate(twin is entry, "a new span id", f"{span_id} for {twin.label} and {entry.label}")
        self._claim(entry, (trace, span_id), entry)
        if entry.free_ids:
            return
        seen = f"{entry.label} with the trace {trace} and the parent {parent}"
        if entry.turn:
            if self._correlate(bool(parent), f"a child of {entry.turn.label}", seen) and parent:
                self._claim(entry.turn, (trace, parent.lower()), entry)
            return
        if not self._correlate(not parent, "no parent, outside any open turn", seen):
            return
        session = entry.starting.get("sessionId")
        owner = self._owners.setdefault(trace, session)
        self._correlate(owner == session, f"a trace id other than that of the session {owner}", seen)
        if session:
            first = self._traces.setdefault(session, trace)
            self._correlate(first == trace, f"the trace {first}, which {session} had before", seen)

    def _claim(self, turn: Entry, ids: tuple[str, str], witness: Entry) -> None:
        """A turn and all its children must agree on the turn's ids, whichever is seen first."""
        if turn.ids:
            expected = (
                f"{turn.label} and its children to agree on its trace and span id, {'/'.join(turn.ids)}"
            )
            self._correlate(turn.ids == ids, expected, f"{'/'.join(ids)} in {witness.label}")
        turn.ids = turn.ids or ids

    def _correlate(self, holds: bool, expected: str, seen: str) -> bool:
        return self.judge.check("daemon.correlation", holds, expected, seen)

    def _judge_times(self, entry: Entry, started_at: float, duration: float) -> None:
        seen = f"{entry.label} with startedAt {started_at} and durationMs {duration}"
        if "durationMs" in entry.given:
            self._correlate(duration == entry.given["durationMs"], "the sample's own duration", seen)
            checks = [(started_at + duration, entry.ended, "its start + duration", SAMPLE_CLOCK_MS)]
        else:
            checks = [
                (started_at, entry.started, "its start", SPAN_CLOCK_MS),
                (started_at + duration, entry.ended, "its start + duration", SPAN_CLOCK_MS),
            ]
        for time, moment, what, clock in checks:
            self._judge_time(time, moment, what, clock, seen)

    def _judge_time(self, time: float, moment: Moment, what: str, clock: int, seen: str) -> None:
        slack = ROUNDING_MS + (0 if self.judge.setting.in_process else clock)
        low, high = moment.earliest * 1000 - slack, min(moment.latest, moment.earliest + 60) * 1000 + slack
        expected = f"{what} between {low:.0f} and {high:.0f}"
        self.judge.check("daemon.correlation", low <= time <= high, expected, seen, timing=True)

    # At the collector.

    def posted(self, wire: WireSpan) -> Entry | None:
        attributes = _attributes(wire)
        duration = (wire.end_ns - wire.start_ns) / 1e6
        entry = self.find({**attributes, "metadata": attributes, "durationMs": duration})
        entry = entry or self._span_ids.get(wire.span_id)
        if not entry:
            # Its number was garbled on the way, and nothing else says which span it is.
            self.judge.fail("daemon.otlp", "a recorded span, with its attributes", f"{wire!s:.400}")
            self.judge.lost = True
        if not entry or not self._admit(entry, "a request", {"name": wire.name, **wire.attributes}):
            return None
        entry.wire = wire
        self._judge_wire(entry, wire, attributes)
        self._compare_wire(entry)
        return entry

    def _judge_wire(self, entry: Entry, wire: WireSpan, attributes: Json) -> None:
        given = entry.given
        if entry.seen and any(entry.seen.get(key) != value for key, value in given.items()):
            return  # it was already wrong before it was exported
        wanted = {**given["metadata"], **({"operation": given["operation"]} if "operation" in given else {})}
        if "cancelled" in attributes:
            wanted["cancelled"] = given["status"] == "cancelled"
        found = {key: attributes.get(key) for key in wanted}
        expected = {
            "name": given["name"],
            "kind": KINDS.get(given["name"], 1),
            "code": CODES[given["status"]],
        }
        header = {"name": wire.name, "kind": wire.kind, "code": wire.code}
        self.judge.check(
            "daemon.otlp", header == expected, show(expected), f"{show(header)} for {entry.label}"
        )
        seen = f"{show(wire.attributes)} for {entry.label}"
        complete = all(
            found[key] == value and type(found[key]) is type(value) for key, value in wanted.items()
        )
        if self.judge.check("daemon.otlp", complete, f"attributes for {show(wanted)}", seen):
            closed = len(attributes) == len(wire.attributes) == len(wanted) or TOKEN in seen
            self.judge.check("daemon.content-free", closed, "no attribute from outside the schema", seen)

    def _compare_wire(self, entry: Entry) -> None:
        wire, span = entry.wire, entry.seen
        if not (wire and span and is_valid(span, "span")):
            return
        ids = [span.get(key, "").lower() for key in ("traceId", "spanId", "parentSpanId")]
        sent = [wire.trace_id, wire.span_id, wire.parent_id]
        self.judge.check("daemon.otlp", ids == sent, f"the ids {ids} for {entry.label}", str(sent))
        start, end = span["startedAt"], span["startedAt"] + span["durationMs"]
        self.judge.check(
            "daemon.otlp",
            abs(wire.start_ns / 1e6 - start) <= 1.01 and abs(wire.end_ns / 1e6 - end) <= 1.01,
            f"{entry.label} to run from {start} to {end} ms",
            f"{wire.start_ns} to {wire.end_ns} ns",
        )
