"""The steps of the hazard `outside`. `outside.md` says what each does."""

from dataclasses import dataclass, fields
from typing import Literal

from tailproof.spec.history import CallKind, Json
from tailproof.spec.steps.step import Step

# The parts of a change before which the outsider can pause.
Phase = Literal["create", "truncate", "signal", "compress", "unlink"]


@dataclass(frozen=True, kw_only=True)
class Stanza:
    """What logrotate is to do with a log. Most fields are its directives of the same name."""

    rotate: int = 0
    create: bool = False
    permissions: str | None = None  # in octal: the first argument of `create`
    copy: bool = False
    copytruncate: bool = False
    renamecopy: bool = False
    compress: bool = False
    delaycompress: bool = False
    notifempty: bool = False
    olddir: Literal["old", "../old"] | None = None
    dateformat: str | None = None  # given only with `dateext`
    start: int = 1
    extension: str = ""
    addextension: str = ""
    script: Literal["postrotate", "lastaction"] | None = None  # the one that sends the signal

    def as_json(self) -> Json:
        values = ((field, getattr(self, field.name)) for field in fields(self))
        return {field.name: value for field, value in values if value != field.default}


@dataclass(frozen=True, kw_only=True)
class OutsiderTurn(Step):
    """The outsider acts at once or, given `before`, just before the logger's `nth` such call from now."""

    hazard = "outside"
    before: CallKind | None = None
    nth: int = 1
    pause_before: Phase | None = None


@dataclass(frozen=True, kw_only=True)
class Tamper(OutsiderTurn):
    """The outsider begins a change to the logger's files."""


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
class RemoveDir(Tamper):
    do = "remove-dir"


@dataclass(frozen=True, kw_only=True)
class Logrotate(Tamper):
    do = "logrotate"
    stanza: Json  # the fields of a `Stanza`, as one value so that shrinking leaves them as they are
    late: bool = False  # its signal is left to a later `reopen` step

    def spelt_out(self) -> Json:
        return self.stanza | {key: value for key, value in super().spelt_out().items() if key != "stanza"}


@dataclass(frozen=True, kw_only=True)
class FinishChange(OutsiderTurn):
    do = "finish-change"


@dataclass(frozen=True, kw_only=True)
class Reopen(Step):
    do = "reopen"
    hazard = "outside"


STEPS: tuple[type[Step], ...] = (
    RemoveLog,
    MoveLog,
    TruncateLog,
    RemoveBackup,
    RemoveDir,
    Logrotate,
    FinishChange,
    Reopen,
)
