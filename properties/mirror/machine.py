"""The state machine of the `mirror` profile."""

from typing import Literal

from hypothesis import strategies as st
from hypothesis.stateful import initialize, rule

from tailproof.properties.invariants import headline
from tailproof.properties.machine import errnos, fault_steps, keeps, offsets, texts
from tailproof.properties.mirror.aiming import LARGEST_EVENT_BYTES, Aiming
from tailproof.properties.mirror.openings import ROOMY, Opening, openings
from tailproof.spec.history import CallKind, Json, Role
from tailproof.spec.rules.mirror.terms import BOUND, CAP
from tailproof.spec.steps.common import Close, Fault, Flush, Heal, Hold, Release, Restart
from tailproof.spec.steps.mirror import EVENT_BYTES, Emit, Place

# A drop marker has about 62 bytes and a rotation marker about 94.
caps = (
    st.sampled_from([1000, 1000, 999, 2000, 600, 400])
    | st.integers(200, 1500)
    | st.sampled_from([1000, 150, 90, 50, 1])
)
bounds = (
    st.sampled_from([10_000, 10_000, 3000, 1500])
    | st.integers(150, 2500)
    | st.sampled_from([700, 300, 90, 50, 1])
)
configs = st.fixed_dictionaries({"maxFileBytes": caps, "maxQueuedBytes": bounds})
sizes = st.sampled_from([EVENT_BYTES, EVENT_BYTES, 0, 40, 250]) | st.integers(25, 400)
shapes = st.sampled_from(
    [{}] * 4
    + [{"text": "multibyte"}] * 2
    + [{"text": "escapes"}, {"like": "marker"}, {"paced": True}, {"hurry": True}]
)
edges = st.sampled_from(
    ["file", "bare-file", "fresh", "cap", "queue", "bare-queue", "rotating-queue", "marker", "twice"]
)
endings: st.SearchStrategy[Json] = st.one_of(
    st.just({}),
    st.fixed_dictionaries({"errno": errnos}),
    st.fixed_dictionaries({"keep": keeps, "errno": errnos | st.none()}),
)


