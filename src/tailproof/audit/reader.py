"""Streams a file's lines as its writer wrote them, whatever a copy added around them."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from tailproof.spec.history import Json
from tailproof.spec.lines import parse

# Bounds memory. No profile's defaults let a longer line through.
LONGEST_LINE = 16 * 1024 * 1024


class Line(NamedTuple):
    number: int
    size: int  # with one byte for its newline, if it has one
    data: bytes  # without the newline; only the start of a line over LONGEST_LINE
    value: Json | None  # None if it is not a JSON object


def read_lines(path: Path) -> Iterator[Line]:
    """Lines that are not blank. A BOM, CRs and surrounding spaces count for nothing."""
    with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
        number = 0
        while text := file.readline(LONGEST_LINE):
            number += 1
            data = _bytes(text).strip()
            size, whole = len(data), True
            while len(text) == LONGEST_LINE and not text.endswith("\n"):
                text = file.readline(LONGEST_LINE)
                size += len(_bytes(text.removesuffix("\n")))
                whole = False
            if size:
                yield Line(number, size + text.endswith("\n"), data, parse(data) if whole else None)


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
