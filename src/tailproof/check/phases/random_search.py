"""The random search: the profile's Hypothesis machine, a round at a time."""

import itertools
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from hypothesis.configuration import set_hypothesis_home_dir

from tailproof.check.search import Search
from tailproof.engine.run import Run
from tailproof.properties.machine import Bench, explore
from tailproof.spec.steps.step import Step

# Examples, and rules in each. Short ones are cheap and try more configs; each round takes about as long.
# Hypothesis remembers the examples of a round, so rounds also keep memory flat.
ROUNDS = ((60, 3), (30, 6), (15, 12))
ROUND_SECONDS = 2.0  # after which a round ends with its example, so that slow ones starve no other work
SCENARIOS_A_KILL = 10  # where each kill costs a new process


class RandomSearch:
    def __init__(self, search: Search) -> None:
        self._search = search
        self._bench = Bench(
            search.target, profile=search.profile, raises=False, allows=self._allows, ran=self._ran
        )
        self._rounds = enumerate(itertools.cycle(ROUNDS))
        self._examples = self._kills = 0
        self._round_ends = 0.0

    def play_a_round(self) -> None:
        search = self._search
        number, (examples, steps) = next(self._rounds)
        seed = hash((search.plan.seed, *search.plan.shard, search.worker, number))
        self._bench.patience, self._bench.warm = search.seconds_to_wait, search.acts_out_kills
        self._round_ends = search.spent + ROUND_SECONDS
        with suppress(TimeoutError):
            explore(self._bench, seed, examples, steps=steps)

    def _allows(self, step: Step) -> bool:
        if not self._search.has_budget:
            raise TimeoutError
        if step.ends_process and not (self._bench.warm and self._search.target.crashes_cheaply):
            if self._kills * SCENARIOS_A_KILL > self._examples:
                return False
            self._kills += 1
        return True

    def _ran(self, run: Run) -> None:
        self._examples += 1
        self._search.digest(run, "random")
        self._bench.patience = self._search.seconds_to_wait
        if self._search.spent > self._round_ends:
            raise TimeoutError


@contextmanager
def hypothesis_home() -> Iterator[None]:
    with tempfile.TemporaryDirectory(prefix="tailproof-") as home:
        set_hypothesis_home_dir(home)  # or it leaves a cache in the user's directory
        try:
            yield
        finally:
            set_hypothesis_home_dir(None)
