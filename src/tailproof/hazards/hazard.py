"""Everything that a hazard adds to a profile, in one value."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from tailproof.engine.player import Player
from tailproof.engine.sweep import Sweep
from tailproof.properties.machine import Machine
from tailproof.spec.history import Setting
from tailproof.spec.rules.hazard import HazardObserver
from tailproof.spec.scenario import Scenario


@dataclass(frozen=True, eq=False)
class Hazard:
    name: str
    observers: Mapping[str, type[HazardObserver[Any]]]  # by profile; each carries the hazard's rules
    player: type[Player[Any, Any]]  # plays its steps
    machine: type[Machine]  # its rules for the random search, which are mixed into another machine
    sweep: type[Sweep]
    keeps_profile_machine: bool = False  # else its rules are mixed into a machine that only writes
    has_several_writers: bool = False
    has_threads: bool = False  # requests go to several threads of one process
    needs_calls: bool = False  # file calls must be seen, which the portable injector cannot do
    needs_clock: bool = False  # the writer's clock must be the checker's to set
    needs_processes: bool = False  # real processes, which the in-process driver does not have
    needs_feature: str | None = None  # of the adapter
    # Fits one of its fixed scenarios to the check, or returns None to leave it out.
    adapt: Callable[[Setting, Scenario], Scenario | None] = lambda setting, scenario: scenario
