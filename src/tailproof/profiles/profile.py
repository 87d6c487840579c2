"""Everything that belongs to one profile, in one object."""

from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Literal

from tailproof.audit.findings import Audit
from tailproof.engine.run import Run
from tailproof.engine.sweep import Sweep
from tailproof.engine.target import Target
from tailproof.properties.machine import Machine
from tailproof.spec.history import Json
from tailproof.spec.scenario import Scenario, load_fixture


@dataclass(frozen=True)
class Template:
    """What `tailproof init` puts into an adapter."""

    stats: Json
    hello_hint: str
    config_hint: tuple[str, ...]
    declares: Json | None = None


@dataclass(frozen=True)
class Plotted:
    """What the HTML report needs to plot a profile's files."""

    cap_key: str = "maxBytes"  # of the config
    makes_room_by: Literal["trim", "rotation", "reset"] = "rotation"
    logs: str = "*"  # a glob for the files that do so


LEDGER_HINT = 'a name for reports. Add the feature "ledger" if stats has lostEvents.'
ABSENT_KEY_HINT = "For an absent key, leave your implementation to its own default."


@dataclass(frozen=True)
class Profile:
    run: type[Run]  # plays the profile's steps, and names its rules
    machine: type[Machine]
    template: Template
    audit: type[Audit] | None = None
    plotted: Plotted = Plotted()
    sweep: type[Sweep] = Sweep
    hazard: str | None = None  # in a variant
    in_process: bool = True  # the simulated injector can serve
    needs_calls: bool = False  # the portable injector cannot

    @property
    def name(self) -> str:
        return self.run.profile

    def fixtures_for(self, target: Target, folder: str = "") -> dict[str, Scenario]:
        """By name, and fitted to the target."""
        return {path.stem: self.run.fit(target, load_fixture(path)) for path in self.fixture_paths(folder)}

    def fixture_paths(self, folder: str = "") -> list[Path]:
        """The fixed scenarios or, with folder "sweep", the bases of the sweep."""
        return sorted(
            Path(str(files("tailproof")), "fixtures", self.hazard or "", self.name, folder).glob("*.json")
        )
