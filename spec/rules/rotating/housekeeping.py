"""The rules on the directory at large.

They are `rotating.total`, `.archives`, `.bystanders`, `.leftovers` and `.empty-rotation`.
"""

from tailproof.spec.rules.checks import Check, Checkers, Checks
from tailproof.spec.rules.rotating.archives import flaw_of, format_by_content, format_by_name
from tailproof.spec.rules.rotating.contents import Contents
from tailproof.spec.rules.rotating.log import Log
from tailproof.spec.rules.rotating.moments import AtRest
from tailproof.spec.rules.rotating.records import listed, named

checkers = Checkers()


@checkers.rule("rotating.total", AtRest)
def the_total_size_holds(rest: AtRest) -> Checks:
    log = rest.log
    exceeds = log.exceeds_total(log.logs)
    if exceeds or (log.declared.total and log.deleted(log.logs)):  # or the total has not been reached
        what = "in all" if log.declared.total == "all" else "beside the active file"
        files = [f"{each.name} ({each.size})" for each in log.logs.values()]
        seen = f"{sum(each.size for each in log.logs.values())} bytes: {listed(sorted(files))}"
        yield Check(not exceeds, f"at most {log.total} bytes {what}", seen)


@checkers.rule("rotating.archives", AtRest)
def each_archive_is_whole(rest: AtRest) -> Checks:
    if not rest.closed:
        return  # the active file may be a compressed stream
    for contents in rest.log.logs.values():
        assert contents.file
        data = contents.file.data
        # After a fault, a file that does not call itself an archive may be a temporary one.
        suffix = format_by_name(contents.name) or (None if rest.faulted else format_by_content(data))
        if suffix:
            flaw = flaw_of(data, suffix)
            yield Check(not flaw, "each archive to be valid and complete", f"that {contents.name} is {flaw}")


@checkers.rule("rotating.bystanders", AtRest)
def the_files_of_others_stay_intact(rest: AtRest) -> Checks:
    for name, data in rest.log.strays.bystanders.items():
        file = rest.log.directory.files.get(name)
        expected = f"{name}, which is not one of the declared `files`, to stay as it is"
        yield Check(bool(file and file.data == data), expected, "it changed" if file else "it gone")


@checkers.rule("rotating.leftovers", AtRest)
def what_a_kill_left_goes_in_time(rest: AtRest) -> Checks:
    log = rest.log
    rotations = log.strays.healthy_rotations(log.rotations)
    if rotations <= log.most_files or log.unseen_interruptions:
        return
    suspects = [each for each in log.directory.undeclared() if _has_records(each)] + _overdue(log)
    names = sorted(each.name for each in suspects if log.strays.is_as_a_kill_left_it(each.file))
    seen = f"{listed(names)} still there after {rotations} {'cuts' if log.declared.trims else 'rotations'}"
    yield Check(not names, "what a kill left to be removed", seen)


def _overdue(log: Log) -> list[Contents]:
    """The log files that may not be as old as the kill."""
    if log.declared.retention == "instance":
        return []
    if log.declared.total:  # any number of small files may stay, but not while newer ones go
        lost_its_own = any(log.instance.owns(each) and not each.provisional for each in log.deleted(log.logs))
        return [each for each in log.logs.values() if lost_its_own and _has_records(each)]
    too_many = len(log.logs) > log.most_files
    return [each for each in log.logs.values() if too_many or _has_records(each)]


def _has_records(contents: Contents) -> bool:
    return bool(contents.whole or contents.fragments)


@checkers.rule("rotating.empty-rotation", AtRest)
def no_empty_file_takes_the_place_of_records(rest: AtRest) -> Checks:
    log = rest.log
    if rest.faulted or log.declared.total or log.instance.keep == 1 or log.keep_changed:
        return
    if not (deleted := log.deleted(log.logs)) or any(map(log.may_be_split, log.records)):
        return
    names = _empty_backups(log)
    seen = f"{named(deleted)} deleted, and no record in {listed(names)}"
    yield Check(not names, "no empty file among the backups", seen, unless="rotating.keep")


def _empty_backups(log: Log) -> list[str]:
    """One file without a record may be the active one, unless a later file has taken records."""
    empty = {
        inode: each.name
        for inode, each in log.logs.items()
        if not _has_records(each) and not format_by_content(each.data)
    }
    homes = {record.home for record in log.records if record.home}
    # Where calls are seen, a history numbers its inodes in the order of their making.
    passed_over = log.sees_calls and any(inode not in homes and inode < max(homes) for inode in empty)
    return sorted(empty.values()) if passed_over or len(empty) > 1 else []
