"""The steps of the hazard `peers`. `peers.md` says what each does."""

from dataclasses import dataclass

from tailproof.spec.history import Json
from tailproof.spec.steps.common import Flush, Kill, Restart
from tailproof.spec.steps.step import Step
from tailproof.spec.steps.turns import PlainEmit, TurnStep

MOST_WRITERS = 3


@dataclass(frozen=True, kw_only=True)
class PeerStep(Step):
    hazard = "peers"
    writer: int = 0

    def spelt_out(self) -> Json:
        return {"writer": self.writer} | super().spelt_out()


@dataclass(frozen=True, kw_only=True)
class PeerTurn(TurnStep, PeerStep):
    @property
    def actor(self) -> int:
        return self.writer

    def resuming(self) -> TurnStep:
        return Resume(writer=self.writer)

    def killing(self) -> Step:
        return PeerKill(writer=self.writer)


@dataclass(frozen=True, kw_only=True)
class PeerEmit(PeerTurn):
    do = "peer-emit"
    bytes: int = 100
    count: int = 1
    session: str = "a"
    flush: bool = False

    def without_hazard(self) -> list[Step]:
        """One step a record, as each is a request of its own."""
        return [*[PlainEmit(bytes=self.bytes, session=self.session)] * self.count, *[Flush()] * self.flush]


@dataclass(frozen=True, kw_only=True)
class PeerClose(PeerTurn):
    do = "peer-close"

    def without_hazard(self) -> list[Step]:
        return [Restart()]


@dataclass(frozen=True, kw_only=True)
class Resume(PeerTurn):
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
