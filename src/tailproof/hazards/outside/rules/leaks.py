"""The rule on descriptors that pile up while an instance is open: `outside.no-leak`.

A logger may hold any number of descriptors, such as one for each worker, and may open them late. So no
number is a leak. A number that reaches a new peak again and again is.
"""

from dataclasses import dataclass

from tailproof.spec.rules.checks import Check, Checkers, Checks
from tailproof.spec.rules.rotating.records import listed

LEAKING_PEAKS = 5


@dataclass
class DescriptorCounts:
    """The descriptors of one instance, as they were before each change and each `reopen`."""

    names: list[str] | None = None  # when there were most
    first: int = 0
    looks: int = 0
    peaks: int = 0  # how many looks found more than any before

    @property
    def most(self) -> int:
        return len(self.names or ())

    @property
    def has_risen(self) -> bool:
        return self.peaks > 1

    def add(self, names: list[str]) -> None:
        self.looks += 1
        if self.names is None:
            self.names, self.first = names, len(names)
        elif len(names) > self.most:
            self.names, self.peaks = names, self.peaks + 1


checkers = Checkers()


@checkers.rule("outside.no-leak", DescriptorCounts)
def descriptors_do_not_pile_up(counts: DescriptorCounts) -> Checks:
    if counts.looks > LEAKING_PEAKS:
        yield Check(
            counts.peaks < LEAKING_PEAKS,
            "the number of open descriptors to level off",
            f"it rise from {counts.first} to {counts.most}: {listed(sorted(counts.names or ()))}",
            unless="common.no-leak",
            awaits_timers=True,
        )
