"""The processes of one check share what they find."""

import sys
import time
from multiprocessing.connection import wait

from tailproof.check import Plan, Subject
from tailproof.check.patience import Patience
from tailproof.check.worker import Worker


def test_a_rule_that_a_worker_found_broken_is_settled_for_the_parent_too():
    subject = Subject((sys.executable, "-m", "tailproof.mutants", "sink-mute-at-the-cap"))
    plan = Plan(seed=1, rules=("sink.tail",), jobs=2, budget=120, shrink_seconds=0)
    settled = set()
    with Worker(subject, plan, 1, time.monotonic(), Patience()) as worker:
        while not worker.done:
            wait([worker.connection])
            worker.exchange(settled)
    assert "sink.tail" in settled
