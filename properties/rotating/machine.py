"""The state machine of the `rotating` profile."""

from typing import Any

from hypothesis import strategies as st
from hypothesis.stateful import initialize, precondition, rule

from tailproof.properties.invariants import headline
from tailproof.properties.machine import Machine, errnos, fault_steps, offsets
from tailproof.properties.machine import keeps as short_keeps
from tailproof.spec.history import CallKind, Json
from tailproof.spec.rules.rotating.log import Log
from tailproof.spec.rules.rotating.observer import RotatingObserver
from tailproof.spec.steps.common import Close, Fault, Flush, Heal, Kill, Restart, Wait
from tailproof.spec.steps.rotating import MOST_BYTES, MOST_EMITTED_BYTES, RECORD_BYTES, Emit, Plant, Tear
from tailproof.spec.steps.step import Step

MOST_PACED_RECORDS = 30
MOST_BURST_RECORDS = 200
MOST_FILLED_FILES = 15
LARGE_CAPS = (20_000, 100_000)  # room for records that overflow a buffer or a pipe
MOST_BURST_BYTES = 400_000
LEAST_BURST_FILES = 8  # that a burst may fill, whatever the cap
SMALL_RECORD_BYTES = 16

caps = st.sampled_from([1000, 1000, 1000, 600, 2000, 4096]) | st.integers(500, 2000)
keeps = st.sampled_from([3, 3, 3, 2, 2, 4, 5, 1, 12])
sizes = st.sampled_from([RECORD_BYTES, RECORD_BYTES, 0, 200, 250]) | st.integers(20, 400)
shapes = st.sampled_from(
    [
        {},
        {},
        {"paced": True},
        {"paced": True},
        {"text": "multibyte"},
        {"text": "multibyte", "paced": True},
        {"hurry": True},
    ]
)
log_faults = fault_steps(("log",))
kills_in_a_rotation = st.builds(
    Fault,
    call=st.sampled_from(["rename", "rename", "rename", "write", "unlink", "open"]),
    effect=st.sampled_from(["kill-before", "kill-before", "kill-after"]),
    nth=st.sampled_from([1, 1, 1, 2, 3]),
)
faults_of_a_cut = st.permutations(
    [
        None,
        Fault(effect="short", file="other"),
        Fault(call="write", file="other"),
        Fault(call="read", lasting=True),
        Fault(call="rename"),
    ]
)


