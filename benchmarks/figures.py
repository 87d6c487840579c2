"""What the measurements share."""

import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

Row = tuple[str, str]  # of the table: what, and its figure

ROOT = Path(__file__).resolve().parent.parent
NODE_SINK = ("node", str(ROOT / "adapters/node/sink-adapter.js"))
ROUNDS = 5


@dataclass(frozen=True)
class Run:
    status: int
    seconds: float
    peak_megabytes: float


def run_tailproof(folder: str, *arguments: str) -> Run:
    """Memory is sampled, because the peak that `wait4` tells starts at the size of the parent."""
    command = [sys.executable, "-m", "tailproof", *arguments]
    start, peak = time.perf_counter(), 0
    with psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.02)
    return Run(process.returncode, time.perf_counter() - start, peak / 1e6)
