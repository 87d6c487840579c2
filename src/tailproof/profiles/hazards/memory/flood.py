"""The step `flood`: much input for a writer whose disk is down, while its memory is measured.

First the heap is warmed with garbage: requests that carry a large field which the adapter ignores. A
runtime that puts off collecting grows then, when it is not charged for it. The flood follows in stages,
and stops as soon as the verdict is clear. It ends in a kill, since a writer that has kept its input would
take minutes to write it out under the injector.
"""

from abc import abstractmethod
from collections.abc import Iterator

from tailproof.engine.run import Run
from tailproof.engine.target import Stuck
from tailproof.engine.writer import EncodedEvents
from tailproof.spec.history import Call, Killed, Measured, Record
from tailproof.spec.rules.memory.growth import EARLY_STAGES, KIB, MIB, Stage
from tailproof.spec.rules.memory.observer import FloodObserver
from tailproof.spec.steps.memory import TRICKLE, Flood
from tailproof.spec.steps.step import Step

REQUEST_BYTES = 256 * KIB
REQUESTS_A_MEASUREMENT = 8
WARMING_ROUND_BYTES = 16 * MIB
LONGEST_PLATEAU_BYTES = 256 * MIB
MOST_WARMING_BYTES = 2048 * MIB
MOST_SECONDS = 120.0  # for a flood
BLOCKED_SECONDS = 0.5  # after which a writer that may wait for the disk is taken to do so
CALLS_RECORDED = 40  # of a flood, once the disk is down; the others are more of the same


class FloodRun(Run):
    """Goes before a profile's run among the bases of a class."""

    observer: FloodObserver

    _calls_in_outage = 0

    @abstractmethod
    def flood_event(self, number: int, size: int) -> str:
        """As JSON text. No two are alike, so that no runtime can share their memory."""

    def may_block(self) -> bool:
        """Whether the writer has declared that it waits while calls fail."""
        return False

    def record(self, record: Record) -> None:
        if isinstance(record, Call) and self.observer.disk_is_down:
            self._calls_in_outage += 1
            if self._calls_in_outage > CALLS_RECORDED:
                return
        super().record(record)

    def perform(self, step: Step) -> None:
        if not isinstance(step, Flood):
            super().perform(step)
            return
        self.gate.release()
        self.heal()
        self.drain()
        self.ensure_open()
        self.settle()
        if not self._warm_the_heap():
            self.cut_off = "the memory of the process grows with requests that hand in nothing"
            return
        self.over = True
        self.record(Measured(0, 0, self.target.resident_bytes()))
        self.gate.arm(step.outage)
        if self.target.setting.sees_calls or self.observer.disk_is_down:
            self._flood()
        self.target.kill()
        self.instance = "none"
        if not self.cut_off:
            self.record(Killed(self.disk.files))

    def _warm_the_heap(self) -> bool:
        """False if it never levelled off."""
        padding, level_for = {"padding": "x" * REQUEST_BYTES}, 0
        cold = peak = self.target.resident_bytes()
        for _ in range(MOST_WARMING_BYTES // WARMING_ROUND_BYTES):
            for _ in range(WARMING_ROUND_BYTES // REQUEST_BYTES):
                self.request("stats", padding)
                self.drain()
            before, peak = peak, max(peak, self.target.resident_bytes())
            level_for = level_for + WARMING_ROUND_BYTES if (peak - before) * 4 < WARMING_ROUND_BYTES else 0
            # A heap that has grown much may rest for a few collections and then grow again, as G1's does.
            if level_for > min(2 * (peak - cold), LONGEST_PLATEAU_BYTES):
                return True
        return False

    def _flood(self) -> None:
        growth, deadline = self.observer.growth, self.target.now() + MOST_SECONDS
        assert growth
        # Small events first: a writer may drop every large one before it tries the disk.
        if not self._pour([self.flood_event(0, TRICKLE.bytes)]):
            return
        handed_in = 0
        for number, stage in enumerate(self.observer.stages, 1):
            for part in self._parts_of(stage, first=handed_in):
                if not all(map(self._pour, part)):
                    return
                handed_in += stage.event_bytes * sum(map(len, part))
                self.record(Measured(number, handed_in, self.target.resident_bytes()))
                if growth.follows_the_input or (number > EARLY_STAGES and not growth.is_suspect):
                    return
                if self.target.now() > deadline:
                    self.cut_off = "the flood took too long to tell" if growth.is_rising else None
                    return
            if not self.observer.disk_is_down:
                return

    def _parts_of(self, stage: Stage, first: int) -> Iterator[list[list[str]]]:
        """The requests between two measurements, each as its events."""
        a_request = REQUEST_BYTES // stage.event_bytes
        numbers = range(first + 1, first + 1 + stage.events)
        requests = [numbers[start : start + a_request] for start in range(0, stage.events, a_request)]
        for start in range(0, len(requests), REQUESTS_A_MEASUREMENT):
            yield [
                [self.flood_event(number, stage.event_bytes) for number in request]
                for request in requests[start : start + REQUESTS_A_MEASUREMENT]
            ]

    def _pour(self, events: list[str]) -> bool:
        """False if the writer takes no more: it waits for the disk, as it may, or it has thrown."""
        self.target.send("emit", {"events": EncodedEvents(events)})
        patience = BLOCKED_SECONDS if self.may_block() else self.patience_for("emit")
        try:
            return self.target.await_reply(patience, BLOCKED_SECONDS) and self.target.last_reply.ok
        except Stuck:
            if not self.may_block():
                raise
            return False
