"""What a trace file shows of the daemon's rules."""

from collections import OrderedDict
from pathlib import Path

from jsonschema.exceptions import best_match

from tailproof.audit.findings import Audit
from tailproof.spec.history import Json
from tailproof.spec.validation import validator

# Spans are compared with this many before them: more than a file at the default cap can hold.
WINDOW = 16_384


class DaemonAudit(Audit):
    profile = "daemon"
    default_cap = 1_048_576
    rules = (
        "common.whole-lines",
        "common.torn-tail",
        "daemon.cap",
        "daemon.content-free",
        "daemon.correlation",
    )

    def __init__(self, paths: tuple[Path, ...], cap: int | None) -> None:
        super().__init__(paths, cap)
        # Both by span id, with the line that said so. A child is usually written before its parent.
        self.stored: OrderedDict[str, tuple[int, str]] = OrderedDict()
        self.traces: OrderedDict[str, tuple[int, str]] = OrderedDict()

    @staticmethod
    def recognises(value: Json) -> bool:
        return True  # any other object is content that should not be there

    def see(self, number: int, value: Json) -> None:
        self.count_event(value.get("startedAt"))
        error = best_match(validator("lines-daemon.json").iter_errors(value))
        if not self.holds("daemon.content-free", error is None) and error:
            self.fail(
                "daemon.content-free",
                number,
                f"outside the schema at {error.json_path}: {error.message:.160}",
            )
            return
        span, trace = value["spanId"], value["traceId"]
        earlier, earlier_trace = _remember(self.stored, span, number, trace)
        if not self.holds("common.whole-lines", earlier == number or earlier_trace != trace):
            self.fail("common.whole-lines", number, f"span {span} is stored on line {earlier} too")
        if value["name"] == "session.turn":
            self._check_trace_of_turn(span, number, trace)
        if "parentSpanId" in value:
            self._check_trace_of_turn(value["parentSpanId"], number, trace)

    def _check_trace_of_turn(self, turn: str, number: int, trace: str) -> None:
        earlier, earlier_trace = _remember(self.traces, turn, number, trace)
        if earlier != number and not self.holds("daemon.correlation", trace == earlier_trace):
            message = f"this span and that on line {earlier} belong to turn {turn}, but differ in traceId"
            self.fail("daemon.correlation", number, message)


def _remember(
    window: OrderedDict[str, tuple[int, str]], span: str, number: int, trace: str
) -> tuple[int, str]:
    """The first line and trace id that were noted for the span."""
    if len(window) > WINDOW:
        window.popitem(last=False)
    return window.setdefault(span, (number, trace))
