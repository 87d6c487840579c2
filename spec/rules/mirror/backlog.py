"""Works out afterwards how many bytes a mirror had queued.

At a *checkpoint* the emits so far have returned. A line that belongs to one of them and is written after
the checkpoint was in the queue at it. A line can be written in pieces, on either side of a checkpoint,
and only its last piece says whose it is. So the pieces wait here until their event is known.
"""

from dataclasses import dataclass
from typing import NamedTuple

from tailproof.spec.rules.mirror.files import Event, Generation
from tailproof.spec.rules.mirror.moments import Queued
from tailproof.spec.rules.mirror.terms import Conditions
from tailproof.spec.rules.observer import Tell


@dataclass(slots=True)
class _Checkpoint:
    emitted: int
    queued: int = 0


class _Piece(NamedTuple):
    checkpoints_before: int
    size: int


class Backlog:
    def __init__(self, conditions: Conditions, tell: Tell) -> None:
        self._conditions, self._tell = conditions, tell
        self._checkpoints: list[_Checkpoint] = []
        self._pieces: dict[Generation, list[_Piece]] = {}

    def add_checkpoint(self, emitted: int) -> None:
        self._checkpoints.append(_Checkpoint(emitted))

    def add_piece(self, generation: Generation, size: int) -> None:
        if self._checkpoints:
            self._pieces.setdefault(generation, []).append(_Piece(len(self._checkpoints), size))

    def offer(self, data: bytes) -> None:
        """The data of one write is unwritten all at once. The newline that ends a fragment is free."""
        self._tell(Queued(self._conditions, len(data) - data.startswith(b"\n"), None))

    def complete(self, generation: Generation, event: Event) -> None:
        """The file's pieces since its last event were this event's write."""
        pieces = self._pieces.pop(generation, [])
        for serial in reversed(range(len(self._checkpoints))):
            checkpoint = self._checkpoints[serial]
            if checkpoint.emitted <= event.index:
                break
            checkpoint.queued += sum(piece.size for piece in pieces if piece.checkpoints_before > serial)
            self._tell(Queued(self._conditions, checkpoint.queued, checkpoint.emitted))

    def clear(self) -> None:
        self._checkpoints, self._pieces = [], {}
