"""The registry of profiles, and playing a scenario of any of them."""

from pathlib import Path

from tailproof.engine.run import PATIENCE, Run
from tailproof.engine.target import Target
from tailproof.faults.gate import Recorder
from tailproof.profiles import daemon, hazards, mirror, rotating, sink
from tailproof.profiles.profile import Profile
from tailproof.spec.scenario import Scenario, load_fixture

PROFILES = {each.name: each for each in (sink.PROFILE, mirror.PROFILE, daemon.PROFILE, rotating.PROFILE)}
VARIANTS = {(each.name, each.hazard): each for each in (*PROFILES.values(), *hazards.VARIANTS)}


def profile_of(scenario: Scenario) -> Profile:
    """Its profile or, if it has the steps of a hazard, that variant."""
    return VARIANTS[scenario.profile, next(iter(scenario.hazards()), None)]


def run_class(profile: str) -> type[Run]:
    return PROFILES[profile].run


def fixture_paths(profile: str, folder: str = "") -> list[Path]:
    return PROFILES[profile].fixture_paths(folder)


def fixtures(profile: str, folder: str = "") -> list[Scenario]:
    return [load_fixture(path) for path in fixture_paths(profile, folder)]


def play(
    target: Target,
    scenario: Scenario,
    *,
    patience: float = PATIENCE,
    observer: Recorder | None = None,
    warm: bool = False,
) -> Run:
    """Run a scenario to its end. The verdicts are in the result's `judge`.

    `observer` gets each record. With `warm`, kills may be acted out in a process that lives on.
    """
    with profile_of(scenario).run(
        target, scenario.config, patience=patience, observer=observer, warm=warm
    ) as run:
        for step in scenario.typed_steps():
            run.play(step)
        run.finish()
    return run
