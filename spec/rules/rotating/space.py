"""The rules on how much is kept, and what goes first: `rotating.cap`, `rotating.keep`, `rotating.newest`."""

from tailproof.spec.rules.checks import HELD, Check, Checkers, Checks
from tailproof.spec.rules.rotating.contents import count_junk
from tailproof.spec.rules.rotating.moments import AtRest, Grew
from tailproof.spec.rules.rotating.records import listed, named

WRAPPING_SPREAD = 300  # bytes by which one line's wrapping may exceed another's; more is padding

checkers = Checkers()


@checkers.rule("rotating.cap", Grew)
def the_declared_cap_holds(grew: Grew) -> Checks:
    log, contents, instance = grew.log, grew.contents, grew.log.instance
    if "grow" in instance.policies_in_force or grew.newest.number <= instance.grows_until:
        return
    if not log.sees_calls and not instance.owns(grew.newest):
        return  # it may be the copy of a file that an earlier instance left
    if contents.size <= instance.cap:
        yield HELD
        return
    before = contents.before_last_record() + _padding(grew)
    by_one_record = log.declared.cap == "one-record"
    yield Check(
        (by_one_record and before <= instance.cap) or _holds_one_oversize_record(grew, before),
        f"at most {instance.cap} bytes" + " before the last record" * by_one_record,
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
    oversize = contents.size - before > grew.log.instance.cap or unfinished
    return grew.log.declared.oversize == "whole" and alone and oversize


@checkers.rule("rotating.keep", AtRest)
def at_most_keep_files(rest: AtRest) -> Checks:
    names = rest.log.surplus(rest.log.logs)
    yield Check(
        not names, f"at most {_files(rest.log.instance.keep)}", f"{_files(len(names))}: {listed(names)}"
    )


@checkers.rule("rotating.newest", AtRest)
def the_oldest_go_first_and_none_too_early(rest: AtRest) -> Checks:
    log, directory, keep = rest.log, rest.log.directory, rest.log.instance.keep
    if rest.faulted or log.keep_changed or not (deleted := log.deleted(log.logs)):
        return
    if gaps := log.gaps(log.logs):
        seen = f"{named(gaps)} deleted, and {named(log.logs.present())} kept{log.elsewhere(gaps)}"
        yield Check(False, "the oldest records to go first", seen)
    else:
        yield HELD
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
