"""The steps of the hazard `peers`. `peers.md` says what each does."""

from dataclasses import dataclass

from tailproof.spec.history import CallKind, Json
from tailproof.spec.steps import sink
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
        if self.session != "a":
            return [sink.Emit(bytes=self.bytes, count=self.count, session=self.session)]
        return [_EmitOfEither(bytes=self.bytes, count=self.count), *[Flush()] * self.flush]


@dataclass(frozen=True, kw_only=True)
class _EmitOfEither(Step):
    """Written as an `emit` that both profiles read alike."""

    do = "emit"
    bytes: int
    count: int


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
