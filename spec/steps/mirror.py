"""The steps of the `mirror` profile. `mirror.md` says what each does."""

from dataclasses import dataclass
from typing import Literal

from tailproof.spec.history import Json
from tailproof.spec.steps.step import Step

EVENT_BYTES = 100
SMALLEST_EVENT_BYTES = 22  # an upper bound: a smaller size is rounded up to what the fields need


@dataclass(frozen=True, kw_only=True)
class Emit(Step):
    do = "emit"
    bytes: int = EVENT_BYTES
    count: int = 1
    before: tuple[int, ...] = ()
    cold: bool = False
    paced: bool = False
    late: bool = False
    text: str = "ascii"
    like: Literal["marker"] | None = None

    @property
    def sizes(self) -> list[int]:
        return [*self.before, *[self.bytes] * self.count]

    def spelt_out(self) -> Json:
        return {"bytes": self.bytes} | super().spelt_out()


@dataclass(frozen=True, kw_only=True)
class Place(Step):
    do = "place"
    size: int
    file: Literal["log", "old"] = "log"
    marker: bool = False
    torn: int = 0
    text: str = "ascii"


STEPS: tuple[type[Step], ...] = (Emit, Place)
