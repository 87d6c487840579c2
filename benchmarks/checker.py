"""How fast the checker is. Each function returns one row of the table: what, measured, target, met."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from tailproof.check import Plan, Subject, check
from tailproof.engine.process import ProcessTarget
from tailproof.engine.sweep import Sweep
from tailproof.mutants import PROFILES, mutants_of
from tailproof.profiles import fixtures, play
from tailproof.spec.history import Json
from tailproof.spec.lines import padded
from tailproof.spec.scenario import Scenario

Row = tuple[str, str, str, bool]

NODE_SINK = ["node", str(Path(__file__).resolve().parent.parent / "adapters/node/sink-adapter.js")]
WRITES = 30
CONFIG = {"maxBytes": 2000}
ROUNDS = 5


def _check(*arguments: str) -> tuple[Json, float, float]:
    """Run the real command. Returns its report, its wall time, and the harness's peak memory in MB."""
    with tempfile.TemporaryDirectory() as folder:
        command = [
            sys.executable,
            "-m",
            "tailproof",
            "check",
            "--seed",
            "1",
            "--json",
            "report.json",
            *arguments,
        ]
        start, peak = time.perf_counter(), 0
        with psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
            while process.poll() is None:
                peak = max(peak, process.memory_info().rss)
                time.sleep(0.02)
        seconds = time.perf_counter() - start
        return json.loads(Path(folder, "report.json").read_bytes())["runs"][0], seconds, peak / 1e6


def _by_strace(nth: int) -> None:
    """One process, with one write failed. Nothing is judged, which favours strace."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        events = [padded({"type": "step", "seq": n, "sessionId": "a", "ts": n}, 100) for n in range(WRITES)]
        requests: list[Json] = [
            {"op": "hello", "protocol": 1},
            {"op": "open", "dir": folder, "config": CONFIG},
        ]
        requests += [*({"op": "emit", "events": [event]} for event in events), {"op": "close"}]
        text = "".join(json.dumps({"id": id, **request}) + "\n" for id, request in enumerate(requests))
        inject = [
            "-P",
            f"{folder}/a.ndjson",
            "-e",
            "trace=write",
            "-e",
            f"inject=write:error=ENOSPC:when={nth}",
        ]
        command = ["strace", "-f", "-qq", "-o", os.devnull, *inject, *NODE_SINK]
        subprocess.run(command, input=text.encode(), capture_output=True, check=True)


def _by_tailproof(target: ProcessTarget, nth: int) -> None:
    steps: list[Json] = [
        {"do": "fault", "call": "write", "nth": nth, "errno": "ENOSPC"},
        {"do": "emit", "count": WRITES},
    ]
    run = play(target, Scenario("sink", CONFIG, steps))
    assert run.faults_fired and not run.judge.failures


def scenarios_a_second() -> list[Row]:
    ours, theirs = [], []
    with ProcessTarget(NODE_SINK) as target:
        for _ in range(ROUNDS):
            start = time.perf_counter()
            for n in range(200):
                _by_tailproof(target, n % WRITES + 1)
            middle = time.perf_counter()
            for n in range(20):
                _by_strace(n + 1)
            ours.append(200 / (middle - start))
            theirs.append(20 / (time.perf_counter() - middle))
    rate, baseline = statistics.median(ours), statistics.median(theirs)
    report, seconds, _ = _check("-j", "1", "--", *NODE_SINK)
    whole = report["scenarios"] / seconds
    return [
        (
            "Thirty-write fault scenarios a second, Node sink, beside one `strace -e inject` process each",
            f"{rate:.0f} against {baseline:.1f}: {rate / baseline:.1f}x",
            "10x",
            rate >= 10 * baseline,
        ),
        (
            "Scenarios a second over a whole default `check -j 1`, beside the same",
            f"{whole:.0f}: {whole / baseline:.1f}x",
            "5x",
            whole >= 5 * baseline,
        ),
    ]


def time_to_the_first_failure() -> list[Row]:
    report, seconds, _ = _check("--budget", "0", "--", *NODE_SINK)
    start_up, times = seconds - report["seconds"], {}
    for mutant in (mutant for profile in PROFILES for mutant in mutants_of(profile)):
        subject = Subject((sys.executable, "-m", "tailproof.mutants", mutant.name))
        plan = Plan(seed=1, rules=(mutant.rule,), jobs=2, shrink_seconds=0)
        finding = check(subject, plan).tally.findings.get(mutant.rule)
        times[mutant.name] = start_up + (finding.seconds if finding else float("inf"))
        print(f"  {mutant.name}: {times[mutant.name]:.1f} s", file=sys.stderr)
    median, slowest = statistics.median(times.values()), max(times, key=lambda name: times[name])
    return [
        (
            "Time to the first failure, over the named mutants behind an adapter",
            f"{len(times)} mutants: median {median:.1f} s, worst {times[slowest]:.1f} s (`{slowest}`)",
            "median under 3 s, worst under 20 s",
            median < 3 and times[slowest] < 20,
        )
    ]


def single_fault_sweep() -> list[Row]:
    start = time.perf_counter()
    with ProcessTarget(NODE_SINK) as target:
        sweep = Sweep(
            target, fixtures("sink", "sweep"), lambda each, see: play(target, each, observer=see), pairs=False
        )
        while sweep.advance():
            pass
    seconds, done = time.perf_counter() - start, sweep.coverage
    return [
        (
            "A complete single-fault sweep of the Node sink, in one process",
            f"{seconds:.1f} s for {done.points_tried} of {done.points} points",
            "under 30 s",
            seconds < 30 and done.points_tried == done.points,
        )
    ]


def ten_times_as_long() -> list[Row]:
    def seconds_for(steps: int) -> float:
        start = time.perf_counter()
        play(target, Scenario("sink", CONFIG, [{"do": "emit", "count": 30}] * steps))
        return time.perf_counter() - start

    with ProcessTarget(NODE_SINK) as target:
        short, long = (statistics.median(seconds_for(steps) for _ in range(ROUNDS)) for steps in (12, 120))
    small, _, small_memory = _check("-j", "1", "--budget", "30", "--", *NODE_SINK)
    large, _, large_memory = _check("-j", "1", "--budget", "300", "--", *NODE_SINK)
    return [
        (
            "A scenario of 120 steps, beside one of 12",
            f"{long:.2f} s against {short:.2f} s: {long / short:.1f}x",
            "linear: at most 12x",
            long <= 12 * short,
        ),
        (
            "The harness's peak memory with a budget of 300 s, beside 30 s",
            f"{large_memory:.0f} MB ({large['scenarios']:,} scenarios) "
            f"against {small_memory:.0f} MB ({small['scenarios']:,})",
            "flat, under 300 MB",
            large_memory < min(300, 1.25 * small_memory),
        ),
    ]
