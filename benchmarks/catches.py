"""How many of the named mutants each source of scenarios catches alone, by the rule that the mutant names.

The sources are the fixed scenarios, the sweep of single faults and the state machines. A machine gets seed 0
and 300 examples, or 10 for `memory`, and a mutant that survives 30 seconds counts as missed. The fixed
scenarios and the machines were improved with these mutants in view, so the rates flatter them.
"""

import signal
import sys
from collections.abc import Callable
from contextlib import suppress

from figures import Row

from tailproof.check import Subject
from tailproof.engine.run import Run
from tailproof.engine.schedule import Stage
from tailproof.engine.simulation import Simulation
from tailproof.faults.gate import Recorder
from tailproof.mutants import PROFILES, Mutant, mutants_of
from tailproof.properties.machine import Bench, explore
from tailproof.spec.book import all_rules
from tailproof.spec.scenario import Scenario, load
from tailproof.variants import VARIANTS, Variant, play

MOST_EXAMPLES = 300
MOST_EXAMPLES_AS_PROCESSES = 10  # floods, which take seconds each
MOST_SECONDS = 30  # for one mutant; then it counts as missed

Watch = Callable[[Run], Run]  # is shown each run, and ends the search by raising TimeoutError


class _OutOfTime(BaseException):
    """No mutant's handler catches it."""


def _run_out_of_time(*_: object) -> None:
    raise _OutOfTime


def _runs_in_process(variant: Variant) -> bool:
    return not any(hazard.needs_processes for hazard in variant.hazards)


def _fixed_scenarios(simulation: Simulation, variant: Variant, watch: Watch) -> None:
    for path in variant.fixture_paths():
        watch(play(simulation, load(path)))


def _sweep(simulation: Simulation, variant: Variant, watch: Watch) -> None:
    def player(scenario: Scenario, listener: Recorder | None) -> Run:
        return watch(play(simulation, scenario, listener=listener))

    if not variant.sweep:
        return
    sweep = variant.sweep(
        simulation.setting, [load(path) for path in variant.fixture_paths("sweep")], player, pairs=False
    )
    sweep.schedule.run_through(Stage.SINGLES)


def _machine(simulation: Simulation, variant: Variant, watch: Watch) -> None:
    examples = MOST_EXAMPLES if _runs_in_process(variant) else MOST_EXAMPLES_AS_PROCESSES
    explore(Bench(simulation, variant, raises=False, ran=watch), 0, examples)


SOURCES = {"fixed scenarios": _fixed_scenarios, "sweep of single faults": _sweep, "state machines": _machine}


def _is_caught(mutant: Mutant, source: Callable[[Simulation, Variant, Watch], None]) -> bool:
    caught = False

    def watch(run: Run) -> Run:
        nonlocal caught
        if caught := mutant.rule in run.judge.failures:
            raise TimeoutError
        return run

    hazard = all_rules()[mutant.rule].hazard
    variant = VARIANTS[mutant.profile, hazard and "+".join([*mutant.also_needs, hazard])]
    if _runs_in_process(variant):
        subject = Subject(profile=mutant.profile, package=mutant.package())
    else:
        subject = Subject((sys.executable, "-m", "tailproof.mutants", mutant.name))
    signal.signal(signal.SIGALRM, _run_out_of_time)
    signal.alarm(MOST_SECONDS)
    with suppress(TimeoutError, _OutOfTime), subject.start() as simulation:
        source(simulation, variant, watch)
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
