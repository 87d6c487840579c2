"""The state machine of the `sink` profile, with the five headline invariants."""

from typing import Any

from hypothesis import strategies as st
from hypothesis.stateful import initialize, rule

from tailproof.properties.invariants import headline
from tailproof.properties.machine import Machine, errnos, fault_steps, offsets, texts
from tailproof.spec.history import Json
from tailproof.spec.lines import parse
from tailproof.spec.rules.sink import DEFAULT_CAP
from tailproof.spec.rules.sink.content import MARKER_BYTES, NO_FILE, SUFFIX
from tailproof.spec.steps.common import Fault, Heal, Restart
from tailproof.spec.steps.sink import EVENT_BYTES, SMALLEST_EVENT_BYTES, UNSAFE_SESSIONS, Emit, Place

MOST_EVENTS_A_STEP = 60
LONG_RUN = 300  # events; more lines than a sink may think a tail can have

# 1,024 is the smallest cap at which a file is roomy. Odd caps show how `half` is rounded.
caps = (
    st.sampled_from([2000, 2001, 1400, 1500, 3000, 4096])
    | st.integers(1200, 4000)
    | st.sampled_from([1024, 1025, 1023, 1224, 400, 200, 600, 100, 1])
)
# One id is the start of another, which catches a sink that tidies by prefix. The last is as long and as
# varied as a safe id gets.
sessions = st.sampled_from(["a", "a", "a", "a", "b", "ab", "0aZ_-Qx9" * 4])
sizes = st.sampled_from([EVENT_BYTES, EVENT_BYTES, 0, 122, 250]) | st.integers(90, 500)
shapes = st.sampled_from(
    [{}] * 4
    + [{"text": "multibyte"}] * 2
    + [{"text": "escapes"}, {"tied": True}, {"like": "marker"}, {"like": "header"}, {"header": True}]
)
header_edges = st.sampled_from([None, None, "small", "small", "small", "roomy", "half", "nearly-cap", "cap"])
event_edges = st.sampled_from(["fit", "cap", "half", "to-half", "tail", "rest-of-tail", "over-half", "twice"])
# Large files take long to write, so few scenarios have one, and only at their start, before any fault.
preludes = st.sampled_from([None] * 17 + ["default-cap", "long-lines", "many-lines"])
# The calls of a trim, the last of them most often, since all else has succeeded by then.
trim_faults = st.builds(
    Fault,
    call=st.sampled_from(["rename", "rename", "rename", "open", "write", "chmod", "fsync"]),
    file=st.just("other"),
    errno=errnos,
    lasting=st.booleans(),
) | st.builds(Fault, call=st.sampled_from(["rename", "chmod", "stat", "read"]), errno=errnos)
# What a sink may call while it handles a failure. It has looked at the session's file before that.
clean_up_faults = st.sampled_from(
    [
        None,
        Fault(call="unlink"),
        Fault(call="stat", nth=2),
        Fault(call="open", file="log", nth=2),
        Fault(call="write", file="log"),
    ]
)
kills_in_a_trim = st.builds(
    Fault, call=st.sampled_from(["rename", "write"]), file=st.just("other"), effect=st.just("kill-before")
)


