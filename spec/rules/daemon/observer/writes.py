"""Accounts for each recorded span: was its line written, wiped by a reset, or a write error?

A span's size depends on the ids and times that the implementation gave it, so it is learnt from
the file or from a report. Looks may be far apart, and a writer may skip lines that a reset is about
to wipe. So the account is settled only at rest, and a reset is weighed against all the spans since
the last line that was seen.
"""

from dataclasses import dataclass

from tailproof.spec.history import Json
from tailproof.spec.lines import encode
from tailproof.spec.rules.daemon.model import Model, Span
from tailproof.spec.rules.daemon.moments.file import Emptied, NeverWritten, WrittenAfterFault
from tailproof.spec.rules.daemon.observer.content import Content
from tailproof.spec.rules.daemon.terms import SPELLING
from tailproof.spec.rules.observer import Observer

# What ids, times and their keys can add to the fields that were handed in.
LEAST_OVERHEAD, MOST_OVERHEAD = 100, 200


@dataclass
class Reset:
    size: int  # of the file before it, with the newline that a fragment lacked
    after: int  # the spans from this index on had not been seen in the file
    observed: bool  # False if the file was empty anyway, so that a reset would not show
    first: Span | None = None  # the first line seen since
    line: int = 0  # its size


class Writes:
    """For one instance."""

    def __init__(self, observer: Observer, model: Model, content: Content) -> None:
        self._observer, self._tell, self._model, self._content = observer, observer.tell, model, content
        self.cap = model.limit("maxBytes")
        self.sizes: dict[Span, int] = {}  # of the lines that have been seen whole
        self.doubtful: set[Span] = set()  # may count as written or not
        self.excused: set[Span] = set()  # a fault may have hit them
        self.least_errors = self.most_errors = 0  # among the spans that have been settled
        self.unwritable = False  # something other than a plain file is at the path
        self.resets = [] if content.solid else [Reset(len(content.data), 0, observed=False)]  # unsettled
        self._unconfirmed: set[Span] = set()  # a call that may follow their write has failed
        self._settled = self._next = 0  # indexes of the first span not settled, and not yet seen

    def note_line(self, span: Span, size: int, *, doubtful: bool) -> None:
        self.sizes[span] = size
        self._next = max(self._next, span.index + 1)
        if doubtful or (self._content.unseen_tears and span in self.excused):
            self.doubtful.add(span)
        for reset in reversed(self.resets):
            if reset.first:
                break
            reset.first, reset.line = span, size

    def note_rollback(self, span: Span) -> None:
        """Its line was whole, and went with the rest of a short write."""
        self.doubtful.add(span)
        self.sizes.pop(span, None)

    def note_reset(self, size: int, *, observed: bool) -> None:
        self.resets.append(Reset(size, self._next, observed))

    def excuse_unsettled(self, *, even_if_whole: bool = False) -> None:
        unsettled = self._model.recorded[self._settled :]
        self.excused.update(unsettled)
        if even_if_whole:
            self._unconfirmed.update(unsettled)

    def path_changed(self, *, unwritable: bool) -> None:
        """A link has come or gone under the instance. If it has gone, it had refused every span."""
        self.unwritable = unwritable
        self._settled = self._next = self.least_errors = self.most_errors = len(self._model.recorded)
        self.resets = [Reset(0, self._next, observed=False)]

    # The size of a line.

    def calibrate(self, span: Span, reported: Json) -> None:
        """Learn whether a span's size can be told from a report."""
        if span in self.sizes and (spelling := _spelling(reported)) is not None:
            alike = self._content.spelt_alike
            alike[spelling] = alike.get(spelling, True) and self.sizes[span] == len(encode(reported))

    def size_range(self, span: Span) -> tuple[int, int]:
        if span in self.sizes:
            return self.sizes[span], self.sizes[span]
        if span.seen:
            size, spelling = len(encode(span.seen)), _spelling(span.seen)
            slack = 0 if spelling is not None and self._content.spelt_alike.get(spelling) else SPELLING
            return size - slack, size + slack
        size = len(encode({**span.given, "durationMs": 0}))
        return size + LEAST_OVERHEAD - len('"durationMs":0,'), size + MOST_OVERHEAD

    def is_oversize(self, span: Span) -> bool:
        return self.size_range(span)[0] > self.cap.value

    def may_fail(self, span: Span) -> bool:
        return span in self.excused or self.size_range(span)[1] > self.cap.value

    # At rest.

    def settle(self) -> None:
        content, recorded = self._content, self._model.recorded
        wiped = {span for reset in self.resets for span in self._settle_reset(reset)}
        for span in recorded[self._settled :] if not self._observer.gave_up else ():
            least, most = self._settle_span(span, wiped=span in wiped)
            self.least_errors += least
            self.most_errors += most
        self._settled = self._next = len(recorded)
        self.resets = [] if content.solid else [Reset(len(content.data) + 1, self._next, observed=False)]

    def _settle_reset(self, reset: Reset) -> list[Span]:
        """Returns the spans that it may have wiped before they were seen."""
        first, line, cap = reset.first, reset.line, self.cap.value
        unseen = self._model.recorded[reset.after : first.index if first else None]
        unseen = [span for span in unseen if not self.is_oversize(span)]
        least, most = (sum(self.size_range(span)[end] for span in unseen) for end in (0, 1))
        if reset.observed:
            self._tell(Emptied(reset.size, most + line, self.cap))
        if reset.size + most + line <= cap:
            return []
        if first and (reset.size + least <= cap or most + line > cap):
            return unseen
        # A line that called for a reset, and then failed, may have taken others with it.
        faulty = [span.index for span in unseen if span in self.excused]
        return [span for span in unseen if faulty and span.index <= faulty[-1]]

    def _settle_span(self, span: Span, *, wiped: bool) -> tuple[int, int]:
        """Returns the least and the most that it adds to `writeErrors`."""
        faulted = self._observer.instance_faulted
        if span in self.doubtful or (span in self.sizes and span in self._unconfirmed):
            return 0, 1
        if span in self.sizes:
            if faulted and span not in self.excused:
                self._tell(WrittenAfterFault())
            return 0, 0
        if self.is_oversize(span):
            return 1, 1
        if wiped:
            return 0, int(self.may_fail(span))
        if self.may_fail(span):
            return 1, 1
        size = len(self._content.data)
        near_cap = (
            any(reset.observed for reset in self.resets) or size + self.size_range(span)[1] >= self.cap.value
        )
        self._tell(
            NeverWritten(span, size, near_cap, faulted or self.least_errors > 0, self._model.wrong_switch)
        )
        return 0, 1


def _spelling(copy: Json) -> bool | None:
    """Whether the duration is whole. None if it is so small that encoders differ on an exponent."""
    duration = copy.get("durationMs")
    if not isinstance(duration, int | float) or 0 < duration < 0.001:
        return None
    return duration % 1 == 0
