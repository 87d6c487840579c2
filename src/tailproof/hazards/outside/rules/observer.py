"""Follows a rotating logger whose files someone else changes too.

A change from outside is accepted as the new state of the files, so the logger is not blamed for what it
destroys. It counts as a fault in the scenario, which excuses a record that it cut in two. It does not count
as a fault that hit the instance, since that would excuse a throw.
"""

from typing import ClassVar

from tailproof.hazards.outside.rules.recovery import ClosedAfterChange, Disturbance, checkers
from tailproof.spec.history import Died, Killed, Placed, Reply, Request, Rest, Stderr, Tampered
from tailproof.spec.rules.hazard import HazardObserver
from tailproof.spec.rules.observer import Answered
from tailproof.spec.rules.rotating.contents import Contents
from tailproof.spec.rules.rotating.loss import GRACE_RECORDS
from tailproof.spec.rules.rotating.moments import Grew
from tailproof.spec.rules.rotating.observer import RotatingObserver


class OutsideObserver(HazardObserver[RotatingObserver]):
    hazard = "outside"
    needs_looks = False
    checkers = checkers
    renamed: ClassVar[dict[str, str]] = {
        "common.no-throw": "outside.no-throw",
        "common.no-hang": "outside.no-hang",
        "common.whole-lines": "outside.whole-lines",
        "rotating.cap": "outside.cap",
        "rotating.keep": "outside.keep",
        "rotating.total": "outside.keep",
    }

    def begin(self) -> None:
        self.log = self.observer.log
        self._instances: dict[int, Disturbance] = {}  # by writer: its newest instance, until that is judged
        self._change = "reopen"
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
        return True

    # Changes. After each comes a grace period, in which the logger may lose a few records.

    def on_placed(self, placed: Placed) -> None:
        before = set(self.log.logs)
        self.forward(placed)
        if not isinstance(placed, Tampered):
            return
        self.log.foreign |= self.log.logs.keys() - before
        self._change = placed.describe()
        self._strike()
        for instance in self._instances.values():
            self._disturb(instance)
            instance.awaits_reopen |= placed.displaces and "reopen" in self.observer.setting.features

    def on_request(self, request: Request) -> None:
        self.forward(request)
        if request.op == "open":
            self._instances[request.actor] = Disturbance()
        elif request.op == "reopen":
            self._strike()
            instance = self._instances[request.actor]
            self._disturb(instance)
            instance.awaits_reopen = instance.complained = False
        elif request.op == "emit":
            self._hand_in(self._instances[request.actor], len(request.fields["events"]))

    def _strike(self) -> None:
        self.strike()
        self.observer.faulted = True

    def _disturb(self, instance: Disturbance) -> None:
        instance.due, instance.grace_records, instance.grace_burst = [], GRACE_RECORDS, True

    def _hand_in(self, instance: Disturbance, count: int) -> None:
        burst = self.log.records[len(self.log.records) - count :]
        excused = burst if instance.grace_burst else burst[: instance.grace_records]
        instance.due += burst[len(excused) :]
        instance.grace_records, instance.grace_burst = max(0, instance.grace_records - count), False
        if excused and "grow" in self.log.declared.on_fault.values():
            self.log.instance.grows_until = max(self.log.instance.grows_until, excused[-1].number)

    # Reports of trouble, which let a logger that declares `stop` do so.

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
        self.forward(rest)
        if not rest.closed:
            return
        if self.has_struck and was_open and not self.observer.gave_up:
            for instance in self._instances.values():
                self.tell(ClosedAfterChange(self.log, instance, self._change))
        self._instances.clear()
