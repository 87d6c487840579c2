"""`peers` in one scenario with `outside` or `power`."""

import json
import sys

import pytest
from support import ROOT

from tailproof.check import Plan, Subject, check
from tailproof.mutants import named
from tailproof.properties.machine import Bench, explore
from tailproof.spec.errors import NoVerdict
from tailproof.spec.scenario import Scenario, load
from tailproof.variants import VARIANTS, play

MEETINGS = [("rotating", "peers+outside"), ("rotating", "peers+power"), ("sink", "peers+power")]
NEEDS_BOTH = Subject(profile="sink", package=named("sink-skips-the-sync-beside-a-peer").package())


def random_runs(target, variant, examples, seed=0):
    runs = []
    explore(Bench(target, variant, raises=False, patience=10, ran=runs.append), seed, examples, steps=4)
    return runs


@pytest.mark.parametrize("key", MEETINGS, ids="-".join)
def test_both_hazards_strike_and_the_references_pass(key):
    variant = VARIANTS[key]
    with Subject(profile=variant.profile.name).start() as target:
        fixed = [play(target, scenario) for scenario in variant.fixtures_for(target).values()]
        drawn = random_runs(target, variant, 25)
    assert [run.scenario for run in fixed + drawn if run.judge.failures or run.cut_off] == []
    both = set(variant.hazard_names)
    assert fixed and all(run.judge.struck == both for run in fixed)
    assert sum(run.judge.struck == both for run in drawn) > 5
    assert any(run.judge.checks[f"{variant.hazard_names[1]}.recovers"] for run in fixed)


def test_a_bug_that_needs_both_is_found_at_random_and_under_neither_alone():
    with NEEDS_BOTH.start() as target:
        broken = {
            label: {
                rule
                for run in random_runs(target, VARIANTS["sink", label], 60)
                for rule in run.judge.failures
            }
            for label in ("peers", "power", "peers+power")
        }
    assert broken == {"peers": set(), "power": set(), "peers+power": {"power.keeps-data"}}


def test_a_check_with_both_hazards_reports_it_with_the_steps_of_both():
    result = check(NEEDS_BOTH, Plan(budget=600, hazards=("peers", "power"), rules=("power.keeps-data",)))
    finding = result.tally.findings["power.keeps-data"]
    assert (finding.phase, finding.recurs, finding.scenario.hazards()) == ("random", True, ("peers", "power"))


def test_each_writer_has_to_notice_a_change():
    """The second writer is not covered by the first, which has already made a new file."""
    emits = [{"do": "peer-emit", "writer": writer, "count": 4, "bytes": 50} for writer in (0, 1)]
    steps = [*emits, {"do": "remove-log"}, {"do": "peer-close"}, *emits]
    subject = Subject(profile="rotating", package=named("rotating-keeps-its-descriptor").package())
    with subject.start() as target:
        run = play(target, Scenario("rotating", {"maxBytes": 1000, "keep": 3}, steps))
    assert run.judge.failures["outside.recovers"].seen.startswith("records 15-16 in no log file")


def test_a_race_between_writers_is_not_charged_to_the_second_hazard():
    subject = Subject(
        (sys.executable, str(ROOT / "tests/subjects/peer_logger.py"), "flock", "size-before-lock")
    )
    race = [
        {"do": "peer-emit", "bytes": 600, "pauseBefore": "lock"},
        {"do": "peer-emit", "writer": 1, "bytes": 600},
    ]
    scenario = Scenario("rotating", {"maxBytes": 1000, "keep": 3}, [{"do": "lose-power"}, *race])
    plan = Plan(
        budget=0, hazards=("peers", "power"), rules=("*s.cap", "power.cap"), saved=(("race", scenario),)
    )
    tally = check(subject, plan).tally
    assert (set(tally.findings), tally.hidden["power.cap"]) == ({"peers.cap"}, "peers.cap")


def test_hazards_that_cannot_meet_are_refused_by_name(tmp_path):
    path = tmp_path / "scenario.json"
    steps = [{"do": "remove-log"}, {"do": "lose-power"}]
    path.write_text(
        json.dumps({"format": 1, "profile": "rotating", "config": {"maxBytes": 9, "keep": 2}, "steps": steps})
    )
    with pytest.raises(
        NoVerdict, match="outside and power; a scenario may have one, or peers with outside or"
    ):
        load(path)
