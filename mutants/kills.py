"""Remembers which test killed which generated mutant, so that `speed.py` can try that test first.

A run of mutmut notes each kill in `.mutmut/causes.tsv`. `kills.json` beside this file has those of an earlier
run. It only orders the tests, so it may be out of date. To renew it after a whole run:
`python -m tailproof.mutants.kills`.
"""

import json
from collections.abc import Iterator
from pathlib import Path

CAUSES = "causes.tsv"  # a line for each kill: the mutant, the test, and how the test failed
STORED = Path(__file__).with_name("kills.json")
SEPARATOR = "__mutmut_"  # in a mutant's name, between its function and its number

Kills = dict[str, dict[str, list[int]]]  # the numbers of the mutants, by function and then by test


def stored() -> Kills:
    kills: Kills = json.loads(STORED.read_bytes())
    return kills


def noted(folder: Path, function: str = "") -> Iterator[tuple[str, str, int]]:
    """The function, test and mutant's number of each kill in mutmut's folder, or of those in one function."""
    path = folder / CAUSES
    start = function + SEPARATOR if function else ""
    for line in path.read_text(encoding="utf-8").splitlines() if path.exists() else ():
        if line.startswith(start) and line.count("\t") == 2:  # another process may be halfway through one
            mutant, test, _ = line.split("\t")
            killed_in, _, number = mutant.rpartition(SEPARATOR)
            yield killed_in, test, int(number)


def renew(folder: Path) -> None:
    kills: Kills = {}
    for function, test, number in sorted(set(noted(folder))):
        kills.setdefault(function, {}).setdefault(test, []).append(number)
    lines = (json.dumps({function: tests}, ensure_ascii=False)[1:-1] for function, tests in kills.items())
    STORED.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


if __name__ == "__main__":
    renew(Path(".mutmut"))
