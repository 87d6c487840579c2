"""The steps of every profile. `scenarios.md` says what each does."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from tailproof.spec.errors import NoVerdict
from tailproof.spec.history import CallKind, Json, Role
from tailproof.spec.steps.step import Step

DEFAULT_ERRNO = "EIO"
LONGEST_REAL_WAIT_SECONDS = 10  # a longer `wait` needs the virtual clock
MOST_WAITED_SECONDS = 50 * 366 * 86400  # in one scenario; many programs cannot count past 292 years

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

    @property
    def needs_clock(self) -> bool:
        return self.ms > LONGEST_REAL_WAIT_SECONDS * 1000


@dataclass(frozen=True, kw_only=True)
class Begin(Step):
    do = "begin"
    at: str = "2031-01-15T10:20:30+00:00"  # far from the edge of any hour or longer period
    zone: str = "UTC"

    @property
    def needs_clock(self) -> bool:
        return True

    @property
    def seconds(self) -> float:
        """Since the epoch. Raises NoVerdict for a date or a zone that does not exist."""
        try:
            ZoneInfo(self.zone)
            return datetime.fromisoformat(self.at).timestamp()
        except (ValueError, OSError, ZoneInfoNotFoundError):
            raise NoVerdict(
                f"a scenario cannot begin at {self.at} in {self.zone}: no such date or zone"
            ) from None


STEPS: tuple[type[Step], ...] = (
    Begin,
    Flush,
    Close,
    Restart,
    Kill,
    Fault,
    ReadOnly,
    Heal,
    Hold,
    Release,
    Wait,
)
