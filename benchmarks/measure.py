"""Renews the figures in docs/benchmarks.md: all of them, or those of the measurements that are named."""

import sys

import audits
import calls
import catches
import checker
import clocks
import sweeps
import writers
from figures import ROOT, Row

MEASUREMENTS = [
    calls.cost_of_a_call,
    clocks.cost_of_reading_the_clock,
    clocks.a_year_of_daily_rotation,
    sweeps.whole_sweeps,
    checker.single_faults_of_programs_that_sleep,
    checker.default_checks,
    checker.time_to_the_first_failure,
    checker.ten_times_as_long,
    checker.memory_over_time,
    audits.audit_of_a_large_file,
    catches.catches_of_each_source,
    writers.events_a_second,
    writers.records_a_second,
    writers.limit_of_a_shared_handler,
    writers.cost_of_syncing_a_trim,
    writers.worst_emit_while_the_disk_stalls,
]

PATH = ROOT / "docs/benchmarks.md"


def renew(row: Row) -> None:
    """The page has a row for each figure, so that a person chooses its place."""
    start, lines = f"| {row[0]} |", PATH.read_text(encoding="utf-8").splitlines()
    print(new := f"{start} {row[1]} |", flush=True)
    if not any(line.startswith(start) for line in lines):
        print(f"  {PATH.name} has no such row; add it", file=sys.stderr)
    PATH.write_text(
        "".join(f"{new if line.startswith(start) else line}\n" for line in lines), encoding="utf-8"
    )


def main() -> None:
    by_name = {measurement.__name__: measurement for measurement in MEASUREMENTS}
    names = sys.argv[1:]
    if unknown := [name for name in names if name not in by_name]:
        sys.exit(f"There is no measurement {unknown[0]}. Choose from {', '.join(by_name)}.")
    for name in names or by_name:
        for row in by_name[name]():
            renew(row)


if __name__ == "__main__":
    main()
