"""The rules on the directory at large.

They are `rotating.total`, `.archives`, `.bystanders`, `.leftovers` and `.empty-rotation`.
"""

from tailproof.spec.rules.checks import Check, Checkers, Checks
from tailproof.spec.rules.rotating.moments import AtRest
from tailproof.spec.rules.rotating.records import listed, named
from tailproof.spec.rules.rotating.tidiness import archives, empty_backups, leftovers

checkers = Checkers()


@checkers.rule("rotating.total", AtRest)
def the_total_size_holds(rest: AtRest) -> Checks:
    log = rest.log
    exceeds = log.exceeds_total(log.logs)
    can_tell = log.declared.total and not log.unseen_interruptions
    if exceeds or (can_tell and log.deleted(log.logs)):  # or the total has not been reached
        what = "in all" if log.declared.total == "all" else "beside the active file"
        files = [f"{each.name} ({each.size})" for each in log.logs.values()]
        seen = f"{sum(each.size for each in log.logs.values())} bytes: {listed(sorted(files))}"
        yield Check(not exceeds, f"at most {log.total} bytes {what}", seen, awaits_timers=True)


@checkers.rule("rotating.archives", AtRest)
def each_archive_is_whole(rest: AtRest) -> Checks:
    if rest.closed:  # until then, the active file may be a compressed stream
        for name, flaw in archives(rest.log.logs, faulted=rest.faulted):
            yield Check(
                not flaw,
                "each archive to be valid and complete",
                f"that {name} is {flaw}",
                awaits_timers=not rest.faulted,
            )


@checkers.rule("rotating.bystanders", AtRest)
def the_files_of_others_stay_intact(rest: AtRest) -> Checks:
    for name, data in rest.log.strays.bystanders.items():
        file = rest.log.directory.files.get(name)
        is_intact = bool(file and file.data == data)
        if rest.log.has_rotated or not is_intact:
            expected = f"{name}, which is not one of the declared `files`, to stay as it is"
            yield Check(is_intact, expected, "it changed" if file else "it gone")


@checkers.rule("rotating.leftovers", AtRest)
def what_a_kill_left_goes_in_time(rest: AtRest) -> Checks:
    log = rest.log
    if (names := leftovers(log, log.logs, log.directory.files)) is not None:
        rotations = log.strays.healthy_rotations(log.rotations)
        since = f"{rotations} {'cuts' if log.declared.trims else 'rotations'}"
        seen = f"{listed(names)} still there after {since}"
        yield Check(not names, "what a kill left to be removed", seen, awaits_timers=True)


@checkers.rule("rotating.empty-rotation", AtRest)
def no_empty_file_takes_the_place_of_records(rest: AtRest) -> Checks:
    log = rest.log
    if not rest.faulted and (names := empty_backups(log, log.logs)) is not None:
        seen = f"{named(log.deleted(log.logs))} deleted, and no record in {listed(names)}"
        yield Check(
            not names, "no empty file among the backups", seen, unless="rotating.keep", awaits_timers=True
        )
