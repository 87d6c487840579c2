"""The processes of one check share what they find."""

import sys
import time
from multiprocessing.connection import wait

from tailproof.check import Plan, Subject, Tally
from tailproof.check.patience import Patience
from tailproof.check.worker import Worker
from tailproof.engine.fault_sweep import FaultSweep
from tailproof.engine.schedule import Stage
from tailproof.variants import fixtures, play


def test_a_rule_that_a_worker_found_broken_is_settled_for_the_parent_too():
    subject = Subject((sys.executable, "-m", "tailproof.mutants", "sink-mute-at-the-cap"))
    plan = Plan(seed=1, rules=("sink.tail",), jobs=2, budget=120, shrink_seconds=0)
    ours = Tally()
    with Worker(subject, plan, 1, time.monotonic(), Patience()) as worker:
        while not worker.done:
            wait([worker.connection])
            worker.exchange(ours)
    assert "sink.tail" in ours.broken


def test_two_processes_get_about_as_many_pairs_of_a_sweep():
    def pairs_of(worker):
        sweep = FaultSweep(
            target.setting,
            fixtures("rotating", "sweep"),
            lambda scenario, see: play(target, scenario, listener=see),
            lambda number: number % 2 == worker,
        )
        sweep.schedule.run_through(Stage.SINGLES)
        return sweep.coverage.pairs

    with Subject(profile="rotating").start() as target:
        fewer, more = sorted(map(pairs_of, range(2)))
    assert more < 1.2 * fewer
