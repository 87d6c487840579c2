"""Lists which thread made which call, for the report of a failure."""

from collections import deque
from dataclasses import dataclass, field

from tailproof.spec.history import Call, Held, Reply, Request, Stepped, Waiting, thread_name
from tailproof.spec.listener import Listener
from tailproof.spec.steps.threads import Burst

MOST_LINES = 24
MOST_IN_A_LINE = 16
LINES_BEFORE = 3  # the first pause or burst


@dataclass
class _Line:
    """What one thread did within one request, while no other did anything."""

    thread: int
    entries: deque[str] = field(default_factory=lambda: deque(maxlen=MOST_IN_A_LINE))
    count: int = 0

    def __str__(self) -> str:
        left_out = ["..."] * (self.count > len(self.entries))
        return f"{thread_name(self.thread)}: {', '.join([*left_out, *self.entries])}"


class CallList(Listener):
    """It keeps the latest lines, from just before the first pause or burst."""

    def __init__(self) -> None:
        self._lines: deque[_Line] = deque(maxlen=MOST_LINES + 1)
        self._threads_have_met = False

    def lines(self) -> tuple[str, ...]:
        lines = list(map(str, self._lines))
        return tuple(["...", *lines[1:]] if len(lines) > MOST_LINES else lines)

    def _add(self, thread: int, entry: str) -> None:
        if not self._lines or self._lines[-1].thread != thread:
            self._lines.append(_Line(thread))
        self._lines[-1].entries.append(entry)
        self._lines[-1].count += 1

    def _meet(self) -> None:
        while not self._threads_have_met and len(self._lines) > LINES_BEFORE:
            self._lines.popleft()
        self._threads_have_met = True

    def on_stepped(self, record: Stepped) -> None:
        if isinstance(record.step, Burst):
            self._meet()

    def on_request(self, request: Request) -> None:
        if request.op != "stats":
            self._lines.append(_Line(request.actor))
            self._add(request.actor, f"{request.op}() begins")

    def on_reply(self, reply: Reply) -> None:
        if reply.op != "stats":
            self._add(reply.actor, f"{reply.op}() {'throws' if 'threw' in reply.body else 'returns'}")

    def on_call(self, call: Call) -> None:
        self._add(call.actor, call.what + (f" ({call.error})" if call.errno else ""))

    def on_held(self, record: Held) -> None:
        self._add(record.call.actor, f"PAUSED before {record.call.what}")
        self._meet()

    def on_waiting(self, record: Waiting) -> None:
        self._add(record.actor, "waits")
