"""The steps of the `exporter` profile. `exporter.md` says what each does."""

from dataclasses import dataclass
from typing import Literal, get_args

from tailproof.spec.steps.step import Step

AnswerKind = Literal[
    "status", "slow", "partial", "warning", "hang-up", "cut", "garbage", "stall", "drip", "refuse"
]
KINDS_WITHOUT_STATUS: tuple[AnswerKind, ...] = tuple(
    each for each in get_args(AnswerKind) if each != "status"
)


@dataclass(frozen=True, kw_only=True)
class Emit(Step):
    do = "emit"
    count: int = 1
    late: bool = False


@dataclass(frozen=True, kw_only=True)
class Misbehave(Step):
    do = "collector"
    answer: AnswerKind
    status: int = 503
    retry_after: int | None = None  # seconds
    as_date: bool = False
    after: int = 0
    times: int | None = None

    @property
    def is_fault(self) -> bool:
        return True

    def spelt_out(self) -> dict[str, object]:
        status = {"answer": self.answer, "status": self.status} if self.answer == "status" else {}
        return status | super().spelt_out()


STEPS: tuple[type[Step], ...] = (Emit, Misbehave)
