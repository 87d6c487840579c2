"""What to check, and how hard."""

from dataclasses import dataclass
from fnmatch import fnmatchcase

from tailproof.engine.process import ProcessTarget
from tailproof.engine.simulated import SimulatedTarget
from tailproof.engine.target import Target


@dataclass(frozen=True)
class Subject:
    """An adapter's command or, without one, the profile whose reference is to run in-process."""

    command: tuple[str, ...] = ()
    profile: str = ""
    injector: str = "auto"
    package: str | None = None  # a patched copy of the reference, to run in its place

    def start(self) -> Target:
        if self.command:
            return ProcessTarget(self.command, self.injector)
        return SimulatedTarget(self.profile, self.package)


@dataclass(frozen=True)
class Plan:
    seed: int = 0
    budget: float = 30.0  # seconds of searching; shrinking comes on top
    rules: tuple[str, ...] = ()  # globs; none selects all
    jobs: int = 1
    shard: tuple[int, int] = (1, 1)  # this one, of how many
    thorough: bool = False  # finish the sweep, however long it takes
    shrink_seconds: float = 6.0  # for one rule

    def selects(self, rule: str) -> bool:
        return not self.rules or any(fnmatchcase(rule, glob) for glob in self.rules)
