"""How far each sweep got, in its own units: fault points, schedules, crash states and so on."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from tailproof.check import Result
from tailproof.engine.sweep import Coverage, Units
from tailproof.variants import VARIANTS


def swept(result: Result) -> Iterator[str]:
    for units, coverage in _by_units([result]).items():
        if coverage.points:
            yield f"{coverage.points_tried:,} of {_counted(coverage.points, units.point)}"
        if units.pair and coverage.pairs:
            yield f"{coverage.pairs_tried:,} of {_counted(coverage.pairs, units.pair)}"


def unswept(results: Sequence[Result]) -> Iterator[str]:
    for units, coverage in _by_units(results).items():
        if points := coverage.points - coverage.points_tried:
            yield _counted(points, units.point)
        if not units.pair:
            continue
        if pairs := coverage.pairs - coverage.pairs_tried:
            yield _counted(pairs, units.pair)
        elif coverage.waiting and not coverage.pairs:
            yield f"all {units.pair[1]}"


def _by_units(results: Sequence[Result]) -> dict[Units, Coverage]:
    totals: defaultdict[Units, Coverage] = defaultdict(Coverage)
    for result in results:
        for hazard in None, *result.hazards:
            if sweep := VARIANTS[result.profile, hazard].sweep:
                totals[sweep.units] += result.tally.sweeps.get(hazard, Coverage())
    return totals


def _counted(count: int, names: tuple[str, str]) -> str:
    singular, plural = names
    return f"{count:,} {singular if count == 1 else plural}"
