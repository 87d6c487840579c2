"""How long a whole sweep of faults takes on one core."""

import os
import time
from contextlib import ExitStack

from figures import NODE_SINK, Row

from tailproof.drivers import Subject
from tailproof.engine.fault_sweep import FaultSweep
from tailproof.engine.run import Run
from tailproof.engine.schedule import Stage
from tailproof.faults.gate import Recorder
from tailproof.loggers import ADAPTER
from tailproof.spec.scenario import Scenario
from tailproof.variants import fixtures, play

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
