"""Follows a rotating logger whose files someone else changes too.

A change from outside becomes the new truth and no rule is told of it, so what it destroys is charged
to nobody. It counts as a fault of the scenario, which excuses a record that it cut in two. It is no
fault of the instance, which would excuse a throw.
"""

from dataclasses import dataclass

from tailproof.spec.history import Placed, Request, Rest, Setting, Tampered
from tailproof.spec.rules.observer import Answered, Tell
from tailproof.spec.rules.rotating.contents import Contents, Logs
from tailproof.spec.rules.rotating.log import Log
from tailproof.spec.rules.rotating.loss import GRACE_RECORDS
from tailproof.spec.rules.rotating.moments import Grew
from tailproof.spec.rules.rotating.observer import RotatingObserver


@dataclass
class Disturbance:
    """What the newest instance has been through."""

    last_excused: int  # the last record that it may lose
    grace_begins: bool = False  # with the next burst
    awaits_reopen: bool = False  # it has the feature, its file is gone, and it has not been told
    complained: bool = False  # on any channel, since it was disturbed or last told


@dataclass(slots=True)
class ClosedAfterChange:
    """An instance is at rest after `close`, and its directory has been changed from outside."""

    log: Log
    disturbance: Disturbance
    change: str  # the latest, in words


class SharedLog(Log):
    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self.planted: set[int] = set()  # the inodes of files that someone else made

    def surplus(self, logs: Logs) -> list[str]:
        """A planted file is the logger's only once it writes there."""
        own = {inode: each for inode, each in logs.items() if each.size or inode not in self.planted}
        return super().surplus(Logs(own))


class OutsideObserver(RotatingObserver):
    log: SharedLog

    def __init__(self, setting: Setting, tell: Tell) -> None:
        super().__init__(setting, self._pass_on)
        self.log = SharedLog(setting)
        self._tell_rules = tell
        self._disturbance = Disturbance(last_excused=0)
        self._change = "reopen"
        self._last_grown: tuple[Contents, str] | None = None  # with the name that it had then

    @property
    def awaits_reopen(self) -> bool:
        return self._disturbance.awaits_reopen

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
        """Oldest first."""
        active = self.active(open_names)
        filled = [each for each in self.log.logs.values() if each.size and each is not active]
        return sorted(filled, key=lambda each: ([record.number for record in each.whole[:1]], each.name))

    def _pass_on(self, moment: object) -> None:
        if isinstance(moment, Grew):
            self._last_grown = moment.contents, moment.contents.name
        elif isinstance(moment, Answered):
            moment.after_fault |= self.hazard_struck
        self._tell_rules(moment)

    # The history.

    def on_placed(self, placed: Placed) -> None:
        before = set(self.log.logs)
        super().on_placed(placed)
        if isinstance(placed, Tampered):
            self.log.planted |= self.log.logs.keys() - before
            self._change = placed.describe()
            self._disturb()
            self._disturbance.awaits_reopen |= placed.displaces and "reopen" in self.setting.features

    def on_request(self, request: Request) -> None:
        super().on_request(request)
        if request.op == "open":
            self._disturbance = Disturbance(last_excused=len(self.log.records))
        elif request.op == "reopen":
            self._disturb()
            self._disturbance.awaits_reopen = self._disturbance.complained = False
        elif request.op == "emit" and self._disturbance.grace_begins:
            self._grant_grace()

    def _disturb(self) -> None:
        self.hazard_struck = self.faulted = True
        self._disturbance.last_excused = len(self.log.records) + GRACE_RECORDS
        self._disturbance.grace_begins = True

    def _grant_grace(self) -> None:
        disturbance, instance = self._disturbance, self.log.instance
        disturbance.grace_begins = False
        disturbance.last_excused = max(disturbance.last_excused, len(self.log.records))
        if "grow" in self.log.declared.on_fault.values():
            instance.grows_until = max(instance.grows_until, disturbance.last_excused)

    def _note_report(self) -> None:
        super()._note_report()
        self._disturbance.complained |= self.hazard_struck

    def on_rest(self, rest: Rest) -> None:
        was_open = self.log.instance.open
        super().on_rest(rest)
        if self.hazard_struck and was_open and rest.closed and not self.gave_up:
            self.tell(ClosedAfterChange(self.log, self._disturbance, self._change))
