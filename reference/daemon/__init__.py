"""The daemon profile: spans go to a ring, to a file that resets, and to a bounded export.

    daemon = Daemon(directory, daemon_wide=True)
    span = daemon.start({"name": "session.llm", "metadata": {"attempt": 0}})
    daemon.end(span, {"status": "ok", "metadata": {"outputTokens": 12}})

A span passes two gates (daemon.gating). At its start, the switches decide by its name whether it is
live, and a live span gets its ids. At its end, it is recorded if a switch is still on and it fits
the schema. Recording hands it to three stores that are bounded, and that fail, each on its own.

The schema is closed: a span with a name or a metadata key that it does not list is dropped, counted
and warned of. Give your own as `Daemon(directory, schema=Schema(names=..., texts=..., counts=...))`.

One lock orders everything, so ring, file and queue see spans in the same order. The file is
written under that lock. The network never is.
"""

import hashlib
import logging
import os
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..daemon_schema import SESSION_NAMES, TURN, Json, Schema
from ..interrupts import holding, in_turn
from ..lifetime import Writer, watch
from ..lines import absolute, encode
from .control import Connection
from .endpoint import Endpoint
from .export import Exporter
from .file import SettingFile, TraceFile
from .otlp import NS_PER_MS
from .plan import plan_eviction

RING_SPANS = 512
MAX_BYTES = 1024 * 1024
QUEUE_SPANS = 256
BATCH_SPANS = 64
DEADLINE_MS = 1000
BAD_LIMIT = "every limit must be a positive integer"
# It quotes nothing from the span, since what the schema refuses may be content.
OUTSIDE_SCHEMA = "spans are dropped because their %s is outside the schema; see Daemon(schema=Schema(...))"

MS_PER_SECOND = 1000
TRACE_ID_BYTES, SPAN_ID_BYTES = 16, 8

_log = logging.getLogger(__name__)


@dataclass
class Span:
    """A span in progress. `fields` is None once it has ended, or if it never was live."""

    fields: Json | None
    turn_id: str | None = None  # of the turn that it opened
    clock_ns: int = 0


