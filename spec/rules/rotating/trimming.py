"""The rules on cuts and on what they leave behind: `rotating.atomic` and `rotating.marker`."""

from tailproof.spec.rules.checks import Check, Checkers, Checks
from tailproof.spec.rules.rotating.log import Log
from tailproof.spec.rules.rotating.moments import AtRest

checkers = Checkers()


@checkers.rule("rotating.atomic", AtRest)
def a_cut_leaves_the_old_content_or_the_new(rest: AtRest) -> Checks:
    log = rest.log
    if log.cuts.count and log.sees_calls:
        flaw = log.cuts.halfway
        if not flaw and rest.faulted and not log.calls_failed:
            flaw = log.overcut()
        yield Check(not flaw, "the old content or the new at each moment of a cut", flaw or "")


@checkers.rule("rotating.marker", AtRest)
def a_trimmed_file_has_one_total(rest: AtRest) -> Checks:
    log, marker = rest.log, rest.log.declared.marker
    if rest.closed and not rest.faulted and log.declared.trims and marker and marker.counts == "total":
        found = len(marker.counts_in(log.logs))
        if log.cuts.count or found:
            yield Check(found == 1, "exactly one marker", f"{found} lines that match the marker's pattern")


@checkers.rule("rotating.marker", AtRest)
def dropped_and_kept_add_up(rest: AtRest) -> Checks:
    log, marker = rest.log, rest.log.declared.marker
    if not marker or not rest.closed or rest.faulted or any(map(log.may_be_split, log.records)):
        return
    present, counts = log.logs.present(), marker.counts_in(log.logs)
    missing = [record for record in log.records if record not in present]
    if not missing and not counts:
        return
    refused = sum(not record.seen and log.may_be_dropped(record) for record in missing)
    fewest, most = len(missing) - refused, len(missing)
    tally = f": {len(log.records)} records emitted, {len(present)} on disk"
    unless = "rotating.closed" if log.unwritten() else None
    yield from count_is_within(log, counts, (fewest, most), log.markers.events, tally, unless)


def count_is_within(
    log: Log, counts: list[int], bounds: tuple[int, int], ever_counted: int, tally: str, unless: str | None
) -> Checks:
    """`counts` are those of the markers on disk. `ever_counted` also has markers that have since gone."""
    marker, (fewest, most) = log.declared.marker, bounds
    assert marker
    said = max(counts, default=0) if marker.counts == "total" else sum(counts)
    holds = fewest <= said <= most
    if marker.counts == "each" and said < fewest:  # a marker may have gone the way of the records
        if not log.sees_calls:
            return
        holds = fewest <= ever_counted <= most
    due = f"{most}" if fewest == most else f"{fewest} to {most}"
    seen = f"a count of {said}" if counts else "no line that matches the marker's pattern"
    yield Check(holds, f"a count of {due}{tally}", seen, unless=unless)
