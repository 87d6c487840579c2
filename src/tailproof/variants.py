"""A variant is a profile with the hazards that are added to it. Every scenario is played under one."""

from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files
from pathlib import Path

from tailproof.engine.long_runs import LongRunSweep
from tailproof.engine.real_kills import RealKillSweep
from tailproof.engine.run import PATIENCE, Run
from tailproof.engine.simulation import Simulation
from tailproof.engine.sweep import Sweep
from tailproof.faults.gate import Recorder
from tailproof.hazards import HAZARDS
from tailproof.hazards.hazard import Hazard
from tailproof.profiles import PROFILES
from tailproof.profiles.profile import Profile
from tailproof.properties.machine import Machine
from tailproof.properties.writing import WritingMachine
from tailproof.spec.book import MEETINGS
from tailproof.spec.scenario import Scenario, load_fixture

# The keys of the sweeps that a variant with no hazard has beside its sweep of faults.
LIVES: tuple[str | None, ...] = ("lifeCycles", "longRuns", "realKills")


@dataclass(frozen=True, eq=False)
class Variant:
    profile: Profile
    hazards: tuple[Hazard, ...] = ()

    def for_writer(self, simulation: Simulation) -> "Variant":
        """The same, in the design of its profile that the writer declares."""
        design = self.profile.declared_as(simulation.hello.declares)
        return self if design is self.profile else _in_design(design, self.hazards)

    @property
    def hazard_names(self) -> tuple[str, ...]:
        return tuple(hazard.name for hazard in self.hazards)

    @property
    def label(self) -> str | None:
        """Such as `peers` or `peers+power`, and None for the plain profile."""
        return "+".join(self.hazard_names) or None

    @property
    def run(self) -> type[Run]:
        return self.profile.run

    @property
    def sweep(self) -> type[Sweep] | None:
        """The main sweep. A pair of hazards has none, only fixed scenarios and the random search."""
        if len(self.hazards) > 1:
            return None
        return self.hazards[0].sweep if self.hazards else self.profile.sweep

    @property
    def sweeps(self) -> dict[str | None, type[Sweep]]:
        """All the variant's sweeps, by their keys in `Tally.sweeps`. The main sweep's key is `label`."""
        sweeps: dict[str | None, type[Sweep] | None] = {self.label: self.sweep}
        if not self.hazards and self.profile.has_files:
            lives = self.profile.life_cycles, LongRunSweep, RealKillSweep
            sweeps = dict(zip(LIVES, lives, strict=True)) | sweeps
        return {key: sweep for key, sweep in sweeps.items() if sweep}

    @cached_property
    def machine(self) -> type[Machine]:
        """Hypothesis finds a machine's rules on its class, so the hazards' rules are mixed into one."""
        if not self.hazards:
            return self.profile.machine
        keep = all(hazard.keeps_profile_machine for hazard in self.hazards)
        bases = *(hazard.machine for hazard in self.hazards), self.profile.machine if keep else WritingMachine
        return type(f"Machine[{self.profile.name}+{self.label}]", bases, {"profile": self.profile.name})

    def fixture_paths(self, folder: str = "") -> list[Path]:
        """The fixed scenarios or, given a sweep's `folder`, the scenarios that the sweep starts from.

        A design has its own, and then those of its profile.
        """
        home = Path(str(files("tailproof")), "fixtures", self.label or "")
        owners = filter(None, [self.profile.design, self.profile.name])
        return [path for owner in owners for path in sorted((home / owner / folder).glob("*.json"))]

    def fixtures_for(self, simulation: Simulation, folder: str = "") -> dict[str, Scenario]:
        """The scenarios of `fixture_paths` by name, each adapted to the writer's limits."""
        written = {path.stem: load_fixture(path) for path in self.fixture_paths(folder)}
        for hazard in self.hazards:
            adapted = {name: hazard.adapt(simulation.setting, each) for name, each in written.items()}
            written = {name: each for name, each in adapted.items() if each}
        if not simulation.setting.has_clock:
            written = {name: each for name, each in written.items() if not each.needs_clock()}
        return self.run.scenarios_for(simulation, written, self.hazard_names, folder)


_in_design = cache(Variant)  # so that each is one object, and builds its machine once


def variants_of(profile: str) -> list[Variant]:
    """The profile alone, then with each hazard that applies, then with each pair that may be combined."""
    return [
        Variant(PROFILES[profile], tuple(HAZARDS[name] for name in names))
        for names in [(), *((name,) for name in HAZARDS), *MEETINGS]
        if all(profile in HAZARDS[name].observers for name in names)
    ]


VARIANTS = {(profile, each.label): each for profile in PROFILES for each in variants_of(profile)}


def variant_of(scenario: Scenario) -> Variant:
    return VARIANTS[scenario.profile, "+".join(scenario.hazards()) or None]


def fixture_paths(profile: str, folder: str = "") -> list[Path]:
    return VARIANTS[profile, None].fixture_paths(folder)


def fixtures(profile: str, folder: str = "") -> list[Scenario]:
    return [load_fixture(path) for path in fixture_paths(profile, folder)]


def play(
    simulation: Simulation,
    scenario: Scenario,
    *,
    patience: float = PATIENCE,
    listener: Recorder | None = None,
    fast: bool = False,
) -> Run:
    """Run a scenario to its end. The verdicts are in the result's `judge`, and `Run` explains the options."""
    variant = variant_of(scenario).for_writer(simulation)
    run = variant.run(
        simulation, scenario.config, variant.hazards, patience=patience, listener=listener, fast=fast
    )
    with run:
        for step in scenario.typed_steps():
            run.play(step)
        run.finish()
    return run
