"""A target is an implementation under test, with the injector that faults it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from tailproof.faults.crash import CrashState
from tailproof.faults.disk import Disk
from tailproof.faults.gate import Gate, Recorder, RoleOf
from tailproof.spec.errors import NoVerdict
from tailproof.spec.history import Files, HungState, Json, Reply, Request, Setting

if TYPE_CHECKING:
    from tailproof.engine.crew import Crew


class Gone(Exception):
    """The process has ended. `how` is None if the harness killed it."""

    def __init__(self, how: str | None) -> None:
        self.how = how


class Stuck(Exception):
    """The pending request got no reply although nothing was held, or the process writes without end."""

    def __init__(self, seconds: float, state: HungState = "asleep", *, certain: bool = False) -> None:
        self.seconds, self.state, self.certain = seconds, state, certain


@dataclass(frozen=True)
class Hello:
    name: str
    profile: str
    features: frozenset[str]
    declares: Json


class Target(ABC):
    hello: Hello
    injector: str  # "simulated", "seccomp" or "portable"
    disk: Disk  # of the current scenario
    gate: Gate

    pending: str | None = None  # the op that awaits its reply
    last_reply: Reply
    notice: str | None = None  # for the user, such as why the portable injector was chosen
    warm_crashes = False  # a scenario's kills may be acted out in a process that lives on
    crashed_warm = False  # one was

    @property
    def setting(self) -> Setting:
        sees_calls, in_process = self.injector != "portable", self.injector == "simulated"
        return Setting(self.hello.features, self.hello.declares, sees_calls, in_process)

    @property
    def crashes_cheaply(self) -> bool:
        """Whether a kill, if it may be acted out, costs no new process."""
        return True

    def send(self, op: str, fields: Json) -> None:
        self.gate.record(Request(op, fields, self.now()))
        self.pending = op
        self._send({"op": op, **fields})

    def _received(self, body: Json) -> None:
        assert self.pending
        self.last_reply = Reply(self.pending, body, self.now(), self.look())
        self.pending = None
        self.gate.record(self.last_reply)

    def look(self) -> Files:
        """The directory now. An injector that sees every call has kept it up to date."""
        return self.disk.look() if self.injector == "portable" else self.disk.files

    def confirm_history(self) -> None:  # noqa: B027
        """Raises NoVerdict if something has happened to the logs that the history does not have."""

    def resident_bytes(self) -> int:
        """The memory of the writer's whole process tree."""
        raise NoVerdict("memory can be measured only in real processes: give an adapter's command")

    def crash(self) -> None:
        """A kill that the scenario asks for."""
        self.kill()

    def put_back(self, state: CrashState) -> None:
        """After a crash: replace the files with these."""
        state.restore(self.disk, self.disk.root)

    def crew(self) -> "Crew":
        """Further writers of the same implementation, for a scenario in which several share a directory."""
        raise NotImplementedError

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def begin(self, role_of: RoleOf, record: Recorder) -> None:
        """Start a scenario, with a new `disk` and `gate`."""

    @abstractmethod
    def end(self) -> None:
        """Remove the scenario's files."""

    @abstractmethod
    def _send(self, request: Json) -> None: ...

    # The next three let the target run, and raise Gone if its process ends.

    @abstractmethod
    def await_reply(self, patience: float, grace: float) -> bool:
        """False if a write is held and the process has been quiet for `grace` seconds.

        Raises Stuck after `patience` seconds without progress.
        """

    @abstractmethod
    def settle(self, patience: float) -> bool:
        """Run until no thread can. False if that did not happen within `patience` seconds."""

    @abstractmethod
    def pause(self, seconds: float, until: Callable[[], object] = lambda: False) -> None:
        """Run for some time, or until the condition holds."""

    @abstractmethod
    def now(self) -> float:
        """Seconds since the epoch, on the target's clock."""

    @abstractmethod
    def descriptors(self) -> list[str]:
        """The names of the files that are open under the directory."""

    @abstractmethod
    def kill(self) -> None:
        """End the process at once. The next request goes to a new one."""

    @abstractmethod
    def close(self) -> None:
        """Leave nothing behind."""
