"""Which hazards a check tries: those that the user asks for, and those that the adapter lists."""

import sys
from collections.abc import Iterable

from tailproof.check.plan import Plan, Subject
from tailproof.engine.target import Target
from tailproof.profiles import VARIANTS
from tailproof.profiles.profile import Profile
from tailproof.spec.book import HAZARDS
from tailproof.spec.errors import NoVerdict


def hazards_for(target: Target, plan: Plan) -> tuple[str, ...]:
    """A hazard that the injector cannot serve is left untried, unless the user has asked for it."""
    chosen = []
    for variant in variants_of(target.hello.profile):
        assert variant.hazard
        if plan.asks_for(variant.hazard):
            require_means_for(variant, target)
            chosen.append(variant.hazard)
        elif variant.hazard in target.hello.features and not _obstacle(variant, target):
            chosen.append(variant.hazard)
    return tuple(chosen)


def variants_of(profile: str) -> list[Profile]:
    return [VARIANTS[profile, hazard] for hazard in HAZARDS if (profile, hazard) in VARIANTS]


def require_applicable(plan: Plan, profiles: Iterable[str]) -> None:
    for hazard in plan.hazards:
        if hazard != "all" and not set(profiles) & set(HAZARDS[hazard]):
            raise NoVerdict(
                f"the hazard {hazard} applies only to these profiles: {', '.join(HAZARDS[hazard])}"
            )


def require_means_for(variant: Profile, target: Target) -> None:
    if obstacle := _obstacle(variant, target):
        raise NoVerdict(f"the hazard {variant.hazard} needs {obstacle}")


def reference_under(variants: Iterable[Profile], profile: str, injector: str) -> Subject:
    """The profile's reference: in-process, unless one of these variants needs real processes."""
    if all(variant.in_process for variant in variants):
        return Subject(profile=profile)
    return Subject((sys.executable, "-P", "-m", "tailproof", "adapter", profile), profile, injector)


def _obstacle(variant: Profile, target: Target) -> str | None:
    if target.setting.in_process and not variant.in_process:
        return "real processes: give an adapter's command"
    if variant.needs_calls and not target.setting.sees_calls:
        return "the seccomp injector"
    return None
