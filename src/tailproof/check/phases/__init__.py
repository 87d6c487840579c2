"""The phases of one process's search, in the order in which they get the budget.

The plain profile and its variant under each hazard go through a phase together. Within a phase that
the budget limits, the one that has had the least time goes next.
"""

from collections.abc import Callable

from tailproof.check.phases import fixed
from tailproof.check.phases.random_search import RandomSearch, hypothesis_home
from tailproof.check.phases.sweep import SweepPhase
from tailproof.check.search import Search

SLICE_SECONDS = 0.25  # of the sweep of single faults, before another variant has its turn


def run_phases(search: Search) -> None:
    fixed.play_saved(search)
    sweeps, randoms = {}, {}
    for hazard in search.each_variant():
        fixed.play_fixed(search)
        sweeps[hazard], randoms[hazard] = SweepPhase(search), RandomSearch(search)
        sweeps[hazard].find_points()

    def try_single_faults(hazard: str | None) -> bool:
        return sweeps[hazard].try_single_faults(SLICE_SECONDS)

    def search_at_random_and_try_pairs(hazard: str | None) -> bool:
        began = search.spent
        randoms[hazard].play_a_round()
        sweeps[hazard].try_pairs(seconds=search.spent - began)
        return True

    _by_turns(search, try_single_faults)
    with hypothesis_home():
        _by_turns(search, search_at_random_and_try_pairs)
    for hazard in search.each_variant() if search.plan.thorough else ():
        sweeps[hazard].finish()


def _by_turns(search: Search, work: Callable[[str | None], bool]) -> None:
    """`work` returns whether that variant has more to do."""
    seconds: dict[str | None, float] = dict.fromkeys(search.each_variant(), 0.0)
    while seconds:
        hazard = min(seconds, key=seconds.__getitem__)
        search.turn_to(hazard)
        began = search.spent
        if search.has_budget and work(hazard):
            seconds[hazard] += search.spent - began
        else:
            del seconds[hazard]
