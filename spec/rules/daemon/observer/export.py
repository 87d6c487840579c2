"""Follows the export queue from outside: what was queued, and what reached the collector.

Spans wait in the order of their recording. When one arrives, those before it have been passed over,
and each is put down to an eviction, to a request that failed unseen, or to nothing at all.

A deadline may expire merely because the machine is busy. So each request has a time before which
its deadline cannot have started, and nothing is held against a client once that deadline may be over.
"""

import math
from collections import deque
from dataclasses import dataclass

from tailproof.spec.history import CollectorChanged, PostAbandoned, PostAnswered, Posted
from tailproof.spec.rules.daemon.model import Model, Span
from tailproof.spec.rules.daemon.moments.export import (
    BatchArrived,
    Discarded,
    Evicted,
    GivenUp,
    RequestsOpen,
    SentAfterDiscard,
    SentAfterFailing,
    SentFromBeyondQueue,
    SentOutOfOrder,
    SentUnqueued,
)
from tailproof.spec.rules.daemon.terms import PROMPT_DEADLINES
from tailproof.spec.rules.observer import Observer

UNANSWERED = "no answer"
GRACE_SECONDS = 0.3  # for a real process to act on what has happened


@dataclass
class Exchange:
    """A request, and its answer."""

    spans: int
    sure_until: float  # its deadline cannot have expired before this
    arrived: float
    ended: float = math.inf
    answer: str = UNANSWERED
    succeeds: bool = False
    taken_in: float = math.inf  # by when the client had dealt with the answer
    optional: bool = False  # the setting went off, or `close` came, while it was in flight

    @property
    def open(self) -> bool:
        return self.ended == math.inf


