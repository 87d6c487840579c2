"""What the engine needs in order to run an implementation. `tailproof.drivers` has the ways to do so.

A driver starts processes, carries requests to them and passes their file calls to the gate, which decides
whether each goes ahead or is faulted. How long to wait is left to the simulation. Each process is known by
the number of its writer, which is 0 if there is only one.
"""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

from tailproof.faults.collector import Network
from tailproof.faults.crash import CrashState
from tailproof.faults.disk import Disk
from tailproof.faults.gate import Gate, Recorder, RoleOf
from tailproof.spec.errors import NoVerdict
from tailproof.spec.history import Json

OnReply = Callable[[int, Json], None]  # receives the writer's number and the reply


@dataclass(frozen=True)
class Hello:
    """What an implementation says about itself, in its reply to `hello`."""

    name: str
    profile: str
    features: frozenset[str]
    declares: Json
    notice: str = ""  # for the user


class EncodedEvents(list[str]):
    """Events that are JSON text already. For a very large request, encoding costs more than sending."""

    def decoded(self) -> list[Any]:
        return [json.loads(event) for event in self]


class Driver(ABC):
    hello: Hello
    injector: str  # "simulated", "seccomp" or "portable"
    notice: str | None = None  # for the user, such as why the portable injector was chosen
    no_clock: str | None = None  # why the writers cannot be given the virtual clock, if they cannot
    longest_record: int | None = None  # in bytes; a scenario's longer records are sent at this length
    takes_multibyte = True  # if not, a scenario's multibyte records are sent in ASCII
    faults_other_files = True  # those beside the logs, such as a temporary archive
    disk: Disk  # of the current scenario
    gate: Gate

    # How many times longer than an idle writer a busy one is waited for. It allows for a slow machine.
    busy_factor: ClassVar[int] = 10
    seconds_per_event = 0.0  # it gets this much longer for each event of a request

    # Scenarios.

    @abstractmethod
    def begin(self, role_of: RoleOf, record: Recorder, on_reply: OnReply, *, shared: bool) -> None:
        """Make a new `disk` and `gate`. With `shared`, several writers take turns at a `TurnGate`."""

    def begin_with_threads(self, role_of: RoleOf, record: Recorder, on_reply: OnReply) -> None:
        """Begin with a `ThreadGate`. The writers from 1 on are threads in the process of writer 0."""
        raise NoVerdict("only an adapter can be called from several threads")

    @abstractmethod
    def end(self) -> None:
        """Remove the scenario's files. Every writer must be idle or killed."""

    @abstractmethod
    def close(self) -> None:
        """Leave no process and no file behind."""

    def confirm_history(self) -> None:  # noqa: B027
        """Raise NoVerdict if something has happened to the logs that the history does not have."""

    # Writers.

    @abstractmethod
    def start(self, writer: int) -> None:
        """Have a process ready for this writer, unless it has one."""

    @abstractmethod
    def send(self, writer: int, request: Json) -> None: ...

    @abstractmethod
    def serve(self, timeout: float) -> bool:
        """Handle the calls, replies and timers that come within `timeout` seconds. False if none did."""

    @abstractmethod
    def is_asleep(self, writer: int) -> bool:
        """Whether no thread of the writer can run, apart from any that the next `serve` would let go on."""

    @abstractmethod
    def cause_of_exit(self, writer: int, *, thorough: bool) -> str | None:
        """How the writer's process has ended by itself, if it has. `thorough` is surer, but slower."""

    @abstractmethod
    def descriptors(self, writer: int) -> list[str]:
        """The names of the files that the writer has open in the scratch directory, once for each time."""

    def resident_bytes(self, writer: int) -> int:
        """The resident memory of the writer's whole process tree."""
        raise NoVerdict("memory can be measured only in real processes: give an adapter's command")

    # Kills.

    @abstractmethod
    def kill(self, writer: int) -> None:
        """End the writer's process at once, if any. The kernel frees its locks, but lock files stay."""

    def discard_processes(self) -> None:  # noqa: B027
        """Give the next scenario new processes, which no earlier scenario has affected."""

    def discard_spares(self) -> None:  # noqa: B027
        """End the processes that have been started ahead of need."""

    def optimise_for_search(self, *, enabled: bool) -> None:  # noqa: B027
        """For this scenario, allow shortcuts that a writer could notice, such as `act_out_kill`."""

    @property
    def kills_cheaply(self) -> bool:
        """Whether a kill would now cost no new process."""
        return True

    def act_out_kill(self, *, skips_sleep: bool) -> bool:
        """Leave the files as a kill of the only writer would, but keep its process. False if it cannot."""
        return False

    @abstractmethod
    def restore(self, state: CrashState) -> None:
        """Replace the files with those of the state. The writers must have been killed."""

    # Time and the network.

    @abstractmethod
    def now(self) -> float:
        """Seconds since the epoch, on the writers' clock."""

    @abstractmethod
    def monotonic(self) -> float:
        """Seconds on a clock that never goes back, for measuring waits."""

    @abstractmethod
    def set_clock(self, seconds: float) -> None:
        """Set the writers' wall clock, and leave their monotonic clocks alone."""

    @abstractmethod
    def set_zone(self, zone: str) -> None:
        """Before the scenario's first request: give the writers this time zone."""

    @abstractmethod
    def all_are_asleep(self) -> bool:
        """Whether no thread of any writer can run, apart from any that the next `serve` would let go on."""

    @abstractmethod
    def next_timer(self, least_tick: float) -> float | None:
        """Seconds until the next timer of any writer, or of the network, is due. None if there is none.

        A timer that fires again and again without changing a file may count as `least_tick` or more.
        """

    @abstractmethod
    def advance(self, seconds: float) -> None:
        """Just after `next_timer`: move all clocks forward at once. The next `serve` runs what is due."""

    @abstractmethod
    def network(self) -> Network:
        """A network for this scenario, on which the writer can reach a collector."""
