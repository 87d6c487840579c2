"""Runs several writers one at a time, and tells waiting for a peer from hanging.

Each writer has a queue of requests. In its turn it works through them until none is left, the gate pauses
it, or it waits. The gate sees a wait for a lock (`faults/turns.py`). A writer may also wait by means that
no call shows, such as a semaphore, so one that sleeps while another is unfinished counts as waiting too.

Waiting becomes a hang only in `finish`, where no writer is paused any more and still none makes progress.
"""

from collections.abc import Callable
from typing import Literal

from tailproof.engine.simulation import ProcessEnded, Simulation, Writer
from tailproof.engine.waiting import Timeout
from tailproof.faults.turns import Turn, TurnGate
from tailproof.spec.history import Waiting

SHORTEST_SLEEP_SECONDS, LONGEST_SLEEP_SECONDS = 0.005, 0.05  # between rounds in which every writer waited

Outcome = Literal["done", "paused", "waits", "busy", "exited"]


class Turns:
    """The turns of one scenario. With `synchronous`, a writer's work is done when its reply comes."""

    def __init__(self, simulation: Simulation, patience: float, *, synchronous: bool) -> None:
        assert isinstance(simulation.gate, TurnGate)
        self.never_quiet = False  # a writer kept running although it had nothing to wait for
        self.longest_wait = 0.0  # seconds, for a reply
        self._simulation, self._gate = simulation, simulation.gate
        self._patience, self._synchronous = patience, synchronous
        for number in 0, 1:  # now, so that no writer stays paused for as long as a process takes to start
            simulation.driver.start(number)

    def give(self, turn: Turn) -> Outcome:
        simulation, writer = self._simulation, self._simulation.writer(turn.actor)
        simulation.current = writer
        try:
            self._gate.begin_turn(turn)
            outcome = self._work_through_queue(writer, turn)
        except ProcessEnded as ended:
            if not ended.cause:
                raise  # all writers have been killed
            self.record_end(ended)
            return "exited"
        finally:
            simulation.current = self._gate.turn = None
        if outcome == "waits":
            self._gate.record(Waiting(writer.last_op, writer.number))
        return outcome

    def record_end(self, ended: ProcessEnded) -> None:
        self._simulation.driver.confirm_history()
        for record in ended.records(self._simulation.disk.scan()):
            self._gate.record(record)

    def _work_through_queue(self, writer: Writer, turn: Turn) -> Outcome:
        simulation = self._simulation
        while True:
            began = simulation.now()
            if simulation.await_reply(self._patience):
                self.longest_wait = max(self.longest_wait, simulation.now() - began)
            elif not self._gate.turn_is_over():
                return "waits" if simulation.is_quiet() else "busy"
            if (writer.pending or not self._synchronous) and not simulation.settle(self._patience):
                self.never_quiet |= not simulation.peers_are_unfinished()
            if turn.paused:
                return "paused"
            if writer.pending or not writer.queue:
                return "waits" if turn.waits_for else "done"
            op, make_fields = writer.queue.popleft()
            simulation.send(op, make_fields())

    def finish(self) -> None:
        """Give turns, in the order of the writers' numbers, until all have finished. Raises Timeout."""
        simulation = self._simulation
        wait, replies = simulation.stopwatch(), simulation.replies
        while unfinished := simulation.unfinished_writers():
            all_wait = {self.give(Turn(writer.number)) for writer in unfinished} == {"waits"}
            if replies != simulation.replies:
                wait, replies = simulation.stopwatch(), simulation.replies
                continue
            if all_wait and not simulation.skip_sleep(wait, self._patience):
                simulation.serve(min(SHORTEST_SLEEP_SECONDS + wait.asleep / 4, LONGEST_SLEEP_SECONDS))
            wait.update()
            wait.sample(asleep=all_wait)
            if wait.has_slept_through(self._patience):
                raise wait.slept_too_long("locked")
            if wait.seconds > self._patience * simulation.driver.busy_factor:
                raise Timeout(wait.seconds, "busy")

    def pause(self, seconds: float, until: Callable[[], object]) -> None:
        """Let time pass, and give a turn to each writer whose timer makes a call."""

        def finish_and_ask() -> object:
            self.finish()
            return until()

        self._simulation.pause(seconds, finish_and_ask)
