"""The options of a check: which rules and hazards, and for how long."""

from dataclasses import dataclass
from fnmatch import fnmatchcase

from tailproof.spec.book import all_rules
from tailproof.spec.scenario import Scenario


@dataclass(frozen=True)
class Plan:
    seed: int = 0
    # Seconds of searching; shrinking comes on top. With none, every sweep is finished but for its pairs.
    budget: float | None = None
    rules: tuple[str, ...] = ()  # globs; none selects all
    jobs: int = 1
    shard: tuple[int, int] = (1, 1)  # this shard's number, from 1, and the number of shards
    thorough: bool = False  # finish the sweeps with their pairs, however long it takes
    shrink_seconds: float = 6.0  # for one rule
    known: frozenset[str] = frozenset()  # rules whose failure does not fail the check
    strict: bool = False  # a broken SHOULD fails the check
    saved: tuple[tuple[str, Scenario], ...] = ()  # to play first, each with its name
    hazards: tuple[str, ...] = ()  # or "all", for all that apply to the profile

    def asks_for(self, hazard: str) -> bool:
        return "all" in self.hazards or self.names(hazard)

    def names(self, hazard: str) -> bool:
        """Whether the user has named the hazard, or has selected rules with its prefix."""
        return hazard in self.hazards or any(glob.startswith(f"{hazard}.") for glob in self.rules)

    def selects(self, rule: str) -> bool:
        return not self.rules or any(fnmatchcase(rule, glob) for glob in self.rules)

    def fails_on(self, rule: str) -> bool:
        """Whether the check fails if this rule is broken."""
        counts = self.strict or all_rules()[rule].level == "MUST"
        return counts and self.selects(rule) and rule not in self.known
