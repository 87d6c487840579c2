"""What has become of each span that one instance of an exporter was handed."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from tailproof.spec.history import Json, Posted
from tailproof.spec.rules.rotating.records import listed

PATH = "/v1/traces"
SLACK_SECONDS = 2.0
RECOVERY_SECONDS = 300.0

# "unanswered" is a request that the exporter has given up, and "partial" a 200 that rejects some spans.
Outcome = Literal["open", "accepted", "partial", "refused", "retryable", "unanswered", "unknown"]
RETRYABLE_STATUSES = (429, 502, 503, 504)
_OUTCOMES: dict[str, Outcome] = {
    "accept": "accepted",
    "warning": "accepted",
    "partial": "partial",
    "hang-up": "retryable",
}


def outcome_of(answer: str) -> Outcome:
    if answer.startswith("status-"):
        return "retryable" if int(answer.removeprefix("status-")) in RETRYABLE_STATUSES else "refused"
    return _OUTCOMES.get(answer, "unknown")


@dataclass(eq=False)
class Export:
    """One request."""

    posted: Posted
    while_closing: bool
    outcome: Outcome = "open"
    answer: str = ""
    ended: float = math.inf
    was_stalled: bool = False
    not_before: float | None = None  # what `Retry-After` names


@dataclass(eq=False)
class Span:
    name: str
    handed_in: float
    is_late: bool  # it came after `close`
    exports: list[Export] = field(default_factory=list)
    is_crowded: bool = False
    refused_for: float = 0.0  # seconds for which connections were refused while it waited
    met_refusal: bool = False
    may_be_given_up: bool = False  # a flush has failed while it was in the backlog

    def had(self, *outcomes: Outcome) -> bool:
        return any(export.outcome in outcomes for export in self.exports)

    @property
    def is_settled(self) -> bool:
        return self.had("accepted", "partial", "refused")

    @property
    def is_unsent(self) -> bool:
        """Whether the exporter must still have it, and has yet to try."""
        return not (self.exports or self.is_crowded or self.met_refusal or self.is_late)


@dataclass
class Instance:
    config: Json
    spans: dict[str, Span] = field(default_factory=dict)
    exports: dict[int, Export] = field(default_factory=dict)  # by the collector's number
    backlog: list[Span] = field(default_factory=list)
    last_trouble: float = -math.inf  # infinite while connections are refused
    recovered: float = -math.inf  # when the collector last began to accept everything, or infinity
    last_span: float = -math.inf
    is_closing: bool = False  # `close` has been sent
    has_reported: bool = False

    @property
    def delay(self) -> float:
        return float(self.config["delayMs"]) / 1000

    @property
    def timeout(self) -> float:
        return float(self.config["timeoutMs"]) / 1000

    @property
    def time_limit(self) -> float:
        return 2 * self.timeout + SLACK_SECONDS

    def unsent(self) -> list[Span]:
        return [span for span in self.spans.values() if span.is_unsent]

    def is_calm_since(self, time: float) -> bool:
        is_stalled = any(each.was_stalled and each.outcome == "open" for each in self.exports.values())
        return time - self.last_trouble > RECOVERY_SECONDS and not is_stalled


def named(spans: Iterable[Span]) -> str:
    return listed([span.name for span in spans])
