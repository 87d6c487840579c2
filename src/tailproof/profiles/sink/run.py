"""The steps of the `sink` profile: turning sizes and shapes into events and files."""

from typing import ClassVar

from tailproof.engine.run import Run
from tailproof.spec.history import Json, Role
from tailproof.spec.lines import encode, padded
from tailproof.spec.rules.sink import DEFAULT_CAP, SinkJudge
from tailproof.spec.rules.sink_file import NO_FILE, SUFFIX

EVENT_BYTES = 100
SMALLEST_EVENT_BYTES = 90  # an upper bound: a smaller size is rounded up to what the fields need
LARGEST_EVENT_BYTES = 1024 * 1024
MOST_PLACED_EVENTS = 200  # a large file gets larger events, not more of them
SCAR_BYTES = 40  # of a fragment that a later writer has ended
PROMPT_READINGS = 3  # of the stats, in one step; after that its events are all alike, and one at its end does
FIRST_TS = 1_700_000_000_000  # in the past, so that a marker stamped with the clock is out of order

# Each stays inside the scratch directory, even in the hands of a sink that checks nothing.
UNSAFE_SESSIONS = {
    "parent": "../escape",
    "detour": "x/../../escape",
    "absolute": "{root}/escape",
    "nested": "x/escape",
    "dots": "..",
    "long": "x" * 300,
}

# Ordinary events that a careless reader takes for something else.
DISGUISES: dict[str, Json] = {
    "marker": {"about": "trace_truncated", "droppedEvents": 7, "droppedBytes": 700},
    "header": {"about": "session_started", "first": True},
}


class SinkRun(Run):
    profile = "sink"
    judge_class = SinkJudge
    defaults: ClassVar[Json] = {"maxBytes": DEFAULT_CAP}
    plain_config: ClassVar[Json] = {"maxBytes": 2000}
    synchronous = True
    makes_dir = False

    _events_made = 0
    _ticks = 0

    def role_of(self, name: str | None) -> Role | None:
        return "log" if name and name.endswith(SUFFIX) and name.count(".") == 1 else "other"

    def size_of(self, session: str) -> int:
        return self.disk.files.get(session + SUFFIX, NO_FILE).size

    def _event(self, session: str, size: int, shape: Json) -> Json:
        # Steps of more than one tell a marker's seq from any count of events.
        self._ticks += 0 if shape.get("tied") or not self._events_made else 2
        self._events_made += 1
        event = {
            "type": "session_started" if shape.get("header") else "step",
            "seq": self._ticks,
            "sessionId": session,
            "ts": FIRST_TS + 7 * self._ticks,
            "n": self._events_made,
            **DISGUISES.get(shape.get("like", ""), {}),
        }
        return padded(event, size, shape.get("text", "ascii"))

    def do_emit(self, step: Json) -> None:
        self.ensure_open()
        session = step.get("session", "a")
        if "unsafe" in step:
            session = UNSAFE_SESSIONS[step["unsafe"]].format(root=self.disk.root)
        doubts = 0
        for serial in range(step.get("count", 1)):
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
        if (doubts or "ledger" in self.target.hello.features) and self.target.last_reply.op == "emit":
            self._read_stats()

    def _event_size(self, session: str, step: Json, serial: int) -> int:
        size: int = step.get("bytes", EVENT_BYTES) + serial * step.get("growing", False)
        if "past" in step:  # what a trim leaves is up to the sink, so no fixed size can aim at the cap
            size = self.config.get("maxBytes", DEFAULT_CAP) + step["past"] - self.size_of(session)
        return min(size, LARGEST_EVENT_BYTES)

    def _read_stats(self) -> None:
        self.request("flush")
        self.come_to_rest()

    def do_place(self, step: Json) -> None:
        session = step.get("session", "a")
        self.place(session + SUFFIX, self._inherited(session, step), int(step.get("mode", "644"), 8))

    def _inherited(self, session: str, step: Json) -> bytes:
        """What an earlier writer left: `size` bytes in all, or the least that the parts need."""
        marker = {"type": "trace_truncated", "sessionId": session, "reason": "size cap"}
        lines = [encode(self._event(session, step["header"], {"header": True}))] if "header" in step else []
        if step.get("seam"):
            place = self._event(session, 0, {})
            counts = {"droppedEvents": 9, "droppedBytes": 990}  # both are about to gain a digit
            lines.append(encode({**marker, "seq": place["seq"], "ts": place["ts"], **counts}))
        first_event = len(lines)

        # Older writers stamped their marker with the clock and a seq of their own.
        legacy = [encode({**marker, "seq": 10**6, "ts": 2 * FIRST_TS})] * len(step.get("legacy", []))
        scars = [encode(self._event(session, 0, {}))[:SCAR_BYTES] + b"\n" for _ in step.get("scars", [])]
        size, torn = step.get("bytes", EVENT_BYTES), step.get("torn", 0)
        torn_size = torn if torn >= 0 else size + torn
        room = step["size"] - sum(map(len, lines + legacy + scars)) - torn_size
        if room >= SMALLEST_EVENT_BYTES:
            size = max(size, SMALLEST_EVENT_BYTES, room // MOST_PLACED_EVENTS)
            count = max(1, room // size)
            sizes = [room - (count - 1) * size] + [size] * (count - 1)
            lines += [encode(self._event(session, each, step | {"header": False})) for each in sizes]
        positions = step.get("legacy", []) + step.get("scars", [])
        for lines_after, line in sorted(zip(positions, legacy + scars, strict=True)):
            lines.insert(max(first_event, len(lines) - lines_after), line)
        if torn:
            lines.append(
                encode(self._event(session, torn + 20 if torn > 0 else size, step | {"header": False}))[:torn]
            )
        return b"".join(lines)