class MirrorMachine(Aiming):
    @initialize(config=configs, opening=openings, offset=offsets)
    def open(self, config: Json, opening: Opening | None, offset: int) -> None:
        if opening:
            opening(self, offset)
            self.play(Place(size=0))
            self.play(Restart(config=config))
        else:
            self.begin(config)

    @rule(size=sizes, count=st.integers(1, 25), shape=shapes, before=st.lists(sizes | caps, max_size=3))
    def emit(self, size: int, count: int, shape: Json, before: list[int]) -> None:
        self._emit(size, count, before, **shape)

    @rule(aims=st.lists(st.tuples(edges, offsets), min_size=1, max_size=3), text=texts, rest=st.booleans())
    def emit_at_edges(self, aims: list[tuple[str, int]], text: str, rest: bool) -> None:
        for edge, offset in aims:
            if rest and not self.run.gate.held:
                self.play(Flush())
            self._emit_at(edge, offset, text=text)

    @rule(size=sizes, drop=st.booleans(), edge=edges, offset=offsets, held=st.booleans())
    def fill_the_file_then_aim(self, size: int, drop: bool, edge: str, offset: int, held: bool) -> None:
        self._fill(size, -1, paced=self.bound < self.cap)
        self.play(Flush())
        if held:
            self.play(Hold(lasting=True))
            self._emit(size)
        if drop:
            self._emit_at("twice", 0)
        self._emit_at(edge, offset)

    @rule(offset=offsets, held=st.booleans(), late=st.booleans())
    def close_with_drops_to_mark(self, offset: int, held: bool, late: bool) -> None:
        if held:
            self.play(Hold(lasting=True))
        self._emit_at("queue" if held and self.bound < self.cap else "marker", offset)
        self._emit_at("twice", 0)
        self.play(Close())
        if late:
            self.play(Emit(late=True, before=(min(2 * self.cap, LARGEST_EVENT_BYTES),)))

    @rule(
        size=sizes,
        more=st.integers(1, 14),
        wait=st.sampled_from([None, None, Flush(), Close()]),
        file=st.sampled_from(["old", "old", "log"]),
        ending=endings,
        aim=st.tuples(st.sampled_from(["queue", "file", "rotating-queue"]), offsets),
    )
    def rotate_while_writes_are_held(
        self, size: int, more: int, wait: Flush | Close | None, file: Role, ending: Json, aim: tuple[str, int]
    ) -> None:
        self._fill(size, -2, paced=self.bound < self.cap)
        self.play(Flush())
        # What follows a short write to the old file has to get through, or the file would never fail.
        self.play(Hold(lasting=True, file="log" if "keep" in ending else None))
        self._emit(size)
        self._fill(size, more)
        if wait:
            self.play(wait)
        self.play(Release(file=file, **ending))
        if file == "old":
            self.guess.queued = self.guess.size
        if wait:
            self.play(Release())
        self._emit_at(*aim)

    @rule(
        file=st.sampled_from([None, None, "log", "old"]),
        lasting=st.booleans(),
        size=sizes,
        count=st.integers(1, 20),
    )
    def hold_writes(self, file: Role | None, lasting: bool, size: int, count: int) -> None:
        self.play(Hold(file=file, lasting=lasting))
        self._emit(size, count)

    @rule(
        call=st.sampled_from(["rename", "rename", "open", "open", "stat", "read", "unlink"]),
        size=sizes,
        more=st.integers(1, 14),
        wait=st.sampled_from([None, Flush(), Close()]),
        errno=errnos | st.none(),
    )
    def rotate_while_another_call_is_held(
        self, call: CallKind, size: int, more: int, wait: Flush | Close | None, errno: str | None
    ) -> None:
        self.play(Hold(call=call))
        self._fill(size, more)
        if wait:
            self.play(wait)
        self.play(Release(errno=errno))
        self._emit(size)

    @rule(
        line=st.integers(60, 200),
        lines=st.integers(1, 4),
        keep=st.none() | keeps,
        errno=errnos,
        offset=offsets,
    )
    def fail_the_old_file_then_fill_the_queue(
        self, line: int, lines: int, keep: int | None, errno: str, offset: int
    ) -> None:
        """Both files have a share of the queue, and exactly the old one's has to come free."""
        with self._healthy_instance({CAP: 3000, BOUND: 1500}):
            self.play(Place(size=self.cap - line * lines))
            self.play(Hold(file="log", lasting=True))
            self._emit(line, lines)
            self._emit(line)
            self.play(Release(file="old", keep=keep, errno=errno))
            self.guess.queued = self.guess.size
            self._emit_at("queue", offset)
            self.play(Release())
            self.play(Flush())

    @rule(
        start=st.sampled_from(["line", "drop marker", "rotation marker"]),
        count=st.integers(1, 4),
        keep=st.none() | keeps,
        errno=errnos | st.none(),
    )
    def fault_each_kind_of_write(self, start: str, count: int, keep: int | None, errno: str | None) -> None:
        self.play(Heal())
        self.play(Restart())
        if start == "drop marker":
            self._emit_at("twice", 0)
        elif start == "rotation marker":
            self._emit_at("file", 0)
        self.play(Fault(call="write", effect="fail" if keep is None else "short", keep=keep, errno=errno))
        self._emit(EVENT_BYTES, count)
        self.play(Heal())
        self._emit(EVENT_BYTES)

    @rule(drops=st.booleans(), offset=offsets)
    def let_a_count_gain_a_digit(self, drops: bool, offset: int) -> None:
        """The marker of the tenth drop or rotation is a byte longer than the one before."""
        with self._healthy_instance({BOUND: ROOMY}):
            if drops:
                self._emit(self.cap + 1, 10)
            else:
                self.play(Place(size=self.cap))
                self._emit(self.cap // 2, 9)
            self._emit_at("file" if drops else "fresh", offset)

    @rule(file=st.sampled_from([None, None, "log", "old"]), ending=endings)
    def release(self, file: Role | None, ending: Json) -> None:
        self.play(Release(file=file, **ending))

    @rule()
    def flush(self) -> None:
        self.play(Flush())

    @rule(step=fault_steps(("log", "old")), shape=shapes, more=st.integers(1, 12), edge=edges)
    def fault_a_rotation(self, step: Fault, shape: Json, more: int, edge: str) -> None:
        self._fill(EVENT_BYTES, -1, paced=self.bound < self.cap)
        self.play(step)
        self._emit(EVENT_BYTES, more, None, **shape)
        self.play(Heal())
        self._emit_at(edge, 0)
        self._emit(EVENT_BYTES)

    @rule(
        fullness=st.sampled_from([1, 1, 0.9, 0.9, 0.5, 0, 1.5]),
        offset=offsets,
        file=st.sampled_from(["log", "log", "log", "old"]),
        torn=st.sampled_from([0, 0, 30, 1]),
        marker=st.booleans(),
        aim=st.tuples(edges, offsets) | st.none(),
    )
    def restart_onto_an_inherited_file(
        self,
        fullness: float,
        offset: int,
        file: Literal["log", "old"],
        torn: int,
        marker: bool,
        aim: tuple[str, int] | None,
    ) -> None:
        size = max(0, int(self.cap * fullness) + offset)
        self.play(
            Place(file=file, size=size, torn=torn, marker=marker, text="multibyte" if offset else "ascii")
        )
        if aim:
            self._emit_at(*aim)
        else:
            self._emit(EVENT_BYTES, 3 + 9 * marker, cold=True)

    @rule(config=configs)
    def change_the_limits(self, config: Json) -> None:
        self.play(Restart(config=config))

    @headline("mirror.cap")
    def every_write_fits_the_cap(self) -> None:
        """No call takes a file over the cap."""

    @headline("mirror.counts", "mirror.drop-marker", "common.ledger")
    def dropped_plus_on_disk_equals_emitted(self) -> None:
        """Nothing is lost uncounted."""

    @headline("mirror.queue")
    def the_queue_stays_bounded(self) -> None:
        """However long the disk stalls."""
