"""Plays one scenario for `tailproof replay`, and holds it to the same evidence as a check."""

from dataclasses import dataclass, replace

from tailproof.check.handshake import measure_pace
from tailproof.check.hazards import require_support
from tailproof.check.investigation import cause_without_hazard
from tailproof.check.patience import HANG, Patience
from tailproof.engine.run import Run
from tailproof.engine.simulation import Simulation
from tailproof.spec.book import all_rules
from tailproof.spec.rules.checks import Failure
from tailproof.spec.scenario import Scenario
from tailproof.variants import play, variant_of


@dataclass(frozen=True)
class Replayed:
    failures: list[Failure]
    hidden: dict[str, str]  # rules, and the broken rule that hid each
    exercised: int  # the number of rules that applied
    faults_fired: int
    lacks: str | None  # the evidence that is missing, if it is no pass even with no failure
    features: frozenset[str]  # of the adapter


def replay(simulation: Simulation, scenario: Scenario, patience: Patience) -> Replayed:
    require_support(variant_of(scenario).hazards, simulation)
    run = _play_patiently(simulation, scenario, patience)
    failures = dict(run.judge.failures)
    explained: dict[str, str] = {}
    for rule, failure in run.judge.failures.items():
        if not all_rules()[rule].hazard:
            explained |= {rule: failure.unless} if failure.unless and failure.unless in failures else {}
        elif control := cause_without_hazard(simulation, scenario, failure, patience.full):
            cause = control[1]
            explained[rule] = cause.rule
            failures.setdefault(cause.rule, replace(failure, rule=cause.rule))
    hidden = {rule: cause for rule, cause in run.judge.hidden.items() if rule not in failures} | explained
    exercised = sum(count > 0 and rule not in hidden for rule, count in run.judge.checks.items())
    own = [failure for rule, failure in failures.items() if rule not in explained]
    lacks = _lack_of_evidence(run, exercised)
    return Replayed(own, hidden, exercised, run.faults_fired, lacks, simulation.hello.features)


def _play_patiently(simulation: Simulation, scenario: Scenario, patience: Patience) -> Run:
    """The writer's pace is measured only if it matters, so that the scenario meets a new process."""
    run = play(simulation, scenario, patience=patience.full)
    if not run.cut_off or run.observer.gave_up:
        return run
    hang = run.judge.failures.get(HANG)
    measure_pace(simulation, patience)
    if hang and not hang.timing and patience.full <= run.patience:
        return run
    simulation.driver.discard_processes()
    return play(simulation, scenario, patience=patience.generous)


def _lack_of_evidence(run: Run, exercised: int) -> str | None:
    if run.cut_off:
        return f"the scenario could not be played and judged to its end: {run.cut_off}"
    if run.refused:
        return "the writer refused the scenario's config"
    return None if exercised else "the scenario exercised no rule"
