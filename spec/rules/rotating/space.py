"""The rules on how much is kept, and what goes first: `rotating.cap`, `rotating.keep`, `rotating.newest`."""

from tailproof.spec.rules.checks import HELD, Check, Checkers, Checks
from tailproof.spec.rules.rotating.ages import too_young
from tailproof.spec.rules.rotating.contents import count_junk
from tailproof.spec.rules.rotating.log import MARKER_BYTES
from tailproof.spec.rules.rotating.moments import AtRest, Grew
from tailproof.spec.rules.rotating.records import listed, named

WRAPPING_SPREAD = 300  # bytes by which one line's wrapping may exceed another's; more is padding

checkers = Checkers()


@checkers.rule("rotating.cap", Grew)
def the_declared_cap_holds(grew: Grew) -> Checks:
    log, contents, instance = grew.log, grew.contents, grew.log.instance
    if log.declared.cap == "none" or (log.declared.cap == "one-write" and not log.sees_calls):
        return
    if "grow" in instance.policies_in_force or grew.newest.number <= instance.grows_until:
        return
    if not log.sees_calls and not instance.owns(grew.newest):
        return  # it may be the copy of a file that an earlier instance left
    cap = instance.cap + log.declared.slack_bytes
    if contents.size <= cap:
        if log.has_rotated:  # until then, a logger that ignores the cap would do as well
            yield HELD
        return
    if log.declared.cap == "one-write":
        seen = f"{contents.before_last_write} bytes in {contents.name}, and then {contents.size}"
        yield Check(contents.before_last_write <= cap, f"at most {cap} bytes before the last write", seen)
        return
    before = contents.before_last_record() + _padding(grew)
    by_one_record = log.declared.cap == "one-record"
    yield Check(
        (by_one_record and before <= cap) or _holds_one_oversize_record(grew, before),
        f"at most {cap} bytes" + " before the last record" * by_one_record,
        f"{contents.size} bytes in {contents.name}",
    )


def _padding(grew: Grew) -> int:
    """Text on the last record's line that is far more than this logger wraps a record in."""
    contents, least = grew.contents, grew.log.directory.least_wrapping
    if least is None or grew.newest not in contents.whole[-1:]:
        return 0
    excess = contents.last_wrapping - least
    return excess if excess > WRAPPING_SPREAD else 0


def _holds_one_oversize_record(grew: Grew, before: int) -> bool:
    contents = grew.contents
    alone = all(record is grew.newest for record in contents.whole) and not count_junk(contents.text)
    unfinished = not contents.data.endswith(b"\n")  # so it may yet turn out that long
    if grew.log.declared.marker:  # the record may be one that does not fit behind a marker
        before = max(0, before - MARKER_BYTES)
    oversize = contents.size - before > grew.log.instance.cap or unfinished
    return grew.log.declared.oversize == "whole" and alone and oversize


@checkers.rule("rotating.keep", AtRest)
def at_most_keep_files(rest: AtRest) -> Checks:
    log = rest.log
    if (names := log.surplus(log.logs)) or log.had_to_prune():
        seen = f"{_files(len(names))}: {listed(names)}"
        yield Check(not names, f"at most {_files(log.most_files)}", seen, awaits_timers=True)


@checkers.rule("rotating.newest", AtRest)
def the_oldest_go_first_and_none_too_early(rest: AtRest) -> Checks:
    log, directory, keep = rest.log, rest.log.directory, rest.log.instance.keep
    if rest.faulted or log.keep_changed or not (deleted := log.deleted(log.logs)):
        return
    if log.declared.retention == "none":
        yield Check(False, "no record to be deleted", f"{named(deleted)} deleted{log.elsewhere(deleted)}")
        return
    if gaps := log.gaps(log.logs):
        seen = f"{named(gaps)} deleted, and {named(log.logs.present())} kept{log.elsewhere(gaps)}"
        yield Check(False, "the oldest records to go first", seen, awaits_timers=True)
    else:
        yield HELD
    if log.declared.trims:
        overcut = log.overcut()
        yield Check(
            not overcut, "a cut to keep the newest records that fit in a tenth of the cap", overcut or ""
        )
        return
    if log.declared.total:
        seen = f"{named(deleted)} deleted, and only {sum(each.size for each in log.logs.values())} bytes kept"
        is_needless = log.is_far_below_total() and too_young(log, deleted)
        yield Check(not is_needless, f"nothing deleted far below {log.total} bytes", seen)
        return
    if log.declared.retention == "age":
        return  # `rotating.age` says when a record may go
    # The next record may be what opens the new file.
    may_lack_one = not log.sees_calls or (
        directory.most_files >= keep and not directory.stored_since_deletion
    )
    if len(log.logs) + may_lack_one < keep:
        seen = f"{named(deleted)} deleted, and only {_files(len(log.logs))}{log.elsewhere(deleted)}"
        yield Check(False, f"{_files(keep)} before any is deleted", seen)
    else:
        yield HELD


def _files(count: int) -> str:
    return "1 file" if count == 1 else f"{count} files"
