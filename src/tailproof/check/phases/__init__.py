"""The phases of one process's search, in the order in which they get the budget."""

from tailproof.check.phases import fixed
from tailproof.check.phases.random_search import random_search
from tailproof.check.phases.sweep import SweepPhase
from tailproof.check.search import Search


def run_phases(search: Search) -> None:
    fixed.play_saved(search)
    fixed.play_fixed(search)
    sweep = SweepPhase(search)
    sweep.find_points()
    sweep.try_single_faults()
    with random_search(search) as random:
        while search.has_budget:
            began = search.spent
            random.play_a_round()
            sweep.try_pairs(seconds=search.spent - began)
    if search.plan.thorough:
        sweep.finish()
