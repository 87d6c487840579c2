"""The step `flood`: much input for a writer whose disk is down, while its memory is measured.

First the heap is warmed with garbage: requests that carry a large field which the adapter ignores. A
runtime that puts off collecting grows then, when it is not charged for it. The flood follows in stages,
and stops as soon as the verdict is clear. It ends in a kill, since a writer that has kept its input would
take minutes to write it out under the injector.
"""

from collections.abc import Iterator

from tailproof.engine.driver import EncodedEvents
from tailproof.engine.player import Player
from tailproof.engine.run import Run
from tailproof.engine.waiting import Timeout
from tailproof.hazards.memory.events import EVENT_MAKERS
from tailproof.hazards.memory.rules.growth import EARLY_STAGES, KIB, MIB, Stage
from tailproof.hazards.memory.rules.observer import FloodObserver
from tailproof.spec.history import Call, Killed, Measured
from tailproof.spec.steps.common import Fault
from tailproof.spec.steps.memory import TRICKLE, Flood
from tailproof.spec.steps.step import Step

REQUEST_BYTES = 256 * KIB
REQUESTS_PER_MEASUREMENT = 8
WARMING_ROUND_BYTES = 16 * MIB
LONGEST_PLATEAU_BYTES = 256 * MIB
MOST_WARMING_BYTES = 2048 * MIB
MOST_SECONDS = 120.0  # for a flood
BLOCKED_SECONDS = 0.5  # after which a writer that may wait for the disk is taken to do so
CALLS_RECORDED = 40  # in the history, once the disk is down; further calls are more of the same


class FloodPlayer(Player[Run, FloodObserver]):
    _calls_in_outage = 0
    _outage_fails_writes = False  # rather than hold them

    def on_call(self, call: Call) -> None:
        self._calls_in_outage += self.observer.disk_is_down
        self.run.records_calls = self._calls_in_outage < CALLS_RECORDED
        self.run.gate.fails_writes_unrecorded = self._outage_fails_writes and not self.run.records_calls

    def perform(self, step: Step) -> bool:
        if not isinstance(step, Flood):
            return False
        run = self.run
        run.gate.release()
        run.heal()
        run.drain()
        run.ensure_open()
        run.settle()
        if not self._warm_the_heap():
            run.cut_off = "the memory of the process grows with requests that hand in nothing"
            return True
        run.over = True
        run.record(Measured(0, 0, self._resident_bytes()))
        run.gate.arm(step.outage)
        self._outage_fails_writes = isinstance(step.outage, Fault)
        try:
            if run.simulation.setting.sees_calls or self.observer.disk_is_down:
                self._flood()
        finally:
            self.strikes = int(self.observer.disk_is_down)
        run.simulation.kill(run.simulation.active_writers())
        if not run.cut_off:
            run.record(Killed(run.disk.files))
        return True

    def _event(self, number: int, size: int) -> str:
        has_sessions = self.run.simulation.setting.declares.get("sessions") and self.run.profile == "rotating"
        return EVENT_MAKERS["sessions" if has_sessions else self.run.profile](number, size)

    def _resident_bytes(self) -> int:
        return self.run.simulation.driver.resident_bytes(0)

    def _warm_the_heap(self) -> bool:
        """Send padded requests until the memory stops growing. False if it never does."""
        padding, level_for = {"padding": "x" * REQUEST_BYTES}, 0
        cold = peak = self._resident_bytes()
        for _ in range(MOST_WARMING_BYTES // WARMING_ROUND_BYTES):
            for _ in range(WARMING_ROUND_BYTES // REQUEST_BYTES):
                self.run.request("stats", padding)
                self.run.drain()
            before, peak = peak, max(peak, self._resident_bytes())
            level_for = level_for + WARMING_ROUND_BYTES if (peak - before) * 4 < WARMING_ROUND_BYTES else 0
            # A heap that has grown much may rest for a few collections and then grow again, as G1's does.
            if level_for > min(2 * (peak - cold), LONGEST_PLATEAU_BYTES):
                return True
        return False

    def _flood(self) -> None:
        growth, deadline = self.observer.growth, self.run.simulation.now() + MOST_SECONDS
        assert growth
        # Small events first: a writer may drop every large one before it tries the disk.
        if not self._send([self._event(0, TRICKLE.bytes)]):
            return
        handed_in = 0
        for number, stage in enumerate(self.observer.stages, 1):
            for part in self._parts_of(stage, first=handed_in):
                if not all(map(self._send, part)):
                    return
                handed_in += stage.event_bytes * sum(map(len, part))
                self.run.record(Measured(number, handed_in, self._resident_bytes()))
                if growth.follows_the_input or (number > EARLY_STAGES and not growth.is_suspect):
                    return
                if self.run.simulation.now() > deadline:
                    self.run.cut_off = "the flood took too long to tell" if growth.is_rising else None
                    return
            if not self.observer.disk_is_down:
                return

    def _parts_of(self, stage: Stage, first: int) -> Iterator[list[list[str]]]:
        """The requests between two measurements, each as its events."""
        a_request = REQUEST_BYTES // stage.event_bytes
        numbers = range(first + 1, first + 1 + stage.events)
        requests = [numbers[start : start + a_request] for start in range(0, stage.events, a_request)]
        for start in range(0, len(requests), REQUESTS_PER_MEASUREMENT):
            yield [
                [self._event(number, stage.event_bytes) for number in request]
                for request in requests[start : start + REQUESTS_PER_MEASUREMENT]
            ]

    def _send(self, events: list[str]) -> bool:
        """False if the writer takes no more: it waits for the disk, as it may, or it has thrown."""
        simulation = self.run.simulation
        may_block = "block" in simulation.setting.declares.get("onFault", {}).values()
        simulation.send("emit", {"events": EncodedEvents(events)})
        patience = BLOCKED_SECONDS if may_block else self.run.patience_for("emit")
        try:
            return simulation.await_reply(patience, BLOCKED_SECONDS) and simulation.last_reply.ok
        except Timeout:
            if not may_block:
                raise
            return False
