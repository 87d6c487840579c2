"""The geometry of the plot of resident memory against the input of a flood. The HTML template draws it."""

from collections.abc import Sequence
from dataclasses import dataclass

from tailproof.hazards.memory.rules.growth import MIB
from tailproof.report.plot import BOTTOM, LEFT, RIGHT, TOP
from tailproof.spec.history import Measured


@dataclass(frozen=True)
class MemoryPlot:
    resident: str  # SVG path
    all_kept: str  # SVG path: the memory of a writer that keeps each byte once
    levels: list[tuple[float, int]]  # y, MiB resident
    inputs: list[tuple[float, int]]  # x, MiB handed in


def memory_plot(measurements: Sequence[Measured]) -> MemoryPlot:
    start, end = measurements[0].resident, max(measurements[-1].handed_in, 1)
    highest = max(start + end, *(each.resident for each in measurements))

    def x(handed_in: int) -> float:
        return round(LEFT + (RIGHT - LEFT) * handed_in / end, 1)

    def y(resident: int) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * resident / highest, 1)

    return MemoryPlot(
        resident="M" + "L".join(f"{x(each.handed_in)},{y(each.resident)}" for each in measurements),
        all_kept=f"M{x(0)},{y(start)}L{x(end)},{y(start + end)}",
        levels=[(y(size), size // MIB) for size in (0, highest // 2, highest)],
        inputs=[(x(size), size // MIB) for size in (end // 2, end)],
    )
