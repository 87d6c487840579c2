"""One process's part of a check: the fixed scenarios, then the sweep and the machine by turns."""

import itertools
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress

from hypothesis.configuration import set_hypothesis_home_dir

from tailproof.check.investigation import HASTY_PATIENCE, fails_unfaulted, investigate, is_about_the_default
from tailproof.check.plan import Plan
from tailproof.check.result import Tally
from tailproof.engine.run import PATIENCE, Run
from tailproof.engine.sweep import Stage, Sweep
from tailproof.engine.target import Target
from tailproof.faults.gate import Recorder
from tailproof.profiles import PROFILES, fixtures, play
from tailproof.properties.machine import Bench, explore
from tailproof.spec.book import rules_of
from tailproof.spec.scenario import Scenario
from tailproof.spec.steps.step import Step

ALL_SHRINKING_SECONDS = 40.0  # after which each further rule gets a second
FIXTURE_SECONDS = 120.0  # the fixed scenarios may overrun a small budget, as for a daemon on a slow timer
HUNG_FIXTURE_SECONDS = 45.0
# Examples, and rules in each. Short ones are cheap and try more configs; each round takes about as long.
# Hypothesis remembers the examples of a round, so rounds also keep memory flat.
ROUNDS = ((120, 3), (60, 6), (30, 12))
SCENARIOS_A_KILL = 10  # in the random search, since each kill costs a new process
FALSE_STARTS = 3  # after which a rule's doubtful failures are looked into ever more rarely


class Search:
    """`worker` is this process's number among `plan.jobs`. `report` is called after every scenario."""

    def __init__(
        self, target: Target, plan: Plan, worker: int, started: float, report: Callable[[], None]
    ) -> None:
        self.tally = Tally()
        self.settled: set[str] = set()  # rules known to be broken, here or by another process
        self._target, self._plan, self._worker, self._started, self._report = (
            target,
            plan,
            worker,
            started,
            report,
        )
        self._profile = target.hello.profile
        self._selected = {rule.id for rule in rules_of(self._profile) if plan.selects(rule.id)}
        self._shrinking = 0.0  # seconds spent, which the budget does not pay for
        self._sweeping = self._search_began = 0.0
        self._dismissed: Counter[str] = Counter()
        self._bench = Bench(
            target, PROFILES[self._profile].run, raises=False, allows=self._allows, ran=self._after_example
        )
        self._sweep = Sweep(target, fixtures(self._profile, "sweep"), self._play, self._is_mine)
        self.tally.sweep = self._sweep.coverage
        self._examples = self._kills = 0

    @property
    def _spent(self) -> float:
        return time.monotonic() - self._started - self._shrinking

    @property
    def _in_overtime(self) -> bool:
        limit = HUNG_FIXTURE_SECONDS if self._bench.patience == HASTY_PATIENCE else FIXTURE_SECONDS
        return self._spent >= max(self._plan.budget, limit) and not self._plan.thorough

    def run(self) -> None:
        plan = self._plan
        for scenario in fixtures(self._profile)[self._worker :: plan.jobs]:
            if self._in_overtime:
                self.tally.skipped += 1
            elif self._selected - self.settled:
                self._play(scenario)
        while self._sweep.next_stage == Stage.BASE and not self._in_overtime:
            self._sweep.advance()  # whatever the budget, so that the report can say how many points there are
        self._search_began = self._spent
        with tempfile.TemporaryDirectory(prefix="tailproof-") as home, suppress(TimeoutError):
            set_hypothesis_home_dir(home)  # or it leaves a cache in the user's directory
            try:
                for round, (examples, steps) in enumerate(itertools.cycle(ROUNDS)):
                    self._check_the_time()
                    seed = hash((plan.seed, *plan.shard, self._worker, round))
                    explore(PROFILES[self._profile].machine, self._bench, seed, examples, steps=steps)
            finally:
                set_hypothesis_home_dir(None)
        while plan.thorough and self._sweep.advance():
            pass

    def _is_mine(self, number: int) -> bool:
        shard, shards = self._plan.shard
        return number % shards == shard - 1 and number // shards % self._plan.jobs == self._worker

    def _check_the_time(self) -> None:
        if self._spent >= self._plan.budget or self._selected <= self.settled:
            raise TimeoutError

    def _allows(self, step: Step) -> bool:
        self._check_the_time()
        if step.ends_process and not self._target.setting.in_process:
            if self._kills * SCENARIOS_A_KILL > self._examples:
                return False
            self._kills += 1
        return True

    def _after_example(self, run: Run) -> None:
        self._examples += 1
        self._digest(run)
        # The sweep gets half the time for as long as it lasts.
        while self._sweep.next_stage is not None and self._sweeping < (self._spent - self._search_began) / 2:
            self._check_the_time()
            before = self._spent
            self._sweep.advance()
            self._sweeping += self._spent - before

    def _play(self, scenario: Scenario, observer: Recorder | None = None) -> Run:
        run = play(self._target, scenario, patience=self._bench.patience, observer=observer)
        self._digest(run)
        return run

    def _digest(self, run: Run) -> None:
        tally, judge = self.tally, run.judge
        tally.scenarios += 1
        tally.faults_fired += run.faults_fired
        # A check that failed is no evidence for a pass, should the failure be dismissed.
        tally.checks.update(
            {rule: count for rule, count in judge.checks.items() if rule not in judge.failures}
        )
        for rule, failure in sorted(judge.failures.items(), key=lambda item: bool(item[1].unless)):
            explained = failure.unless in self.settled and failure.unless not in judge.faultless_rules
            if self._plan.selects(rule) and rule not in self.settled and not explained:
                began = time.monotonic()
                self._look_into(run, rule)
                if rule in self.settled:
                    self._shrinking += time.monotonic() - began
            tally.checks[rule] += judge.checks[rule] if rule in self.settled else 0
        if "common.no-hang" in judge.failures:
            hangs = "common.no-hang" in self.settled or not self._plan.selects("common.no-hang")
            self._bench.patience = HASTY_PATIENCE if hangs else PATIENCE
        self._report()

    def _look_into(self, run: Run, rule: str) -> None:
        seconds = time.monotonic() - self._started
        self._dismissed[rule] += 1
        if (times := self._dismissed[rule]) > FALSE_STARTS and times.bit_count() > 1:
            return
        if rule == "common.defaults" and not is_about_the_default(self._target, run.scenario):
            return
        failure = run.judge.failures[rule]
        if failure.unless in self.settled and fails_unfaulted(self._target, run.scenario, failure.unless):
            return
        allowance = self._plan.shrink_seconds if self._shrinking < ALL_SHRINKING_SECONDS else 1.0
        if finding := investigate(self._target, run.scenario, failure, allowance):
            finding.seconds = seconds
            self.tally.findings[rule] = finding
            self.settled.add(rule)
