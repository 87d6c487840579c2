"""What the requests so far call for: the two switches, and the fate of each span.

Nothing here depends on what the implementation does, but for the copies of a span that the observer
attaches to it as they turn up.
"""

import math
from dataclasses import dataclass, field
from enum import Enum, auto

from tailproof.spec.history import Json, WireSpan
from tailproof.spec.rules.daemon.terms import LIMITS, MAX_QUERY_LIMIT, SESSION_NAMES, is_valid, number_of


class Fate(Enum):
    OPEN = auto()  # live, and not ended yet
    RECORDED = auto()
    GATED = auto()  # the switches were off at its start or its end
    INVALID = auto()  # for its merged metadata
    FORBIDDEN = auto()  # a sample from a connection that has not opted in
    MALFORMED = auto()  # a sample that departs from its form
    LATE = auto()  # it ended after `close`


class Source(Enum):
    """Where the value of a limit comes from."""

    CONFIG = auto()
    DEFAULT = auto()  # the config could have set it, and did not
    FIXED = auto()  # the adapter lacks the feature `limits`


@dataclass(frozen=True, slots=True)
class Limit:
    value: int
    source: Source


class Cause(Enum):
    """What a switch owes its position to."""

    DEFAULT = auto()
    CONFIG = auto()
    OPT_IN = auto()
    SETTING = auto()


@dataclass
class Interval:
    """When a request was handled: after it was sent, and before its reply."""

    earliest: float
    latest: float = math.inf


@dataclass(eq=False)
class Span:
    """A span that the run handed in, and what has been seen of it."""

    number: int
    given: Json  # name, merged metadata, status, and any operation; for a sample also durationMs
    fate: Fate
    started: Interval
    ended: Interval
    starting: Json  # the metadata at its start
    turn: "Span | None" = None
    free_ids: bool = False  # the book leaves its parent and trace open
    ends: int = 0  # how often it has been ended
    switches: tuple[object, ...] = ()  # at its start and its end
    index: int = -1  # among the recorded spans of its instance
    exported: bool = False  # queued for export
    seen: Json | None = None  # its first copy in a report or the file
    wire: WireSpan | None = None  # its copy at the collector
    ids: tuple[str, str] | None = None  # of a turn: its trace and span id, perhaps as a child has them

    @property
    def label(self) -> str:
        return f"span {self.number} ({self.given.get('name')})"


@dataclass
class Model:
    """One instance."""

    config: Json
    features: frozenset[str]
    spans: dict[int, Span]  # of the whole scenario, by number
    setting: bool
    closed: bool = False
    ever_on: bool = False
    wrong_switch: Cause | None = None  # of the first switch that a report has shown in the wrong position
    recorded: list[Span] = field(default_factory=list)
    invalid: int = 0
    kinds: dict[str, str] = field(default_factory=dict)  # of the connections
    opted_in: set[str] = field(default_factory=set)
    _gated_valid: set[object] = field(default_factory=set)  # the switches of spans that were gated off
    _gated_invalid: list[object] = field(default_factory=list)
    _handles: dict[str, Span] = field(default_factory=dict)
    _turns: dict[str, list[Span]] = field(default_factory=dict)  # by turnId, also those that have ended

    @property
    def diagnostics(self) -> bool:
        return bool(self.config.get("daemonWide") or self.opted_in)

    @property
    def untested_gates(self) -> int:
        """Invalid spans that were gated off, in a way that no valid span has shown to work."""
        return sum(switches not in self._gated_valid for switches in self._gated_invalid)

    def limit(self, key: str) -> Limit:
        if key in self.config:
            return Limit(int(self.config[key]), Source.CONFIG)
        return Limit(LIMITS[key], Source.DEFAULT if "limits" in self.features else Source.FIXED)

    def find(self, copy: Json) -> Span | None:
        number = number_of(copy)
        return None if number is None else self.spans.get(number)

    def has_recorded(self, span: Span | None) -> bool:
        """Whether this instance had to record it."""
        return span is not None and self.recorded[span.index : span.index + 1] == [span]

    def start(self, event: Json, now: Interval) -> Span:
        number = number_of(event)
        assert number is not None, "the run numbers every span"
        starting = event["metadata"] if isinstance(event.get("metadata"), dict) else {}
        given: Json = {key: event[key] for key in ("name", "operation", "durationMs") if key in event}
        live = self.diagnostics or (self.setting and event.get("name") in SESSION_NAMES)
        span = Span(
            number, {**given, "metadata": starting}, Fate.OPEN if live else Fate.GATED, now, now, starting
        )
        span.switches = (event.get("name"), self.diagnostics, self.setting)
        self.spans[number] = span
        if "span" in event:
            self._handles[event["span"]] = span
        if "turnId" in starting:
            self._join_turn(span)
        ids = {key: starting[key] for key in ("sessionId", "turnId") if key in starting}
        span.free_ids |= not is_valid(ids, "metadata")
        return span

    def _join_turn(self, span: Span) -> None:
        namesakes = self._turns.setdefault(str(span.starting["turnId"]), [])
        running = [turn for turn in namesakes if "status" not in turn.given]
        if running:
            span.turn = turn = running[-1]
            shared = len(running) > 1 or turn.turn is not None or any(t.turn is turn for t in namesakes)
            span.free_ids = shared or turn.fate is not Fate.OPEN or not is_valid(turn.starting, "metadata")
        if namesakes and span.given.get("durationMs"):  # a sample that started before it was received
            span.free_ids = True
        if span.given.get("name") == "session.turn":
            namesakes.append(span)

    def end(self, span: Span | str, outcome: Json, now: Interval) -> None:
        span = self._handles[span] if isinstance(span, str) else span
        span.ends += 1
        if span.ends > 1:
            return
        span.switches += (self.diagnostics, self.setting)
        span.ended = now
        span.given["status"] = outcome["status"]
        span.given["metadata"] = {**span.starting, **outcome.get("metadata", {})}
        valid = is_valid(span.given["metadata"], "metadata")
        if self.closed:
            span.fate = Fate.LATE
        elif span.fate is not Fate.OPEN or not (self.diagnostics or self.setting):
            span.fate = Fate.GATED
            if valid:
                self._gated_valid.add(span.switches)
            else:
                self._gated_invalid.append(span.switches)
        elif not valid:
            span.fate = Fate.INVALID
            self.invalid += 1
        else:
            span.fate, span.index = Fate.RECORDED, len(self.recorded)
            span.exported = self.setting and "endpoint" in self.config
            self.recorded.append(span)

    def take_sample(self, sample: Json, refusals: set[str], now: Interval) -> None:
        span = self.start(sample, now)
        if refusals:
            span.fate = Fate.FORBIDDEN if "forbidden" in refusals else Fate.MALFORMED
            span.given["status"] = None  # it is over, so it is no open turn
        else:
            self.end(span, sample, now)

    def refusals(self, conn: str, command: Json) -> set[str]:
        """The codes that a command may get. If there is none, it is carried out."""
        kind, limit = self.kinds[conn], command.get("limit", 1)
        allowed = {
            "trace.configure": kind == "local",
            "trace.record": conn in self.opted_in,
            "settings.set": kind != "remote-read-only",
        }.get(command["type"], True)
        valid = type(limit) is int and 1 <= limit <= MAX_QUERY_LIMIT
        valid &= "sample" not in command or is_valid(command["sample"], "sample")
        return {code for code, ok in (("forbidden", allowed), ("invalid_command", valid)) if not ok}
