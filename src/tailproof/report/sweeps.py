"""How far each sweep got, in its own units: life cycles, fault points, crash states and so on."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from tailproof.check import Result
from tailproof.engine.sweep import Coverage, Units
from tailproof.variants import VARIANTS

Sweeps = Iterable[tuple[Units, Coverage]]


def swept(result: Result) -> Iterator[str]:
    for units, coverage in result.sweeps():
        if coverage.points:
            yield _points_tried(units, coverage)
        if units.pair and coverage.pairs:
            yield f"{coverage.pairs_tried:,} of {_counted(coverage.pairs, units.pair)}"


def unswept(results: Sequence[Result]) -> Iterator[str]:
    for units, coverage in _added_up(sweep for result in results for sweep in result.sweeps()):
        if points := coverage.points - coverage.points_tried:
            yield _counted(points, units.point)
        if not units.pair:
            continue
        if pairs := coverage.pairs - coverage.pairs_tried:
            yield _counted(pairs, units.pair)
        elif coverage.waiting and not coverage.pairs:
            yield f"all {units.pair[1]}"


def cut_short(results: Sequence[Result]) -> list[str]:
    """How much was tried of each unfinished sweep on which a rule's pass rests. Pairs do not count."""
    sweeps = _added_up(sweep for result in results for sweep in _sweeps_behind_a_pass(result))
    tried = [_points_tried(units, coverage) for units, coverage in sweeps if coverage.required_waiting]
    if any(result.injector == "portable" for result in results):
        tried.append("the faults that the portable injector can make")
    return tried


def _sweeps_behind_a_pass(result: Result) -> Sweeps:
    """A sweep also stops when all the rules that it is played for are broken, and nothing is lost by that."""
    passing = {each.rule.hazard for each in result.rules() if each.verdict == "pass"}
    for hazard in None, *result.hazards:
        if hazard in passing:
            for key, sweep in VARIANTS[result.profile, hazard].sweeps.items():
                yield sweep.units, result.tally.sweeps.get(key, Coverage())


def _added_up(sweeps: Sweeps) -> Sweeps:
    totals: defaultdict[Units, Coverage] = defaultdict(Coverage)
    for units, coverage in sweeps:
        totals[units] += coverage
    return totals.items()


def _points_tried(units: Units, coverage: Coverage) -> str:
    return f"{coverage.points_tried:,} of {_counted(coverage.points, units.point)}"


def _counted(count: int, names: tuple[str, str]) -> str:
    singular, plural = names
    return f"{count:,} {singular if count == 1 else plural}"
