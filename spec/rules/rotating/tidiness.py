"""What is wrong with a directory, but may yet be mended by a logger's timer.

The rules ask these questions at rest. A run asks them just before, through `is_tidy`, and gives the
logger's timers time if the answer would break a rule. So they take the files and change nothing.
"""

from collections.abc import Iterator

from tailproof.spec.archives import format_by_content, format_by_name, unpack
from tailproof.spec.history import Files
from tailproof.spec.rules.rotating.ages import overdue
from tailproof.spec.rules.rotating.contents import Contents, Logs
from tailproof.spec.rules.rotating.declared import is_log
from tailproof.spec.rules.rotating.log import Log, repeated


def is_tidy(log: Log, files: Files, *, faulted: bool) -> bool:
    logs = log.directory.peek(files)
    if log.surplus(logs) or log.exceeds_total(logs) or leftovers(log, logs, files):
        return False
    if overdue(log, logs, log.timeline.chances.new_file):
        return False
    if log.instance.close_replied and any(flaw for _, flaw in archives(logs, faulted=faulted)):
        return False
    return faulted or not (repeated(logs, across_files=True) or log.gaps(logs) or empty_backups(log, logs))


def archives(logs: Logs, *, faulted: bool) -> Iterator[tuple[str, str | None]]:
    """The name of each compressed file, and its flaw if it has one."""
    for contents in logs.values():
        assert contents.file
        data = contents.file.data
        # After a fault, a file that does not call itself an archive may be a temporary one.
        if suffix := format_by_name(contents.name) or (None if faulted else format_by_content(data)):
            yield contents.name, unpack(data, suffix).flaw


def leftovers(log: Log, logs: Logs, files: Files) -> list[str] | None:
    """The names of what a kill has left and is overdue. None while it is too early to tell."""
    if log.strays.healthy_rotations(log.rotations) <= log.most_files or log.unseen_interruptions:
        return None
    others = log.directory.undeclared(files)
    others = [each for each in others if not is_log(each.name, log.declared.neighbours)]
    suspects = [each for each in others if each.has_records] + _as_old_as_the_kill(log, logs)
    return sorted(each.name for each in suspects if log.strays.is_as_a_kill_left_it(each.file))


def _as_old_as_the_kill(log: Log, logs: Logs) -> list[Contents]:
    """The log files that may not be as old as the kill."""
    if log.declared.retention != "directory":
        return []
    if log.declared.total:  # any number of small files may stay, but not while newer ones go
        lost_its_own = any(log.instance.owns(each) and not each.provisional for each in log.deleted(logs))
        return [each for each in logs.values() if lost_its_own and each.has_records]
    too_many = len(logs) > log.most_files
    return [each for each in logs.values() if too_many or each.has_records]


def empty_backups(log: Log, logs: Logs) -> list[str] | None:
    """The names of those that take the place of deleted records. None where that cannot be told."""
    if not log.declared.counts_files or log.instance.keep == 1 or log.keep_changed:
        return None
    if log.timeline.had_idle_period:
        return None  # such a period may have its empty file
    if not log.deleted(logs) or any(map(log.may_be_split, log.records)):
        return None
    empty = {inode: each.name for inode, each in logs.items() if not each.has_records and not each.flaw}
    # One of them may be the active file, unless a later file has taken records. Where calls are seen,
    # a history numbers its inodes in the order of their making.
    homes = {record.home for record in log.records if record.home}
    passed_over = log.sees_calls and any(inode not in homes and inode < max(homes) for inode in empty)
    return sorted(empty.values()) if passed_over or len(empty) > 1 else []
