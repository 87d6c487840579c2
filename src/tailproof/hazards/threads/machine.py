"""The random search under `threads`: three threads, paused and resumed at random."""

from typing import Any

from hypothesis import strategies as st
from hypothesis.stateful import initialize, rule

from tailproof.hazards.peers.machine import Pause, sizes
from tailproof.properties.invariants import headline
from tailproof.properties.machine import offsets
from tailproof.properties.writing import WritingMachine
from tailproof.spec.steps.common import Fault, Flush, Restart
from tailproof.spec.steps.rotating import MOST_BYTES
from tailproof.spec.steps.threads import (
    THREADS,
    ThreadClose,
    ThreadEmit,
    ThreadFlush,
    ThreadReopen,
    ThreadResume,
    ThreadStep,
)

threads = st.sampled_from(THREADS[:3])
calls = st.sampled_from(["write", "open", "rename", "stat"] * 3 + ["read", "unlink", "truncate", "fsync"])
pauses = st.fixed_dictionaries({"pause_before": calls, "nth": st.sampled_from([1, 1, 1, 2, 2, 3, 5])})
maybe_pauses: st.SearchStrategy[Pause] = st.just({}) | pauses
other_requests = st.sampled_from([ThreadFlush, ThreadFlush, ThreadReopen, ThreadClose, ThreadResume])


class ThreadsMachine(WritingMachine):
    takes_kills = False

    # Only single failed calls are possible under this hazard, which `fail_a_call` makes.
    takes_faults = False
    fault = make_the_directory_read_only = heal = None  # type: ignore[assignment]

    @property
    def _scale(self) -> int:
        """The factor by which records grow, for a logger that needs a larger cap than was drawn."""
        return max(1, self.cap // self._drawn_cap)

    def _emit(self, thread: int, size: int, **fields: Any) -> None:
        if self.count_within_limits(size * self._scale * fields.get("count", 1), 1):
            self.play(ThreadEmit(thread=thread, bytes=min(size * self._scale, MOST_BYTES), **fields))

    @initialize(count=st.integers(1, 12))
    def fill_some_files(self, count: int) -> None:
        self.once_begun(lambda: self._emit(1, self._drawn_cap * 3 // 10, count=count))

    @rule(
        thread=threads,
        size=sizes,
        count=st.sampled_from([1, 1, 2, 4, 9]),
        pause=maybe_pauses,
        flush=st.booleans(),
        session=st.sampled_from("aaab"),
    )
    def emit(self, thread: int, size: int, count: int, pause: Pause, flush: bool, session: str) -> None:
        self._emit(thread, size, count=count, flush=flush, session=session, **pause)

    @rule(request=other_requests, thread=threads, pause=maybe_pauses)
    def ask(self, request: type[ThreadStep], thread: int, pause: Pause) -> None:
        self.play(request(thread=thread, **pause))

    @rule(order=st.permutations(THREADS[:3]), offset=offsets, size=sizes, first=pauses, second=maybe_pauses)
    def meet_at_the_cap(self, order: list[int], offset: int, size: int, first: Pause, second: Pause) -> None:
        """Fill the file until one record just fits or just does not, then let three threads race for it."""
        a, b, c = order
        self.play(Flush())
        while (excess := self.run.room() // self._scale - size - offset) >= 90 and not self.run.over:
            before = self.run.room()
            self._emit(c, excess if excess <= 480 else 390, flush=True)
            if self.run.room() >= before:  # it has rotated
                break
        self._emit(a, size, flush=True, **first)
        self._emit(b, size, flush=True, **second)
        self._emit(c, size)
        self.play(ThreadResume(thread=a))

    @rule(thread=threads, call=calls, last=st.integers(0, 3))
    def fail_a_call(self, thread: int, call: Any, last: int) -> None:
        """Seldom, because only `threads.no-hang` is judged from then on."""
        if not last:
            self.play(Fault(call=call))
            self._emit(thread, 450, count=4, flush=True)

    @rule(close=st.booleans())
    def restart(self, close: bool) -> None:
        self.play(Restart() if close else Flush())

    @headline("threads.no-loss", "threads.whole-lines", "threads.order")
    def each_record_is_whole_once_and_in_its_threads_order(self) -> None:
        """This holds however the threads' calls interleave."""
