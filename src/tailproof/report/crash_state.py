"""A crash state beside the live files, for the HTML report. The template draws each file as a bar."""

from dataclasses import dataclass

from tailproof.hazards.power.rules.promises import describe
from tailproof.report.text import printable
from tailproof.spec.history import File, PowerLost

_FILES_SHOWN = 12


@dataclass(frozen=True)
class Bar:
    size: int
    data_percent: float  # of the largest file
    nul_percent: float


@dataclass(frozen=True)
class Row:
    name: str
    live: Bar | None  # None if there is no such file
    left: Bar | None
    damage: str


@dataclass(frozen=True)
class Comparison:
    step: int  # counted from 1
    rows: list[Row]
    more: int  # files that are not shown
    undone: list[str]


def compare(lost: PowerLost, step: int) -> Comparison:
    live, left = (
        {name: file for name, file in files.items() if file.kind == "file"}
        for files in (lost.live, lost.files)
    )
    largest = max([1, *(file.size for file in [*live.values(), *left.values()])])

    def bar(file: File | None, damaged: bool = False) -> Bar | None:
        if not file:
            return None
        data = len(file.data.rstrip(b"\0")) if damaged else file.size  # a sound archive ends in NULs too
        return Bar(file.size, round(100 * data / largest, 1), round(100 * (file.size - data) / largest, 1))

    names = sorted(live.keys() | left.keys(), key=lambda name: (live.get(name) == left.get(name), name))
    rows = [
        Row(
            printable(name),
            bar(live.get(name)),
            bar(left.get(name), name in lost.damage),
            lost.damage.get(name, ""),
        )
        for name in sorted(names[:_FILES_SHOWN])
    ]
    undone = [printable(describe(call)) for call in lost.undone]
    return Comparison(step, rows, len(names) - len(rows), undone)
