"""The steps of the `mirror` profile: turning sizes and shapes into events and files."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import ClassVar

from tailproof.engine.run import Run
from tailproof.spec.errors import ScenarioTooLarge
from tailproof.spec.history import TAIL_BYTES, Json, Role
from tailproof.spec.lines import encode, padded
from tailproof.spec.rules.mirror import RULES
from tailproof.spec.rules.mirror.terms import CURRENT, DEFAULTS, OLD, Drops, rotation_marker
from tailproof.spec.steps.mirror import EVENT_BYTES, Emit, Place
from tailproof.spec.steps.step import Step

MOST_EMITTED_BYTES = 64 * 1024 * 1024  # in one scenario

# An ordinary event that a careless mirror takes for one of its markers.
DISGUISE = {"kind": "mirrored", "about": "mirror-dropped", "droppedEvents": 7}


class MirrorRun(Run):
    profile = "mirror"
    rules = RULES
    defaults: ClassVar[Json] = DEFAULTS
    cap_key = "maxFileBytes"
    plain_config: ClassVar[Json] = {"maxFileBytes": 1000, "maxQueuedBytes": 10000}

    _events_made = 0
    _bytes_made = 0

    def role_of(self, name: str | None) -> Role | None:
        return "log" if name == CURRENT else "old" if name in (OLD, None) else "other"

    @classmethod
    def sized_config(cls, cap: int, keep: int) -> Json:
        return {"maxFileBytes": cap, "maxQueuedBytes": 100_000}

    def sized_emit(self, size: int, count: int, text: str) -> Emit:
        return Emit(bytes=size, count=count, text=text)

    def room(self) -> int:
        current = self.disk.files.get(CURRENT)
        return int((DEFAULTS | self.config)[self.cap_key]) - (current.size if current else 0)

    def event_makers(self, emit: Step) -> Iterator[Callable[[], object]]:
        assert isinstance(emit, Emit)
        return (partial(self._event, size, emit) for size in self._sizes_of(emit))

    def perform(self, step: Step) -> None:
        match step:
            case Emit():
                self._emit(step)
            case Place():
                self._place(step)
            case _:
                super().perform(step)

    def _sizes_of(self, step: Emit) -> list[int]:
        self._bytes_made += sum(step.sizes)
        if self._bytes_made > MOST_EMITTED_BYTES:
            raise ScenarioTooLarge(f"a scenario may emit {MOST_EMITTED_BYTES:,} bytes at most")
        return step.sizes

    def _emit(self, step: Emit) -> None:
        sizes = self._sizes_of(step)
        if step.cold:
            with self.starting_up():
                self._hand_in(sizes, step)
            return
        if not (step.late and self.instance == "closed"):
            self.ensure_open()
        if step.late:
            self.shut()
        for burst in [[size] for size in sizes] if step.paced else [sizes]:
            self._hand_in(burst, step)
            if step.paced:
                self.settle()
        self._rest_due |= step.late  # a closed instance takes no flush

    def _hand_in(self, sizes: list[int], step: Emit) -> None:
        self.drain()  # first, as a kill in it must not use up numbers: the rules find an event by its `n`
        self.request("emit", {"events": [self._event(size, step) for size in sizes]})

    def _event(self, size: int, step: Emit) -> Json:
        self._events_made += 1
        event = {"n": self._events_made, **(DISGUISE if step.like else {})}
        return padded(event, size, step.text)

    def _place(self, step: Place) -> None:
        """What an earlier instance left. A large file is sparse up to its last lines."""
        size, torn = step.size, min(step.torn, step.size)
        tail = encode(padded({"earlier": True}, torn + 20))[:torn]
        head = encode(rotation_marker(990, 9, Drops(9, 990))) if step.marker else b""
        hole = max(0, size - TAIL_BYTES) if size > 16 * TAIL_BYTES else 0
        room = size - hole - len(head) - len(tail)
        count = max(1, min(room // EVENT_BYTES, 200))
        sizes = [room // count + room % count] + [room // count] * (count - 1) if room > 0 else []
        lines = [encode(padded({"was": n}, each, step.text)) for n, each in enumerate(sizes)]
        self.place(OLD if step.file == "old" else CURRENT, b"".join([head, *lines, tail]), hole=hole)
