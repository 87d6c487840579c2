"""Reads the spans of a report, and tells a wrong ring from a span that was never recorded."""

from tailproof.spec.history import Json
from tailproof.spec.rules.daemon.model import Model, Span
from tailproof.spec.rules.daemon.moments.replies import (
    QueryAnswered,
    RingReported,
    RingUnreadable,
    SeenNowhere,
    TwiceInRing,
)
from tailproof.spec.rules.daemon.observer.copies import Copies
from tailproof.spec.rules.daemon.observer.writes import Writes
from tailproof.spec.rules.observer import Observer


class Ring:
    """For one instance."""

    def __init__(self, observer: Observer, model: Model, copies: Copies, writes: Writes) -> None:
        self._observer, self._tell = observer, observer.tell
        self._model, self._copies, self._writes = model, copies, writes
        self.limit = model.limit("ringSpans")
        self.astray = False  # a report has shown other spans than the newest
        self._reported: set[Span] = set()

    @property
    def _newest(self) -> list[Span]:
        return self._model.recorded[-self.limit.value :]

    def read_query(self, report: Json, query: Json) -> None:
        shown = self._spans_of(report)
        if shown is not None and not self.astray:
            self._tell(QueryAnswered(query, shown, self._newest))

    def read_stats(self, report: Json) -> None:
        shown = self._spans_of(report)
        if shown is None:
            self.astray = True
        elif shown != self._newest and (moment := self._explanation(shown, report)):
            self._tell(moment)
            self._observer.gave_up = "the recorded spans are not those that the switches call for"
        else:
            self.astray |= shown != self._newest
            self._tell(RingReported(shown, self._model.recorded, self.limit))

    def _spans_of(self, report: Json) -> list[Span] | None:
        copies = report.get("spans", "absent")
        copies = [] if copies is None else copies  # what Go makes of an empty slice
        if not (isinstance(copies, list) and all(isinstance(copy, dict) for copy in copies)):
            self._tell(RingUnreadable(copies))
            return None
        spans = []
        for copy in copies:
            span = self._copies.sighted(copy, "a report")
            if not span:
                return None
            if span not in self._reported:
                self._reported.add(span)
                self._writes.calibrate(span, copy)
            spans.append(span)
        return spans

    def _explanation(self, shown: list[Span], report: Json) -> TwiceInRing | SeenNowhere | None:
        """A span that is twice in the ring, or that has been seen nowhere, is not the ring's fault."""
        model, writes, newest, present = self._model, self._writes, self._newest, set(shown)
        if len(present) < len(shown):
            return TwiceInRing(next(span for span in shown if shown.count(span) > 1))
        unseen = [span for span in newest if span not in present and not span.seen and not span.wire]
        if not unseen:
            return None
        if report.get("writeErrors") and (writes.unwritable or any(map(writes.may_fail, unseen))):
            return SeenNowhere(unseen[0], True, model.wrong_switch)
        ring_too_small = (
            len(model.recorded) >= self.limit.value // 2
            and report.get("dropped") == len(model.recorded) - len(shown) + model.invalid
            and (len(shown) > 1 or writes.sizes)
            and unseen[0] is newest[0]
        )
        return None if ring_too_small else SeenNowhere(unseen[0], False, model.wrong_switch)
