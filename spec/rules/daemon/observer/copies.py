"""Matches each copy of a span, in a report, in the file or at the collector, with the span handed in."""

from tailproof.spec.history import Json, WireSpan
from tailproof.spec.rules.daemon.model import Fate, Model, Span
from tailproof.spec.rules.daemon.moments.spans import (
    BothCopiesSeen,
    Copied,
    Exported,
    ExportedUnknown,
    Identified,
    Recopied,
    RootIdentified,
    Stray,
    Timed,
    TurnIdentified,
)
from tailproof.spec.rules.daemon.terms import METADATA, SECRET, SPAN_FIELDS, TOKEN, is_valid
from tailproof.spec.rules.observer import Observer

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


def _attributes(wire: WireSpan) -> Json:
    """By the names that a span has for them. An unknown one keeps its key, behind a question mark."""
    named = {}
    for key, value in wire.attributes.items():
        vendor = (name for suffix, name in VENDOR_ATTRIBUTES.items() if f".{key}".endswith(suffix))
        named[FIXED_ATTRIBUTES.get(key) or next(vendor, "?" + key)] = value
    return named


def _has_unknown_keys(copy: Json) -> bool:
    metadata = copy.get("metadata")
    return bool(copy.keys() - SPAN_FIELDS or (isinstance(metadata, dict) and metadata.keys() - METADATA))


class Copies:
    """For one instance."""

    def __init__(self, observer: Observer, model: Model) -> None:
        self._observer, self._tell, self._model = observer, observer.tell, model
        self._span_ids: dict[str, Span] = {}
        self._traces: dict[str, str] = {}  # by session
        self._sessions: dict[str, str | None] = {}  # by trace id

    def sighted(self, copy: Json, where: str) -> Span | None:
        """The span that it is a copy of, if this instance had to record that."""
        span = self._own(self._model.find(copy), copy, where)
        if not span:
            return None
        if span.seen is None:
            span.seen = copy
            if self._read(span, copy, where):
                self._read_ids(
                    span, copy["traceId"].lower(), copy["spanId"].lower(), copy.get("parentSpanId")
                )
                exact = self._observer.setting.in_process
                self._tell(Timed(span, copy["startedAt"], copy["durationMs"], exact))
                if span.wire:
                    self._tell(BothCopiesSeen(span, copy, span.wire))
        elif copy != span.seen and self._read(span, copy, where):
            self._tell(Recopied(span, copy))
        return span

    def posted(self, wire: WireSpan) -> Span | None:
        attributes = _attributes(wire)
        duration = (wire.end_ns - wire.start_ns) / 1e6
        span = self._model.find({**attributes, "metadata": attributes, "durationMs": duration})
        span = span or self._span_ids.get(wire.span_id)
        if not span:
            self._tell(ExportedUnknown(wire))
            self._observer.gave_up = "an exported span could not be recognised"
            return None
        if not self._own(span, {"name": wire.name, **wire.attributes}, "a request"):
            return None
        span.wire = wire
        self._tell(Exported(span, wire, attributes))
        if span.seen and is_valid(span.seen, "span"):
            self._tell(BothCopiesSeen(span, span.seen, wire))
        return span

    def _own(self, span: Span | None, copy: Json, where: str) -> Span | None:
        model = self._model
        if model.has_recorded(span):
            return span
        if not (span and span.fate is Fate.LATE):
            self._tell(Stray(span, copy, where, bool(model.invalid), model.wrong_switch))
            self._observer.gave_up = "a span turned up that was not to be recorded"
        return None

    def _read(self, span: Span, copy: Json, where: str) -> bool:
        """Returns whether its ids and times can be read."""
        text = repr(copy)
        if TOKEN in text:  # which was seen in the bytes of the file or the reply
            return False
        foreign = _has_unknown_keys(copy) or SECRET in text
        as_given = all(
            copy.get(key) == span.given.get(key) for key in ("name", "metadata", "operation", "status")
        )
        fits_schema = is_valid(copy, "span")
        self._tell(Copied(span, copy, where, foreign, as_given, fits_schema))
        return as_given and fits_schema and not foreign

    def _read_ids(self, span: Span, trace: str, span_id: str, parent: str | None) -> None:
        self._tell(Identified(span, trace, span_id, parent, self._span_ids.setdefault(span_id, span)))
        self._learn_ids(span, (trace, span_id), span)
        if span.free_ids:
            return
        if span.turn and parent:
            self._learn_ids(span.turn, (trace, parent.lower()), span)
        elif not (span.turn or parent):
            session = span.starting.get("sessionId")
            first_trace = self._traces.setdefault(session, trace) if session else None
            self._tell(
                RootIdentified(span, trace, session, self._sessions.setdefault(trace, session), first_trace)
            )

    def _learn_ids(self, turn: Span, ids: tuple[str, str], witness: Span) -> None:
        """A child can be seen before its turn, so whichever comes first says what the turn's ids are."""
        if turn.ids:
            self._tell(TurnIdentified(turn, witness, ids, turn.ids))
        else:
            turn.ids = ids
