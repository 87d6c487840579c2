"""Follows the spans of an exporter from `emit` to the collector."""

import math
from collections import Counter
from dataclasses import dataclass, field

from tailproof.spec.history import (
    CollectorChanged,
    PostAbandoned,
    PostAnswered,
    Posted,
    Quiet,
    Reply,
    Request,
    Rest,
    Setting,
    Stderr,
)
from tailproof.spec.rules.exporter.spans import RECOVERY_SECONDS, Export, Instance, Span, outcome_of
from tailproof.spec.rules.observer import Observer, Tell


@dataclass(slots=True)
class Arrived:
    """A request has reached the collector. It is not among the `exports` of its spans yet."""

    instance: Instance
    export: Export
    spans: list[Span]  # those of them that were handed in


@dataclass
class Holding:
    """The spans that the exporter held when one `emit` replied, as far as later requests have shown."""

    instance: Instance
    handed_in: set[Span]
    held: set[Span]
    queued: set[Span] = field(default_factory=set)  # those of them that were first sent after it went quiet
    has_gone_quiet: bool = False  # so each batch that was on its way has arrived


@dataclass(slots=True)
class Returned:
    """`emit`, `flush` or `close` has replied. `owed` are the spans that were its to send."""

    instance: Instance
    request: Request
    reply: Reply
    owed: list[Span]


@dataclass(slots=True)
class TimePassed:
    instance: Instance
    now: float
    retries: bool  # as declared


@dataclass(slots=True)
class Closed:
    instance: Instance


class ExporterObserver(Observer):
    needs_looks = False

    def __init__(self, setting: Setting, tell: Tell) -> None:
        super().__init__(setting, tell)
        self.instance = Instance({})
        self.troubles: Counter[str] = Counter()  # how often each answer has met a span
        self._holdings: list[Holding] = []
        self._is_healthy = True
        self._has_printed = False
        self._refusing_since: float | None = None
        self._request: Request
        self._owed: list[Span] = []

    # The exporter's side.

    def on_request(self, request: Request) -> None:
        super().on_request(request)
        self._request = request
        if request.op == "open":
            self.instance, self._holdings = Instance(self.config), []
            self.instance.has_reported = self._has_printed  # a warning may be given only once in a process
            self.instance.recovered = -math.inf if self._is_healthy else math.inf
            if self._refusing_since is not None:
                self.instance.last_trouble = math.inf
        elif request.op == "emit":
            self._hand_in(request.fields["events"], request.time)
        elif request.op in ("flush", "close"):
            self.instance.is_closing |= request.op == "close"
            spans = self.instance.spans.values()
            self._owed = [each for each in spans if each.is_unsent or self._is_being_sent(each)]

    def _is_being_sent(self, span: Span) -> bool:
        """A request that is open beyond the timeout may have been given up."""
        began = self._request.time - self.instance.timeout / 2
        return any(each.outcome == "open" and each.posted.time > began for each in span.exports)

    def _hand_in(self, names: list[str], now: float) -> None:
        instance = self.instance
        if instance.is_calm_since(now) and now - instance.last_span > RECOVERY_SECONDS:
            instance.backlog = []
        spans = [Span(name, now, instance.is_closing) for name in names]
        instance.spans |= {span.name: span for span in spans}
        instance.backlog = [span for span in instance.backlog if not span.is_settled] + spans
        instance.last_span = now
        if len(instance.backlog) > instance.config["maxQueue"]:
            for span in instance.backlog:
                span.is_crowded = True
        self._note_refusal(now)

    def on_reply(self, reply: Reply) -> None:
        super().on_reply(reply)
        instance = self.instance
        has_failed = "threw" in reply.body or reply.body.get("succeeded") is False
        instance.has_reported |= has_failed
        if reply.op == "emit":
            sending = {span for span in instance.spans.values() if span.had("open")}
            self._holdings.append(Holding(instance, set(instance.spans.values()), sending))
            self.tell(self._holdings[-1])
        if reply.op in ("emit", "flush", "close"):
            self.tell(Returned(instance, self._request, reply, self._owed))
        for span in instance.backlog if has_failed else ():
            span.may_be_given_up = True

    def on_stderr(self, record: Stderr) -> None:
        self.instance.has_reported = self._has_printed = True

    def on_quiet(self, record: Quiet) -> None:
        for holding in self._holdings:
            holding.has_gone_quiet = True
        if self.instance.config and not self.instance.is_closing:
            self.tell(TimePassed(self.instance, record.time, bool(self.setting.declares.get("retries"))))

    def on_rest(self, rest: Rest) -> None:
        self.instance.has_reported |= bool(rest.stats and rest.stats.get("errors"))
        if rest.closed:
            self.tell(Closed(self.instance))

    # The collector's side.

    def on_posted(self, posted: Posted) -> None:
        instance = self.instance
        spans = [instance.spans[each.name] for each in posted.spans if each.name in instance.spans]
        export = instance.exports[posted.number] = Export(posted, instance.is_closing)
        self.tell(Arrived(instance, export, spans))
        for holding in self._holdings:
            if earlier := holding.handed_in.intersection(spans):
                holding.held |= earlier
                holding.queued.update(span for span in earlier if holding.has_gone_quiet and not span.exports)
                self.tell(holding)
        for span in spans:
            span.exports.append(export)

    def on_post_answered(self, record: PostAnswered) -> None:
        if not (export := self.instance.exports.get(record.number)):
            return
        if record.answer == "slow":  # which is no trouble. The acceptance follows.
            self.troubles[record.answer] += 1
            return
        if record.answer in ("stall", "drip"):  # it stays open
            export.was_stalled = True
        else:
            export.outcome, export.ended = outcome_of(record.answer), record.time
            export.answer, export.not_before = record.answer, record.not_before
        if record.answer != "accept":
            self.troubles[record.answer] += 1
            self.note_fault()
        if export.outcome != "accepted" or export.was_stalled:
            self._note_trouble(record.time)

    def on_post_abandoned(self, record: PostAbandoned) -> None:
        if export := self.instance.exports.get(record.number):
            export.outcome, export.ended = "unanswered", record.time
            self._note_trouble(record.time)

    def on_collector_changed(self, record: CollectorChanged) -> None:
        instance = self.instance
        if record.healthy != self._is_healthy:
            instance.recovered = record.time if record.healthy else math.inf
        self._is_healthy = record.healthy
        self._note_refusal(record.time)
        if self._refusing_since is not None:
            instance.last_trouble = record.time
        self._refusing_since = record.time if record.refusing else None
        self._note_refusal(record.time)

    def _note_trouble(self, time: float) -> None:
        self.instance.last_trouble = max(self.instance.last_trouble, time)

    def _note_refusal(self, now: float) -> None:
        """The collector cannot see a refused connection, so any span in the backlog may have met one."""
        if self._refusing_since is None:
            return
        self.instance.last_trouble = math.inf
        for span in (each for each in self.instance.backlog if not each.is_settled):
            span.refused_for += now - max(self._refusing_since, span.handed_in)
            self.troubles["refuse"] += not span.met_refusal
            span.met_refusal = True
            self.note_fault()
        self._refusing_since = now
