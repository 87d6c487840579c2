"""`one_sweep.py BASES singles|pairs WORKER WORKERS COMMAND...`: times one worker's share of a sweep.

It plays one turn of scenarios for each line on stdin, and then prints how far it has come.
It runs under this code and under commit 63f8d01, so it uses only what both have.
"""

import inspect
import json
import sys
import time
from dataclasses import asdict
from importlib import import_module
from pathlib import Path

from tailproof.drivers import Subject
from tailproof.engine.fault_sweep import FaultSweep
from tailproof.spec.scenario import load

play = import_module("tailproof.engine.profiles").play
AS_IN_A_CHECK = {"warm": True} if "warm" in inspect.signature(play).parameters else {}
SCENARIOS_A_TURN = 100


def main() -> None:
    folder, depth, worker, workers, *command = sys.argv[1:]
    bases = [load(path) for path in sorted(Path(folder).glob("*.json"))]
    with Subject(command, injector="seccomp").start() as target:
        sweep = FaultSweep(
            target.setting,
            bases,
            lambda scenario, see: play(target, scenario, listener=see, **AS_IN_A_CHECK),
            lambda number: number % int(workers) == int(worker),
            pairs=depth == "pairs",
        )
        seconds = 0.0
        for _line in sys.stdin:
            start = time.perf_counter()
            for _ in range(SCENARIOS_A_TURN):
                sweep.schedule.advance()
            seconds += time.perf_counter() - start
            print(json.dumps({"seconds": seconds, **asdict(sweep.coverage)}), flush=True)


if __name__ == "__main__":
    main()
