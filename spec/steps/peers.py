"""The steps of the hazard `peers`. `peers.md` says what each does."""

from dataclasses import dataclass

from tailproof.spec.history import CallKind, Json
from tailproof.spec.steps.common import Flush, Kill, Restart
from tailproof.spec.steps.step import Step

MOST_WRITERS = 3


@dataclass(frozen=True, kw_only=True)
class PeerStep(Step):
    hazard = "peers"
    writer: int = 0

    def spelt_out(self) -> Json:
        return {"writer": self.writer} | super().spelt_out()


@dataclass(frozen=True, kw_only=True)
class TurnStep(PeerStep):
    """One that gives its writer a turn."""

    pause_before: CallKind | None = None
    nth: int = 1


@dataclass(frozen=True, kw_only=True)
class PeerEmit(TurnStep):
    do = "peer-emit"
    bytes: int = 100
    count: int = 1
    session: str = "a"
    flush: bool = False

    def without_hazard(self) -> list[Step]:
        """One step a record, as each is a request of its own. Both profiles read such an `emit` alike."""
        return [*[_Emit(bytes=self.bytes, session=self.session)] * self.count, *[Flush()] * self.flush]


@dataclass(frozen=True, kw_only=True)
class _Emit(Step):
    do = "emit"
    bytes: int  # always written, as the profiles' defaults differ
    session: str = "a"


@dataclass(frozen=True, kw_only=True)
class PeerClose(TurnStep):
    do = "peer-close"

    def without_hazard(self) -> list[Step]:
        return [Restart()]


@dataclass(frozen=True, kw_only=True)
class Resume(TurnStep):
    do = "resume"


@dataclass(frozen=True, kw_only=True)
class PeerKill(PeerStep):
    do = "peer-kill"

    @property
    def ends_process(self) -> bool:
        return True

    def without_hazard(self) -> list[Step]:
        return [Kill()]


STEPS: tuple[type[Step], ...] = (PeerEmit, PeerClose, Resume, PeerKill)
