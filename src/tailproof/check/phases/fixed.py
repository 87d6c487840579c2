"""The scenarios that are written down: those saved by earlier checks, and the profile's own.

They are played whatever the budget, because a pass needs every one of them played to its end.
"""

from collections.abc import Iterator, Sequence

from tailproof.check.result import Phase, Unjudged
from tailproof.check.search import Search
from tailproof.engine.run import Run
from tailproof.profiles import profile_of
from tailproof.spec.scenario import Scenario
from tailproof.spec.steps.common import Hold

Named = tuple[str, Scenario]


def play_saved(search: Search) -> None:
    """Those of a hazard that this check does not try are left, like the hazard's own."""
    for _ in search.each_variant():
        saved = [(name, each) for name, each in search.plan.saved if profile_of(each) is search.profile]
        for name, scenario in _share_of(search, saved):
            _see_through(search, name, scenario, "saved")


def play_fixed(search: Search) -> None:
    fixed = list(search.profile.fixtures_for(search.target).items())
    for name, scenario in _share_of(search, fixed):
        if _see_through(search, name, scenario, "fixed").refused:
            search.tally.refused_fixed.append(scenario.config)


def _share_of(search: Search, scenarios: Sequence[Named]) -> Iterator[Named]:
    for each in scenarios[search.worker :: search.plan.jobs]:
        if search.may_skip:
            search.tally.skipped += 1
        else:
            yield each


def _see_through(search: Search, name: str, scenario: Scenario, phase: Phase) -> Run:
    def needs_more(run: Run) -> bool:
        if not search.target.setting.sees_calls and any(isinstance(step, Hold) for step in run.steps):
            return False  # the portable injector cannot play it as it is meant
        return bool(run.cut_off) and not search.triage.explains_the_cut(run)

    run = search.play(scenario, phase)
    if needs_more(run) and not search.will_fail:
        search.tally.cut_off -= 1  # the second try takes its place
        run = search.play(scenario, phase, patience=search.patience.generous)
        search.patience.learn_from(run)
    if run.cut_off and needs_more(run):
        search.tally.unjudged.append(Unjudged(name, run.cut_off, waited=not run.observer.gave_up))
    return run
