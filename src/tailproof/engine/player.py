"""A player adds the steps of one hazard to a run, of whichever profile."""

from collections.abc import Mapping
from typing import Any, Generic, Protocol, TypeVar

from tailproof.spec.listener import Listener
from tailproof.spec.rules.hazard import HazardObserver
from tailproof.spec.steps.step import Step

RunT = TypeVar("RunT")
ObserverT = TypeVar("ObserverT")


class Player(Listener, Generic[RunT, ObserverT]):
    """A player receives each record of the history too, just after the judge has seen it."""

    def __init__(self, run: RunT, observer: ObserverT) -> None:
        self.run = run
        self.observer = observer  # the hazard's own
        self.strikes = 0  # how often the hazard has really hit the writer

    def perform(self, step: Step) -> bool:
        """Play the step and return True, or return False to leave it to the other hazards and the profile."""
        return False

    def finish(self) -> None:
        """Called after the last step, before the scenario's closing `close`."""

    def takes_over_crash(self) -> bool:
        """Called after every writer was killed. True if the player has recorded that in its own way."""
        return False


class PlayableHazard(Protocol):
    """What a run needs of a hazard."""

    @property
    def observers(self) -> Mapping[str, type[HazardObserver[Any]]]: ...  # by profile

    @property
    def player(self) -> type[Player[Any, Any]]: ...

    @property
    def has_several_writers(self) -> bool: ...

    @property
    def has_threads(self) -> bool: ...
