"""Holds a report's counters beside what became of the spans.

Not all of that can be seen from outside: a span that has not arrived may be waiting, evicted, or in a
request that failed on its way. So each counter has a least and a most value.
"""

from tailproof.spec.history import Json
from tailproof.spec.lines import is_count
from tailproof.spec.rules.daemon.model import Model
from tailproof.spec.rules.daemon.moments.export import (
    FailuresCounted,
    FailuresMiscounted,
    Miscount,
    NeverSent,
)
from tailproof.spec.rules.daemon.moments.replies import CountersReported, DroppedReported, WriteErrorsReported
from tailproof.spec.rules.daemon.observer.export import Exchange, Export
from tailproof.spec.rules.daemon.observer.file import TraceFile
from tailproof.spec.rules.daemon.observer.ring import Ring
from tailproof.spec.rules.daemon.terms import COUNTERS
from tailproof.spec.rules.observer import Observer

RECENT_SPANS = 8
SHOWN_BATCHES = 4


class Counters:
    """For one instance."""

    def __init__(self, observer: Observer, model: Model, ring: Ring, file: TraceFile, export: Export) -> None:
        self._observer, self._tell, self._model = observer, observer.tell, model
        self._ring, self._file, self._export = ring, file, export
        self._export_errors = 0  # in the latest report
        self._failed_unseen = 0  # counted there, although the collector never saw them
        self._counts_spans = False  # a failed batch of several has been counted right

    @property
    def owed_until(self) -> float | None:
        """If an export has failed and no report has shown it yet: how long it is worth asking."""
        failed = [exchange for exchange in self._export.failed() if not exchange.open]
        owed = self._export_errors < sum(exchange.spans for exchange in failed)
        return max(map(self._export.due, failed)) if owed else None

    def read(self, report: Json, now: float) -> None:
        counters = {key: report.get(key) for key in COUNTERS}
        self._tell(CountersReported(counters))
        if all(map(is_count, counters.values())):
            self._read_export_errors(report["exportErrors"], now)
            if not (self._observer.gave_up or self._ring.astray):
                self._read_dropped(report["dropped"])

    def _read_export_errors(self, errors: int, now: float) -> None:
        export = self._export
        failed = [each for each in export.failed() if export.due(each) <= export.quiet_at]
        possible = [each for each in export.exchanges.values() if _may_have_failed(each, now)]
        least, seen_to_fail = sum(each.spans for each in failed), sum(each.spans for each in possible)
        expired = sum(self._model.closed or export.may_have_expired(span, now) for span in export.waiting)
        most = seen_to_fail + export.unseen + export.optional + expired
        if not least <= errors <= most:
            self._explain(errors, least if errors < least else most, failed)
        elif errors and export.failed():
            self._tell(FailuresCounted())
            self._counts_spans |= errors > len(possible)
        self._export_errors, self._failed_unseen = errors, errors - seen_to_fail

    def _explain(self, errors: int, nearest: int, failed: list[Exchange]) -> None:
        """Misjudging a response gets whole batches wrong. Any other error is one of arithmetic."""
        export, sums = self._export, {0}
        for exchange in export.exchanges.values():
            sums |= {total + exchange.spans for total in sums}
        partly_rejected = any(exchange.answer.startswith("reject") for exchange in failed)
        if partly_rejected and errors not in sums and not self._counts_spans:
            # Another scenario tells which: one in which a whole batch fails.
            self._observer.gave_up = "exportErrors counts either batches or only the rejected spans"
            return
        unsent = len(export.unexplained) + len(export.waiting)  # counted as failed without a try?
        misjudged = errors in sums or partly_rejected or errors - unsent in sums
        batches = [(each.spans, each.answer) for each in export.exchanges.values()][-SHOWN_BATCHES:]
        overdue = errors < nearest and any(exchange.open for exchange in failed)
        kind = Miscount.MISJUDGED if misjudged else Miscount.ARITHMETIC
        self._tell(FailuresMiscounted(errors, nearest, batches, kind, overdue, export.deadline_limit))
        self._observer.gave_up = "exportErrors does not agree with the requests"

    def _read_dropped(self, dropped: int) -> None:
        model, export = self._model, self._export
        from_ring = max(0, len(model.recorded) - self._ring.limit.value)
        from_queue = dropped - from_ring - model.invalid
        overdue = export.quiet_at >= export.prompt_until and self._failed_unseen < len(export.waiting) - 1
        if export.unexplained or overdue:
            span, passed_over = (export.unexplained or export.waiting)[0], bool(export.unexplained)
            evicted = from_queue > export.evicted and (passed_over or len(export.waiting) <= from_queue + 1)
            self._tell(NeverSent(span, passed_over, evicted, bool(export.failed()), export.queue_limit))
            self._observer.gave_up = "a queued span was never sent"
            return
        least = export.evicted + max(0, export.unseen - self._export_errors)
        most = export.evicted + export.unseen + export.optional + len(export.waiting)
        if most < from_queue <= most + model.untested_gates:
            # Another scenario tells which: one with a valid span behind the same switches.
            self._observer.gave_up = (
                "an invalid span was counted while off: either the gate or the count is wrong"
            )
        else:
            self._tell(
                DroppedReported(dropped, from_ring, model.invalid, least, most, bool(export.exchanges))
            )

    # At rest.

    def read_write_errors(self, stats: Json) -> None:
        writes, errors = self._file.writes, stats.get("writeErrors")
        if type(errors) is int and (writes.most_errors or errors):
            oversize = any(map(writes.is_oversize, self._model.recorded[-RECENT_SPANS:]))
            only_oversize = oversize and not self._observer.instance_faulted
            self._tell(WriteErrorsReported(errors, writes.least_errors, writes.most_errors, only_oversize))

    def read_ledger(self, stats: Json) -> None:
        writes, present = self._file.writes, {span for _, span in self._file.present}
        doubtful = len(present & writes.doubtful) + bool(self._file.content.fragment)
        doubtful += len(writes.doubtful - present - writes.sizes.keys())
        handed_in = len(self._model.recorded) + self._model.invalid
        self._observer.tell_count(stats, handed_in, len(present - writes.doubtful), doubtful)


def _may_have_failed(exchange: Exchange, now: float) -> bool:
    refused = not exchange.open and not exchange.succeeds
    return refused or exchange.optional or min(exchange.taken_in, now) >= exchange.sure_until
