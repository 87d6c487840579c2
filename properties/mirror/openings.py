"""What is costly to play. It comes at most once in a scenario, at its start, and seldom."""

from collections.abc import Callable

from hypothesis import strategies as st

from tailproof.properties.mirror.aiming import Aiming
from tailproof.spec.rules.mirror.terms import BOUND, CAP
from tailproof.spec.steps.common import Close, Flush, Hold, Release, Wait
from tailproof.spec.steps.mirror import EVENT_BYTES, Emit, Place

ROOMY = 100_000  # bytes, for a limit that is to play no part
LARGE_EVENT_BYTES = 2 * 1024 * 1024
MANY_LINES = 2100  # more than a queue of 1,024 or 2,048 places holds
LONG_STALL_MS = 600_000
LONG_STALL_WITHOUT_CLOCK_MS = 1100

Opening = Callable[[Aiming, int], None]  # the number is an offset from the edge that it aims at


def reach_the_default_cap(machine: Aiming, offset: int) -> None:
    machine.begin({BOUND: ROOMY})
    machine.play(Place(size=machine.cap - EVENT_BYTES - offset))
    machine.play(Emit(count=2))


def reach_the_default_bound(machine: Aiming, offset: int) -> None:
    machine.begin({})
    if machine.run.simulation.setting.sees_calls:  # or nothing can be held
        count, rest = divmod(machine.bound + offset - EVENT_BYTES, LARGE_EVENT_BYTES)
        machine.play(Hold(lasting=True))
        machine.play(Emit(before=(LARGE_EVENT_BYTES,) * count + (rest, EVENT_BYTES)))
        machine.play(Release())


def queue_many_lines(machine: Aiming, offset: int) -> None:
    machine.begin({CAP: ROOMY, BOUND: ROOMY})
    machine.play(Hold())
    machine.play(Emit(bytes=0, count=MANY_LINES))
    machine.play(Release())


def stall_for_long(machine: Aiming, offset: int) -> None:
    machine.begin({CAP: ROOMY, BOUND: ROOMY})
    machine.play(Hold(lasting=True))
    machine.play(Emit())
    machine.play(Close() if offset > 0 else Flush())
    has_clock = machine.run.simulation.setting.has_clock
    machine.play(Wait(ms=LONG_STALL_MS if has_clock else LONG_STALL_WITHOUT_CLOCK_MS))
    machine.play(Release())


_OPENINGS = [reach_the_default_cap, stall_for_long] * 2 + [reach_the_default_bound, queue_many_lines]
openings: st.SearchStrategy[Opening | None] = st.sampled_from([*[None] * 55, *_OPENINGS])
