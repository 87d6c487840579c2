"""Scenarios: a config and steps, as data. `scenarios.md` defines the steps."""

import json
from dataclasses import dataclass
from pathlib import Path

from tailproof.spec.book import HAZARDS
from tailproof.spec.errors import NoVerdict
from tailproof.spec.history import Json
from tailproof.spec.steps import class_of, parse_step
from tailproof.spec.steps.step import Step
from tailproof.spec.validation import validate

FORMAT = 1
MAX_FILE_BYTES = 1024 * 1024


@dataclass(frozen=True)
class Scenario:
    profile: str
    config: Json
    steps: list[Json]  # as they are written in a file

    def with_steps(self, steps: list[Json]) -> "Scenario":
        return Scenario(self.profile, self.config, steps)

    def typed_steps(self) -> list[Step]:
        return [parse_step(self.profile, step) for step in self.steps]

    def hazards(self) -> set[str]:
        """A valid scenario has the steps of one at most."""
        return {hazard for step in self.steps if (hazard := class_of(self.profile, step).hazard)}

    def without_hazard(self) -> "Scenario":
        return self.with_steps(
            [each.as_json() for step in self.typed_steps() for each in step.without_hazard()]
        )

    def dumps(self) -> str:
        """JSON with one step a line, so that it reads and diffs well."""
        head = json.dumps({"format": FORMAT, "profile": self.profile, "config": self.config})[:-1]
        steps = ",\n".join("  " + json.dumps(step) for step in self.steps)
        return f'{head}, "steps": [\n{steps}\n]}}\n'


def load(path: Path) -> Scenario:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise NoVerdict(f"{path}: a scenario file may have {MAX_FILE_BYTES:,} bytes at most")
        document = json.loads(data, parse_float=_number, parse_constant=_refuse_constant)
        validate(document, "scenario.json", f"{path} is not a valid scenario")
    except OSError as error:
        raise NoVerdict(f"{path}: {error.strerror}") from None
    except ValueError as error:
        raise NoVerdict(f"{path} is not JSON: {error}") from None
    except RecursionError:
        raise NoVerdict(f"{path} is nested too deeply to be a scenario") from None
    scenario = Scenario(document["profile"], document["config"], document["steps"])
    if len(hazards := sorted(scenario.hazards())) > 1:
        raise NoVerdict(f"{path} has steps of the hazards {' and '.join(hazards)}; a scenario may have one")
    if hazards and scenario.profile not in HAZARDS[hazards[0]]:
        raise NoVerdict(
            f"{path} has steps of the hazard {hazards[0]}, which a {scenario.profile} does not have"
        )
    return scenario


def load_fixture(path: Path) -> Scenario:
    """One that comes with tailproof. A test has validated it, which takes longer than playing it."""
    document = json.loads(path.read_bytes())
    return Scenario(document["profile"], document["config"], document["steps"])


def _number(text: str) -> int | float:
    """JSON Schema takes 100.0 for an integer, so it has to be one."""
    value = float(text)
    return int(value) if value.is_integer() else value


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not a number")
