"""Every named mutant is caught by the rule that it names, so no rule can be disabled unnoticed.

`catches.json` says which fixed scenario caught each mutant before, so that it can be played first. It only
orders the scenarios, and may be out of date. To renew it, run this file as a script.
"""

import json
import multiprocessing
import sys
from functools import partial
from pathlib import Path

import pytest

from tailproof.check import Plan, Subject, check
from tailproof.check.investigation import cause_without_hazard
from tailproof.check.patience import Patience
from tailproof.check.result import Tally
from tailproof.check.triage import Triage
from tailproof.engine.schedule import Stage
from tailproof.hazards import HAZARDS
from tailproof.mutants import PROFILES, mutants_of, named
from tailproof.properties.machine import Bench, explore
from tailproof.spec.book import all_rules
from tailproof.spec.scenario import load
from tailproof.variants import VARIANTS, play, variants_of

MUTANTS = [mutant for profile in PROFILES for mutant in mutants_of(profile)]
FLOODED = [mutant for mutant in MUTANTS if mutant.rule.startswith("memory.")]
THREADED = [mutant for mutant in MUTANTS if mutant.rule.startswith("threads.")]
IN_PROCESS = [mutant for mutant in MUTANTS if mutant not in FLOODED + THREADED]
CATCHES_FILE = Path(__file__).with_name("catches.json")
CATCHES = json.loads(CATCHES_FILE.read_text())
AMPLE = 600  # seconds; the search ends as soon as it has found the rule broken

# Faults that have been seen in shipped sinks.
SHIPPED = [
    "sink-mute-at-the-cap",
    "sink-marker-overshoots",
    "sink-trims-then-refuses",
    "sink-two-markers",
    "sink-cleanup-throws",
    "sink-large-header-overshoots",
    "sink-rewrites-every-event",
    "sink-failed-stat-means-empty",
    "sink-glues-to-a-fragment",
]


def fixed_scenarios(mutant):
    """Those that a check for its rule plays, by name."""
    hazards = {mutant.rule.partition(".")[0], *mutant.also_needs} & HAZARDS.keys()
    (variant,) = [each for each in variants_of(mutant.profile) if set(each.hazard_names) == hazards]
    with in_process(mutant).start() as target:
        return variant.for_writer(target).fixtures_for(target)


def first_catch(mutant):
    scenarios = fixed_scenarios(mutant)
    with in_process(mutant).start() as target:
        caught = (
            name for name, each in scenarios.items() if mutant.rule in play(target, each).judge.failures
        )
        return next(caught, None)


def finding_for(mutant, subject, seed=0, shrink=True, first=()):
    plan = Plan(
        saved=first,
        seed=seed,
        budget=AMPLE,
        rules=(mutant.rule,),
        hazards=mutant.also_needs,
        shrink_seconds=Plan.shrink_seconds * shrink,
    )
    result = check(subject, plan)
    return result.tally.findings[mutant.rule]


def in_process(mutant):
    return Subject(profile=mutant.profile, package=mutant.package())


def test_every_rule_has_a_mutant_and_every_mutant_a_name_of_its_own():
    assert {mutant.rule for mutant in MUTANTS} == set(all_rules())
    assert len({mutant.name for mutant in MUTANTS}) == len(MUTANTS)


@pytest.mark.parametrize("mutant", FLOODED, ids=lambda mutant: mutant.name)
def test_caught_by_a_flood(mutant):
    """That takes a real process. `properties/memory` floods the references."""
    paths = VARIANTS[mutant.profile, "memory"].fixture_paths()
    with Subject((sys.executable, "-m", "tailproof.mutants", mutant.name)).start() as target:
        assert any(mutant.rule in play(target, load(path), patience=3).judge.failures for path in paths)


@pytest.mark.parametrize("mutant", THREADED, ids=lambda mutant: mutant.name)
def test_caught_by_a_schedule_of_threads_and_right_without_them(mutant):
    """That takes a real process too. `test_threads.py` has the references."""
    variant, runs = VARIANTS[mutant.profile, "threads"], []

    def player(scenario, listener=None):
        runs.append(play(target, scenario, listener=listener, patience=1))
        return runs[-1]

    with Subject((sys.executable, "-m", "tailproof.mutants", mutant.name)).start() as target:
        sweep = variant.sweep(target.setting, list(map(load, variant.fixture_paths("sweep"))), player)
        for path in variant.fixture_paths():
            sweep.schedule.add(variant, Stage.FIXED, partial(player, load(path)))
        while not (runs and mutant.rule in runs[-1].judge.failures):
            assert sweep.schedule.advance()
        failure = runs[-1].judge.failures[mutant.rule]
        assert not cause_without_hazard(target, runs[-1].scenario, failure, patience=5)


