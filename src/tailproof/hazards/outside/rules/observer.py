"""Follows a rotating logger whose files someone else changes too.

A change from outside is accepted as the new state of the files, so the logger is not blamed for what it
destroys. It counts as a fault in the scenario, which excuses a record that it cut in two. It does not count
as a fault that hit the instance, since that would excuse a throw.
"""

from typing import ClassVar

from tailproof.hazards.outside.rules import leaks, losses, recovery
from tailproof.hazards.outside.rules.recovery import ClosedAfterChange, Disturbance
from tailproof.hazards.outside.rules.rotated import RotatedFiles
from tailproof.spec.history import (
    Call,
    Descriptors,
    Died,
    Killed,
    Placed,
    Quiet,
    Reply,
    Request,
    Rest,
    Stderr,
    Stepped,
    Tampered,
)
from tailproof.spec.rules.hazard import HazardObserver
from tailproof.spec.rules.observer import Answered
from tailproof.spec.rules.rotating.contents import Contents
from tailproof.spec.rules.rotating.loss import GRACE_RECORDS
from tailproof.spec.rules.rotating.moments import Grew
from tailproof.spec.rules.rotating.observer import RotatingObserver
from tailproof.spec.rules.rotating.records import LogRecord
from tailproof.spec.steps.outside import Logrotate, Tamper

LOST_IN_ONE_ROTATION = "records lost in one run of logrotate"  # a key of `peaks`


