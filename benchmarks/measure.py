"""Measures everything and rewrites docs/benchmarks.md. With names of measurements, prints just those."""

import os
import platform
import subprocess
import sys
from pathlib import Path

import checker
import writers

MEASUREMENTS = [
    checker.scenarios_a_second,
    checker.time_to_the_first_failure,
    checker.single_fault_sweep,
    writers.events_a_second,
    writers.worst_emit_while_the_disk_stalls,
    checker.ten_times_as_long,
]

PAGE = """# Benchmarks

`python benchmarks/measure.py` measures all of this in one run of about twenty minutes, and writes
this page. It needs Node and strace. These figures are from {cores} cores of {machine}, Python {python} and
Node {node}.

| what | measured | target | met |
|---|---|---|---|
{rows}

## Method

- Rates and scenario times are medians of {rounds} rounds. The two sides of a comparison take turns.
- Both sides of the first row run `adapters/node/sink-adapter.js` in memory-backed directories, hand it
  thirty events in thirty requests, and fail one write. tailproof judges every call; the strace side judges
  nothing. That sink makes two file calls an event; one that makes more is slower to check.
- The scenarios of a whole check vary in length: those of the sweep have a few writes, those of the random
  search up to several hundred, and some include a kill and a new process.
- Time to the first failure is that of a check with `--seed 1 -j 2 --rule RULE`, until the rule that the
  mutant names is first seen broken, plus the command's own start-up, measured once. It leaves out shrinking.
- The writers put 20,000 events through a 10 MiB cap in the system's temp directory. The mirror's time
  includes `close`.
- Memory is the resident size of the `tailproof` process, sampled every 20 ms.
"""


def main() -> None:
    rows = []
    for measurement in MEASUREMENTS:
        if measurement.__name__ in sys.argv[1:] or not sys.argv[1:]:
            for what, measured, target, met in measurement():
                rows.append(f"| {what} | {measured} | {target} | {'yes' if met else '**no**'} |")
                print(rows[-1], flush=True)
    if not sys.argv[1:]:
        page = PAGE.format(
            cores=os.cpu_count(),
            machine=f"{platform.system()} {platform.machine()}",
            python=platform.python_version(),
            node=subprocess.check_output(["node", "--version"], text=True).strip().removeprefix("v"),
            rows="\n".join(rows),
            rounds=checker.ROUNDS,
        )
        (Path(__file__).resolve().parent.parent / "docs/benchmarks.md").write_text(page, encoding="utf-8")


if __name__ == "__main__":
    main()
