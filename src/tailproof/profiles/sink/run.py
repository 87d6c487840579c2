"""The steps of the `sink` profile: turning sizes and shapes into events and files."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import ClassVar

from tailproof.engine.run import Run
from tailproof.spec.errors import NoVerdict
from tailproof.spec.history import Json, Role
from tailproof.spec.lines import encode, padded
from tailproof.spec.rules.sink import DEFAULT_CAP, RULES
from tailproof.spec.rules.sink.content import NO_FILE, SUFFIX
from tailproof.spec.steps.sink import SMALLEST_EVENT_BYTES, UNSAFE_SESSIONS, Emit, Place
from tailproof.spec.steps.step import Step

LARGEST_EVENT_BYTES = 1024 * 1024
MOST_PLACED_EVENTS = 200  # a large file gets larger events, not more of them
ENDED_FRAGMENT_BYTES = 40
PROMPT_READINGS = 3  # of the stats, in one step; after that its events are all alike, and one at its end does
FIRST_TS = 1_700_000_000_000  # in the past, so that a marker stamped with the clock is out of order
LEGACY_PLACE = {"seq": 1_000_000, "ts": 2 * FIRST_TS}  # older writers used the clock, and a seq of their own

# Ordinary events that a careless reader takes for something else.
DISGUISES: dict[str, Json] = {
    "marker": {"about": "trace_truncated", "droppedEvents": 7, "droppedBytes": 700},
    "header": {"about": "session_started", "first": True},
}


class SinkRun(Run):
    profile = "sink"
    rules = RULES
    defaults: ClassVar[Json] = {"maxBytes": DEFAULT_CAP}
    plain_config: ClassVar[Json] = {"maxBytes": 2000}
    synchronous = True
    makes_dir = False

    _events_made = 0
    _ticks = 0

    def role_of(self, name: str | None) -> Role | None:
        return "log" if name and name.endswith(SUFFIX) and name.count(".") == 1 else "other"

    @classmethod
    def sized_config(cls, cap: int, keep: int) -> Json:
        return {"maxBytes": cap}

    def sized_emit(self, size: int, count: int, text: str) -> Emit:
        return Emit(bytes=size, count=count, text=text)

    def room(self) -> int:
        return int(self.config["maxBytes"]) - self.size_of(Emit.session)

    def event_makers(self, emit: Step) -> Iterator[Callable[[], object]]:
        assert isinstance(emit, Emit)

        def make(serial: int) -> Json:
            return self._event(emit.session, self._event_size(emit.session, emit, serial), emit)

        if emit.unsafe:
            raise NoVerdict("a scenario with several writers cannot have unsafe session ids")
        return (partial(make, serial) for serial in range(emit.count))

    def size_of(self, session: str) -> int:
        return self.disk.files.get(session + SUFFIX, NO_FILE).size

    def perform(self, step: Step) -> None:
        match step:
            case Emit():
                self._emit(step)
            case Place():
                self.place(step.session + SUFFIX, self._inherited(step), int(step.mode, 8))
            case _:
                super().perform(step)

    def _event(self, session: str, size: int, shape: Emit) -> Json:
        # Steps of more than one tell a marker's seq from any count of events.
        self._ticks += 0 if shape.tied or not self._events_made else 2
        self._events_made += 1
        event = {
            "type": "session_started" if shape.header else "step",
            "seq": self._ticks,
            "sessionId": session,
            "ts": FIRST_TS + 7 * self._ticks,
            "n": self._events_made,
            **DISGUISES.get(shape.like or "", {}),
        }
        return padded(event, size, shape.text)

    def _emit(self, step: Emit) -> None:
        self.ensure_open()
        session = UNSAFE_SESSIONS[step.unsafe].format(root=self.disk.root) if step.unsafe else step.session
        doubts = 0
        for serial in range(step.count):
            before = self.size_of(session), self.gate.fired
            event = self._event(session, self._event_size(session, step, serial), step)
            self.request("emit", {"events": [event]})
            self.drain()
            if self.observer.gave_up:
                return
            # The warnings are read at once where one may be due, so that it is clear what it was for.
            if self.size_of(session) == before[0] or self.gate.fired != before[1]:
                doubts += 1
                if doubts <= PROMPT_READINGS:
                    self._read_stats()
        if (doubts or "ledger" in self.simulation.hello.features) and self.simulation.last_reply.op == "emit":
            self._read_stats()

    def _event_size(self, session: str, step: Emit, serial: int) -> int:
        size = step.bytes + serial * step.growing
        if step.past is not None:  # what a trim leaves is up to the sink, so no fixed size can aim at the cap
            size = self.config.get("maxBytes", DEFAULT_CAP) + step.past - self.size_of(session)
        return min(size, LARGEST_EVENT_BYTES)

    def _read_stats(self) -> None:
        self.request("flush")
        self.come_to_rest()

    def _inherited(self, step: Place) -> bytes:
        """What an earlier writer left: `size` bytes in all, or the least that the parts need."""

        def line(size: int) -> bytes:
            return encode(self._event(step.session, size, Emit(text=step.text)))

        marker = {"type": "trace_truncated", "sessionId": step.session, "reason": "size cap"}
        lines = []
        if step.header is not None:
            lines.append(encode(self._event(step.session, step.header, Emit(header=True))))
        if step.seam:
            place = self._event(step.session, 0, Emit())
            counts = {"droppedEvents": 9, "droppedBytes": 990}  # both are about to gain a digit
            lines.append(encode({**marker, "seq": place["seq"], "ts": place["ts"], **counts}))
        first_event = len(lines)

        legacy = [encode(marker | LEGACY_PLACE)] * len(step.legacy)
        fragments = [line(0)[:ENDED_FRAGMENT_BYTES] + b"\n" for _ in step.scars]
        size, torn = step.bytes, step.torn
        torn_size = torn if torn >= 0 else size + torn
        room = step.size - sum(map(len, lines + legacy + fragments)) - torn_size
        if room >= SMALLEST_EVENT_BYTES:
            size = max(size, SMALLEST_EVENT_BYTES, room // MOST_PLACED_EVENTS)
            count = max(1, room // size)
            lines += map(line, [room - (count - 1) * size] + [size] * (count - 1))
        for lines_after, inserted in sorted(zip(step.legacy + step.scars, legacy + fragments, strict=True)):
            lines.insert(max(first_event, len(lines) - lines_after), inserted)
        if torn:
            lines.append(line(torn + 20 if torn > 0 else size)[:torn])
        return b"".join(lines)