class OutsideObserver(HazardObserver[RotatingObserver]):
    hazard = "outside"
    needs_looks = False
    checkers = (*recovery.checkers, *losses.checkers, *leaks.checkers)
    renamed: ClassVar[dict[str, str]] = {
        "common.no-throw": "outside.no-throw",
        "common.no-hang": "outside.no-hang",
        "common.no-leak": "outside.no-leak",
        "common.whole-lines": "outside.whole-lines",
        "rotating.cap": "outside.cap",
        "rotating.keep": "outside.keep",
        "rotating.total": "outside.keep",
    }

    def begin(self) -> None:
        self.log = self.observer.log
        self.rotated = RotatedFiles(self.log)
        self.descriptors = leaks.DescriptorCounts()
        self.lacks_directory = False  # the outsider has removed it, and has yet to make it again
        self._instances: dict[int, Disturbance] = {}  # by writer: its newest instance, until that is judged
        self._change = "reopen"
        self._changed_midway = False  # in this step, so the grace period begins only with the next
        self._tamper_steps: list[Tamper] = []
        self._wiped: set[LogRecord] = set()
        self._last_grown: tuple[Contents, str] | None = None  # with the name that it had then

    @property
    def awaits_reopen(self) -> bool:
        return any(each.awaits_reopen for each in self._instances.values())

    # Which file is which. Names mean nothing, so only what the logger did can tell.

    def active(self, open_names: list[str]) -> Contents | None:
        """The file that the next record is meant for, if it exists yet."""
        logs = list(self.log.logs.values())
        held_open = [each for each in logs if each.name in open_names]
        if len(held_open) == 1:
            return held_open[0]
        candidates = held_open or logs
        if self._last_grown:
            contents, name = self._last_grown
            if contents in candidates and contents.name == name:
                return contents
            candidates = [each for each in candidates if each.name == name] or candidates
        return next((each for each in candidates if not each.size), None)

    def backups(self, open_names: list[str]) -> list[Contents]:
        """The log files beside the active one that hold data, oldest first."""
        active = self.active(open_names)
        filled = [each for each in self.log.logs.values() if each.size and each is not active]
        return sorted(filled, key=lambda each: ([record.number for record in each.whole[:1]], each.name))

    def admits(self, moment: object) -> bool:
        if isinstance(moment, Grew):
            self._last_grown = moment.contents, moment.contents.name
        elif isinstance(moment, Answered):
            moment.after_fault |= self.has_struck  # so that a reply counts for `outside.no-throw`
            instance = self._instances.get(moment.reply.actor)
            moment.may_throw |= bool(instance and instance.lacked_directory) and moment.reply.op != "emit"
        return True

    # Changes. After each comes a grace period, in which the logger may lose a few records.

    def on_stepped(self, stepped: Stepped) -> None:
        self.forward(stepped)
        self._changed_midway = False
        if isinstance(stepped.step, Tamper):
            self._tamper_steps.append(stepped.step)

    def on_placed(self, placed: Placed) -> None:
        if not isinstance(placed, Tampered):
            self.forward(placed)
            return
        logs, present = set(self.log.logs), self.rotated.present()
        self.rotated.before_change(placed)
        self.forward(placed)
        self.rotated.look(placed.files)
        self.log.foreign |= self.log.logs.keys() - logs
        if placed.how in ("truncated", "superseded"):
            self.rotated.destroyed |= present - self.rotated.present()
        self._strike()
        if placed.concerns_the_logger:
            self._note_change(placed)

    def _note_change(self, change: Tampered) -> None:
        if change.name == ".":
            self.lacks_directory = change.how == "removed"
        if change.displaces or change.how != "created":
            self._change = change.describe() + ("" if change.signal_follows else ", with no signal")
        self._changed_midway |= change.midway
        will_be_told = change.signal_follows and "reopen" in self.observer.setting.features
        for instance in self._instances.values():
            if change.name == "." and not self.lacks_directory and not instance.lacked_directory:
                continue  # it was made for this new instance
            self._disturb(instance)
            instance.reopened = False
            instance.awaits_reopen |= change.displaces and will_be_told
            instance.lacked_directory |= self.lacks_directory

    def on_request(self, request: Request) -> None:
        self.forward(request)
        if request.op == "open":
            self._instances[request.actor] = Disturbance()
            self.descriptors = leaks.DescriptorCounts()
        elif request.op == "reopen":
            self._strike()
            instance = self._instances[request.actor]
            self._disturb(instance)
            instance.awaits_reopen, instance.reopened = False, True
        elif request.op == "emit":
            self._hand_in(self._instances[request.actor], len(request.fields["events"]))

    def _strike(self) -> None:
        self.strike()
        self.observer.faulted = True

    def _disturb(self, instance: Disturbance) -> None:
        if not instance.lacked_directory:  # without one, the old file may be the best that it can do
            instance.astray += [
                record for record in instance.due if record in self.rotated.received and not record.home
            ]
        instance.due, instance.grace_records, instance.grace_burst = [], GRACE_RECORDS, True

    def _hand_in(self, instance: Disturbance, count: int) -> None:
        burst = self.log.records[len(self.log.records) - count :]
        excused = burst if instance.grace_burst else burst[: instance.grace_records]
        if not instance.awaits_reopen:
            instance.due += burst[len(excused) :]
        if not self._changed_midway:
            instance.grace_records, instance.grace_burst = max(0, instance.grace_records - count), False
        if excused and "grow" in self.log.declared.on_fault.values():
            self.log.instance.grows_until = max(self.log.instance.grows_until, excused[-1].number)

    # What the logger does to its files.

    def on_call(self, call: Call) -> None:
        """Also notes the records that it *wipes*: it empties or overwrites the file with its newest one."""
        if not self.has_struck:
            self.forward(call)
            return
        self.rotated.before_call(call)
        at_risk = self._newest_records_in(call.inode) if call.kind in ("open", "truncate", "write") else []
        self.forward(call)
        self.rotated.look(call.files)
        self._wiped.update(at_risk)
        if self._wiped:  # they are still there, or a rotation by copy has brought them back
            self._wiped -= self.rotated.present()

    def _newest_records_in(self, inode: int | None) -> list[LogRecord]:
        log = self.log
        empties_to_make_room = log.instance.keep == 1 or log.declared.trims or log.declared.total
        if inode is None or inode not in log.logs or empties_to_make_room:
            return []
        records = [record for record in log.logs[inode].ended if log.instance.owns(record)]
        is_newest = records and not any(record.seen for record in log.records[records[-1].number :])
        return records if is_newest else []

    def on_quiet(self, quiet: Quiet) -> None:
        self.rotated.look(quiet.files)
        self.forward(quiet)

    def on_descriptors(self, record: Descriptors) -> None:
        self.descriptors.add(record.names)
        self.tell(self.descriptors)

    # Reports of trouble, which excuse a dropped record, and let a logger that declares `stop` do so.

    def on_stderr(self, record: Stderr) -> None:
        self.forward(record)
        self._note_complaint(record.actor)

    def on_reply(self, reply: Reply) -> None:
        errors = self.log.instance.errors
        self.forward(reply)
        if "threw" in reply.body or self.log.instance.errors > errors:
            self._note_complaint(reply.actor)

    def _note_complaint(self, writer: int) -> None:
        if writer in self._instances:
            self._instances[writer].complained |= self.has_struck

    # The end of an instance.

    def on_killed(self, record: Killed | Died) -> None:
        self.forward(record)
        self._instances.pop(record.actor, None)

    on_died = on_killed

    def on_rest(self, rest: Rest) -> None:
        was_open = self.log.instance.open
        self.rotated.look(rest.files)
        self.forward(rest)
        if not rest.closed:
            return
        if self.has_struck and was_open and not self.observer.gave_up:
            for instance in self._instances.values():
                self.tell(
                    ClosedAfterChange(
                        self.log, self.rotated, instance, self._change, self.lacks_directory, self._wiped
                    )
                )
            self._count_lost_records()
        self._instances.clear()

    def _count_lost_records(self) -> None:
        """Count what one run of logrotate has cost, whoever is to blame."""
        if list(map(type, self._tamper_steps)) == [Logrotate] and losses.is_undisturbed(self.log):
            lost = (self.rotated.destroyed | set(self.log.unwritten())) - self.rotated.present()
            lost -= self.rotated.erased - self.rotated.destroyed  # those have expired, as the stanza asks
            self.peaks[LOST_IN_ONE_ROTATION] = max(len(lost), self.peaks.get(LOST_IN_ONE_ROTATION, 0))
