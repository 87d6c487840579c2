"""The state machine of the `mirror` profile."""

from dataclasses import dataclass, field
from typing import Any, Literal

from hypothesis import strategies as st
from hypothesis.stateful import initialize, rule

from tailproof.properties.invariants import headline
from tailproof.properties.machine import Machine, errnos, faults, keeps, offsets, texts
from tailproof.spec.history import Json, Role
from tailproof.spec.lines import encode
from tailproof.spec.rules.mirror.files import EMPTY
from tailproof.spec.rules.mirror.terms import CURRENT, Drops, drop_marker, rotation_marker
from tailproof.spec.steps.common import Close, Flush, Heal, Hold, Release, Restart
from tailproof.spec.steps.mirror import EVENT_BYTES, SMALLEST_EVENT_BYTES, Emit, Place

MOST_EVENTS_A_STEP = 60
LARGEST_EVENT_BYTES = 20_000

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


@dataclass
class _Guess:
    """Where a mirror would stand that is never off. It only aims events, so it may be wrong."""

    size: int = 0
    queued: int = 0
    rotations: int = 0
    drops: Drops = field(default_factory=Drops)
    owed: bool = False

    @property
    def drop_marker(self) -> int:
        return len(encode(drop_marker(self.drops))) if self.owed else 0

    @property
    def rotation_marker(self) -> int:
        return len(encode(rotation_marker(self.size, self.rotations + 1, self.drops)))

    def emit(self, line: int, cap: int, bound: int) -> None:
        rotates = self.size + self.drop_marker + line > cap
        write = line + (self.rotation_marker if rotates else self.drop_marker)
        self.owed = write > min(cap, bound - self.queued)
        if self.owed:
            self.drops = self.drops.plus(line)
        else:
            self.size = write if rotates else self.size + write
            self.queued += write
            self.rotations += rotates


class MirrorMachine(Machine):
    profile = "mirror"

    _guessed = _Guess()

    @property
    def cap(self) -> int:
        return int(self.run.config["maxFileBytes"])

    @property
    def bound(self) -> int:
        return int(self.run.config["maxQueuedBytes"])

    @property
    def guess(self) -> _Guess:
        if self.run.instance != "open" or isinstance(self.run.steps[-1], Restart):
            self._guessed = _Guess()
        if not self.run.gate.held:
            self._guessed.size, self._guessed.queued = self.run.disk.files.get(CURRENT, EMPTY).size, 0
        return self._guessed

    def _emit(self, size: int, count: int = 1, before: list[int] | None = None, **shape: Any) -> None:
        size, count = min(max(size, 0), LARGEST_EVENT_BYTES), min(count, MOST_EVENTS_A_STEP)
        if count > 0:
            guess = self.guess
            for each in (before or []) + [size] * count:
                guess.emit(max(each, SMALLEST_EVENT_BYTES - 3), self.cap, self.bound)
            self.play(Emit(bytes=size, count=count, before=tuple(before or ()), **shape))

    def _emit_at(self, edge: str, offset: int, **shape: Any) -> None:
        guess, cap = self.guess, self.cap
        free, room = self.bound - guess.queued, cap - guess.size
        sizes = {
            "file": room - guess.drop_marker,
            "bare-file": room,
            "fresh": cap - guess.rotation_marker,
            "cap": cap,
            "queue": free - guess.drop_marker,
            "bare-queue": free,
            "rotating-queue": free - guess.rotation_marker,
            "marker": room - guess.drop_marker - len(encode(drop_marker(guess.drops.plus(2 * cap)))),
            "twice": 2 * cap,
        }
        self._emit(sizes[edge] + offset, 1, None, **shape)

    def _fill(self, size: int, more: int, **shape: Any) -> None:
        """Emit until the file is full, and `more` events after that."""
        count = (self.cap - self.guess.size) // max(size, SMALLEST_EVENT_BYTES)
        self._emit(size, max(count, 0) + more, None, **shape)

    @initialize(config=configs)
    def open(self, config: Json) -> None:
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
    def hold(self, file: Role | None, lasting: bool, size: int, count: int) -> None:
        self.play(Hold(file=file, lasting=lasting))
        self._emit(size, count)

    @rule(file=st.sampled_from([None, None, "log", "old"]), ending=endings)
    def release(self, file: Role | None, ending: Json) -> None:
        self.play(Release(file=file, **ending))

    @rule()
    def flush(self) -> None:
        self.play(Flush())

    @rule(step=faults(("log", "old")), shape=shapes, more=st.integers(1, 12), edge=edges)
    def fault_a_rotation(self, step: Json, shape: Json, more: int, edge: str) -> None:
        self._fill(EVENT_BYTES, -1, paced=self.bound < self.cap)
        self.play(**step)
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
