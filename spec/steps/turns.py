"""What the steps of `peers` and `threads` share: each gives one actor a turn, which may end in a pause."""

from dataclasses import dataclass

from tailproof.spec.history import CallKind
from tailproof.spec.steps.step import Step


@dataclass(frozen=True, kw_only=True)
class TurnStep(Step):
    pause_before: CallKind | None = None
    nth: int = 1

    @property
    def actor(self) -> int:
        """The number of the writer or thread that gets the turn."""
        raise NotImplementedError

    def resuming(self) -> "TurnStep":
        """The step that lets the same actor go on."""
        raise NotImplementedError

    def killing(self) -> Step | None:
        """The step that kills the same actor, if it can be killed alone."""
        return None


@dataclass(frozen=True, kw_only=True)
class PlainEmit(Step):
    """An `emit` that every profile reads alike. It stands for a hazard's own when that is left out."""

    do = "emit"
    bytes: int  # always written, as the profiles' defaults differ
    count: int = 1
    session: str = "a"
