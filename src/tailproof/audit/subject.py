"""What discovery hands to an audit."""

from dataclasses import dataclass, field
from pathlib import Path

from tailproof.audit.periods import Gap
from tailproof.audit.reader import Reading


@dataclass(frozen=True)
class Skipped:
    path: Path
    reason: str
    denies_verdict: bool = False  # it is, or may hold, a log that could not be read


@dataclass(frozen=True)
class Subject:
    profile: str
    paths: tuple[Path, ...]  # oldest first
    surplus: tuple[Path, ...] = ()  # numbered files beside a mirror's two
    holes: tuple[tuple[Path, str], ...] = ()  # the file after each missing backup, and what is missing
    unread: tuple[Skipped, ...] = ()  # files of the set that are not in `paths`
    after_unread: frozenset[Path] = frozenset()
    gaps: dict[Path, Gap] = field(default_factory=dict)  # by the file that follows each
    opened: Reading | None = None  # standard input, whose first lines are read already
