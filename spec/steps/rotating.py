"""The steps of the `rotating` profile. `rotating.md` says what each does."""

from dataclasses import dataclass
from typing import Literal

from tailproof.spec.history import CallKind, Json
from tailproof.spec.steps.step import Step

RECORD_BYTES = 90
NEW_SESSION = "{new}"  # stands for another new id each time
MOST_BYTES = 1024 * 1024  # of a record, and of a cap
MOST_EMITTED_BYTES = 16 * 1024 * 1024  # in one scenario
MOST_LONG_RUN_BYTES = 512 * 1024 * 1024  # with `then`: enough for 300 rotations at the largest cap


@dataclass(frozen=True, kw_only=True)
class Emit(Step):
    do = "emit"
    bytes: int = RECORD_BYTES
    count: int = 1
    before: tuple[int, ...] = ()
    cold: bool = False
    paced: bool = False
    text: Literal["ascii", "multibyte"] = "ascii"
    then: Literal["flush", "restart"] | None = None  # after each record
    gap_ms: int = 0  # that pass before each request
    session: str | tuple[str, ...] = "a"  # for a logger with sessions: the ids that the records get in turn

    @property
    def sessions(self) -> tuple[str, ...]:
        return (self.session,) if isinstance(self.session, str) else self.session

    @property
    def sizes(self) -> list[int]:
        return [*self.before, *[self.bytes] * self.count]


@dataclass(frozen=True, kw_only=True)
class Tear(Step):
    do = "tear"

    @property
    def is_fault(self) -> bool:
        return True

    @property
    def ends_process(self) -> bool:
        return True


@dataclass(frozen=True, kw_only=True)
class Plant(Step):
    do = "plant"

    @property
    def is_fault(self) -> bool:
        return True


@dataclass(frozen=True, kw_only=True)
class FailSession(Step):
    do = "fail-session"
    session: str = "a"
    call: CallKind = "write"
    errno: str = "EIO"

    @property
    def is_fault(self) -> bool:
        return True

    def spelt_out(self) -> Json:
        return {"session": self.session, "call": self.call} | super().spelt_out()


@dataclass(frozen=True, kw_only=True)
class CountDescriptors(Step):
    do = "count-descriptors"


STEPS: tuple[type[Step], ...] = (Emit, Tear, Plant, FailSession, CountDescriptors)
