"""The steps of the `sink` profile. `scenarios.md` says what each field does."""

from dataclasses import dataclass

from tailproof.spec.steps.step import Step

EVENT_BYTES = 100
SMALLEST_EVENT_BYTES = 90  # an upper bound: a smaller size is rounded up to what the fields need

# Each stays inside the scratch directory, even in the hands of a sink that checks nothing.
UNSAFE_SESSIONS = {
    "parent": "../escape",
    "detour": "x/../../escape",
    "absolute": "{root}/escape",
    "nested": "x/escape",
    "dots": "..",
    "long": "x" * 300,
}


@dataclass(frozen=True, kw_only=True)
class Emit(Step):
    do = "emit"
    session: str = "a"
    unsafe: str | None = None  # a key of UNSAFE_SESSIONS, in place of `session`
    bytes: int = EVENT_BYTES
    count: int = 1
    growing: bool = False
    past: int | None = None
    header: bool = False
    text: str = "ascii"
    tied: bool = False
    like: str | None = None


@dataclass(frozen=True, kw_only=True)
class Place(Step):
    do = "place"
    session: str = "a"
    size: int
    bytes: int = EVENT_BYTES
    header: int | None = None
    seam: bool = False
    legacy: tuple[int, ...] = ()  # for each legacy marker, how many lines come after it
    scars: tuple[int, ...] = ()  # the same for each fragment that a later writer has ended
    torn: int = 0
    mode: str = "644"
    text: str = "ascii"


STEPS: tuple[type[Step], ...] = (Emit, Place)
