"""Follows the cuts of a log that is trimmed from the head.

A kill leaves the files as they are after some call. So no kill is needed to tell that a cut is not
atomic: it is enough that one call leaves a state that is neither the old content nor the new. In such
a state records are missing that come back later, or the new head stands before the rest of the old file.
"""

from collections import Counter

from tailproof.spec.rules.rotating.contents import Logs
from tailproof.spec.rules.rotating.records import LogRecord, named


class Cuts:
    def __init__(self) -> None:
        self.count = 0
        self.gone: set[LogRecord] = set()  # that had been stored for good
        self.halfway: str | None = None  # the first state in between, in words
        self.met_damage = False  # a line with two records, which a cut may leave out wherever it is
        self._firm: set[LogRecord] = set()  # stored for good, and still there

    def look(self, logs: Logs, *, faulted: bool) -> None:
        present = logs.present()
        if back := self.gone & present:
            self.gone -= back
            self._note(
                f"{named(back)} taken out of the log and then written back, so a kill in between loses data"
            )
        if cut := self._firm - present:
            self.count += 1
            self.gone |= cut
            self._firm -= cut
            if not faulted:
                self._look_for_two_layers(logs)
        self.met_damage |= any(contents.glued for contents in logs.values())
        if not faulted:  # after a fault, a writer may take back what it has just stored
            self.settle(logs)

    def settle(self, logs: Logs) -> None:
        """What is there now is stored for good, unless one of the files may be a temporary one."""
        if len(logs) == 1:
            self._firm |= {record for record in logs.present() if not record.provisional}

    def excuse(self, logs: Logs) -> None:
        """What is missing now was taken by the harness."""
        self._firm &= logs.present()

    def _look_for_two_layers(self, logs: Logs) -> None:
        for contents in logs.values():
            times = Counter(contents.whole + contents.fragments)
            if twice := [record for record in contents.whole if times[record] > 1]:
                self._note(f"{contents.name} overwritten in place, so a kill leaves {named(twice)} twice")

    def _note(self, state: str) -> None:
        self.halfway = self.halfway or state
