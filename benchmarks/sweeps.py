"""How fast a sweep is, beside that of the first release."""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from subprocess import PIPE

from figures import NODE_SINK, ROOT, Row

from tailproof.spec.history import Json

BASELINE = "63f8d01"
SWEEPS = {  # how deep, and in how many processes
    "Sweep of single faults": ("singles", 1),
    "Whole sweep": ("pairs", 1),
    "Whole sweep in two processes": ("pairs", 2),
}


def _start(code: Path, arguments: list[str]) -> subprocess.Popen[bytes]:
    command = [sys.executable, str(Path(__file__).with_name("one_sweep.py")), *arguments]
    # Without cached bytecode an adapter starts slowly, which would tell against the old code.
    environment = os.environ | {"PYTHONPATH": f"{code}/src", "PYTHONDONTWRITEBYTECODE": ""}
    return subprocess.Popen(command, env=environment, stdin=PIPE, stdout=PIPE, bufsize=0)


def _play_a_turn(workers: list[subprocess.Popen[bytes]]) -> Json:
    """The progress of one side so far. Its time is that of its slowest worker."""
    for worker in workers:
        assert worker.stdin
        worker.stdin.write(b"\n")
    shares = [json.loads(worker.stdout.readline()) for worker in workers if worker.stdout]
    progress = {key: sum(share[key] for share in shares) for key in shares[0]}
    return progress | {"seconds": max(share["seconds"] for share in shares)}


def _sweep_in_turns(old: Path, bases: Path, depth: str, jobs: int, adapter: list[str]) -> list[Json]:
    """A machine's speed drifts over the minutes of a sweep, so neither side may have them to itself."""
    shares = [[str(bases), depth, str(worker), str(jobs), *adapter] for worker in range(jobs)]
    with ExitStack() as stack:
        sides = [[stack.enter_context(_start(code, share)) for share in shares] for code in (ROOT, old)]
        while True:
            both = [_play_a_turn(side) for side in sides]
            if not any(progress["waiting"] for progress in both):
                return both


def _rate(done: Json) -> float:
    return float((done["points_tried"] + done["pairs_tried"]) / done["seconds"])


def _told(done: Json) -> str:
    pairs = f" and {done['pairs_tried']:,} pairs" if done["pairs"] else ""
    return f"{done['points_tried']:,} points{pairs} in {done['seconds']:.1f} s"


def sweeps_beside_the_first_release() -> list[Row]:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        old = Path(folder)
        archive = subprocess.check_output(["git", "-C", str(ROOT), "archive", BASELINE])
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        handler = ["env", f"PYTHONPATH={old}/src", sys.executable, "-m", "tailproof.loggers", "stdlib"]
        writers = {
            "Node sink": ("sink", ["node", str(old / Path(NODE_SINK[1]).relative_to(ROOT))]),
            "`RotatingFileHandler`": ("rotating", handler),
        }
        for name, (profile, adapter) in writers.items():
            bases = old / "fixtures" / profile / "sweep"
            for title, (depth, jobs) in SWEEPS.items():
                now, then = _sweep_in_turns(old, bases, depth, jobs, adapter)
                measured = f"{_told(now)}, against {_told(then)}: {_rate(now) / _rate(then):.1f}x the rate"
                rows.append((f"{title}, {name}, beside commit {BASELINE}", measured))
    return rows
