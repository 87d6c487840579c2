"""The rules of the hazard `clock`, as `spec/clock.md` states them: the profile's own, under new ids.

The profile's observer knows what a clock that was set back excuses, so there is nothing more to follow.
"""

from typing import ClassVar

from tailproof.spec.history import Stepped
from tailproof.spec.rules.hazard import HazardObserver
from tailproof.spec.rules.observer import Answered
from tailproof.spec.rules.rotating.observer import RotatingObserver


class ClockObserver(HazardObserver[RotatingObserver]):
    hazard = "clock"
    needs_looks = False
    renamed: ClassVar[dict[str, str]] = {
        "common.no-throw": "clock.no-throw",
        "common.no-hang": "clock.no-hang",
        "common.whole-lines": "clock.no-loss",
        "rotating.closed": "clock.no-loss",
        "rotating.newest": "clock.newest",
        "rotating.age": "clock.newest",
        "rotating.period": "clock.period",
        "rotating.early": "clock.period",
        "rotating.cap": "clock.cap",
        "rotating.keep": "clock.keep",
        "rotating.total": "clock.keep",
        "rotating.expiry": "clock.keep",
    }

    def on_stepped(self, record: Stepped) -> None:
        if record.step.hazard == self.hazard:
            self.strike()
        self.forward(record)

    def admits(self, moment: object) -> bool:
        if isinstance(moment, Answered):
            moment.after_fault |= self.has_struck  # so that a reply counts for `clock.no-throw`
        return True
