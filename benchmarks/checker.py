"""How soon a check finds a fault, and how its cost grows."""

import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

from figures import NODE_SINK, ROUNDS, Row, run_tailproof

from tailproof.check import Plan, Result, Subject, check
from tailproof.loggers import ADAPTER
from tailproof.mutants import PROFILES, mutants_of
from tailproof.spec.history import Json
from tailproof.spec.scenario import Scenario
from tailproof.variants import play

EVERY_NTH_MUTANT = 12


def _check(*arguments: str) -> tuple[Json, float, float]:
    """Run the real command. Returns its report, its wall time, and the harness's peak memory in MB."""
    with tempfile.TemporaryDirectory() as folder:
        run = run_tailproof(folder, "check", "--seed=1", "--json=report.json", *arguments)
        report = json.loads(Path(folder, "report.json").read_bytes())["runs"][0]
    return report, run.seconds, run.peak_megabytes


def _default_check(logger: str) -> str:
    report, seconds, _ = _check("-j2", "--logger", logger)
    if not report["complete"]:
        raise SystemExit(f"The check of {logger} gave no verdict.")
    sweeps = [
        f"{sweep['pointsTried']:,} of {sweep['points']:,} {unit}" for unit, sweep in report["sweeps"].items()
    ]
    return f"`{logger}` {seconds:.0f} s: {report['scenarios']:,} scenarios, {', '.join(sweeps)}"


def default_checks() -> list[Row]:
    """With no budget, so each check finishes its sweeps. The time includes start-up and shrinking."""
    return [
        (
            "A default check of `stdlib`, `winston` and `logback` on two cores",
            "; ".join(map(_default_check, ("stdlib", "winston", "logback"))),
        )
    ]


def _single_faults(logger: str) -> str:
    """Within a default check, which plays the fixed scenarios and the life cycles first."""
    start, times = time.perf_counter(), []

    def note_the_time(result: Result) -> None:
        if (sweep := result.tally.sweeps.get(None)) and sweep.points_tried:
            times.append(time.perf_counter() - start)
            if not sweep.required_waiting:
                raise KeyboardInterrupt  # the random search would follow

    sweep = check(Subject((*ADAPTER, logger)), Plan(seed=1, jobs=2), note_the_time).tally.sweeps[None]
    return (
        f"{logger}, {sweep.points_tried:,} of {sweep.points:,} points in {times[-1] - times[0]:.0f} s,"
        f" ending {times[-1]:.0f} s into the check"
    )


def single_faults_of_programs_that_sleep() -> list[Row]:
    figures = map(_single_faults, ("svlogd", "multilog", "supervisord"))
    return [("The single faults of programs that sleep, on two cores", "; ".join(figures))]


def time_to_the_first_failure() -> list[Row]:
    """Until the mutant's rule is first seen broken, plus the command's start-up, which is measured once."""
    report, seconds, _ = _check("--budget=0", "--", *NODE_SINK)
    start_up, times = seconds - report["seconds"], {}
    for mutant in [mutant for profile in PROFILES for mutant in mutants_of(profile)][::EVERY_NTH_MUTANT]:
        subject = Subject((sys.executable, "-m", "tailproof.mutants", mutant.name))
        plan = Plan(seed=1, rules=(mutant.rule,), jobs=2, shrink_seconds=0)
        finding = check(subject, plan).tally.findings.get(mutant.rule)
        times[mutant.name] = start_up + (finding.seconds if finding else float("inf"))
        print(f"  {mutant.name}: {times[mutant.name]:.1f} s", file=sys.stderr)
    median, slowest = statistics.median(times.values()), max(times, key=lambda name: times[name])
    return [
        (
            "Time to the first failure, over every twelfth named mutant behind an adapter",
            f"{len(times)} mutants: median {median:.1f} s, worst {times[slowest]:.1f} s (`{slowest}`)",
        )
    ]


def ten_times_as_long() -> list[Row]:
    def seconds_for(steps: int) -> float:
        start = time.perf_counter()
        play(target, Scenario("sink", {"maxBytes": 2000}, [{"do": "emit", "count": 30}] * steps))
        return time.perf_counter() - start

    with Subject(NODE_SINK).start() as target:
        rounds = [(seconds_for(12), seconds_for(120)) for _ in range(ROUNDS)]
    short, long = map(statistics.median, zip(*rounds, strict=True))
    return [
        (
            "A scenario of 120 steps, beside one of 12",
            f"{long:.2f} s against {short:.2f} s: {long / short:.1f}x",
        )
    ]


def memory_over_time() -> list[Row]:
    """The resident size of the `tailproof` process while it checks the Node sink."""
    small, _, small_memory = _check("-j1", "--budget=15", "--", *NODE_SINK)
    large, _, large_memory = _check("-j1", "--budget=150", "--", *NODE_SINK)
    return [
        (
            "The harness's peak memory with a budget of 150 s, beside 15 s",
            f"{large_memory:.0f} MB ({large['scenarios']:,} scenarios) "
            f"against {small_memory:.0f} MB ({small['scenarios']:,})",
        )
    ]