class Export:
    """For one instance."""

    def __init__(self, observer: Observer, model: Model, *, healthy: bool, now: float) -> None:
        self._observer, self._tell, self._model = observer, observer.tell, model
        exact = observer.setting.in_process
        self.queue_limit, self.deadline_limit = model.limit("queueSpans"), model.limit("deadlineMs")
        self.deadline = self.deadline_limit.value / 1000
        self.grace = 0.002 if exact else GRACE_SECONDS
        self._early, self._late = (0.99, 1.01) if exact else (0.9, 1.25)  # timers are not exact
        self.exchanges: dict[int, Exchange] = {}
        self.waiting: deque[Span] = deque()  # queued, and neither sent nor passed over
        self.evicted = 0  # passed over, which only an eviction explains
        self.unseen = 0  # passed over: evicted, or failed before the collector saw them
        self.optional = 0  # discarded, so they may be counted anywhere or nowhere
        self.unexplained: list[Span] = []  # passed over although the queue had room
        self.quiet_at = now
        self._sent: dict[Span, Exchange] = {}
        self._doomed: set[Span] = set()  # a full queue must have evicted them
        self._discarded: set[Span] = set()
        self._last_batch: set[Span] = set()  # discarded, but one batch of them may have left in time
        self._let_go: list[Exchange] = []  # were in flight when the setting was last told to go off
        self._free_since = now  # the next request's deadline cannot have started before this
        self._unhindered_since = now if healthy else math.inf  # by the collector, or by a held call

    def in_flight(self) -> list[Exchange]:
        return [exchange for exchange in self.exchanges.values() if exchange.open]

    def failed(self) -> list[Exchange]:
        """Those that are to be counted as failures, if they get no better answer."""
        return [each for each in self.exchanges.values() if not (each.succeeds or each.optional)]

    def may_have_expired(self, span: Span, now: float) -> bool:
        return now >= max(span.ended.earliest, self._free_since) + self.deadline * self._early

    def due(self, exchange: Exchange) -> float:
        """By when a failure must have been counted."""
        return min(exchange.ended, exchange.arrived + self.deadline * self._late) + self.grace

    @property
    def prompt_until(self) -> float:
        """When the oldest waiting span will be overdue. Never, if nothing has been recorded after it."""
        if len(self.waiting) < 2 or self._model.closed:
            return math.inf
        latest = max((min(each.ended, self.due(each)) for each in self.exchanges.values()), default=0)
        since = max(self.waiting[1].ended.latest, self._unhindered_since, latest)
        return since + PROMPT_DEADLINES * self.deadline + self.grace

    # What the run does.

    def discard(self, now: float) -> None:
        """The setting has gone off."""
        busy = any(each.answer == UNANSWERED and now < each.sure_until for each in self._let_go)
        self._discarded.update(self.waiting)
        self._last_batch = set() if busy else self._last_batch | set(self.waiting)
        if busy and self.waiting:
            self._tell(Discarded())
        self.optional += len(self.waiting)
        self.waiting.clear()
        self.let_go()

    def let_go(self) -> None:
        """What is in flight may now be abandoned, and need not be counted."""
        self._let_go = [exchange for exchange in self.in_flight() if not exchange.optional]
        for exchange in self.exchanges.values():
            exchange.optional |= exchange.taken_in == math.inf

    def on_collector_changed(self, record: CollectorChanged) -> None:
        self._unhindered_since = min(self._unhindered_since, record.time) if record.healthy else math.inf

    def on_quiet(self, now: float, *, held: bool) -> None:
        in_flight = self.in_flight()
        if held:  # the thread that exports may be the one that is held
            self._unhindered_since = max(self._unhindered_since, now)
        elif self._observer.setting.sees_calls and not in_flight:
            # No request had begun at the last quiet, unless the kernel is still holding its bytes back.
            self._free_since = max(self._free_since, self.quiet_at - self.grace)
        self.quiet_at = now
        self._take_in(now)
        if in_flight:
            self._tell(RequestsOpen(len(in_flight)))
        if any(now < exchange.sure_until for exchange in in_flight):
            queued = [span for span in self.waiting if span.ended.latest <= now]
            self._doomed.update(queued[: -self.queue_limit.value])

    # What the collector sees.

    def on_posted(self, post: Posted, batch: list[Span]) -> None:
        self._tell(BatchArrived(len(batch), self._model.limit("batchSpans")))
        handed_in = max((span.ended.earliest for span in batch), default=0)
        sure_until = max(handed_in, self._free_since) + self.deadline * self._early
        exchange = Exchange(len(batch), sure_until, post.time, optional=self._model.closed)
        self._take_in(post.time)
        if misfit := self._first_misfit(batch):
            self._tell(misfit)
            self._observer.gave_up = "a span was sent that was not waiting in the queue"
        else:
            for span in batch:
                if span in self._discarded:
                    exchange.optional = True
                    self.optional -= 1
                self._pass_over_up_to(span, post.time)
                self._sent[span] = exchange
        self._last_batch = set()
        self.exchanges[post.number] = exchange

    def _first_misfit(self, batch: list[Span]) -> object:
        """The moment for the first span that cannot have come from the queue, if there is one."""
        previous = next(reversed(self._sent), None)
        for span in batch:
            if not span.exported:
                return SentUnqueued(span)
            if span in self._sent and not self._sent[span].succeeds:
                return SentAfterFailing(span, self._sent[span].answer)
            if span in self._discarded and not self._last_batch.issuperset(batch):
                return SentAfterDiscard(span)
            if previous and span.index <= previous.index:
                return SentOutOfOrder(span, previous)
            previous = span
        return None

    def _pass_over_up_to(self, span: Span, now: float) -> None:
        if span in self._doomed:
            self._tell(SentFromBeyondQueue(span, self.queue_limit))
        while self.waiting and self.waiting[0].index <= span.index:
            skipped = self.waiting.popleft()
            if skipped is span:
                break
            if self._model.closed:
                self.optional += 1
            elif self.may_have_expired(skipped, now) and skipped not in self._doomed:
                self.unseen += 1
            elif len(self.waiting) >= self.queue_limit.value:
                self.evicted += 1
                self._tell(Evicted(self.queue_limit))
            else:
                self.unexplained.append(skipped)

    def on_answered(self, record: PostAnswered) -> None:
        if exchange := self.exchanges.get(record.number):
            exchange.answer, exchange.succeeds = record.answer, record.succeeds
            self._end(exchange, record.time)

    def on_abandoned(self, record: PostAbandoned) -> None:
        if exchange := self.exchanges.get(record.number):
            self._end(exchange, record.time)
            if not exchange.optional:
                self._tell(GivenUp(record.time, exchange.arrived, exchange.sure_until, self.deadline_limit))

    def _end(self, exchange: Exchange, now: float) -> None:
        exchange.ended = now
        self._free_since = max(self._free_since, min(now, exchange.sure_until))

    def _take_in(self, now: float) -> None:
        for exchange in self.exchanges.values():
            if not exchange.open:
                exchange.taken_in = min(exchange.taken_in, now)
