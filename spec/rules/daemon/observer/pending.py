"""The request that awaits its reply, and whether the collector kept it waiting."""

from dataclasses import dataclass, field

from tailproof.spec.history import Request
from tailproof.spec.rules.daemon.model import Interval
from tailproof.spec.rules.daemon.moments.export import ClosedBesideStall, RecordedBesideStall
from tailproof.spec.rules.daemon.observer.export import UNANSWERED, Export

FEW_CALLS = 100  # a request with more file calls may be slow because of the checker
FEW_SPANS = 10
CLEAR_DEADLINE_SECONDS = 0.5  # a shorter wait cannot be told from a busy machine


@dataclass
class Pending:
    request: Request
    interval: Interval
    refusals: set[str] = field(default_factory=set)  # what a command may be answered with
    turns_setting_off: bool = False
    closes_at_risk: bool = False  # the collector misbehaves, with spans still to send
    calls: int = 0
    met_a_hold: bool = False

    @property
    def records_spans(self) -> bool:
        request = self.request
        return request.op in ("emit", "start", "end") or "sample" in request.fields.get("command", {})

    def wait(
        self, export: Export, now: float, *, exact_clock: bool
    ) -> ClosedBesideStall | RecordedBesideStall | None:
        """How long its reply took, if the collector could have been the cause and the checker could not."""
        request = self.request
        if self.met_a_hold or self.calls > FEW_CALLS:
            return None
        if self.closes_at_risk:
            return ClosedBesideStall(now - request.time, export.deadline, export.grace)
        if not self.records_spans or len(request.fields.get("events", ())) > FEW_SPANS:
            return None
        exchanges = export.exchanges.values()
        stalled = [each for each in exchanges if each.ended > request.time and each.answer == UNANSWERED]
        if not stalled or not (exact_clock or export.deadline >= CLEAR_DEADLINE_SECONDS):
            return None
        outlasted = any(now >= each.sure_until for each in stalled)
        return RecordedBesideStall(request.op, now - request.time, export.deadline, outlasted)
