"""Runs a check on several cores. This process searches too, and adds up what its workers find."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from multiprocessing.connection import wait

from tailproof.check.errors import explain
from tailproof.check.evidence import cannot_pass, lack_of_evidence
from tailproof.check.handshake import measure_pace, open_and_close
from tailproof.check.hazards import hazards_for, require_applicable
from tailproof.check.phases import Phases
from tailproof.check.plan import Plan
from tailproof.check.result import Result, Tally
from tailproof.check.search import Search
from tailproof.check.worker import REPORT_SECONDS, Worker
from tailproof.drivers import Subject
from tailproof.engine.run import NEVER_QUIET, Run
from tailproof.engine.simulation import Simulation
from tailproof.variants import fixture_paths

Progress = Callable[[Result], None]

_NEVER_QUIET_AT_ALL = (
    "the writer never went quiet, even with no fault, so its files cannot be judged. "
    "Does one of its threads spin, or poll without a pause?"
)


def check(subject: Subject, plan: Plan, progress: Progress = lambda result: None) -> Result:
    """Raises NoVerdict if the check cannot begin. `progress` is told of the result as it grows."""
    started = time.monotonic()
    with subject.start() as simulation:
        notice = simulation.notice
        result = Result(
            subject, plan, simulation.hello.name, simulation.hello.profile, simulation.injector, notice
        )
        if not subject.profile:  # the references are checked one by one, each with the hazards that it has
            require_applicable(plan, [result.profile])
        result.hazards, result.hello = hazards_for(simulation, plan), simulation.hello
        if result.rules():
            _Coordinator(simulation, result, started, progress).run()
    return result


class _Coordinator:
    def __init__(self, simulation: Simulation, result: Result, started: float, progress: Progress) -> None:
        self._result, self._started, self._progress = result, started, progress
        self._search = Search(simulation, result.plan, 0, started, self._gather_if_due, result.patience)
        self._workers: list[Worker] = []
        self._gathered_at, self._broken_when_gathered = 0.0, 0

    def run(self) -> None:
        result, search = self._result, self._search
        first_run = open_and_close(search.simulation, search.patience)
        try:
            self._search_after(first_run)
        except Exception as error:
            result.error = explain(error)
        except KeyboardInterrupt:
            result.interrupted = True
        self._add_up()

    def _search_after(self, first_run: Run) -> None:
        result, search = self._result, self._search
        if not first_run.cut_off:
            first_run = measure_pace(search.simulation, search.patience)
        if first_run.cut_off:  # count it, so that a hang need not be waited for again
            search.count(first_run, "fixed")
        if first_run.cut_off == NEVER_QUIET:
            search.tally.skipped = len(fixture_paths(result.profile))
            result.lacks = _NEVER_QUIET_AT_ALL
            return
        with ExitStack() as stack:
            for number in range(1, result.plan.jobs):
                worker = Worker(result.subject, result.plan, number, self._started, search.patience)
                self._workers.append(stack.enter_context(worker))
            Phases(search).run()
            self._gather()
            while not search.cancelled and (busy := [w.connection for w in self._workers if not w.done]):
                wait(busy)
                self._gather()
        result.lacks = lack_of_evidence(result)

    def _gather_if_due(self) -> None:
        found_more = len(self._search.tally.broken) != self._broken_when_gathered
        if found_more or time.monotonic() - self._gathered_at > REPORT_SECONDS:
            self._gather()

    def _gather(self) -> None:
        search = self._search
        for worker in self._workers:
            worker.exchange(search.tally)
        self._add_up()
        self._gathered_at, self._broken_when_gathered = time.monotonic(), len(search.tally.broken)
        search.cancelled |= cannot_pass(self._result.tally, self._result.profile) and not search.will_fail
        self._progress(self._result)

    def _add_up(self) -> None:
        self._result.tally = sum((worker.tally for worker in self._workers), Tally() + self._search.tally)
        self._result.seconds = time.monotonic() - self._started
        self._result.seconds_left = self._search.seconds_left()
