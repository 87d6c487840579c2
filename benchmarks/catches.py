"""How many of the named mutants each source of scenarios catches alone, by the rule that the mutant names."""

import signal
import sys
from collections.abc import Callable
from contextlib import suppress

from figures import Row

from tailproof.check import Subject
from tailproof.engine.run import Run
from tailproof.engine.target import Target
from tailproof.faults.gate import Recorder
from tailproof.mutants import PROFILES, Mutant, mutants_of
from tailproof.profiles import VARIANTS, play
from tailproof.profiles.profile import Profile
from tailproof.properties.machine import Bench, explore
from tailproof.spec.book import all_rules
from tailproof.spec.scenario import Scenario, load

MOST_EXAMPLES = 300
MOST_EXAMPLES_AS_PROCESSES = 10  # floods, which take seconds each
MOST_SECONDS = 30  # for one mutant; then it counts as missed

Watch = Callable[[Run], Run]  # is shown each run, and ends the search by raising TimeoutError


class _OutOfTime(BaseException):
    """No mutant's handler catches it."""


def _run_out_of_time(*_: object) -> None:
    raise _OutOfTime


def _fixed_scenarios(target: Target, profile: Profile, watch: Watch) -> None:
    for path in profile.fixture_paths():
        watch(play(target, load(path)))


def _sweep(target: Target, profile: Profile, watch: Watch) -> None:
    def player(scenario: Scenario, observer: Recorder | None) -> Run:
        return watch(play(target, scenario, observer=observer))

    sweep = profile.sweep(
        target, [load(path) for path in profile.fixture_paths("sweep")], player, pairs=False
    )
    while sweep.has_single_faults:
        sweep.advance()


def _machine(target: Target, profile: Profile, watch: Watch) -> None:
    examples = MOST_EXAMPLES if profile.in_process else MOST_EXAMPLES_AS_PROCESSES
    explore(Bench(target, profile=profile, raises=False, ran=watch), 0, examples)


SOURCES = {"fixed scenarios": _fixed_scenarios, "sweep of single faults": _sweep, "state machines": _machine}


def _is_caught(mutant: Mutant, source: Callable[[Target, Profile, Watch], None]) -> bool:
    caught = False

    def watch(run: Run) -> Run:
        nonlocal caught
        if caught := mutant.rule in run.judge.failures:
            raise TimeoutError
        return run

    profile = VARIANTS[mutant.profile, all_rules()[mutant.rule].hazard]
    if profile.in_process:
        subject = Subject(profile=mutant.profile, package=mutant.package())
    else:
        subject = Subject((sys.executable, "-m", "tailproof.mutants", mutant.name))
    signal.signal(signal.SIGALRM, _run_out_of_time)
    signal.alarm(MOST_SECONDS)
    with suppress(TimeoutError, _OutOfTime), subject.start() as target:
        source(target, profile, watch)
    signal.alarm(0)
    return caught


def catches_of_each_source() -> list[Row]:
    mutants = [mutant for profile in PROFILES for mutant in mutants_of(profile)]
    rows = []
    for name, source in SOURCES.items():
        missed = [mutant.name for mutant in mutants if not _is_caught(mutant, source)]
        print(f"  missed by the {name}:", *missed, file=sys.stderr)
        caught = len(mutants) - len(missed)
        rows.append((f"The {name} alone", f"{caught} of {len(mutants)}: {caught / len(mutants):.1%}"))
    return rows
