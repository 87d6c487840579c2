"""Shrinks and replays a failure, and plays *controls*: the same scenario without one suspected cause."""

import time
from collections.abc import Callable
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
REPLAYS = 5  # in new processes, as a race need not show every time
ENOUGH_REPLAYS, ENOUGH_SECONDS = 2, 5.0  # stop early if every replay has failed and they are slow


def investigate(
    simulation: Simulation, scenario: Scenario, failure: Failure, allowance: float, patience: Patience
) -> Finding:
    """Shrink for at most `allowance` seconds, to the smallest scenario that fails on every replay.

    If none does, the finding is flaky, and has the scenario that failed most often.
    """
    rule, deadline = failure.rule, time.monotonic() + allowance
    seen = scenario.with_steps(scenario.steps[: failure.step + 1])
    brief, full = patience.for_shrinking(rule), patience.full
    fast = True

    def fails(candidate: Scenario) -> int | None:
        if time.monotonic() >= deadline:
            raise OutOfTime
        again = play(simulation, candidate, patience=brief, fast=fast).judge.failures.get(rule)
        return again.step if again and not cause_without_hazard(simulation, candidate, again, brief) else None

    def replay(candidate: Scenario, most: int = REPLAYS) -> Finding:
        return _replay(simulation, candidate, failure, full, most)

    if seen.steps and seen.typed_steps()[-1].takes_seconds:
        # Such a step seldom needs the others. Then one play both shrinks the scenario and confirms it.
        alone = replay(seen.with_steps(seen.steps[-1:]), most=1)
        if alone.recurs and not cause_without_hazard(simulation, alone.scenario, alone.failure, full):
            return alone
    if failure.timing and rule not in play(simulation, seen, patience=brief).judge.failures:
        return Finding(failure, scenario, 0, replays=(0, 1))
    if allowance and any(step.ends_process for step in seen.typed_steps()):
        # Shrink with real kills if the failure does not show with acted-out ones.
        fast = rule in play(simulation, seen, patience=brief, fast=True).judge.failures
    run_class = PROFILES[scenario.profile].run
    candidates = shrink(seen, fails, run_class.fit_config(simulation, run_class.plain_config))
    return _smallest_sure([scenario] * (scenario != seen) + candidates, replay)


def _smallest_sure(candidates: list[Scenario], replay: Callable[[Scenario], Finding]) -> Finding:
    """Bisect `candidates`, which get ever smaller, for the last one that fails on every replay."""
    smallest = replay(candidates[-1])
    if smallest.recurs or len(candidates) == 1:
        return smallest
    best = replay(candidates[0])
    if not best.recurs:
        return min(smallest, best, key=lambda finding: finding.rank) if smallest.replays[0] else best
    sure, lucky = 0, len(candidates) - 1
    while lucky - sure > 1:
        middle = (sure + lucky) // 2
        if (finding := replay(candidates[middle])).recurs:
            sure, best = middle, finding
        else:
            lucky = middle
    return best


def _replay(
    simulation: Simulation, scenario: Scenario, failure: Failure, patience: float, most: int
) -> Finding:
    """Replay up to `most` times as the user will, each time in a new process, and count the failures."""
    began, failed = time.monotonic(), 0
    for tried in range(1, 2 if simulation.setting.in_process else most + 1):  # a simulated run never varies
        simulation.driver.discard_processes()
        if again := play(simulation, scenario, patience=patience).judge.failures.get(failure.rule):
            failure, failed = again, failed + 1
        if failed == tried >= ENOUGH_REPLAYS and time.monotonic() - began > ENOUGH_SECONDS:
            break
    return Finding(failure, scenario, 0, replays=(failed, tried))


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
