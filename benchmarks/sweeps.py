"""How long the sweep of faults takes."""

import os
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack

from figures import NODE_SINK, Row

from tailproof.drivers import Subject
from tailproof.engine.fault_sweep import FaultSweep
from tailproof.engine.run import Run
from tailproof.engine.schedule import Stage
from tailproof.engine.sweep import Coverage
from tailproof.faults.gate import Recorder
from tailproof.loggers import ADAPTER
from tailproof.spec.scenario import Scenario
from tailproof.variants import VARIANTS, fixtures, play

WRITERS = {"Node sink": NODE_SINK, "`RotatingFileHandler`": (*ADAPTER, "stdlib")}


def _whole_sweep(command: tuple[str, ...]) -> str:
    scenarios = 0

    def counted(scenario: Scenario, listener: Recorder | None) -> Run:
        nonlocal scenarios
        scenarios += 1
        return play(simulation, scenario, listener=listener, fast=True)

    with Subject(command, injector="seccomp").start() as simulation:
        sweep = FaultSweep(simulation.setting, fixtures(simulation.hello.profile, "sweep"), counted)
        start = time.perf_counter()
        sweep.schedule.run_through(Stage.SINGLES)
        singles = time.perf_counter() - start
        sweep.schedule.run_through()
        whole = time.perf_counter() - start
    return (
        f"{sweep.coverage.points_tried:,} points in {singles:.1f} s;"
        f" with {sweep.coverage.pairs_tried:,} pairs, {scenarios:,} scenarios in {whole:.1f} s"
    )


def whole_sweeps() -> list[Row]:
    with ExitStack() as stack:
        stack.callback(os.sched_setaffinity, 0, os.sched_getaffinity(0))
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
        return [
            (f"Whole sweep on one core, {name}", _whole_sweep(command)) for name, command in WRITERS.items()
        ]


def _half_of_the_single_faults(logger: str, half: int) -> Coverage:
    with Subject((*ADAPTER, logger), injector="seccomp").start() as simulation:
        sweep = FaultSweep(
            simulation.setting,
            list(VARIANTS["rotating", None].fixtures_for(simulation, "sweep").values()),
            lambda scenario, listener: play(simulation, scenario, listener=listener, fast=True),
            lambda number: number % 2 == half,
            pairs=False,
        )
        sweep.schedule.run_through()
    return sweep.coverage


def single_faults_of_programs_that_sleep() -> list[Row]:
    figures = []
    for logger in "svlogd", "multilog", "supervisord":
        start = time.perf_counter()
        with ProcessPoolExecutor(2) as pool:
            both = sum(pool.map(_half_of_the_single_faults, [logger] * 2, range(2)), Coverage())
        seconds = time.perf_counter() - start
        figures.append(f"{logger} {both.points_tried:,} of {both.points:,} points in {seconds:.0f} s")
    return [("The single faults of programs that sleep, on two cores", ", ".join(figures))]