class SinkMachine(Machine):
    profile = "sink"

    @property
    def cap(self) -> int:
        return int(self.run.config["maxBytes"])

    def _lines(self, session: str) -> list[bytes]:
        return self.run.disk.files.get(session + SUFFIX, NO_FILE).data.splitlines(keepends=True)

    def _size(self, session: str) -> int:
        return self.run.disk.files.get(session + SUFFIX, NO_FILE).size

    def _tail_budget(self, session: str) -> int:
        first = b"".join(self._lines(session)[:1])
        header = len(first) if (parse(first) or {}).get("type") == "session_started" else 0
        return self.cap // 2 - header - MARKER_BYTES

    def _header_size(self, edge: str | None, offset: int) -> int | None:
        half = self.cap // 2
        edges = {"small": 120, "roomy": half - MARKER_BYTES, "half": half, "nearly-cap": self.cap - 100}
        return max(0, edges.get(edge, self.cap) + offset) if edge else None

    def _emit(self, session: str, size: int, count: int = 1, **shape: Any) -> None:
        if count > 0:
            count = min(count, MOST_EVENTS_A_STEP)
            self.play(Emit(session=session, bytes=max(size, 0), count=count, **shape))

    def _fill(self, session: str, size: int, leaving: int = 0) -> None:
        """Emit until the next event of this size, and `leaving` bytes more, would not fit."""
        size = max(size, SMALLEST_EVENT_BYTES)
        self._emit(session, size, (self.cap - leaving - self._size(session)) // size)

    def _start_afresh(self) -> None:
        """So that no earlier fault keeps the sink from the edge that a rule aims at."""
        self.play(Heal())
        self.play(Restart())

    def _marker_size(self, session: str) -> int | None:
        return next((len(line) for line in self._lines(session)[:2] if b'"trace_truncated"' in line), None)

    def _play_with_a_large_file(self, prelude: str, offset: int) -> None:
        if prelude == "default-cap":
            self.play(Restart(config={}))
            self.play(Place(size=DEFAULT_CAP - EVENT_BYTES + max(offset, 0)))
            self.play(Emit())
        elif prelude == "long-lines":  # longer than a read buffer
            self.play(Restart(config={"maxBytes": 300_000}))
            self.play(Place(size=300_000 + offset, header=70_000, bytes=9000, text="multibyte"))
            self.play(Emit(bytes=70_000, count=3, text="multibyte"))
        else:
            self.play(Restart(config={"maxBytes": LONG_RUN * EVENT_BYTES + offset}))
            self.play(Emit(count=LONG_RUN + 1))
        self.play(Place(size=0))
        self.play(Restart(config=self.run.first_config))

    @initialize(cap=caps, header=header_edges, offset=offsets, prelude=preludes)
    def open(self, cap: int, header: str | None, offset: int, prelude: str | None) -> None:
        self.begin({"maxBytes": cap})
        if prelude:
            self._play_with_a_large_file(prelude, offset)
        if (size := self._header_size(header, offset)) is not None:
            self._emit("a", size, header=True)

    @rule(session=sessions, size=sizes, count=st.integers(1, 12), shape=shapes)
    def emit(self, session: str, size: int, count: int, shape: Json) -> None:
        self._emit(session, size, count, **shape)

    @rule(session=sessions, size=sizes, halves=st.integers(0, 3), shape=shapes)
    def emit_past_the_cap(self, session: str, size: int, halves: int, shape: Json) -> None:
        room = max(0, self.cap - self._size(session)) + halves * self.cap // 2
        self._emit(session, size, room // max(size, SMALLEST_EVENT_BYTES) + 2, **shape)

    @rule(cap=st.integers(250, 1100), header=st.sampled_from([None, 0, 120, 250]))
    def trim_as_often_as_possible(self, cap: int, header: int | None) -> None:
        """Under a small cap, with the smallest events of which only one fits behind header and marker."""
        self.play(Restart(config={"maxBytes": cap}))
        if header is not None:
            self._emit("small", header, header=True)
        self._emit("small", EVENT_BYTES, cap // EVENT_BYTES + 2)
        fixed = sum(len(line) for line in self._lines("small")[:2] if b'"step"' not in line)
        if any(b"trace_truncated" in line for line in self._lines("small")[:2]):
            self._emit("small", (cap - fixed) // 2 + 1, MOST_EVENTS_A_STEP)
        self.play(Restart(config=self.run.first_config))

    @rule(session=sessions, edge=event_edges, offset=offsets, text=texts)
    def emit_at_an_edge(self, session: str, edge: str, offset: int, text: str) -> None:
        cap, size, budget = self.cap, self._size(session), self._tail_budget(session)
        edges = {
            "fit": cap - size,
            "cap": cap,
            "half": cap // 2,
            "to-half": cap // 2 - size,
            "tail": budget,
            "rest-of-tail": budget - sum(map(len, self._lines(session)[-1:])),
            "over-half": cap * 3 // 4,
            "twice": cap * 2,
        }
        self._emit(session, edges[edge] + offset, text=text)

    @rule(session=sessions, size=sizes, offset=offsets, parts=st.integers(1, 3), tight=st.booleans())
    def trim_with_a_tail_that_just_fits(
        self, session: str, size: int, offset: int, parts: int, tight: bool
    ) -> None:
        """It just fits what a trim must keep or, if `tight`, what it may keep beside its real marker."""
        if tight:  # a first trim shows how large this sink's marker is
            self._fill(session, size)
            self._emit(session, size, 2)
        marker = (tight and self._marker_size(session)) or MARKER_BYTES
        tail = self._tail_budget(session) + MARKER_BYTES - marker + offset
        self._fill(session, size, leaving=tail)
        self._emit(session, tail // parts + tail % parts)
        self._emit(session, tail // parts, parts - 1)
        self._emit(session, self.cap - self._size(session) + 1)

    @rule(session=sessions, steps=st.lists(fault_steps(), min_size=1, max_size=2), heal=st.booleans())
    def fault_a_trim(self, session: str, steps: list[Fault], heal: bool) -> None:
        self._fill(session, EVENT_BYTES)
        for step in steps:
            self.play(step)
        self._emit(session, EVENT_BYTES, 2)
        if heal:
            self.play(Heal())
            self._emit(session, EVENT_BYTES, 2)

    @rule(
        session=sessions, attempts=st.lists(st.tuples(trim_faults, clean_up_faults), min_size=3, max_size=5)
    )
    def fail_one_trim_in_several_ways(self, session: str, attempts: list[tuple[Fault, Fault | None]]) -> None:
        """A failed trim leaves the file full, so each new instance meets the same trim at little cost."""
        self._start_afresh()
        for fault, second_fault in attempts:
            self._fill(session, EVENT_BYTES)
            self.play(fault)
            if second_fault:
                self.play(second_fault)
            self._emit(session, EVENT_BYTES, 2)
            self._start_afresh()

    @rule(session=sessions, kill=kills_in_a_trim, first=sizes, second=sizes)
    def trim_again_after_a_kill(self, session: str, kill: Fault, first: int, second: int) -> None:
        """The two trims differ in length, so what the first left behind does not suit the second."""
        self._fill(session, EVENT_BYTES)
        self.play(kill)
        self._emit(session, EVENT_BYTES + first)
        self._emit(session, second, 2)

    @rule(session=sessions, offset=offsets)
    def refuse_before_and_after_a_trim(self, session: str, offset: int) -> None:
        self._emit(session, self.cap + 2 + offset)
        self._fill(session, EVENT_BYTES)
        self._emit(session, EVENT_BYTES)
        self._emit(session, self.cap + 1)

    @rule(
        session=sessions,
        fullness=st.sampled_from([1, 1, 1, 0.25, 0.5, 0.95, 1.1, 2.5]),
        offset=offsets,
        header=header_edges,
        shape=st.fixed_dictionaries(
            {
                "bytes": sizes,
                "seam": st.booleans(),
                "legacy": st.sampled_from([(), (), (0,), (0,), (2,), (99,), (0, 1, 12)]),
                "scars": st.sampled_from([(), (), (), (0,), (2,), (99,), (1, 12)]),
                "torn": st.sampled_from([0, 0, 0, 30, 1, -1, -4, 700]),
                "mode": st.sampled_from(["644", "600", "666", "640"]),
                "text": st.sampled_from(["ascii", "multibyte"]),
            }
        ),
    )
    def restart_onto_an_inherited_file(
        self, session: str, fullness: float, offset: int, header: str | None, shape: Json
    ) -> None:
        size = max(0, int(self.cap * fullness) + offset)
        self.play(Place(session=session, size=size, header=self._header_size(header, 0), **shape))
        self._emit(session, EVENT_BYTES)

    @rule(cap=caps, unsafe=st.sampled_from([None] * 6 + list(UNSAFE_SESSIONS)))
    def change_the_cap_or_use_an_unsafe_id(self, cap: int, unsafe: str | None) -> None:
        """Two rare things in one rule, since Hypothesis gives every rule the same weight."""
        if unsafe:
            self.play(Emit(unsafe=unsafe))
        else:
            self.play(Restart(config={"maxBytes": cap}))

    # The fifth, a_read_only_directory_never_throws, is inherited: it holds for every profile.

    @headline("sink.cap")
    def every_write_fits_the_cap(self) -> None:
        """No call takes a file over the cap."""

    @headline("sink.one-marker", "sink.legacy")
    def exactly_one_seam_marker(self) -> None:
        """From the first trim on, and no legacy marker beside it."""

    @headline("sink.counts", "common.ledger")
    def dropped_plus_on_disk_equals_emitted(self) -> None:
        """In events and in bytes."""

    @headline("sink.order")
    def seq_and_ts_are_ordered(self) -> None:
        """From each line to the next, the seam marker included."""
