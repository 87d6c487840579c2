"""What a driver needs to know about one kind of program: how each request is carried out.

The checker has one thread, which must go on serving the program's file calls. So a request is carried out
by a generator that never blocks. To wait, it yields a condition, and it is resumed once that holds.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator

from tailproof.drivers.program.running import Program

Condition = Callable[[], bool]
Work = Iterator[Condition]


class Failed(Exception):
    """The request has failed. Its reply says `threw`, with this text."""


class Instance(ABC):
    """One run of the program, from `open` to `close`."""

    def __init__(self, program: Program) -> None:
        self.program = program

    @abstractmethod
    def open(self) -> Work: ...

    @abstractmethod
    def emit(self, records: list[str]) -> Work: ...

    def flush(self) -> Work:
        yield from ()

    @abstractmethod
    def reopen(self) -> Work: ...

    @abstractmethod
    def close(self) -> Work: ...

    @abstractmethod
    def errors(self) -> int:
        """The failures that it has reported."""

    def is_asleep(self) -> bool:
        return self.program.is_quiet()

    def cause_of_death(self) -> str | None:
        """How the program has ended, if it has and should not have."""
        return None

    def kill(self) -> None:
        self.program.kill()
