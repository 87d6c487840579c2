"""Correct sinks, as processes on real files, raise no alarm."""

import sys

import pytest
from free_sink import FREEDOMS
from support import ROOT, need

from tailproof.check import Plan, Subject, check
from tailproof.properties.machine import Bench, explore
from tailproof.variants import VARIANTS, fixtures, play

SINK = VARIANTS["sink", None]
FREE_SINK = (sys.executable, str(ROOT / "tests/free_sink.py"))
REFERENCE = (sys.executable, "-m", "tailproof", "adapter", "sink")


def verdicts(command, injector="seccomp", **plan):
    result = check(Subject(command, injector=injector), Plan(budget=0, **plan))
    assert not result.error
    return {each.rule.id: each.verdict for each in result.rules()}, result


def test_the_node_example_passes_the_whole_sweep_with_every_rule_exercised():
    found, result = verdicts((need("node"), str(ROOT / "adapters/node/sink-adapter.js")), thorough=True)
    assert set(found.values()) == {"pass"}
    sweep = result.tally.sweep
    assert sweep.points_tried == sweep.points > 100
    assert sweep.pairs_tried > sweep.points


def test_the_reference_passes_behind_its_adapter_on_two_cores():
    assert set(verdicts(REFERENCE, jobs=2)[0].values()) == {"pass"}


def test_the_portable_injector_leaves_what_it_cannot_see_unexercised():
    found, result = verdicts(REFERENCE, "portable")
    assert {rule for rule, verdict in found.items() if verdict != "pass"} == {"sink.atomic", "sink.degrade"}
    assert found["sink.atomic"] == found["sink.degrade"] == "not-exercised"
    assert result.tally.faults_fired > 0


def test_the_portable_injector_really_refuses_even_to_root():
    command = (sys.executable, "-m", "tailproof.mutants", "sink-keeps-a-backup")
    read_only = next(each for each in fixtures("sink") if each.steps[0]["do"] == "read-only")
    with Subject(command, injector="portable").start() as target:
        play(target, read_only.with_steps(read_only.steps[:2]))
        assert target.disk.files == {}


def test_shards_divide_the_sweep_without_gap_or_overlap():
    def points(shard):
        return check(Subject(profile="sink"), Plan(budget=0, shard=shard)).tally.sweep.points

    parts = [points((1, 2)), points((2, 2))]
    assert min(parts) > 0
    assert sum(parts) == points((1, 1))


NAMES = list(FREEDOMS)


@pytest.mark.parametrize("freedoms", [NAMES[::2], NAMES[1::2], NAMES], ids=["even", "odd", "all"])
def test_no_alarm_for_a_sink_that_uses_its_freedoms(freedoms):
    with Subject((*FREE_SINK, *freedoms)).start() as target:
        for scenario in fixtures("sink"):
            assert not play(target, scenario).judge.failures, scenario.dumps()
        explore(Bench(target, SINK), seed=len(freedoms), examples=15)
