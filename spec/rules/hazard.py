"""How the rules of a hazard are added to those of a profile.

A hazard's observer stands in front of the profile's observer, or in front of another hazard's:

    history -> power -> peers -> the profile's observer

Each may hold back a record that would mislead those behind it. It may also keep from the rules a *moment*,
an event that the profile's observer reports to them. A hazard has *struck* once it has affected the writer.
"""

from collections.abc import Mapping, Sequence
from typing import ClassVar, Generic, TypeVar

from tailproof.spec.history import Record
from tailproof.spec.listener import Listener
from tailproof.spec.rules.checks import Checker
from tailproof.spec.rules.observer import Observer, Tell

ObserverT = TypeVar("ObserverT", bound=Observer, covariant=True)


class HazardObserver(Listener, Generic[ObserverT]):
    """An `on_...` method passes its record on by calling `forward`. All other records are passed on."""

    hazard: ClassVar[str]
    needs_looks: ClassVar[bool] = True  # whether successful `stat` and `read` calls must be recorded
    checkers: ClassVar[Sequence[Checker]] = ()
    # Rules of the profile that still apply once the hazard has struck, each with its new id.
    renamed: ClassVar[Mapping[str, str]] = {}

    def __init__(self, observer: ObserverT, behind: Listener, tell: Tell, struck: set[str]) -> None:
        self.observer = observer  # the profile's
        self.forward = behind.see
        self.tell = tell
        self.hazards_struck = struck  # shared by the whole chain
        self.peaks: dict[str, int] = {}  # figures for the report, of which a check keeps the highest
        self.begin()

    def begin(self) -> None:
        """Set up the state of a subclass."""

    @property
    def has_struck(self) -> bool:
        return self.hazard in self.hazards_struck

    def strike(self) -> None:
        self.hazards_struck.add(self.hazard)

    def otherwise(self, record: Record) -> None:
        self.forward(record)

    def calls_for_report(self) -> tuple[str, ...]:
        """The `calls` of a failure that shows now."""
        return ()

    def admits(self, moment: object) -> bool:
        """Whether the rules are shown this moment, which the profile's observer has told of."""
        return True
