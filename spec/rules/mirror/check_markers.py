"""The rules about what a mirror says of itself, in its markers and its stats."""

from tailproof.spec.history import Json
from tailproof.spec.lines import encode, excerpt, is_count
from tailproof.spec.rules.checks import HELD, Check, Checkers, Checks, Hidden
from tailproof.spec.rules.mirror.moments import DropsTold, FreshFileBegun, MarkersDue, StatsRead
from tailproof.spec.rules.mirror.terms import ROTATED, drops_in

checkers = Checkers()


@checkers.rule("mirror.rotation", FreshFileBegun)
def a_fresh_file_starts_with_a_true_rotation_marker(begun: FreshFileBegun) -> Checks:
    yield _first_in_the_file(begun, _tells_of_the_rotation(begun))


@checkers.rule("mirror.rotation", MarkersDue)
def a_rotation_marker_stands_nowhere_else(due: MarkersDue) -> Checks:
    if _first_rotation_marker(due.found):
        yield _exactly_as_owed(due)


@checkers.rule("mirror.drop-marker", FreshFileBegun)
def a_line_that_rotates_follows_one_marker_with_the_true_counts(begun: FreshFileBegun) -> Checks:
    if _tells_of_the_rotation(begun):
        yield _first_in_the_file(begun, begun.markers == [begun.true_marker])
    else:
        yield Hidden("mirror.rotation")


@checkers.rule("mirror.drop-marker", MarkersDue)
def new_drops_get_one_marker_with_the_true_counts(due: MarkersDue) -> Checks:
    yield Hidden("mirror.rotation") if _first_rotation_marker(due.found) else _exactly_as_owed(due)


@checkers.rule("mirror.counts", DropsTold)
def the_drops_are_those_that_happened(drops: DropsTold) -> Checks:
    least, told, most = drops.least, drops.told, drops.most
    holds = least.events <= told.events <= most.events and least.size <= told.size <= most.size
    expected = str(least) if least == most else f"between {least} and {most}"
    yield Check(holds, expected, f"{drops.source} with {told}", unless=drops.unless)


@checkers.rule("mirror.counts", StatsRead)
def the_rotations_are_the_renames_that_happened(read: StatsRead) -> Checks:
    rotations = read.stats.get("rotations")
    if drops_in(read.stats) is None or not is_count(rotations):
        seen = f"the stats {excerpt(encode(read.stats))}"
        yield Check(False, "droppedEvents, droppedBytes and rotations", seen)
    elif read.renames is not None:
        seen = f"stats with rotations {rotations}"
        yield Check(rotations == read.renames, f"rotations {read.renames}", seen)


def _first_rotation_marker(markers: list[Json]) -> Json:
    return next((marker for marker in markers if marker["kind"] == ROTATED), {})


def _tells_of_the_rotation(begun: FreshFileBegun) -> bool:
    found, true = _first_rotation_marker(begun.markers), begun.true_marker
    return found.keys() == true.keys() and all(
        found[key] == true[key] for key in ("rotatedBytes", "rotations")
    )


def _first_in_the_file(begun: FreshFileBegun, holds: bool) -> Check:
    if holds:
        return HELD
    return Check(False, f"{_shown([begun.true_marker])} first in the fresh file", _shown(begun.markers))


def _exactly_as_owed(due: MarkersDue) -> Check:
    if due.found == due.owed:
        return HELD
    where = f"before event {due.before.number}" if due.before else "at close"
    return Check(False, f"{_shown(due.owed)} {where}", _shown(due.found))


def _shown(markers: list[Json]) -> str:
    return " and ".join(excerpt(encode(marker)) for marker in markers[:3]) or "no marker"
