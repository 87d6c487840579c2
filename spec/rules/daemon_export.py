"""Follows the export queue from outside: what was queued, what reached the collector, and what is owed.

A deadline may expire merely because the machine is busy. So each request has a time before which
its deadline cannot have started, and nothing is held against a client once that deadline may be over.
"""

import math
from collections import deque
from dataclasses import dataclass

from tailproof.spec.history import CollectorChanged, PostAbandoned, PostAnswered, Posted
from tailproof.spec.rules.daemon_model import Entry, Model

UNANSWERED = "no answer"
PROMPT_DEADLINES = 5
GRACE_SECONDS = 0.3  # for a real process to act on what has happened


@dataclass
class Exchange:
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


class ExportRules:
    """For one instance."""

    def __init__(self, model: Model, *, healthy: bool, now: float) -> None:
        self.model, self.judge = model, model.judge
        exact = self.judge.setting.in_process
        self.deadline = model.limit("deadlineMs") / 1000
        self.grace = 0.002 if exact else GRACE_SECONDS
        self._early, self._late = (0.99, 1.01) if exact else (0.9, 1.25)  # timers are not exact
        self.exchanges: dict[int, Exchange] = {}
        self.waiting: deque[Entry] = deque()  # queued, and neither sent nor passed over
        self.evicted = 0  # passed over, which only an eviction explains
        self.unseen = 0  # passed over: evicted, or failed before the collector saw them
        self.optional = 0  # discarded, so they may be counted anywhere or nowhere
        self.unexplained: list[Entry] = []  # passed over although the queue had room
        self.errors_reported = 0
        self._sent: dict[Entry, Exchange] = {}
        self._doomed: set[Entry] = set()  # a full queue must have evicted them
        self._discarded: set[Entry] = set()
        self._last_batch: set[Entry] = set()  # discarded, but one batch of them may have left in time
        self._let_go: list[Exchange] = []  # were in flight when the setting was last told to go off
        self._free_since = now  # the next request's deadline cannot have started before this
        self._healthy_since = now if healthy else math.inf
        self._quiet_at = now
        self._failed_unseen = 0  # counted in `exportErrors`, although the collector never saw them
        self._counts_spans = False  # a failed batch of several has been counted right

    def in_flight(self) -> list[Exchange]:
        return [exchange for exchange in self.exchanges.values() if exchange.open]

    def surely_busy(self, now: float) -> bool:
        return any(now < exchange.sure_until for exchange in self.in_flight())

    def _may_have_expired(self, entry: Entry, now: float) -> bool:
        return now >= max(entry.ended.earliest, self._free_since) + self.deadline * self._early

    # What the runner does.

    def discard(self, now: float) -> None:
        """The setting has gone off."""
        busy = any(each.answer == UNANSWERED and now < each.sure_until for each in self._let_go)
        self._discarded.update(self.waiting)
        self._last_batch = set() if busy else self._last_batch | set(self.waiting)
        self.judge.checks["daemon.export-discard"] += busy and bool(self.waiting)
        self.optional += len(self.waiting)
        self.waiting.clear()
        self.release()

    def release(self) -> None:
        """What is in flight may now be abandoned, and need not be counted."""
        self._let_go = [exchange for exchange in self.in_flight() if not exchange.optional]
        for exchange in self.exchanges.values():
            exchange.optional |= exchange.taken_in == math.inf

    def on_collectorchanged(self, record: CollectorChanged) -> None:
        self._healthy_since = min(self._healthy_since, record.time) if record.healthy else math.inf

    # What the collector sees.

    def on_posted(self, post: Posted, entries: list[Entry]) -> None:
        limit = self.model.limit("batchSpans")
        if len(entries) >= limit:
            holds, seen = len(entries) == limit, f"{len(entries)} spans"
            self.model.check_limit(
                "daemon.export-bounds", "batchSpans", holds, f"a batch of at most {limit}", seen
            )
        handed_in = max((entry.ended.earliest for entry in entries), default=0)
        sure_until = max(handed_in, self._free_since) + self.deadline * self._early
        exchange = Exchange(len(entries), sure_until, post.time, optional=self.model.closed)
        self._take_in(post.time)
        if self._judge_batch(entries, exchange):
            for entry in entries:
                self._pass_over_up_to(entry, post.time)
                self._sent[entry] = exchange
        else:
            self.judge.lost = True
        self._last_batch = set()
        self.exchanges[post.number] = exchange

    def _judge_batch(self, entries: list[Entry], exchange: Exchange) -> bool:
        fail, previous = self.judge.fail, max((entry.index for entry in self._sent), default=-1)
        for entry in entries:
            if not entry.exported:
                fail("daemon.gating", f"no export of {entry.label}, recorded with the setting off", "it sent")
            elif entry in self._sent and not self._sent[entry].succeeds:
                seen = f"{entry.label} again, after {self._sent[entry].answer}"
                fail("daemon.export-failure", "a batch that has failed never to be sent again", seen)
            elif entry in self._discarded and not self._last_batch.issuperset(entries):
                seen = f"{entry.label} sent, which was queued when the setting went off"
                fail("daemon.export-discard", "the queue to be discarded", seen, timing=True)
            elif entry.index <= previous:
                seen = f"{entry.label} after {self.model.recorded[previous].label}"
                fail("daemon.otlp", "spans in the order of recording, each once", seen)
            else:
                previous = entry.index
                exchange.optional |= entry in self._discarded
                self.optional -= entry in self._discarded
                continue
            return False
        return True

    def _pass_over_up_to(self, entry: Entry, now: float) -> None:
        limit = self.model.limit("queueSpans")
        if entry in self._doomed:
            expected, seen = f"only the newest {limit} to wait behind a request", f"{entry.label} sent later"
            self.model.check_limit("daemon.export-bounds", "queueSpans", False, expected, seen, timing=True)
        while self.waiting and self.waiting[0].index <= entry.index:
            skipped = self.waiting.popleft()
            if skipped is entry:
                break
            if self.model.closed:
                self.optional += 1
            elif self._may_have_expired(skipped, now) and skipped not in self._doomed:
                self.unseen += 1
            elif len(self.waiting) >= limit:
                self.evicted += 1
                self.model.check_limit("daemon.export-bounds", "queueSpans", True, "", "")
            else:
                self.unexplained.append(skipped)

    def on_postanswered(self, record: PostAnswered) -> None:
        if exchange := self.exchanges.get(record.number):
            exchange.answer, exchange.succeeds = record.answer, record.succeeds
            self._end(exchange, record.time)

    def on_postabandoned(self, record: PostAbandoned) -> None:
        if exchange := self.exchanges.get(record.number):
            self._end(exchange, record.time)
            if not exchange.optional:
                expected = f"a request to be given {self.deadline * 1000:.0f} ms"
                seen = f"it abandoned after {(record.time - exchange.arrived) * 1000:.0f} ms"
                holds = record.time >= exchange.sure_until
                self.model.check_limit(
                    "daemon.export-failure", "deadlineMs", holds, expected, seen, timing=True
                )

    def _end(self, exchange: Exchange, now: float) -> None:
        exchange.ended = now
        self._free_since = max(self._free_since, min(now, exchange.sure_until))

    def _take_in(self, now: float) -> None:
        for exchange in self.exchanges.values():
            if not exchange.open:
                exchange.taken_in = min(exchange.taken_in, now)

    def on_quiet(self, now: float, *, held: bool) -> None:
        if self.judge.setting.sees_calls and not held and not self.in_flight():
            # No request had begun at the last quiet, unless the kernel is still holding its bytes back.
            self._free_since = max(self._free_since, self._quiet_at - self.grace)
        self._quiet_at = now
        self._take_in(now)
        if flights := len(self.in_flight()):
            seen = f"{flights} requests open at once"
            self.judge.check("daemon.export-bounds", flights == 1, "one request at a time", seen, timing=True)
        if self.surely_busy(now):
            queued = [entry for entry in self.waiting if entry.ended.latest <= now]
            self._doomed.update(queued[: -self.model.limit("queueSpans")])

    # What a report must say.

    def due(self, exchange: Exchange) -> float:
        """By when a failure must have been counted."""
        return min(exchange.ended, exchange.arrived + self.deadline * self._late) + self.grace

    def _failed(self) -> list[Exchange]:
        return [each for each in self.exchanges.values() if not (each.succeeds or each.optional)]

    @property
    def owed_until(self) -> float | None:
        """If a failure has happened and no report has shown it yet: how long it is worth asking."""
        failed = [exchange for exchange in self._failed() if not exchange.open]
        owed = self.errors_reported < sum(exchange.spans for exchange in failed)
        return max(map(self.due, failed)) if owed else None

    def _may_have_failed(self, exchange: Exchange, now: float) -> bool:
        refused = not exchange.open and not exchange.succeeds
        return refused or exchange.optional or min(exchange.taken_in, now) >= exchange.sure_until

    def judge_errors(self, errors: int, now: float) -> None:
        self.errors_reported = errors
        failed = [exchange for exchange in self._failed() if self.due(exchange) <= self._quiet_at]
        possible = [exchange for exchange in self.exchanges.values() if self._may_have_failed(exchange, now)]
        least, seen_to_fail = sum(each.spans for each in failed), sum(each.spans for each in possible)
        expired = sum(self.model.closed or self._may_have_expired(entry, now) for entry in self.waiting)
        most = seen_to_fail + self.unseen + self.optional + expired
        if not least <= errors <= most:
            self._wrong_errors(errors, least, most, failed)
        elif errors and self._failed():
            self.judge.checks.update(["daemon.export-failure", "daemon.counters"])
            self._counts_spans |= errors > len(possible)
        self._failed_unseen = errors - seen_to_fail

    def _wrong_errors(self, errors: int, least: int, most: int, failed: list[Exchange]) -> None:
        """Misjudging a response gets whole batches wrong. Any other error is one of arithmetic."""
        sums = {0}
        for exchange in self.exchanges.values():
            sums |= {total + exchange.spans for total in sums}
        partly = any(exchange.answer.startswith("reject") for exchange in failed)
        unsent = len(self.unexplained) + len(self.waiting)  # counted as failed without a try?
        misjudged = errors in sums or partly or (unsent and errors - unsent in sums)
        answers = ", ".join(f"{each.spans} got {each.answer}" for each in list(self.exchanges.values())[-4:])
        expected = f"exportErrors {least if errors < least else most} (of the latest spans sent, {answers})"
        rule = "daemon.export-failure" if misjudged else "daemon.counters"
        if partly and errors not in sums and not self._counts_spans:
            pass  # it counts the batch as one, or only what was rejected. Another scenario will tell which.
        elif errors < least and any(exchange.open for exchange in failed):  # it is past its deadline
            self.model.check_limit(rule, "deadlineMs", False, expected, f"exportErrors {errors}", timing=True)
        else:
            self.judge.fail(rule, expected, f"exportErrors {errors}", timing=True)
        self.judge.lost = True

    @property
    def prompt_until(self) -> float:
        """When the oldest waiting span will be overdue. Never, if nothing has been recorded after it."""
        if len(self.waiting) < 2 or self.model.closed:
            return math.inf
        latest = max((min(each.ended, self.due(each)) for each in self.exchanges.values()), default=0)
        since = max(self.waiting[1].ended.latest, self._healthy_since, latest)
        return since + PROMPT_DEADLINES * self.deadline + self.grace

    def judge_unsent(self, counted: int) -> None:
        """Spans that have not arrived and should have. `counted` is the queue's part of `dropped`."""
        overdue = self._quiet_at >= self.prompt_until and self._failed_unseen < len(self.waiting) - 1
        if not (self.unexplained or overdue):
            return
        entry, limit = (self.unexplained or self.waiting)[0], self.model.limit("queueSpans")
        seen = "a later span arrive without it" if self.unexplained else "nothing of it after five deadlines"
        if counted > self.evicted and (self.unexplained or len(self.waiting) <= counted + 1):
            expected = f"room for {limit} spans, and the oldest to go first"
            self.model.check_limit(
                "daemon.export-bounds", "queueSpans", False, expected, f"{entry.label} evicted", timing=True
            )
        elif self._failed():
            self.judge.fail(
                "daemon.export-failure", f"{entry.label} to be sent after a failure", seen, timing=True
            )
        else:
            self.judge.fail("daemon.otlp", f"{entry.label} to reach a healthy collector", seen, timing=True)
        self.judge.lost = True
