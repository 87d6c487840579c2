"""The steps of the hazard `clock`. `clock.md` says what each does."""

from dataclasses import dataclass

from tailproof.spec.steps.common import Begin, Wait
from tailproof.spec.steps.step import Step

ORDINARY_DATE = "2031-05-10"


@dataclass(frozen=True, kw_only=True)
class BeginNear(Begin):
    """Begins the scenario near an edge of the calendar."""

    do = "begin-near"
    hazard = "clock"

    def without_hazard(self) -> list[Step]:
        """The same time of an ordinary day, in UTC."""
        return [Begin(at=f"{ORDINARY_DATE}T{self.at[11:19]}+00:00", zone="UTC")]


@dataclass(frozen=True, kw_only=True)
class SetClock(Step):
    do = "set-clock"
    hazard = "clock"
    by_ms: int

    def without_hazard(self) -> list[Step]:
        return [Wait(ms=self.by_ms)] if self.by_ms > 0 else []


STEPS: tuple[type[Step], ...] = (BeginNear, SetClock)