@pytest.mark.parametrize("mutant", IN_PROCESS, ids=lambda mutant: mutant.name)
def test_caught_by_its_rule_in_a_scenario_that_the_reference_passes(mutant):
    """Shrinking costs as much as finding, so only every tenth is shrunk."""
    first = tuple(each for each in fixed_scenarios(mutant).items() if each[0] == CATCHES.get(mutant.name))
    finding = finding_for(mutant, in_process(mutant), shrink=MUTANTS.index(mutant) % 10 == 0, first=first)
    assert finding.recurs
    with Subject(profile=mutant.profile, package=mutant.original).start() as reference:
        assert not play(reference, finding.scenario).judge.failures


@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_fault_is_caught_behind_an_adapter_in_a_few_steps(name):
    finding = finding_for(named(name), Subject((sys.executable, "-m", "tailproof.mutants", name)))
    assert finding.recurs
    assert len(finding.scenario.steps) <= 6


@pytest.mark.parametrize("name", SHIPPED)
def test_the_machine_alone_finds_a_shipped_fault(name):
    mutant = named(name)

    def stop_when_caught(run):
        if mutant.rule in run.judge.failures:
            raise TimeoutError

    with in_process(mutant).start() as target, pytest.raises(TimeoutError):
        profile = VARIANTS[mutant.profile, None]
        explore(
            Bench(target, profile, raises=False, ran=stop_when_caught),
            seed=0,
            examples=2000,
        )


@pytest.mark.parametrize("seed", [1, 2])  # the test of all mutants has seed 0
def test_a_fault_that_needs_one_pair_is_found_on_every_seed(seed):
    mutant = named("sink-needs-a-pair-of-faults")
    steps = finding_for(mutant, in_process(mutant), seed).scenario.steps
    assert [step["call"] for step in steps if step["do"] == "fault"] == ["chmod", "stat"]


@pytest.mark.parametrize(
    ("name", "also_broken"),
    [
        ("sink-counts-start-afresh", set()),
        ("sink-marker-goes-last", set()),
        ("sink-trims-on-an-exact-fit", {"sink.tail"}),
        # A fault in its trim does destroy the file, and it does not count what went.
        ("sink-rewrites-in-place", {"sink.degrade", "common.ledger"}),
    ],
)
@pytest.mark.usefixtures("only_verdicts")
def test_one_fault_is_not_charged_to_unrelated_rules(name, also_broken):
    result = check(in_process(named(name)), Plan(budget=0))
    assert named(name).rule in result.tally.findings
    assert result.tally.findings.keys() <= {named(name).rule, *also_broken}


@pytest.mark.parametrize(
    ("name", "fixture", "bystander"),
    [
        ("sink-one-byte-over", "28-default-cap", "common.defaults"),
        ("mirror-restart-passes-the-cap", "38-default-cap", "common.defaults"),
        ("daemon-one-byte-over", "50-default-cap", "common.defaults"),
        ("mirror-old-failure-turns-it-off", "23-old-file-frees-no-more", "mirror.counts"),
    ],
)
def test_a_follow_on_is_hidden_even_if_it_is_the_first_failure_seen(name, fixture, bystander):
    mutant, tally = named(name), Tally()
    with in_process(mutant).start() as target:
        run = play(target, VARIANTS[mutant.profile, None].fixtures_for(target)[fixture])
        assert next(iter(run.judge.failures)) == bystander
        Triage(target, Plan(shrink_seconds=0), tally, Patience(), started=0).take(run, "fixed")
    assert tally.findings.keys() == {mutant.rule}
    assert tally.hidden[bystander] == mutant.rule


if __name__ == "__main__":
    with multiprocessing.Pool() as pool:
        names = pool.map(first_catch, IN_PROCESS, chunksize=4)
    catches = {mutant.name: name for mutant, name in zip(IN_PROCESS, names, strict=True) if name}
    CATCHES_FILE.write_text(json.dumps(catches, indent=0, sort_keys=True) + "\n")
