"""The geometry of the plot of file sizes against the cap. The HTML template draws it."""

from collections.abc import Sequence
from dataclasses import dataclass

from tailproof.report.lanes import Lane
from tailproof.report.text import printable
from tailproof.report.timeline import MarkKind, Timeline

WIDTH, HEIGHT = 640, 300
LEFT, RIGHT, TOP, BOTTOM = 76, 628, 30, 268
_LABEL_GAP = 16  # labels closer than this would overlap


@dataclass(frozen=True)
class Plot:
    files: list[tuple[str, int, str]]  # name, largest size, SVG path
    cap: str  # SVG path
    marks: list[tuple[float, MarkKind]]
    steps: list[tuple[float, float, int]]  # left, right, number
    levels: list[tuple[float, int]]  # y, bytes
    lanes: list[Lane]


def plot(timeline: Timeline, steps: int) -> Plot:
    """The timeline up to the end of so many steps."""
    edges = [*timeline.step_starts, timeline.ticks][: steps + 1]
    end = max(edges[-1], 1)
    sizes = {name: [p for p in points if p[0] < end] for name, points in timeline.sizes.items()}
    peaks = {name: max(size or 0 for _, size in points) for name, points in sizes.items() if points}
    caps = [point for point in timeline.caps if point[0] < end]
    cap = caps[-1][1]
    highest = max([1, *peaks.values(), *(size for _, size in caps)])

    def x(tick: int) -> float:
        return round(LEFT + (RIGHT - LEFT) * tick / end, 1)

    def y(size: int) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * size / (highest * 1.06), 1)

    def stairs(points: Sequence[tuple[int, int | None]]) -> str:
        path, drawing = [], False
        for tick, size in points:
            if drawing:
                path.append(f"H{x(tick)}")
            if size is not None:
                path.append(f"V{y(size)}" if drawing else f"M{x(tick)},{y(size)}")
            drawing = size is not None
        return "".join(path) + f"H{RIGHT}" * drawing

    levels: list[tuple[float, int]] = []
    for size in cap, 0, highest, cap // 2:
        if all(abs(y(size) - taken) >= _LABEL_GAP for taken, _ in levels):
            levels.append((y(size), size))
    return Plot(
        files=[(printable(name), peak, stairs(sizes[name])) for name, peak in peaks.items()],
        cap=stairs(caps),
        # One a pixel is all that can be seen.
        marks=list(dict.fromkeys((round(x(tick)), kind) for tick, kind in timeline.marks if tick < end)),
        steps=[(x(edges[n - 1]), x(edges[n]), n) for n in range(1, len(edges))],
        levels=levels,
        lanes=timeline.lanes.laid_out(x, end) if timeline.lanes else [],
    )
