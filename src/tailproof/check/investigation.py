"""From a failure seen once to a short scenario that shows it again, and to the rule that is its cause."""

import time
from dataclasses import replace

from tailproof.check.patience import Patience
from tailproof.check.result import Finding
from tailproof.engine.run import Run
from tailproof.engine.shrink import OutOfTime, shrink
from tailproof.engine.target import Target
from tailproof.profiles import play, run_class
from tailproof.spec.book import all_rules
from tailproof.spec.rules.checks import Failure
from tailproof.spec.scenario import Scenario
from tailproof.spec.steps.common import Fault, Release, Restart
from tailproof.spec.steps.step import Step

DEFAULTS = "common.defaults"
REPLAYS = 3  # a race need not show every time


def investigate(
    target: Target, scenario: Scenario, failure: Failure, allowance: float, patience: Patience | None = None
) -> Finding | None:
    """Shrink for at most `allowance` seconds. None if a slow machine is the likely cause."""
    patience = patience or Patience()
    rule, deadline = failure.rule, time.monotonic() + allowance
    seen = scenario.with_steps(scenario.steps[: failure.step + 1])
    brief, full = patience.for_shrinking(rule), patience.full

    def fails(candidate: Scenario) -> int | None:
        if time.monotonic() >= deadline:
            raise OutOfTime
        again = play(target, candidate, patience=brief, warm=True).judge.failures.get(rule)
        return again.step if again and not cause_without_hazard(target, candidate, again, brief) else None

    def replay(candidate: Scenario) -> Failure | None:
        """As the user will: in a new process, which no earlier scenario has affected."""
        target.kill()
        return play(target, candidate, patience=full).judge.failures.get(rule)

    if seen.steps and seen.typed_steps()[-1].takes_seconds:
        # Such a step seldom needs the others. Then one play both shrinks the scenario and confirms it.
        alone = seen.with_steps(seen.steps[-1:])
        if (again := replay(alone)) and not cause_without_hazard(target, alone, again, full):
            return Finding(again, alone, 0)
    if failure.timing and not play(target, seen, patience=brief).judge.failures.get(rule):
        return None
    plays = run_class(scenario.profile)
    shrunk = shrink(seen, fails, plays.fit_config(target, plays.plain_config))
    for candidate in [shrunk] if shrunk == scenario else [shrunk, scenario]:
        for _ in range(1 if failure.timing else REPLAYS):
            if again := replay(candidate):
                return Finding(again, candidate, 0)
    return None if failure.timing else Finding(failure, scenario, 0, recurs=False)


def cause_without_hazard(
    target: Target, scenario: Scenario, failure: Failure, patience: float
) -> tuple[Run, Failure] | None:
    """A hazard's rule is charged only with what the hazard alone shows."""
    if not (failure.unless and all_rules()[failure.rule].hazard):
        return None
    run = play(target, scenario.without_hazard(), patience=patience)
    cause = run.judge.failures.get(failure.unless)
    return (run, cause) if cause else None


def play_unfaulted(target: Target, scenario: Scenario, patience: float) -> Run:
    """Play the scenario with its faults taken out and its kills made restarts."""
    steps = [plain.as_json() for plain in map(_without_fault, scenario.typed_steps()) if plain]
    return play(target, scenario.with_steps(steps), patience=patience)


def _without_fault(step: Step) -> Step | None:
    if isinstance(step, Release):
        return replace(step, errno=None, keep=None)
    if step.ends_process and not isinstance(step, Fault):
        return Restart()
    return None if step.is_fault else step


def cause_beside_the_default(
    target: Target, scenario: Scenario, patience: float
) -> tuple[Run, Failure] | None:
    """A writer that misses any cap by a byte misses its default too. Spelling the default out tells."""
    defaults = run_class(scenario.profile).defaults
    steps = [
        replace(step, config=defaults | step.config)
        if isinstance(step, Restart) and step.config is not None
        else step
        for step in scenario.typed_steps()
    ]
    control = Scenario(scenario.profile, defaults | scenario.config, [step.as_json() for step in steps])
    own = play(target, scenario, patience=patience).judge.failures.keys() | {DEFAULTS}
    run = play(target, control, patience=patience)
    return next(((run, failure) for rule, failure in run.judge.failures.items() if rule not in own), None)
