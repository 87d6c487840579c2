"""How fast a sweep is, beside that of the first release."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from figures import NODE_SINK, ROOT, Row

from tailproof.spec.history import Json

BASELINE = "63f8d01"


def _sweep(code: Path, bases: Path, depth: str, adapter: list[str]) -> Json:
    command = [sys.executable, str(Path(__file__).with_name("one_sweep.py")), str(bases), depth, *adapter]
    # Without cached bytecode an adapter starts slowly, which would tell against the old code.
    environment = os.environ | {"PYTHONPATH": f"{code}/src", "PYTHONDONTWRITEBYTECODE": ""}
    done: Json = json.loads(subprocess.check_output(command, env=environment))
    return done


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
            for depth, title in ("singles", "Sweep of single faults"), ("pairs", "Whole sweep"):
                now, then = (_sweep(code, bases, depth, adapter) for code in (ROOT, old))
                measured = f"{_told(now)}, against {_told(then)}: {_rate(now) / _rate(then):.1f}x the rate"
                rows.append((f"{title}, {name}, beside commit {BASELINE}", measured))
    return rows
