"""The steps of every profile. `scenarios.md` says what each does."""

from dataclasses import dataclass
from typing import Literal

from tailproof.spec.history import CallKind, Json, Role
from tailproof.spec.steps.step import Step

DEFAULT_ERRNO = "EIO"

Effect = Literal["fail", "short", "kill-before", "kill-after"]


@dataclass(frozen=True, kw_only=True)
class Flush(Step):
    do = "flush"


@dataclass(frozen=True, kw_only=True)
class Close(Step):
    do = "close"


@dataclass(frozen=True, kw_only=True)
class Restart(Step):
    do = "restart"
    config: Json | None = None
    new_process: bool = False


@dataclass(frozen=True, kw_only=True)
class Kill(Step):
    do = "kill"

    @property
    def ends_process(self) -> bool:
        return True


@dataclass(frozen=True, kw_only=True)
class Fault(Step):
    do = "fault"
    call: CallKind | None = None
    file: Role | None = None
    nth: int = 1
    effect: Effect = "fail"
    errno: str | None = None  # None is DEFAULT_ERRNO for a failure, and no error behind a short write
    keep: int | None = None
    lasting: bool = False
    spreads: bool = False

    @property
    def is_fault(self) -> bool:
        return True

    @property
    def ends_process(self) -> bool:
        return self.effect in ("kill-before", "kill-after")

    def spelt_out(self) -> Json:
        call = {"call": "write" if self.effect == "short" else "any"}
        errno = {"errno": self.errno or DEFAULT_ERRNO} if self.effect == "fail" else {}
        return call | super().spelt_out() | errno


@dataclass(frozen=True, kw_only=True)
class ReadOnly(Step):
    do = "read-only"

    @property
    def is_fault(self) -> bool:
        return True


@dataclass(frozen=True, kw_only=True)
class Heal(Step):
    do = "heal"


@dataclass(frozen=True, kw_only=True)
class Hold(Step):
    do = "hold"
    call: CallKind = "write"
    file: Role | None = None
    nth: int = 1
    lasting: bool = False

    def spelt_out(self) -> Json:
        return {"call": self.call} | super().spelt_out()


@dataclass(frozen=True, kw_only=True)
class Release(Step):
    do = "release"
    file: Role | None = None
    errno: str | None = None
    keep: int | None = None

    @property
    def is_fault(self) -> bool:
        return self.errno is not None or self.keep is not None


@dataclass(frozen=True, kw_only=True)
class Wait(Step):
    do = "wait"
    ms: int


STEPS: tuple[type[Step], ...] = (Flush, Close, Restart, Kill, Fault, ReadOnly, Heal, Hold, Release, Wait)
