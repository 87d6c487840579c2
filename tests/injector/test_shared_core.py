"""The checker shares its core with a program of one thread, and both get their cores back."""

import os

import pytest
from commands import class_adapter
from support import ROOT

from tailproof.drivers import Subject
from tailproof.spec.history import Rest
from tailproof.spec.scenario import Scenario
from tailproof.variants import play

CORES = len(os.sched_getaffinity(0))
EMIT, KILL = {"do": "emit"}, {"do": "kill"}

pytestmark = pytest.mark.skipif(CORES < 2, reason="one core is shared anyway")


def writer(name):
    return Subject(
        class_adapter("rotating", f"{ROOT}/tests/subjects/odd_writers.py:{name}"), injector="seccomp"
    ).start()


def cores_at_the_end(target, *steps, fast):
    """How many the checker may use, and each thread of the writer."""
    seen = []

    def look(record):
        if isinstance(record, Rest):
            seen.append((len(os.sched_getaffinity(0)), record.stats["cores"]))

    scenario = Scenario("rotating", {"maxBytes": 1000, "keep": 3}, list(steps))
    play(target, scenario, patience=10, listener=look, fast=fast)
    assert len(os.sched_getaffinity(0)) == CORES
    return seen[-1]


def test_only_a_warm_run_shares_a_core():
    with writer("CountsItsCores") as target:
        assert cores_at_the_end(target, EMIT, KILL, EMIT, fast=True) == (1, [1])
        assert cores_at_the_end(target, EMIT, fast=False) == (CORES, [CORES])


def test_a_second_thread_gives_everyone_their_cores_back():
    with writer("StartsAThread") as target:
        assert cores_at_the_end(target, EMIT, fast=True) == (CORES, [CORES, CORES])


def test_a_program_that_asks_is_told_of_all_its_cores():
    with writer("AsksForItsCores") as target:
        assert cores_at_the_end(target, EMIT, fast=True)[1] == [CORES]


def test_a_program_keeps_the_core_that_it_chose():
    with writer("ChoosesItsCore") as target:
        cores_at_the_end(target, EMIT, fast=True)
        assert cores_at_the_end(target, {"do": "flush"}, fast=False) == (CORES, [1])


def test_a_process_that_starts_while_a_core_is_shared_does_not_inherit_that():
    with writer("CountsItsCores") as target:
        pool = target.driver._pool
        pool.in_use[0].child.share_core()
        assert len(os.sched_getaffinity(0)) == 1
        assert len(os.sched_getaffinity(pool.start(1).child.process.pid)) == CORES
