"""The random search: a variant's Hypothesis state machine, played in short rounds."""

import itertools
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from hypothesis.configuration import set_hypothesis_home_dir

from tailproof.check.search import Search
from tailproof.engine.run import Run
from tailproof.engine.schedule import Schedule, Stage
from tailproof.faults.scratch import Scratch
from tailproof.properties.machine import Bench, explore
from tailproof.spec.steps.step import Step
from tailproof.variants import Variant

# Each round's number of examples, and of rules in an example. Short examples are cheap and try more configs.
# Hypothesis remembers the examples of a round, so rounds also keep memory flat.
ROUNDS = ((60, 3), (30, 6), (15, 12))
ROUND_SECONDS = 2.0  # then a round starts no further example, so that slow ones starve no other work
SCENARIOS_PER_KILL = 10  # limits kills where each costs a new process


class RandomSearch:
    """Each round schedules the next, so the search goes on until the schedule turns one down."""

    def __init__(self, search: Search, schedule: Schedule, variant: Variant) -> None:
        self._search, self._schedule, self._variant = search, schedule, variant
        self._bench = Bench(search.simulation, variant, raises=False, allows=self._allows, ran=self._ran)
        self._rounds = enumerate(itertools.cycle(ROUNDS))
        self._examples = self._real_kills = 0
        self._round_ends = 0.0
        schedule.add(self, Stage.SEARCH, self._play_a_round)

    def _play_a_round(self) -> None:
        search = self._search
        number, (examples, steps) = next(self._rounds)
        seed = hash((search.plan.seed, *search.plan.shard, search.worker, number))
        self._bench.patience = search.patience_for(self._variant)
        self._bench.fast = not search.tally.real_kills_only
        self._round_ends = search.spent + min(ROUND_SECONDS, (search.deadline - search.spent) / 10)
        with suppress(TimeoutError):
            explore(self._bench, seed, examples, steps=steps)
        self._schedule.add(self, Stage.SEARCH, self._play_a_round)

    def _allows(self, step: Step) -> bool:
        """Whether the machine may play this step."""
        if not self._search.has_budget(self._variant):
            return False  # what has been played so far is still judged
        if step.ends_process and not self._search.simulation.driver.kills_cheaply:
            if self._real_kills * SCENARIOS_PER_KILL > self._examples:
                return False
            self._real_kills += 1
        return True

    def _ran(self, run: Run) -> None:
        self._examples += 1
        self._search.count(run, "random")
        self._bench.patience = self._search.patience_for(self._variant)
        if self._search.spent > self._round_ends or not self._search.has_budget(self._variant):
            raise TimeoutError  # which ends the round


@contextmanager
def hypothesis_home() -> Iterator[None]:
    """Hypothesis would otherwise leave a cache in the user's directory."""
    with closing(Scratch()) as scratch:
        set_hypothesis_home_dir(scratch.new_root())
        try:
            yield
        finally:
            set_hypothesis_home_dir(None)
