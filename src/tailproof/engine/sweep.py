"""A sweep tries something at every point of a few short scenarios, its *bases*.

It plays a base, learns the points from the history, and puts a job for each into the schedule. Playing such
a job may show further points, at which a second fault makes a *pair*. Subclasses say what a point is.
"""

import math
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import astuple, dataclass
from functools import partial
from typing import ClassVar

from tailproof.engine.run import Run
from tailproof.engine.schedule import Schedule, Stage
from tailproof.faults.gate import Recorder
from tailproof.spec.history import Setting
from tailproof.spec.scenario import Scenario

Play = Callable[[Scenario, Recorder | None], Run]  # plays a scenario, and shows its history to the recorder


@dataclass
class Coverage:
    """A point or pair has been tried only if its faults really fired."""

    points: int = 0
    points_tried: int = 0
    pairs: int = 0  # known so far: they are found by trying their first fault
    pairs_tried: int = 0
    waiting: int = 0  # scenarios that have not been played yet
    required_waiting: int = 0  # unplayed or timed-out ones that make the sweep cut short; pairs never do

    def __add__(self, other: "Coverage") -> "Coverage":
        return Coverage(*map(sum, zip(astuple(self), astuple(other), strict=True)))


@dataclass(frozen=True)
class Units:
    """What reports call the points and pairs of a sweep, each in the singular and the plural."""

    point: tuple[str, str]
    pair: tuple[str, str] | None = None  # if the sweep has any


class Sweep(ABC):
    """Several processes may share a sweep. `mine` says which of its numbered parts belong to this one."""

    units: ClassVar[Units]
    folder: ClassVar[str] = "sweep"  # that has its bases, under `fixtures/<profile>/`

    def __init__(
        self,
        setting: Setting,
        bases: list[Scenario],
        play: Play,
        mine: Callable[[int], bool] = lambda number: True,
        *,
        pairs: bool = True,
        schedule: Schedule | None = None,
        seconds_left: Callable[[], float] = lambda: math.inf,
    ) -> None:
        self.setting, self.play, self.mine, self.with_pairs = setting, play, mine, pairs
        self.schedule = schedule or Schedule()
        self.seconds_left = seconds_left  # of the budget
        self.coverage = Coverage()
        self.begin()
        for base in bases:
            self.add(Stage.BASES, partial(self.find_points, base))

    def begin(self) -> None:  # noqa: B027
        """Set up the state of a subclass."""

    @abstractmethod
    def find_points(self, base: Scenario) -> None:
        """Add a job for each point of the base that belongs to this process."""

    def add(
        self,
        stage: Stage,
        work: Callable[[], object],
        rank: tuple[int, ...] = (),
        *,
        points: int = 0,
        pairs: int = 0,
    ) -> None:
        """Schedule one scenario, which stands for so many points or pairs."""

        def job() -> None:
            work()
            self.coverage.waiting -= 1
            self.coverage.required_waiting -= stage.is_required

        self.coverage.waiting += 1
        self.coverage.required_waiting += stage.is_required
        self.coverage.points += points
        self.coverage.pairs += pairs
        self.schedule.add(self, stage, job, rank)


def share_number(*parts: object) -> int:
    """A number for `mine` that, unlike `hash`, is the same in every process."""
    return zlib.crc32(repr(parts).encode())
