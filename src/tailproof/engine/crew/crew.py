"""What the writers of a crew offer, be they processes or simulated. Each is known by its number, `actor`."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from tailproof.faults.disk import Disk
from tailproof.faults.gate import Recorder, RoleOf
from tailproof.faults.turns import TurnGate
from tailproof.spec.history import Json

OnReply = Callable[[int, Json], None]  # gets the actor and the body


class Crew(ABC):
    disk: Disk  # of the current scenario
    gate: TurnGate

    @abstractmethod
    def begin(self, role_of: RoleOf, record: Recorder, on_reply: OnReply) -> None:
        """Start a scenario, with a new `disk` and `gate`."""

    @abstractmethod
    def end(self) -> None:
        """Remove the scenario's files. Every writer must be idle, or killed."""

    @abstractmethod
    def start(self, actor: int) -> None:
        """Have a process ready for this writer."""

    @abstractmethod
    def send(self, actor: int, request: Json) -> None: ...

    @abstractmethod
    def run(self, timeout: float) -> bool:
        """Serve what happens within so many seconds. False if nothing did."""

    @abstractmethod
    def is_quiet(self, actor: int) -> bool: ...

    @abstractmethod
    def obituary(self, actor: int, *, thorough: bool) -> str | None:
        """How its process has ended by itself, if it has. A thorough look costs more."""

    @abstractmethod
    def kill(self, actor: int) -> None:
        """Always for real: the kernel frees the process's locks, and its lock files stay."""

    @abstractmethod
    def now(self) -> float:
        """Seconds since the epoch, on the writers' clock."""

    @abstractmethod
    def clock(self) -> float:
        """Seconds that never go back, to measure a wait by."""

    def confirm_history(self) -> None:  # noqa: B027
        """Raises NoVerdict if something has happened to the logs that the history does not have."""
