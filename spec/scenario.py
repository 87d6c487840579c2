"""Scenarios: a config and steps, as data. `scenarios.md` defines the steps."""

import json
from dataclasses import dataclass
from pathlib import Path

from tailproof.spec.book import HAZARDS, MEETINGS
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

    def hazards(self) -> tuple[str, ...]:
        """Those that it has steps of, in the rule book's order."""
        present = {class_of(self.profile, step).hazard for step in self.steps}
        return tuple(hazard for hazard in HAZARDS if hazard in present)

    def needs_clock(self) -> bool:
        return any(step.needs_clock for step in self.typed_steps())

    def without_hazards(self, *hazards: str) -> "Scenario":
        """With their steps dropped, or replaced by the nearest ordinary ones."""
        parts = (step.without_hazard() if step.hazard in hazards else [step] for step in self.typed_steps())
        return self.with_steps([step.as_json() for part in parts for step in part])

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
    hazards = scenario.hazards()
    if len(hazards) > 1 and hazards not in MEETINGS:
        allowed = " or ".join(" with ".join(pair) for pair in MEETINGS)
        raise NoVerdict(
            f"{path} has steps of the hazards {' and '.join(hazards)}; a scenario may have one, or {allowed}"
        )
    for hazard in hazards:
        if scenario.profile not in HAZARDS[hazard]:
            raise NoVerdict(
                f"{path} has steps of the hazard {hazard}, which a {scenario.profile} does not have"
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