class RotatingMachine(Machine):
    profile = "rotating"
    _growth = 1.0  # by which the logger has needed a larger cap than was drawn
    _emitted = 0  # bytes

    def begin(self, config: Json) -> None:
        super().begin(config)
        self._growth = self.cap / config["maxBytes"]

    def _grown(self, size: int) -> int:
        return min(int(size * self._growth), MOST_BYTES)

    @property
    def log(self) -> Log:
        assert isinstance(self.run.observer, RotatingObserver)
        return self.run.observer.log

    @property
    def cap(self) -> int:
        return int(self.run.config["maxBytes"])

    @property
    def keep(self) -> int:
        return int(self.run.config["keep"])

    @property
    def wrapping(self) -> int:
        return self.log.directory.wrapping or 0

    def write(self, size: int, count: int = 1, text: str = "ascii") -> None:
        self._emit(size, count, paced=True, text=text)

    def _emit(self, size: int, count: int = 1, **shape: Any) -> None:
        count = min(count, MOST_PACED_RECORDS if shape.get("paced") else MOST_BURST_RECORDS)
        count = min(count, max(1, max(MOST_BURST_BYTES, LEAST_BURST_FILES * self.cap) // max(size, 1)))
        step = Emit(bytes=min(max(size, 0), MOST_BYTES), count=count, **shape)
        if count > 0 and self._emitted + sum(step.sizes) <= MOST_EMITTED_BYTES // 2:
            self._emitted += sum(step.sizes)
            self.play(step)

    def _fill_files(self, files: int, **shape: Any) -> None:
        """With three records to a file, so that few calls get far."""
        self._emit(max(self.cap // 3 - self.wrapping, 30), 3 * files, **shape)

    @initialize(
        cap=caps,
        large_cap=st.sampled_from([None] * 7 + list(LARGE_CAPS)),
        keep=keeps,
        files=st.sampled_from([0, 0, 1, 2, 5]),
    )
    def open(self, cap: int, large_cap: int | None, keep: int, files: int) -> None:
        self.begin({"maxBytes": large_cap or cap, "keep": keep})
        self._fill_files(files, paced=True)

    @rule(size=sizes, count=st.integers(1, 14), shape=shapes, before=st.lists(sizes | caps, max_size=2))
    def emit(self, size: int, count: int, shape: Json, before: list[int]) -> None:
        self._emit(self._grown(size), count, before=tuple(map(self._grown, before)), **shape)

    @rule(
        files=st.sampled_from([1, 2, 2, 3, 3, 4, 6, MOST_FILLED_FILES]), shape=shapes, restart=st.booleans()
    )
    def rotate(self, files: int, shape: Json, restart: bool) -> None:
        self._fill_files(files, **shape)
        self.play(Restart() if restart else Flush())

    @rule(
        size=sizes,
        count=st.sampled_from([20, 20, 40, 60, MOST_BURST_RECORDS]),
        close=st.booleans(),
        cold=st.booleans(),
    )
    def burst(self, size: int, count: int, close: bool, cold: bool) -> None:
        self._emit(self._grown(size), count, hurry=close, cold=cold)
        self.play(Close() if close else Flush())

    @rule(edge=st.sampled_from(["fit", "fit", "cap", "half", "thrice"]), offset=offsets, shape=shapes)
    def emit_at_an_edge(self, edge: str, offset: int, shape: Json) -> None:
        cap = self.cap - self.wrapping
        edges = {"fit": self.run.room(), "cap": cap, "half": cap // 2, "thrice": 3 * cap}
        self._emit(edges[edge] + offset, **shape)
        self._emit(RECORD_BYTES)

    @rule(steps=st.lists(log_faults, min_size=1, max_size=2), files=st.integers(0, 4), shape=shapes)
    def fail_for_a_while(self, steps: list[Fault], files: int, shape: Json) -> None:
        for step in steps:
            self.play(step)
        self._emit(RECORD_BYTES)
        self._fill_files(files, **shape)
        self.play(Flush())
        self.play(Heal())
        self._emit(RECORD_BYTES, 4, paced=True)

    @rule(
        call=st.sampled_from(["write", "write", "write", "rename", "open", "unlink", "read", "truncate"]),
        errno=errnos,
        attempts=st.sampled_from([3, 3, 4, 4, 6, 8, MOST_BURST_RECORDS]),
        full=st.booleans(),
    )
    def outage(self, call: CallKind, errno: str, attempts: int, full: bool) -> None:
        """One kind of call keeps failing. With `full`, every file is in use and each record rotates."""
        large = self.cap // 3 if self.log.declared.trims else self.cap * 2 // 3  # and sure to be stored
        size = large - self.wrapping if full else RECORD_BYTES
        self._emit(size, min(self.keep, MOST_FILLED_FILES) + 1, paced=True)
        self.play(Fault(call=call, errno=errno, lasting=True))
        self._emit(size, attempts, paced=attempts <= MOST_PACED_RECORDS)
        self.play(Flush())
        self.play(Heal())
        self._emit(RECORD_BYTES, 4, paced=True)

    @rule(size=sizes, keep=short_keeps, errno=st.none() | errnos, offset=offsets)
    def cut_a_write_short(self, size: int, keep: int, errno: str | None, offset: int) -> None:
        """The record that follows just fits, or just does not, behind what the write has left."""
        self.play(Fault(effect="short", keep=keep, errno=errno))
        self._emit(size)
        self.play(Heal())
        self._emit(self.run.room() + offset)
        self.play(Restart())

    @rule(tear=st.booleans(), size=sizes, offset=offsets | st.none())
    def crash_or_flush(self, tear: bool, size: int, offset: int | None) -> None:
        self._emit(RECORD_BYTES)
        self.play(Tear() if tear else Flush())
        self._emit(size if offset is None else self.run.room() + offset)

    @rule(parts=st.sampled_from([2, 2, 2, 3, 4]))
    def emit_equal_parts(self, parts: int) -> None:
        """Of the cap, so that what a cut keeps and what follows it fill the file exactly."""
        self._emit(self.cap // parts - self.wrapping, 2 * parts + 1, paced=True)

    @rule(files=st.sampled_from([1, 3, 6]), times=st.integers(2, 4))
    def restart_with_nothing_to_write(self, files: int, times: int) -> None:
        self._fill_files(files, paced=True)
        for _ in range(times):
            self.play(Restart())

    @rule(faults=faults_of_a_cut)
    def creep_over_the_cap(self, faults: list[Fault | None]) -> None:
        """With records so small that no cut has a reason to take them."""
        for fault in faults if self.log.declared.trims else faults[:1]:
            self._creep(fault)

    def _creep(self, fault: Fault | None) -> None:
        self._emit(SMALL_RECORD_BYTES)
        for parts in 3, 2, 1:
            self._emit((self.run.room() - 2 * (SMALL_RECORD_BYTES + self.wrapping)) // parts - self.wrapping)
        self._emit(SMALL_RECORD_BYTES, 2, paced=True)
        if fault:
            self.play(fault)
        self._emit(SMALL_RECORD_BYTES, 2, paced=True)
        self.play(Flush())
        self.play(Heal())

    @rule(kills=st.lists(kills_in_a_rotation, min_size=2, max_size=3))
    def crash_in_rotations_and_go_on(self, kills: list[Fault]) -> None:
        for kill in kills:
            self._fill_files(1, paced=True)
            self.play(kill)
            self._fill_files(1, paced=True)
            self.play(Heal())
        self._fill_files(min(self.keep, MOST_FILLED_FILES) + 3, paced=True)
        self.play(Flush())

    @rule(files=st.sampled_from([1, 4, 6]), restart=st.booleans())
    def plant_bystanders(self, files: int, restart: bool) -> None:
        self.play(Plant())
        self._fill_files(files, paced=True)
        self.play(Restart() if restart else Flush())

    @precondition(lambda self: self.log.declared.is_timed and self.log.has_clock)
    @rule(
        before=st.sampled_from([Flush(), Flush(), Close(), Close(), Restart(), Kill()]),
        periods=st.sampled_from([0.5, 1, 1, 2, 3, 7, 13]),
        after=st.sampled_from([Flush(), Restart()]),
        records=st.integers(0, 4),
    )
    def stay_idle(self, before: Step, periods: float, after: Step, records: int) -> None:
        self.play(before)
        self.play(Wait(ms=round(periods * self.log.declared.period_or_day.seconds * 1000)))
        self.play(after)
        self._emit(RECORD_BYTES, records, paced=True)
        self.play(Flush())

    @headline("rotating.cap")
    def every_write_fits_the_cap(self) -> None:
        """No call takes a file over the cap."""
