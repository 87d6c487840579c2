"""The steps of the hazard `threads`. `threads.md` says what each does."""

from dataclasses import dataclass
from typing import Literal

from tailproof.spec.history import Json
from tailproof.spec.steps.common import Flush, Restart
from tailproof.spec.steps.step import Step
from tailproof.spec.steps.turns import PlainEmit, TurnStep

THREADS = (1, 2, 3, 4)  # the adapter's main thread is 0


@dataclass(frozen=True, kw_only=True)
class ThreadStep(TurnStep):
    hazard = "threads"
    hurry: bool = True  # a process with a paused thread cannot come to rest
    thread: int = 1

    @property
    def actor(self) -> int:
        return self.thread

    def resuming(self) -> TurnStep:
        return ThreadResume(thread=self.thread)

    def spelt_out(self) -> Json:
        return {"thread": self.thread} | super().spelt_out()


@dataclass(frozen=True, kw_only=True)
class ThreadEmit(ThreadStep):
    do = "thread-emit"
    bytes: int = 100
    count: int = 1
    session: str = "a"
    flush: bool = False

    def without_hazard(self) -> list[Step]:
        return [*[PlainEmit(bytes=self.bytes, session=self.session)] * self.count, *[Flush()] * self.flush]


@dataclass(frozen=True, kw_only=True)
class ThreadFlush(ThreadStep):
    do = "thread-flush"

    def without_hazard(self) -> list[Step]:
        return [Flush()]


@dataclass(frozen=True, kw_only=True)
class ThreadReopen(ThreadStep):
    do = "thread-reopen"


@dataclass(frozen=True, kw_only=True)
class ThreadClose(ThreadStep):
    do = "thread-close"

    def without_hazard(self) -> list[Step]:
        return [Restart()]


@dataclass(frozen=True, kw_only=True)
class ThreadResume(ThreadStep):
    do = "thread-resume"


@dataclass(frozen=True, kw_only=True)
class Burst(Step):
    do = "burst"
    hazard = "threads"
    threads: int = 3
    bytes: int = 100
    count: int = 1
    meanwhile: Literal["flush", "reopen"] | None = None

    def spelt_out(self) -> Json:
        return {"threads": self.threads} | super().spelt_out()

    def without_hazard(self) -> list[Step]:
        return [PlainEmit(bytes=self.bytes, count=self.count)] * self.threads


STEPS: tuple[type[Step], ...] = (ThreadEmit, ThreadFlush, ThreadReopen, ThreadClose, ThreadResume, Burst)
