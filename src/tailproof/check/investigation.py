"""Shrinks and replays a failure, and plays *controls*: the same scenario without one suspected cause."""

import time
from dataclasses import replace

from tailproof.check.patience import Patience
from tailproof.check.result import Finding
from tailproof.engine.run import Run
from tailproof.engine.shrink import OutOfTime, shrink
from tailproof.engine.simulation import Simulation
from tailproof.profiles import PROFILES
from tailproof.spec.book import all_rules
from tailproof.spec.rules.checks import Failure
from tailproof.spec.scenario import Scenario
from tailproof.spec.steps.common import Fault, Release, Restart
from tailproof.spec.steps.step import Step
from tailproof.variants import play

DEFAULTS = "common.defaults"
REPLAYS = 3  # a race need not show every time


def investigate(
    simulation: Simulation,
    scenario: Scenario,
    failure: Failure,
    allowance: float,
    patience: Patience | None = None,
) -> Finding | None:
    """Shrink for at most `allowance` seconds. None if a slow machine is the likely cause."""
    patience = patience or Patience()
    rule, deadline = failure.rule, time.monotonic() + allowance
    seen = scenario.with_steps(scenario.steps[: failure.step + 1])
    brief, full = patience.for_shrinking(rule), patience.full

    def fails(candidate: Scenario) -> int | None:
        if time.monotonic() >= deadline:
            raise OutOfTime
        again = play(simulation, candidate, patience=brief, fast=True).judge.failures.get(rule)
        return again.step if again and not cause_without_hazard(simulation, candidate, again, brief) else None

    def replay(candidate: Scenario) -> Failure | None:
        """As the user will: in a new process, which no earlier scenario has affected."""
        simulation.driver.discard_processes()
        return play(simulation, candidate, patience=full).judge.failures.get(rule)

    if seen.steps and seen.typed_steps()[-1].takes_seconds:
        # Such a step seldom needs the others. Then one play both shrinks the scenario and confirms it.
        alone = seen.with_steps(seen.steps[-1:])
        if (again := replay(alone)) and not cause_without_hazard(simulation, alone, again, full):
            return Finding(again, alone, 0)
    if failure.timing and not play(simulation, seen, patience=brief).judge.failures.get(rule):
        return None
    run_class = PROFILES[scenario.profile].run
    shrunk = shrink(seen, fails, run_class.fit_config(simulation, run_class.plain_config))
    for candidate in [shrunk] if shrunk == scenario else [shrunk, scenario]:
        for _ in range(1 if failure.timing else REPLAYS):
            if again := replay(candidate):
                return Finding(again, candidate, 0)
    return None if failure.timing else Finding(failure, scenario, 0, recurs=False)


def cause_without_hazard(
    simulation: Simulation, scenario: Scenario, failure: Failure, patience: float
) -> tuple[Run, Failure] | None:
    """If the failure is of a hazard's rule: a run without that hazard which fails too, and how it fails."""
    hazard, hazards = all_rules()[failure.rule].hazard, scenario.hazards()
    if hazard and failure.unless:
        run = play(simulation, scenario.without_hazards(*hazards), patience=patience)
        if cause := run.judge.failures.get(failure.unless):
            return run, cause
    if hazard and hazard in hazards[1:]:  # where two meet, any failure under the first alone is the cause
        run = play(simulation, scenario.without_hazards(hazard), patience=patience)
        for rule, cause in run.judge.failures.items():
            if all_rules()[rule].hazard:
                return run, cause
    return None


def play_unfaulted(simulation: Simulation, scenario: Scenario, patience: float) -> Run:
    """Play the scenario with its faults taken out and its kills made restarts."""
    steps = [plain.as_json() for plain in map(_without_fault, scenario.typed_steps()) if plain]
    return play(simulation, scenario.with_steps(steps), patience=patience)


def _without_fault(step: Step) -> Step | None:
    if isinstance(step, Release):
        return replace(step, errno=None, keep=None)
    if step.ends_process and not isinstance(step, Fault):
        return Restart()
    return None if step.is_fault else step


def cause_beside_the_default(
    simulation: Simulation, scenario: Scenario, patience: float
) -> tuple[Run, Failure] | None:
    """Another rule that breaks when the default is given explicitly: then the default is not at fault."""
    defaults = PROFILES[scenario.profile].run.defaults
    steps = [
        replace(step, config=defaults | step.config)
        if isinstance(step, Restart) and step.config is not None
        else step
        for step in scenario.typed_steps()
    ]
    control = Scenario(scenario.profile, defaults | scenario.config, [step.as_json() for step in steps])
    own = play(simulation, scenario, patience=patience).judge.failures.keys() | {DEFAULTS}
    run = play(simulation, control, patience=patience)
    return next(((run, failure) for rule, failure in run.judge.failures.items() if rule not in own), None)
