"""The steps of the hazard `outside`. `outside.md` says what each does."""

from dataclasses import dataclass
from typing import Literal

from tailproof.spec.steps.step import Step


@dataclass(frozen=True, kw_only=True)
class Tamper(Step):
    """Someone else changes a log file."""

    hazard = "outside"


@dataclass(frozen=True, kw_only=True)
class RemoveLog(Tamper):
    do = "remove-log"


@dataclass(frozen=True, kw_only=True)
class MoveLog(Tamper):
    do = "move-log"
    create: bool = False


@dataclass(frozen=True, kw_only=True)
class TruncateLog(Tamper):
    do = "truncate-log"


@dataclass(frozen=True, kw_only=True)
class RemoveBackup(Tamper):
    do = "remove-backup"
    which: Literal["oldest", "middle", "newest"] = "oldest"


@dataclass(frozen=True, kw_only=True)
class Reopen(Step):
    do = "reopen"
    hazard = "outside"


STEPS: tuple[type[Step], ...] = (RemoveLog, MoveLog, TruncateLog, RemoveBackup, Reopen)

# What operators do, each as its steps. logrotate signals after a move, and not after a truncation.
INTERVENTIONS: tuple[tuple[Step, ...], ...] = (
    (TruncateLog(),),
    (MoveLog(create=True), Reopen()),
    (MoveLog(), Reopen()),
    (RemoveLog(),),
    (RemoveLog(), Reopen()),
    (RemoveBackup(),),
    (RemoveBackup(which="newest"),),
)
