"""The random search under `peers`: three writers, paused and resumed at random."""

from typing import Any

from hypothesis import strategies as st
from hypothesis.stateful import initialize, precondition, rule

from tailproof.properties.invariants import headline
from tailproof.properties.machine import offsets
from tailproof.properties.writing import WritingMachine
from tailproof.spec.steps.common import Flush, Restart
from tailproof.spec.steps.peers import MOST_WRITERS, PeerClose, PeerEmit, PeerKill, Resume
from tailproof.spec.steps.rotating import MOST_BYTES
from tailproof.spec.steps.sink import Place

writers = st.integers(0, MOST_WRITERS - 1)
sizes = st.sampled_from([100, 300, 450]) | st.integers(90, 480)
_KINDS = ["lock", "write", "open", "rename", "stat", "unlock", "read", "unlink", "truncate", "link", "mkdir"]
pauses = st.fixed_dictionaries(
    {"pause_before": st.sampled_from(_KINDS + _KINDS[:5] * 2), "nth": st.sampled_from([1, 1, 1, 2, 2, 3, 5])}
)
Pause = dict[str, Any]
maybe_pauses: st.SearchStrategy[Pause] = st.just({}) | pauses


class PeersMachine(WritingMachine):
    writer_count = 2
    # No call fails under this hazard, so the rules that make calls fail are taken away.
    takes_faults = False
    fault = make_the_directory_read_only = heal = None  # type: ignore[assignment]

    _last_writer = 0

    @property
    def _scale(self) -> int:
        """The factor by which records grow, for a logger that needs a larger cap than was drawn."""
        return max(1, self.cap // self._drawn_cap)

    def _emit(self, writer: int, size: int, **fields: Any) -> None:
        self.play(PeerEmit(writer=writer, bytes=min(size * self._scale, MOST_BYTES), **fields))

    def write(self, size: int, count: int = 1, text: str = "ascii") -> None:
        """For the rules of another hazard: the first two writers take the records in turn."""
        for _ in range(self.count_within_limits(size, count)):
            self._last_writer = 1 - self._last_writer
            self.play(PeerEmit(writer=self._last_writer, bytes=min(size, MOST_BYTES)))

    @initialize(inherited=st.booleans(), count=st.integers(1, 12))
    def start_two_writers(self, inherited: bool, count: int) -> None:
        def opening() -> None:
            if inherited and self.profile == "sink":
                self.play(Place(size=self.cap - 300, header=100, seam=True))
            self._emit(0, self._drawn_cap * 3 // 10, count=count)
            self._emit(1, 100)

        self.once_begun(opening)

    @rule(
        writer=writers,
        size=sizes,
        count=st.sampled_from([1, 1, 2, 4, 9]),
        pause=maybe_pauses,
        flush=st.booleans(),
    )
    def emit(self, writer: int, size: int, count: int, pause: Pause, flush: bool) -> None:
        self._emit(writer, size, count=count, flush=flush, **pause)

    @precondition(lambda self: self.profile == "sink")
    @rule(writer=writers, count=st.integers(1, 6), pause=maybe_pauses)
    def emit_to_another_session(self, writer: int, count: int, pause: Pause) -> None:
        self._emit(writer, 450, count=count, session="b", **pause)

    @rule(
        order=st.permutations(range(MOST_WRITERS)),
        offset=offsets,
        size=sizes,
        first=pauses,
        second=maybe_pauses,
    )
    def meet_at_the_cap(self, order: list[int], offset: int, size: int, first: Pause, second: Pause) -> None:
        """Fill the file until one record just fits or just does not, then let two writers race for it."""
        a, b, other = order
        while (excess := self.run.room() // self._scale - size - offset) >= 90 and not self.run.over:
            before = self.run.room()
            self._emit(other, excess if excess <= 480 else 390, flush=True)
            if self.run.room() >= before:  # it waits for a paused writer, or has rotated
                break
        self._emit(a, size, flush=True, **first)
        self._emit(b, size, flush=True, **second)
        self.play(Resume(writer=a))

    @rule(writer=writers, pause=maybe_pauses)
    def resume(self, writer: int, pause: Pause) -> None:
        self.play(Resume(writer=writer, **pause))

    @rule(writer=writers, pause=maybe_pauses)
    def close_one(self, writer: int, pause: Pause) -> None:
        self.play(PeerClose(writer=writer, **pause))

    @rule(writer=writers, pause=pauses)
    def kill_one_at_work(self, writer: int, pause: Pause) -> None:
        self._emit(writer, 450, flush=True, **pause)
        self.play(PeerKill(writer=writer))

    @rule(close=st.booleans())
    def restart(self, close: bool) -> None:
        self.play(Restart() if close else Flush())

    @headline("peers.no-loss", "peers.whole-lines", "peers.order")
    def each_record_is_whole_once_and_in_its_writers_order(self) -> None:
        """This holds however the writers' calls interleave."""
