"""What the scripts here share. Nothing in this folder uses tailproof."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NoReturn

CAP = 1000
KEEP = 3
RECORD_BYTES = 90  # with the newline


@contextmanager
def scratch() -> Iterator[Path]:
    with TemporaryDirectory(prefix="confirm-") as directory:
        yield Path(directory)


def records(first: int, last: int) -> list[str]:
    return [f"<{number:05}".ljust(RECORD_BYTES - 2, "x") + ">" for number in range(first, last + 1)]


def stored(directory: Path) -> list[int]:
    """The numbers of the whole records in all files, even of one that is glued to a fragment."""
    found = (re.findall(rb"<(\d{5})x+>", path.read_bytes()) for path in directory.iterdir())
    return sorted(int(number) for numbers in found for number in numbers)


def largest(directory: Path) -> int:
    return max(path.stat().st_size for path in directory.iterdir())


def spans(numbers: list[int]) -> str:
    """Sorted numbers, as in "1-4, 9-12"."""
    firsts = [n for n in numbers if n - 1 not in numbers]
    lasts = [n for n in numbers if n + 1 not in numbers]
    return ", ".join(str(a) if a == b else f"{a}-{b}" for a, b in zip(firsts, lasts, strict=True)) or "none"


def conclude(failure_showed: bool, seen: str) -> NoReturn:
    print(seen if failure_showed else f"not reproduced: {seen}")
    sys.exit(0 if failure_showed else 1)
