"""Shrinks a scenario for as long as it keeps failing. It knows nothing of any profile."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from tailproof.spec.errors import ScenarioTooLarge
from tailproof.spec.history import Json
from tailproof.spec.scenario import Scenario
from tailproof.spec.validation import validator

# Plays a scenario. Returns the index of the step at which it fails, or None if it does not.
Fails = Callable[[Scenario], int | None]

_COUNTERS = ("count", "nth", "undo")
_LONG_RUN = 48  # events in a merged emit: enough to stand in for the steps that led up to a full file


class OutOfTime(Exception):
    """A `Fails` function raises this to stop shrinking, with the smallest scenario found so far."""


def shrink(scenario: Scenario, fails: Fails, plain_config: Json) -> list[Scenario]:
    """Ever smaller scenarios that failed, beginning with this one. `plain_config` may replace its config."""
    shrinker = _Shrinker(scenario, fails)
    try:
        while True:
            before = shrinker.best
            shrinker.drop_a_hazard()
            shrinker.drop_steps()
            if shrinker.best.config != plain_config and shrinker.best.config:
                shrinker.attempt(replace(shrinker.best, config=plain_config))
            shrinker.merge_steps()
            shrinker.simplify_steps()
            if shrinker.best == before:
                break
    except OutOfTime:
        pass
    return shrinker.failing


class _Shrinker:
    def __init__(self, scenario: Scenario, fails: Fails) -> None:
        self.failing = [scenario]
        self._fails = fails
        self._tried = {scenario.dumps()}

    @property
    def best(self) -> Scenario:
        return self.failing[-1]

    def attempt(self, candidate: Scenario, changed: Json | None = None) -> bool:
        """Keep the candidate, up to its failing step, if it fails. `changed` is a step to validate."""
        text = candidate.dumps()
        if text in self._tried or (changed and not self._is_valid(changed)):
            return False
        self._tried.add(text)
        try:
            step = self._fails(candidate)
        except ScenarioTooLarge:  # merged steps can emit more than a scenario may
            return False
        if step is not None:
            self.failing.append(candidate.with_steps(candidate.steps[: step + 1]))
        return step is not None

    def _is_valid(self, step: Json) -> bool:
        document = {"format": 1, "profile": self.best.profile, "config": self.best.config, "steps": [step]}
        return validator("scenario.json").is_valid(document)

    def _splice(self, start: int, end: int, step: Json | None = None) -> bool:
        steps = self.best.steps
        return self.attempt(
            self.best.with_steps(steps[:start] + ([step] if step else []) + steps[end:]), step
        )

    def drop_a_hazard(self) -> None:
        """Where two hazards meet, one of them may be enough."""
        hazards = self.best.hazards()
        for hazard in hazards if len(hazards) > 1 else ():
            if self.attempt(self.best.without_hazards(hazard)):
                return

    def drop_steps(self) -> None:
        """Try without each half of the steps, then each quarter, and so on."""
        length = len(self.best.steps)
        while length := length // 2 if length > 1 else 0:
            start = 0
            while start < len(self.best.steps):
                if not self._splice(start, start + length):
                    start += length

    def merge_steps(self) -> None:
        """Let one longer emit do the work of two neighbouring steps."""
        index = 0
        while index + 1 < len(self.best.steps):
            pair = self.best.steps[index : index + 2]
            total = sum(step.get("count", 1) for step in pair)
            merged = (
                {**step, "count": count}
                for step in pair
                if step["do"].endswith("emit")
                for count in (total, _LONG_RUN)
            )
            if not any(self._splice(index, index + 2, step) for step in merged):
                index += 1

    def simplify_steps(self) -> None:
        index = 0
        while index < len(self.best.steps):
            step = self.best.steps[index]
            if not any(self._splice(index, index + 1, simpler) for simpler in _simpler(step)):
                index += 1


def _simpler(step: Json) -> Iterator[Json]:
    """The step without one field, with a lower count, or with a shorter list."""
    for key in [key for key in step if key != "do"]:
        yield {name: value for name, value in step.items() if name != key}
    for key, value in step.items():
        if key in _COUNTERS:
            cut = value // 2
            while cut:
                yield {**step, key: value - cut}
                cut //= 2
        elif isinstance(value, list) and len(value) > 1:
            half = len(value) // 2
            yield from ({**step, key: part} for part in (value[:half], value[half:]))
            if len(value) <= 12:
                yield from ({**step, key: value[:i] + value[i + 1 :]} for i in range(len(value)))
