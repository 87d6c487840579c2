"""Writes docs/mutation.md from the named mutants and mutmut's results.

`python -m tailproof.mutants.page` writes it; with `--check` it fails if the page is out of date.
"""

import re
import sys
from pathlib import Path

from tailproof.mutants import PROFILES, mutants_of
from tailproof.mutants.gate import KILLED, LEAST_SCORE, TIMED_OUT, read_results
from tailproof.spec.book import all_rules

PATH = Path("docs/mutation.md")

PAGE = """# What the rules catch

`python -m tailproof.mutants.page` writes this page after a `mutmut run`, and CI fails if it is out of date.

## Generated mutants

`mutmut run`, at the project's root, makes small changes to every function in `reference/` and runs
`properties/` on each. A mutant is killed if a test fails or runs out of time.
In the run that wrote this page, {timed_out} of the kills were by time; that number varies with the machine.

| module | mutants | killed | equivalent | killed, of all |
|---|---|---|---|---|
{figures}

Under mutmut the tests are a fixed sample: every fixed scenario, the single-fault sweep, a short seeded run
of each machine, and the `test_*_library.py` files, which cover what no adapter shows, such as the text of a
warning.

`python -m tailproof.mutants.gate` then fails if:

- fewer than {least:.0%} of the mutants were killed, before any is excused;
- a mutant survived or was not tested, and `mutants/equivalents/` does not list it with a reason;
- an entry there matches no survivor;
- no known equivalent survived, which would mean that the tests fail whatever the code;
- the canary, an off-by-one in the sink's `fits`, did not die.

To kill a survivor, prefer a better rule, generator or fixed scenario, because outside implementations then
get it too. `mutmut run "tailproof.reference.sink*"` reruns one part.

## Named mutants

mutmut leaves constants alone and makes no faults of design, so `mutants/` has {count} faulty
implementations written for the purpose, each a small patch. For each, a test requires that the rule below
catches it, from outside, in a scenario that the unpatched code passes. Every rule has one, so disabling any
rule fails CI. Most were written along with a fixed scenario that catches them, so that flatters the fixed
scenarios; [benchmarks.md](benchmarks.md#what-each-source-catches) gives the catches of each source alone.
To try one:

    tailproof check -- python -m tailproof.mutants sink-two-markers

| rule | mutant | fault |
|---|---|---|
{named}
"""


def page() -> str:
    by_module: dict[str, list[bool]] = {}
    for change, status, _ in read_results():
        by_module.setdefault(f"`{change.function.partition('.')[0]}`", []).append(status in KILLED)
    rows = [
        *sorted(by_module.items()),
        ("**all**", [killed for each in by_module.values() for killed in each]),
    ]
    figures = [
        f"| {name} | {len(fates)} | {sum(fates)} | {fates.count(False)} | {sum(fates) / len(fates):.1%} |"
        for name, fates in rows
    ]
    mutants = [mutant for profile in PROFILES for mutant in mutants_of(profile)]
    named = [
        f"| `{rule}` | `{each.name}` | {each.fault} |"
        for rule in all_rules()
        for each in mutants
        if each.rule == rule
    ]
    return PAGE.format(
        figures="\n".join(figures),
        least=LEAST_SCORE,
        count=len(mutants),
        timed_out=sum(status in TIMED_OUT for _, status, _ in read_results()),
        named="\n".join(named),
    )


def _comparable(text: str) -> str:
    return re.sub(r"\d+ of the kills", "", text)


def main() -> None:
    statuses = [status for _, status, _ in read_results()]
    if not statuses or None in statuses:  # the page would call an untested mutant equivalent
        sys.exit("some mutants have no result: run a whole `mutmut run` at the project's root first")
    if sys.argv[1:] != ["--check"]:
        PATH.write_text(page(), encoding="utf-8")
    elif _comparable(PATH.read_text(encoding="utf-8")) != _comparable(page()):
        sys.exit(f"{PATH} is out of date: run `python -m tailproof.mutants.page`")


if __name__ == "__main__":
    main()
