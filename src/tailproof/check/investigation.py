"""From a failure seen once to a short scenario that shows it again."""

import time
from dataclasses import replace

from tailproof.check.result import Finding
from tailproof.engine.run import PATIENCE
from tailproof.engine.shrink import OutOfTime, shrink
from tailproof.engine.target import Target
from tailproof.profiles import play, run_class
from tailproof.spec.rules.checks import Failure
from tailproof.spec.scenario import Scenario

HASTY_PATIENCE = PATIENCE / 5  # while shrinking a hang, where most candidates wait it out
FULL_PATIENCE = PATIENCE * 3  # before a hang is reported, and in a replay
REPLAYS = 3  # a race need not show every time


def investigate(target: Target, scenario: Scenario, failure: Failure, allowance: float) -> Finding | None:
    """Shrink for at most `allowance` seconds. None if a slow machine is the likely cause."""
    rule, deadline = failure.rule, time.monotonic() + allowance
    seen = scenario.with_steps(scenario.steps[: failure.step + 1])
    patience = HASTY_PATIENCE if rule == "common.no-hang" else PATIENCE / 2

    def fails(candidate: Scenario) -> int | None:
        if time.monotonic() > deadline:
            raise OutOfTime
        again = play(target, candidate, patience=patience).judge.failures.get(rule)
        return again.step if again else None

    def replay(candidate: Scenario) -> Failure | None:
        """As the user will: in a new process, which no earlier scenario has affected."""
        target.kill()
        return play(target, candidate, patience=FULL_PATIENCE).judge.failures.get(rule)

    if failure.timing and not play(target, seen, patience=patience).judge.failures.get(rule):
        return None
    shrunk = shrink(seen, fails, run_class(scenario.profile).plain_config)
    for candidate in [shrunk] if shrunk == scenario else [shrunk, scenario]:
        for _ in range(1 if failure.timing else REPLAYS):
            if again := replay(candidate):
                return Finding(again, candidate, 0)
    return None if failure.timing else Finding(failure, scenario, 0, recurs=False)


def fails_unfaulted(target: Target, scenario: Scenario, rule: str | None) -> bool:
    """Whether the scenario breaks the rule even with its faults taken out and its kills made restarts."""
    steps = [
        {"do": "restart"} if step["do"] in ("kill", "tear") else step
        for step in scenario.steps
        if step["do"] not in ("fault", "read-only")
    ]
    return rule in play(target, scenario.with_steps(steps)).judge.failures


def is_about_the_default(target: Target, scenario: Scenario) -> bool:
    """A writer that misses any cap by a byte misses its default too. Spelling the default out tells."""
    defaults = run_class(scenario.profile).defaults
    steps = [
        {**step, "config": defaults | step["config"]} if "config" in step else step for step in scenario.steps
    ]
    control = replace(scenario, config=defaults | scenario.config, steps=steps)
    own = play(target, scenario).judge.failures.keys() - {"common.defaults"}
    return play(target, control).judge.failures.keys() <= own
