"""Protects the user's files from the target while a command runs, and tells the user what was refused."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from tailproof.faults.protection import PROTECTION, refusal
from tailproof.report.console import console
from tailproof.report.text import printable


@contextmanager
def protecting_files(writable: Sequence[Path]) -> Iterator[None]:
    with PROTECTION.during_check(writable):
        try:
            yield
        finally:
            for path in PROTECTION.refused:
                console(stderr=True).print(f"tailproof: {printable(refusal(path))}")
