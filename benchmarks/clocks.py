"""What the virtual clock costs: reading it, and a year of a log's life."""

import statistics
import subprocess
import sys
import time

from figures import ROUNDS, Row

from tailproof.check import Subject
from tailproof.faults.loop import Loop
from tailproof.faults.seccomp.supervisor import SeccompChild
from tailproof.loggers import ADAPTER
from tailproof.spec.scenario import Scenario
from tailproof.variants import play

# lumberjack has no period, so each day's record is large enough to rotate it.
RUNTIMES = {
    "CPython": "stdlib+daily",
    "Node": "winston-daily-rotate-file",
    "Go": "lumberjack",
    "JVM": "logback+daily",
    "Ruby": "ruby+daily",
}
A_YEAR = Scenario(
    "rotating",
    {"maxBytes": 1000, "keep": 7},
    [{"do": "emit", "bytes": 600, "count": 365, "paced": True, "gapMs": 86_400_000}],
)
READER = "import time, timeit; print(timeit.timeit(time.time, number=10**6))"  # so in microseconds a call


def a_year_of_daily_rotation() -> list[Row]:
    figures = []
    for runtime, logger in RUNTIMES.items():
        with Subject((*ADAPTER, logger)).start() as simulation:
            began = time.perf_counter()
            rotations = play(simulation, A_YEAR).rotations() or 0
            figures.append(f"{runtime} {time.perf_counter() - began:.1f} s")
        if rotations < 364:
            raise SystemExit(f"{logger} rotated only {rotations} times.")
    return [("A year of daily rotation", ", ".join(figures))]


def _traced(command: list[str]) -> float:
    loop, output = Loop(), bytearray()
    loop.clock.is_installed = True
    child = SeccompChild(command, loop)
    try:
        child.on_stdout = child.on_stderr = output.extend
        while child.exit_status() is None:
            loop.turn(0.1)
    finally:
        child.kill()
    return float(output)


def cost_of_reading_the_clock() -> list[Row]:
    command = [sys.executable, "-I", "-S", "-c", READER]
    rounds = [(_traced(command), float(subprocess.check_output(command))) for _ in range(ROUNDS)]
    ours, native = map(statistics.median, zip(*rounds, strict=True))
    return [("Reading the virtual clock from Python, and the real one", f"{ours:.2f} µs and {native:.2f} µs")]
