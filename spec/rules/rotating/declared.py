"""What a logger promises in `hello`. `rotating.md` gives the meaning of each value."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Literal, Self

from tailproof.spec.errors import NoVerdict
from tailproof.spec.history import Json
from tailproof.spec.rules.rotating.markers import MarkerFormat
from tailproof.spec.rules.rotating.periods import Period

TIMER_SECONDS = 120  # under the virtual clock, where they cost nothing
REAL_TIMER_SECONDS = 0.05  # without it, beyond what a logger declares

Activity = Literal["write", "rotate"]
Policy = Literal["drop", "grow", "block", "stop"]


@dataclass(frozen=True)
class Caps:
    """The caps that a logger can be given."""

    smallest: int = 1
    unit: int = 1

    def nearest(self, cap: int) -> int:
        """The first of them from `cap` up."""
        return -(-max(cap, self.smallest) // self.unit) * self.unit


@dataclass(frozen=True)
class Declared:
    files: tuple[str, ...]
    cap: Literal["hard", "one-record", "one-write", "none"]
    oversize: Literal["whole", "dropped", "split"]
    on_fault: Mapping[Activity, Policy]
    retention: Literal["directory", "instance", "age", "none"]
    settle_seconds: float
    trims: bool = False
    marker: MarkerFormat | None = None
    total: Literal["all", "backups"] | None = None
    slack_bytes: int = 0
    slack_files: int = 0
    caps: Caps = Caps()
    period: Period | None = None
    neighbours: tuple[str, ...] = ()  # globs for the files of other logs
    sessions: bool = False
    stops_when_full: bool = False

    @property
    def has_one_file(self) -> bool:
        return self.trims and not self.sessions

    @property
    def cuts_sessions(self) -> bool:
        """Whether a session at its cap makes room, by a cut or in a further file."""
        return self.sessions and not self.stops_when_full and self.cap != "none"

    @property
    def counts_files(self) -> bool:
        """Whether `keep` limits the number of its files."""
        return not self.total and self.retention in ("directory", "instance")

    def timer_seconds(self, has_clock: bool) -> float:
        """How long its timers get to tidy the directory, or to recover from a fault."""
        return TIMER_SECONDS if has_clock else self.settle_seconds + REAL_TIMER_SECONDS

    @property
    def is_timed(self) -> bool:
        """Whether it rotates or prunes by time."""
        return bool(self.period) or self.retention == "age"

    @property
    def period_or_day(self) -> Period:
        """The scale of time on which it is tried."""
        return self.period or Period("day")

    @property
    def rotates_itself(self) -> bool:
        return self.cap != "none" or self.retention != "none" or self.period is not None

    def with_age(self, config: Json) -> Json:
        """The config with `maxAgeMs` if this logger keeps its files by age, and otherwise without it."""
        if self.retention != "age":
            return {key: value for key, value in config.items() if key != "maxAgeMs"}
        seconds = config["keep"] * self.period_or_day.seconds
        return config | {"maxAgeMs": config.get("maxAgeMs", seconds * 1000)}

    @classmethod
    def from_json(cls, declares: Json) -> Self:
        marker, slack = declares.get("marker"), declares.get("slack", {})
        has_one_file = declares.get("trims") and not declares.get("sessions")
        _require_consistent_sessions(declares)
        if has_one_file and "total" in declares:
            raise NoVerdict("a logger that declares trims has one file, so it cannot declare a total too")
        if has_one_file and ("period" in declares or declares.get("retention") == "age"):
            raise NoVerdict("a logger that declares trims has one file, so it cannot rotate or prune by time")
        for key, trims in ("cap", declares.get("trims")), ("retention", has_one_file):
            if declares.get(key) == "none" and (trims or "total" in declares):
                raise NoVerdict(f'a logger that declares trims or a total cannot declare "{key}": "none"')
        return cls(
            files=tuple(declares["files"]),
            cap=declares["cap"],
            oversize=declares["oversize"],
            on_fault=declares["onFault"],
            retention=declares.get("retention", "directory"),
            settle_seconds=declares.get("settleMs", 0) / 1000,
            trims=declares.get("trims", False),
            marker=MarkerFormat(marker["pattern"], marker["counts"]) if marker else None,
            total=declares.get("total"),
            slack_bytes=int(slack.get("bytes", 0)),
            slack_files=int(slack.get("files", 0)),
            caps=Caps(int(declares.get("smallestCap", 1)), int(declares.get("capUnit", 1))),
            period=Period.from_json(declares),
            neighbours=tuple(declares.get("neighbours", ())),
            sessions=declares.get("sessions", False),
            stops_when_full="full" in declares,
        )


def _require_consistent_sessions(declares: Json) -> None:
    if "full" in declares and not declares.get("sessions"):
        raise NoVerdict('"full": "stop" is about the file of a session, so it needs "sessions": true')
    if "full" in declares and (declares.get("trims") or declares["cap"] == "none"):
        raise NoVerdict('a logger that declares "full": "stop" needs a cap, and cannot declare trims too')
    if declares.get("sessions") and "period" in declares:
        raise NoVerdict("a logger that declares sessions has a file for each, so it cannot declare a period")


def is_log(name: str, globs: Iterable[str]) -> bool:
    hidden = name.rpartition("/")[2].startswith(".")
    return not name.startswith("../") and any(
        fnmatchcase(name, glob.removeprefix("./")) and (not hidden or glob.rpartition("/")[2].startswith("."))
        for glob in globs
    )
