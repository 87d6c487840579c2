"""What a pass needs beside unbroken rules. `spec/common.md` has it under "What a pass needs"."""

from tailproof.check.result import Result, Tally
from tailproof.profiles import PROFILES
from tailproof.spec.steps.step import describe_fields
from tailproof.variants import fixture_paths

MOST_REFUSED = 1 / 4  # of the fixed scenarios
MOST_TIMED_OUT = 3  # scenarios that did not finish even with generous patience; more would only cost time


def lack_of_evidence(result: Result) -> str | None:
    """Why the rules that a finished search found unbroken cannot be said to pass, or None if they can."""
    tally, rules = result.tally, result.rules()
    if all(each.finding for each in rules):
        return None
    if refusal := _too_much_refused(tally, result.profile):
        return refusal
    if tally.unjudged:
        first, *others = tally.unjudged
        more = f", nor could {len(others)} more" if others else ""
        return f"the scenario {first.name} could not be played and judged to its end{more}: {first.why}"
    if not tally.faults_fired:
        return "no fault fired"
    for hazard in result.hazards:
        own = [each for each in rules if each.rule.hazard == hazard]
        if own and not any(each.checks or each.finding or each.hidden_by for each in own):
            return f"no rule of the hazard {hazard} was exercised"
    has_files = PROFILES[result.profile].has_files
    if has_files and None in tally.sweeps and not tally.calls_faulted and result.injector != "portable":
        return (
            "no fault fired on a file call. Does the writer put its files in the directory that it is given?"
        )
    for each in rules:
        if each.hidden_by and not result.plan.selects(each.hidden_by):
            return f"{each.rule.id} is hidden by a failure of {each.hidden_by}, which --rule leaves out"
    return None


def cannot_pass(tally: Tally, profile: str) -> bool:
    """Whether a pass is out of reach, in a way that makes searching on a waste of time."""
    timed_out = sum(each.timed_out for each in tally.unjudged)
    return timed_out >= MOST_TIMED_OUT or bool(_too_much_refused(tally, profile))


def _too_much_refused(tally: Tally, profile: str) -> str | None:
    if tally.refused_bases:
        return f"the writer refuses {describe_fields(tally.refused_bases[0])}, which the fault sweep needs"
    if tally.refused_fixed and len(tally.refused_fixed) > MOST_REFUSED * len(fixture_paths(profile)):
        example = describe_fields(tally.refused_fixed[0])
        return f"the writer refuses the configs of over a quarter of the fixed scenarios, such as {example}"
    return None
