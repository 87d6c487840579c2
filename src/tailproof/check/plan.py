"""What to check, and how hard."""

import os
import tempfile
from dataclasses import dataclass
from fnmatch import fnmatchcase

from tailproof.engine.process import ProcessTarget
from tailproof.engine.simulated import SimulatedTarget
from tailproof.engine.target import Target
from tailproof.loggers import without_launcher
from tailproof.spec.book import all_rules
from tailproof.spec.errors import NoVerdict
from tailproof.spec.scenario import Scenario


@dataclass(frozen=True)
class Subject:
    """An adapter's command or, without one, the profile whose reference is to run in-process."""

    command: tuple[str, ...] = ()
    profile: str = ""
    injector: str = "auto"
    package: str | None = None  # a patched copy of the reference, to run in its place

    def start(self) -> Target:
        if self.command:
            _require_a_temp_directory_in_utf8()
            return ProcessTarget(without_launcher(self.command), self.injector)
        return SimulatedTarget(self.profile, self.package)


def _require_a_temp_directory_in_utf8() -> None:
    """An adapter is told its directory in JSON, which cannot spell other bytes."""
    directory = os.path.realpath(tempfile.gettempdir())
    try:
        directory.encode()
    except UnicodeEncodeError:
        raise NoVerdict(
            f"the name of the temp directory {directory} is not UTF-8. Set TMPDIR to another"
        ) from None


@dataclass(frozen=True)
class Plan:
    seed: int = 0
    budget: float = 30.0  # seconds of searching; shrinking comes on top
    rules: tuple[str, ...] = ()  # globs; none selects all
    jobs: int = 1
    shard: tuple[int, int] = (1, 1)  # this one, of how many
    thorough: bool = False  # finish the sweep, however long it takes
    shrink_seconds: float = 6.0  # for one rule
    known: frozenset[str] = frozenset()  # rules whose failure does not fail the check
    strict: bool = False  # a broken SHOULD fails the check
    saved: tuple[tuple[str, Scenario], ...] = ()  # to play first, each with its name
    hazards: tuple[str, ...] = ()  # or "all", for all that apply to the profile

    def asks_for(self, hazard: str) -> bool:
        """By name, or by selecting rules with its prefix."""
        return bool({hazard, "all"} & set(self.hazards)) or any(
            glob.startswith(f"{hazard}.") for glob in self.rules
        )

    def selects(self, rule: str) -> bool:
        return not self.rules or any(fnmatchcase(rule, glob) for glob in self.rules)

    def fails_on(self, rule: str) -> bool:
        """Whether the check fails if this rule is broken."""
        counts = self.strict or all_rules()[rule].level == "MUST"
        return counts and self.selects(rule) and rule not in self.known
