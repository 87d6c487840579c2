"""Measures everything and rewrites docs/benchmarks.md. With names of measurements, renews just their rows."""

import os
import platform
import subprocess
import sys
from pathlib import Path

import checker
import writers

MEASUREMENTS = [
    checker.scenarios_a_second,
    checker.single_fault_sweep,
    writers.events_a_second,
    writers.worst_emit_while_the_disk_stalls,
    checker.ten_times_as_long,
    checker.time_to_the_first_failure,
]

PATH = Path(__file__).resolve().parent.parent / "docs/benchmarks.md"
PAGE = """# Benchmarks

`python benchmarks/measure.py` measures all of this in about twenty minutes, and writes this page. Given the
names of measurements, such as `single_fault_sweep`, it renews only their rows. It needs Node and strace.
These figures are from {cores} cores of {machine}, Python {python} and Node {node}.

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


def rows_on_the_page() -> dict[str, str]:
    lines = PATH.read_text(encoding="utf-8").splitlines()
    return {line.split("|")[1].strip(): line for line in lines if line.endswith(("| yes |", "| **no** |"))}


def write_page(rows: dict[str, str]) -> None:
    page = PAGE.format(
        cores=os.cpu_count(),
        machine=f"{platform.system()} {platform.machine()}",
        python=platform.python_version(),
        node=subprocess.check_output(["node", "--version"], text=True).strip().removeprefix("v"),
        rows="\n".join(rows.values()),
        rounds=checker.ROUNDS,
    )
    PATH.write_text(page, encoding="utf-8")


def main() -> None:
    by_name = {measurement.__name__: measurement for measurement in MEASUREMENTS}
    names = sys.argv[1:]
    if unknown := [name for name in names if name not in by_name]:
        sys.exit(f"There is no measurement {unknown[0]}. Choose from {', '.join(by_name)}.")
    rows = rows_on_the_page() if names else {}
    for name in names or by_name:
        for what, measured, target, met in by_name[name]():
            rows[what] = f"| {what} | {measured} | {target} | {'yes' if met else '**no**'} |"
            print(rows[what], flush=True)
    write_page(rows)


if __name__ == "__main__":
    main()
