"""`one_sweep.py BASES singles|pairs COMMAND...`: sweeps once, and prints its coverage and its time.

It runs under this code and under commit 63f8d01, so it uses only what both have.
"""

import inspect
import json
import sys
import time
from dataclasses import asdict
from importlib import import_module
from pathlib import Path

from tailproof.engine.process import ProcessTarget
from tailproof.engine.sweep import Sweep
from tailproof.spec.scenario import load

play = import_module("tailproof.engine.profiles").play
AS_IN_A_CHECK = {"warm": True} if "warm" in inspect.signature(play).parameters else {}


def main() -> None:
    folder, depth, *command = sys.argv[1:]
    bases = [load(path) for path in sorted(Path(folder).glob("*.json"))]
    with ProcessTarget(command, "seccomp") as target:
        start = time.perf_counter()
        sweep = Sweep(
            target,
            bases,
            lambda scenario, see: play(target, scenario, observer=see, **AS_IN_A_CHECK),
            pairs=depth == "pairs",
        )
        while sweep.advance():
            pass
        print(json.dumps({"seconds": time.perf_counter() - start, **asdict(sweep.coverage)}))


if __name__ == "__main__":
    main()
