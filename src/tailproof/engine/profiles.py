"""Finds a profile's parts, which follow one naming scheme."""

from importlib import import_module
from importlib.resources import files
from pathlib import Path

from tailproof.engine.run import PATIENCE, Run
from tailproof.engine.target import Target
from tailproof.faults.gate import Recorder
from tailproof.spec.scenario import Scenario, load


def run_class(profile: str) -> type[Run]:
    module = import_module(f"tailproof.engine.{profile}_run")
    found: type[Run] = getattr(module, f"{profile.capitalize()}Run")
    return found


def fixture_paths(profile: str, folder: str = "") -> list[Path]:
    """The profile's fixed scenarios or, with folder "sweep", the bases of its sweep."""
    return sorted(Path(str(files("tailproof")), "fixtures", profile, folder).glob("*.json"))


def fixtures(profile: str, folder: str = "") -> list[Scenario]:
    return [load(path) for path in fixture_paths(profile, folder)]


def play(
    target: Target, scenario: Scenario, *, patience: float = PATIENCE, observer: Recorder | None = None
) -> Run:
    """Run a scenario to its end. The verdicts are in the result's `judge`."""
    with run_class(scenario.profile)(target, scenario.config, patience=patience, observer=observer) as run:
        for step in scenario.steps:
            run.play(step)
        run.finish()
    return run
