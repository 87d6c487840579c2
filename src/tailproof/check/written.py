"""The scenarios that are written down: those saved by earlier checks, and the fixed ones in `fixtures/`.

They are played whatever the budget, because a pass needs every one of them played to its end.
"""

from functools import partial

from tailproof.check.result import Phase, Unjudged
from tailproof.check.search import Search
from tailproof.engine.run import Run
from tailproof.engine.schedule import Schedule, Stage
from tailproof.spec.scenario import Scenario
from tailproof.spec.steps.common import Hold
from tailproof.variants import Variant, variant_of


def add_written_scenarios(search: Search, schedule: Schedule, variant: Variant) -> None:
    """Schedule this process's share. A saved scenario with a hazard that is not tried is left out."""
    saved = [(name, each) for name, each in search.plan.saved if variant_of(each).label == variant.label]
    fixed = list(variant.fixtures_for(search.simulation).items())
    for name, scenario in saved[search.worker :: search.plan.jobs]:
        schedule.add(
            variant, Stage.SAVED, partial(_play_to_the_end, search, variant, name, scenario, "saved")
        )
    for name, scenario in fixed[search.worker :: search.plan.jobs]:
        schedule.add(
            variant, Stage.FIXED, partial(_play_to_the_end, search, variant, name, scenario, "fixed")
        )


def _play_to_the_end(search: Search, variant: Variant, name: str, scenario: Scenario, phase: Phase) -> None:
    """A scenario that is cut off with no failure to explain it gets a second try, with more patience."""

    def is_unexplained(run: Run) -> bool:
        if not search.simulation.setting.sees_calls and any(isinstance(step, Hold) for step in run.steps):
            return False  # the portable injector cannot hold a call, so it need not finish this one
        return bool(run.cut_off) and not search.triage.explains_the_cut(run)

    run = search.play(scenario, phase, search.patience_for(variant))
    if is_unexplained(run) and not search.will_fail:
        search.tally.cut_off -= 1  # the second try takes its place
        run = search.play(scenario, phase, search.patience.generous)
        search.patience.learn_from(run)
    if run.cut_off and is_unexplained(run):
        search.tally.unjudged.append(Unjudged(name, run.cut_off, timed_out=not run.observer.gave_up))
    if run.refused and phase == "fixed":
        search.tally.refused_fixed.append(scenario.config)