class Daemon(Writer):
    def __init__(
        self,
        directory: str | os.PathLike[str],
        *,
        daemon_wide: bool = False,
        endpoint: str | None = None,
        token: str | None = None,
        ring_spans: int = RING_SPANS,
        max_bytes: int = MAX_BYTES,
        queue_spans: int = QUEUE_SPANS,
        batch_spans: int = BATCH_SPANS,
        deadline_ms: int = DEADLINE_MS,
        schema: Schema | None = None,
    ) -> None:
        limits = (ring_spans, max_bytes, queue_spans, batch_spans, deadline_ms)
        if not all(type(limit) is int and limit > 0 for limit in limits):
            raise ValueError(BAD_LIMIT)
        directory = absolute(directory)
        self._lock = threading.RLock()
        self._open = True
        self._schema = schema or Schema()
        self._refused: set[str] = set()  # the parts of spans that have been warned of
        self._daemon_wide = daemon_wide
        self._opted_in: set[Connection] = set()
        self._setting_file = SettingFile(directory)
        self._open_telemetry = self._setting_file.load()
        self._salt = os.urandom(TRACE_ID_BYTES)
        self._turns: dict[str | None, Json] = {}  # the ids that the children of each open turn get
        self._ring: list[Json] = []
        self._ring_spans = ring_spans
        self._file = TraceFile(directory, max_bytes)
        self._handed_in = self._dropped = 0
        self._exporter = (
            None
            if endpoint is None
            else Exporter(Endpoint(endpoint, token), queue_spans, batch_spans, deadline_ms / MS_PER_SECOND)
        )
        watch(self)

    # Spans.

    def start(self, event: Mapping[str, Any]) -> Span:
        """Start a span with the event's `name`, `metadata` and, if it has one, `operation`."""
        return holding(self._lock, self._start, event)

    def _start(self, event: Mapping[str, Any]) -> Span:
        name, metadata = event["name"], dict(event.get("metadata", {}))
        ids = {key: value for key, value in metadata.items() if self._schema.allows(key, value)}
        is_own = self._open_telemetry and name in tuple(self._schema.names)
        if not (self._diagnostics() or (self._open_telemetry and name in SESSION_NAMES) or is_own):
            return Span(None)
        fields = {
            "name": name,
            "metadata": metadata,
            **({"operation": event["operation"]} if "operation" in event else {}),
            **(self._turns.get(ids.get("turnId")) or {"traceId": self._trace_id(ids.get("sessionId"))}),
            "spanId": os.urandom(SPAN_ID_BYTES).hex(),
            "startedAt": time.time_ns() // NS_PER_MS,
        }
        turn_id = ids.get("turnId") if name == TURN else None
        if turn_id:
            self._turns[turn_id] = {"traceId": fields["traceId"], "parentSpanId": fields["spanId"]}
        return Span(fields, turn_id, time.monotonic_ns())

    def end(self, span: Span, outcome: Mapping[str, Any]) -> None:
        """End a span with the outcome's `status` and `metadata`. Nothing else in it is read."""
        duration = (time.monotonic_ns() - span.clock_ns) / NS_PER_MS
        in_turn(self._end_and_warn, span, outcome, duration)

    def _end_and_warn(self, span: Span, outcome: Mapping[str, Any], duration: float) -> None:
        for part in holding(self._lock, self._end, span, outcome, duration):
            _log.warning(OUTSIDE_SCHEMA, part)  # without the lock, since a logging handler may record spans

    def _end(self, span: Span, outcome: Mapping[str, Any], duration: float) -> set[str]:
        """The parts of the span that have not been refused before."""
        warned_of = set(self._refused)
        fields, span.fields = span.fields, None
        if fields:
            self._turns.pop(span.turn_id, None)
            fields["metadata"].update(outcome.get("metadata", {}))
            self._record({**fields, "durationMs": duration, "status": outcome["status"]})
        return self._refused - warned_of

    def emit(self, event: Mapping[str, Any]) -> None:
        self.end(self.start(event), event)

    def record_sample(self, sample: Json) -> None:
        """Record a span that a client measured, and that has just ended."""
        with self._lock:
            if fields := self.start(sample).fields:
                started_at = round(fields["startedAt"] - sample["durationMs"])
                self._record({**sample, **fields, "startedAt": started_at})

    def _trace_id(self, session_id: str | None) -> str:
        # A keyed hash gives each session its own id without a table that grows (daemon.correlation).
        if session_id is None:
            return os.urandom(TRACE_ID_BYTES).hex()
        return hashlib.shake_128(self._salt + session_id.encode()).hexdigest(TRACE_ID_BYTES)

    def _record(self, span: Json) -> None:
        if not (self._open and (self._diagnostics() or self._open_telemetry)):
            return
        self._handed_in += 1
        if part := self._schema.refused_part(span):
            self._refused.add(part)
            self._dropped += 1
            return
        evicted = plan_eviction(len(self._ring), self._ring_spans)
        del self._ring[:evicted]
        self._ring.append(span)
        self._dropped += evicted
        self._file.append(encode(span))
        if self._exporter and self._open_telemetry:
            self._dropped += self._exporter.add(span)

    # The two switches.

    def _diagnostics(self) -> bool:
        return self._daemon_wide or bool(self._opted_in)

    def connect(self, kind: str) -> Connection:
        """`kind` is "local", "remote" or "remote-read-only"."""
        return Connection(self, kind)

    def set_opt_in(self, connection: Connection, opted_in: bool) -> None:
        with self._lock:
            if opted_in:
                self._opted_in.add(connection)
            else:
                self._opted_in.discard(connection)

    def has_opted_in(self, connection: Connection) -> bool:
        with self._lock:
            return connection in self._opted_in

    def set_open_telemetry(self, on: bool) -> None:
        with self._lock:
            self._open_telemetry = on
            if self._exporter and not on:
                self._exporter.discard()  # daemon.export-discard
            self._setting_file.store(on)

    # The instance.

    def stats(self) -> Json:
        """The report. Its spans are the caller's own copies."""
        with self._lock:
            return {
                "enabled": self._diagnostics(),
                "openTelemetry": self._open_telemetry,
                "exporter": "loopback" if self._exporter else "off",
                "dropped": self._dropped,
                "exportErrors": self._exporter.errors if self._exporter else 0,
                "writeErrors": self._file.errors,
                "lostEvents": self._handed_in - self._file.kept,
                "spans": [{**span, "metadata": dict(span["metadata"])} for span in self._ring],
            }

    def flush(self) -> None:
        """Nothing to wait for: a span is in the file when `end` returns."""

    def close(self) -> None:
        holding(self._lock, self._stop_recording)
        if self._exporter:
            self._exporter.close()

    def _stop_recording(self) -> None:
        self._open = False

    def _after_fork(self) -> None:
        self._lock = threading.RLock()
        if self._exporter:
            self._exporter.start()
