"""Gives turns to the threads that call one instance, as `turns.py` does to several processes.

Each thread is a `Writer` with a queue of requests, and all of them live in the process of writer 0. A turn
admits one file call at a time, each when no thread can run (`faults/thread_turns.py`). No call shows that a
thread waits for a lock, so one that sleeps while another is unfinished is taken to wait.
"""

from tailproof.engine.simulation import Simulation, Writer
from tailproof.engine.turns import Outcome, Turns
from tailproof.engine.waiting import Timeout
from tailproof.faults.thread_turns import ThreadGate
from tailproof.faults.turns import Turn
from tailproof.spec.history import Waiting

WAITING_SECONDS = 0.02  # of sleep; longer than a runtime takes to hand its interpreter or a core to a thread
SPINNING_SECONDS = 0.5  # of work with no file call, after which a thread is taken to spin on a lock
POLL_SECONDS = 0.001


class ThreadTurns(Turns):
    _gate: ThreadGate

    def __init__(self, simulation: Simulation, patience: float) -> None:
        super().__init__(simulation, patience, synchronous=False)
        self._finishing = False
        self._spins = False  # a thread that has not finished yet is never quiet

    def give(self, turn: Turn) -> Outcome:
        simulation, thread = self._simulation, self._simulation.writer(turn.actor)
        self._gate.begin_turn(turn)
        outcome = self._work_through_queue(thread, turn)
        if outcome in ("waits", "busy") and not self._finishing:
            self._gate.record(Waiting(thread.last_op, thread.number))
        if not simulation.unfinished_writers():
            self._spins = False
            self._gate.run_freely()
        return outcome

    def _work_through_queue(self, thread: Writer, turn: Turn) -> Outcome:
        simulation, gate = self._simulation, self._gate
        request, wait = simulation.stopwatch(), simulation.stopwatch()
        while True:
            quiet = self._let_run()
            request.update()
            if call := gate.next_call():
                gate.admit(call)
                wait = simulation.stopwatch()
            elif turn.paused:
                return "paused"
            elif thread.pending:
                wait.update()
                wait.sample(asleep=quiet)
                if self._others_are_unfinished(thread):
                    if self._finishing or wait.seconds > WAITING_SECONDS:
                        return "waits" if quiet else "busy"
                elif wait.asleep > self._patience:
                    raise wait.slept_too_long("asleep")
                simulation.serve(POLL_SECONDS)
            elif thread.queue:
                self._send_next(thread)
                request, wait = simulation.stopwatch(), simulation.stopwatch()
            else:
                return "done"
            if request.seconds > self._patience * simulation.driver.busy_factor:
                raise Timeout(request.seconds, "busy")

    def _others_are_unfinished(self, thread: Writer) -> bool:
        others = (each for each in self._simulation.unfinished_writers() if each is not thread)
        return bool(self._gate.paused) or any(others)

    def _send_next(self, thread: Writer) -> None:
        op, make_fields = thread.queue.popleft()
        self._simulation.send(op, make_fields(), thread)

    def _let_run(self) -> bool:
        """Run until every thread is asleep or parked. False if one seems to spin instead."""
        simulation = self._simulation
        wait, timeout = simulation.stopwatch(), 0.0
        while simulation.serve(timeout) or not simulation.is_quiet():
            wait.update()
            if wait.seconds > (POLL_SECONDS if self._spins else SPINNING_SECONDS):
                self._spins = True
                return False
            timeout = POLL_SECONDS / 10
        return True

    def resume_background(self, thread: int) -> None:
        self._gate.resume_background(thread)

    def finish(self) -> None:
        """End every pause, and give turns until all threads have finished. Raises Timeout."""
        self._gate.paused.clear()
        self._finishing = True
        try:
            super().finish()
        finally:
            self._finishing = False
        self._gate.run_freely()

    def race(self) -> None:
        """Let all threads work through their queues at once, in whatever order the machine runs them."""
        simulation, gate = self._simulation, self._gate
        # The first calls are parked until all have their requests, or one could finish before another starts.
        gate.takes_turns = True
        for thread in simulation.unfinished_writers():
            self._send_next(thread)
        self._let_run()
        gate.run_freely()
        wait = simulation.stopwatch()
        while (unfinished := simulation.unfinished_writers()) and wait.since_progress < SPINNING_SECONDS:
            for thread in unfinished:
                if not thread.pending and thread.queue:
                    self._send_next(thread)
            simulation.serve(POLL_SECONDS)
            wait.update()
        self.finish()  # which tells a slow thread from one that hangs
