"""The steps of the `mirror` profile: turning sizes and shapes into events and files."""

from typing import ClassVar

from tailproof.engine.run import Run
from tailproof.spec.errors import ScenarioTooLarge
from tailproof.spec.history import TAIL_BYTES, Json, Role
from tailproof.spec.lines import encode, padded
from tailproof.spec.rules.mirror import MirrorJudge
from tailproof.spec.rules.mirror_account import DEFAULTS, Drops, rotation_marker
from tailproof.spec.rules.mirror_files import CURRENT, OLD

EVENT_BYTES = 100
SMALLEST_EVENT_BYTES = 22  # an upper bound: a smaller size is rounded up to what the fields need
MOST_EMITTED_BYTES = 64 * 1024 * 1024  # in one scenario

# An ordinary event that a careless mirror takes for one of its markers.
DISGUISE = {"kind": "mirrored", "about": "mirror-dropped", "droppedEvents": 7}


class MirrorRun(Run):
    profile = "mirror"
    judge_class = MirrorJudge
    defaults: ClassVar[Json] = DEFAULTS
    plain_config: ClassVar[Json] = {"maxFileBytes": 1000, "maxQueuedBytes": 10000}

    _events_made = 0
    _bytes_made = 0

    def role_of(self, name: str | None) -> Role | None:
        return "log" if name == CURRENT else "old" if name in (OLD, None) else "other"

    def do_emit(self, step: Json) -> None:
        sizes = step.get("before", []) + [step.get("bytes", EVENT_BYTES)] * step.get("count", 1)
        self._bytes_made += sum(sizes)
        if self._bytes_made > MOST_EMITTED_BYTES:
            raise ScenarioTooLarge(f"a scenario may emit {MOST_EMITTED_BYTES:,} bytes at most")
        if step.get("cold"):
            with self.starting_up():
                self.request("emit", {"events": [self._event(size, step) for size in sizes]})
            return
        late = step.get("late", False)
        if not (late and self.instance == "closed"):
            self.ensure_open()
        if late:
            self.shut()
        for burst in [[size] for size in sizes] if step.get("paced") else [sizes]:
            self.request("emit", {"events": [self._event(size, step) for size in burst]})
            if step.get("paced"):
                self.settle()
        self._rest_due |= late  # a closed instance takes no flush

    def _event(self, size: int, step: Json) -> Json:
        self._events_made += 1
        event = {"n": self._events_made, **(DISGUISE if step.get("like") else {})}
        return padded(event, size, step.get("text", "ascii"))

    def do_place(self, step: Json) -> None:
        """What an earlier instance left. A large file is sparse up to its last lines."""
        size, torn = step["size"], min(step.get("torn", 0), step["size"])
        tail = encode(padded({"earlier": True}, torn + 20))[:torn]
        head = encode(rotation_marker(990, 9, Drops(9, 990))) if step.get("marker") else b""
        hole = max(0, size - TAIL_BYTES) if size > 16 * TAIL_BYTES else 0
        room = size - hole - len(head) - len(tail)
        count = max(1, min(room // EVENT_BYTES, 200))
        sizes = [room // count + room % count] + [room // count] * (count - 1) if room > 0 else []
        lines = [encode(padded({"was": n}, each, step.get("text", "ascii"))) for n, each in enumerate(sizes)]
        self.place(OLD if step.get("file") == "old" else CURRENT, b"".join([head, *lines, tail]), hole=hole)
