"""A lane for each writer or thread, under the plot of sizes: when it ran, was paused, or waited."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from tailproof.report.text import printable
from tailproof.spec.history import Call, Died, Held, Killed, Record, Reply, Request, Waiting

State = Literal["at work", "paused", "waiting", "idle"]

MOST_CALLS_SHOWN = 500  # in a lane, which is about as many pixels wide

# The calls that a lane shows. The list of steps has the others too.
SYMBOLS = {
    "write": "●",
    "rename": "▼",
    "unlink": "▽",
    "truncate": "▽",
    "lock": "[",
    "unlock": "]",
    "kill": "✕",
}


@dataclass(frozen=True)
class Lane:
    name: str
    spans: list[tuple[float, float, State]]  # left, right
    calls: list[tuple[float, str, str]]  # x, symbol, title


class Lanes:
    """Times are the ticks of a timeline."""

    def __init__(self, name_of: Callable[[int], str]) -> None:
        self.name_of = name_of
        self.states: defaultdict[int, list[tuple[int, State]]] = defaultdict(list)  # by writer
        self.calls: defaultdict[int, list[tuple[int, str, str]]] = defaultdict(list)  # tick, kind, name

    def see(self, record: Record, tick: int) -> None:
        match record:
            case Request():
                self._enter(record.actor, tick, "at work")
            case Reply():
                self._enter(record.actor, tick, "idle")
            case Held():
                self._enter(record.call.actor, tick, "paused")
            case Waiting():
                self._enter(record.actor, tick, "waiting")
            case Killed() | Died():
                self._enter(record.actor, tick, "idle")
                self.calls[record.actor].append((tick, "kill", ""))
            case Call():
                states = self.states[record.actor]
                if record.actor < 0:  # a background thread has no requests, so its lane shows only its pauses
                    self._enter(record.actor, tick, "idle")
                elif states and states[-1][1] != "idle":  # or it is the work of a background thread
                    self._enter(record.actor, tick, "at work")
                if record.kind in SYMBOLS and not record.errno:
                    self.calls[record.actor].append((tick, record.kind, record.name or "(unlinked)"))

    def _enter(self, writer: int, tick: int, state: State) -> None:
        states = self.states[writer]
        if not states or states[-1][1] != state:
            states.append((tick, state))

    def laid_out(self, x: Callable[[int], float], end: int) -> list[Lane]:
        """Up to the tick `end`. `x` is the plot's scale."""
        return [
            Lane(
                self.name_of(writer),
                [
                    (x(start), x(min(stop, end)), state)
                    for (start, state), (stop, _) in pairwise([*states, (end, "idle")])
                    if state != "idle" and start < min(stop, end)
                ],
                [
                    (x(tick), SYMBOLS[kind], printable(f"{kind} {name}"))
                    for tick, kind, name in self.calls[writer][-MOST_CALLS_SHOWN:]
                    if tick <= end
                ],
            )
            for writer, states in sorted(self.states.items())
        ]
