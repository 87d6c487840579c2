"""Everything that belongs to one profile, in one object."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from tailproof.audit.findings import Audit
from tailproof.engine.fault_sweep import FaultSweep
from tailproof.engine.run import Run
from tailproof.engine.sweep import Sweep
from tailproof.properties.machine import Machine
from tailproof.spec.history import Json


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

    makes_room_by: Literal["trim", "rotation", "reset"] = "rotation"
    logs: str = "*"  # a glob for the files that do so


LEDGER_HINT = 'a name for reports. Add the feature "ledger" if stats has lostEvents.'
ABSENT_KEY_HINT = "For an absent key, leave your implementation to its own default."


@dataclass(frozen=True, eq=False)
class Profile:
    """A *design* is another form of a profile, which is played for a writer that declares its name."""

    run: type[Run]  # plays the profile's steps, and names its rules
    machine: type[Machine]
    template: Template
    audit: type[Audit] | None = None
    plotted: Plotted = Plotted()
    sweep: type[Sweep] = FaultSweep
    has_files: bool = True
    life_cycles: type[Sweep] | None = None
    designs: "tuple[Profile, ...]" = ()
    design: str | None = None  # if this is one: its declaration, which is also its folder of fixtures
    skipped_hazards: Mapping[str, str] = field(default_factory=dict)  # that cannot be tried on it, and why

    @property
    def name(self) -> str:
        return self.run.profile

    def declared_as(self, declares: Json) -> "Profile":
        return next((each for each in self.designs if declares.get(each.design or "")), self)
