"""The steps of the hazard `power`. `power.md` says what each does."""

from dataclasses import dataclass
from typing import Literal

from tailproof.spec.history import Json
from tailproof.spec.steps.common import Fault, Kill
from tailproof.spec.steps.step import Step

Fate = Literal["gone", "nuls", "cut", "whole"]  # of a file's unsynced data


@dataclass(frozen=True, kw_only=True)
class WriteBack(Step):
    do = "write-back"
    hazard = "power"


@dataclass(frozen=True, kw_only=True)
class LosePower(Step):
    do = "lose-power"
    hazard = "power"
    after: int = 0
    undo: int = 0
    unsynced: Fate = "gone"
    keep: int | None = None
    only: int | None = None

    @property
    def ends_process(self) -> bool:
        return True

    def without_hazard(self) -> list[Step]:
        return [Fault(effect="kill-after", nth=self.after) if self.after else Kill()]

    def spelt_out(self) -> Json:
        return super().spelt_out() | {"unsynced": self.unsynced}


STEPS: tuple[type[Step], ...] = (WriteBack, LosePower)
