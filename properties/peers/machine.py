"""The state machines of the hazard `peers`: three writers, paused and resumed at random."""

from abc import abstractmethod
from typing import Any

from hypothesis import strategies as st
from hypothesis.stateful import initialize, rule

from tailproof.properties.invariants import headline
from tailproof.properties.machine import Machine, offsets
from tailproof.spec.history import Json
from tailproof.spec.rules.peers.rotating import RotatingPeersObserver
from tailproof.spec.rules.sink.content import NO_FILE, SUFFIX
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


class PeersMachine(Machine):
    # Faults are the plain machines' business, so those rules are taken away.
    fault = make_the_directory_read_only = heal = None  # type: ignore[assignment]

    @property
    def cap(self) -> int:
        return int(self.run.config["maxBytes"])

    @abstractmethod
    def room(self) -> int:
        """For a record, in the file that is being filled."""

    def begin(self, config: Json) -> None:
        super().begin(config)
        self._scale = max(1, self.cap // config["maxBytes"])  # for a logger that needs a larger cap

    def _emit(self, writer: int, size: int, **fields: Any) -> None:
        self.play(PeerEmit(writer=writer, bytes=min(size * self._scale, MOST_BYTES), **fields))

    def _both_write(self, count: int) -> None:
        self._emit(0, 300, count=count)
        self._emit(1, 100)

    @rule(
        writer=writers,
        size=sizes,
        count=st.sampled_from([1, 1, 2, 4, 9]),
        pause=maybe_pauses,
        flush=st.booleans(),
    )
    def emit(self, writer: int, size: int, count: int, pause: Pause, flush: bool) -> None:
        self._emit(writer, size, count=count, flush=flush, **pause)

    @rule(
        order=st.permutations(range(MOST_WRITERS)),
        offset=offsets,
        size=sizes,
        first=pauses,
        second=maybe_pauses,
    )
    def meet_at_the_cap(self, order: list[int], offset: int, size: int, first: Pause, second: Pause) -> None:
        """Each of two records fits, just or just not, and the two together do not."""
        a, b, other = order
        while (excess := self.room() // self._scale - size - offset) >= 90 and not self.run.over:
            before = self.room()
            self._emit(other, excess if excess <= 480 else 390, flush=True)
            if self.room() >= before:  # it waits for a paused writer, or has rotated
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
        """However the writers' calls interleave."""


class RotatingPeersMachine(PeersMachine):
    profile = "rotating"

    @initialize(
        cap=st.sampled_from([1000, 1000, 2000]), keep=st.sampled_from([3, 2, 4, 1]), count=st.integers(1, 12)
    )
    def open_two(self, cap: int, keep: int, count: int) -> None:
        self.begin({"maxBytes": cap, "keep": keep})
        self._both_write(count)

    def room(self) -> int:
        assert isinstance(self.run.observer, RotatingPeersObserver)
        log = self.run.observer.log
        active = log.logs.newest()
        return self.cap - (log.directory.wrapping or 0) - (len(active.data) if active else 0)


class SinkPeersMachine(PeersMachine):
    profile = "sink"

    @initialize(cap=st.sampled_from([2000, 1400, 3000]), inherited=st.booleans(), count=st.integers(1, 8))
    def open_two(self, cap: int, inherited: bool, count: int) -> None:
        self.begin({"maxBytes": cap})
        if inherited:
            self.play(Place(size=cap - 300, header=100, seam=True))
        self._both_write(count)

    def room(self) -> int:
        return self.cap - self.run.disk.files.get("a" + SUFFIX, NO_FILE).size

    @rule(writer=writers, count=st.integers(1, 6), pause=maybe_pauses)
    def emit_to_another_session(self, writer: int, count: int, pause: Pause) -> None:
        self._emit(writer, 450, count=count, session="b", **pause)
