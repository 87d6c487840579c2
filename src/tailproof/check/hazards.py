"""Chooses the hazards of a check: those that the user asks for, and those that the adapter lists."""

import sys
from collections.abc import Iterable

from tailproof.check.plan import Plan
from tailproof.drivers import Subject
from tailproof.engine.driver import Hello
from tailproof.engine.simulation import Simulation
from tailproof.hazards import HAZARDS
from tailproof.hazards.hazard import Hazard
from tailproof.profiles import PROFILES
from tailproof.spec.errors import NoVerdict


def hazards_for(simulation: Simulation, plan: Plan) -> tuple[str, ...]:
    """A hazard that the injector cannot serve is left untried, which is an error if the user asked for it.

    "all" stands only for the hazards that suit the writer.
    """
    chosen = []
    for hazard in hazards_of(simulation.hello.profile):
        if why_unsuited(hazard, simulation.hello) and not plan.names(hazard.name):
            continue
        if plan.asks_for(hazard.name):
            require_support([hazard], simulation)
            chosen.append(hazard.name)
        elif hazard.name in simulation.hello.features and not _what_is_missing(hazard, simulation):
            chosen.append(hazard.name)
    return tuple(chosen)


def why_unsuited(hazard: Hazard, hello: Hello) -> str | None:
    """Why it cannot be tried on this writer under any injector, in words that follow the hazard's name."""
    if hazard.needs_feature and hazard.needs_feature not in hello.features:
        return f'needs an adapter with the feature "{hazard.needs_feature}"'
    return PROFILES[hello.profile].declared_as(hello.declares).skipped_hazards.get(hazard.name)


def hazards_of(profile: str) -> list[Hazard]:
    return [hazard for hazard in HAZARDS.values() if profile in hazard.observers]


def require_applicable(plan: Plan, profiles: Iterable[str]) -> None:
    for name in plan.hazards:
        if name != "all" and not set(profiles) & set(applies_to := HAZARDS[name].observers):
            raise NoVerdict(f"the hazard {name} applies only to these profiles: {', '.join(applies_to)}")


def require_support(hazards: Iterable[Hazard], simulation: Simulation) -> None:
    for hazard in hazards:
        if missing := _what_is_missing(hazard, simulation):
            raise NoVerdict(f"the hazard {hazard.name} needs {missing}")
        if why := why_unsuited(hazard, simulation.hello):
            raise NoVerdict(f"the hazard {hazard.name} {why}")


def reference_under(hazards: Iterable[Hazard], profile: str, injector: str) -> Subject:
    """The profile's reference: in-process, unless one of these hazards needs real processes."""
    if any(hazard.needs_processes for hazard in hazards):
        return Subject((sys.executable, "-P", "-m", "tailproof", "adapter", profile), profile, injector)
    return Subject(profile=profile)


def _what_is_missing(hazard: Hazard, simulation: Simulation) -> str | None:
    if simulation.setting.in_process and hazard.needs_processes:
        return "real processes: give an adapter's command"
    if hazard.needs_calls and not simulation.setting.sees_calls:
        return "the seccomp injector"
    if hazard.needs_clock and not simulation.setting.has_clock:
        return f"a virtual clock, but {simulation.driver.no_clock}"
    return None
