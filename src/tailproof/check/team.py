"""Runs a check on several cores. This process searches too, and adds up what its workers find."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from multiprocessing.connection import wait

from tailproof.check.evidence import is_hopeless, lack_of_evidence
from tailproof.check.handshake import measure_pace, shake_hands
from tailproof.check.hazards import hazards_for, require_applicable
from tailproof.check.phases import run_phases
from tailproof.check.plan import Plan, Subject
from tailproof.check.result import Result, Tally
from tailproof.check.search import Search
from tailproof.check.trouble import explain
from tailproof.check.worker import REPORT_SECONDS, Worker
from tailproof.engine.run import NEVER_QUIET, Run
from tailproof.engine.target import Target

Progress = Callable[[Result], None]

_RESTLESS = (
    "the writer never went quiet, even with no fault, so its files cannot be judged. "
    "Does one of its threads spin, or poll without a pause?"
)


def check(subject: Subject, plan: Plan, progress: Progress = lambda result: None) -> Result:
    """Raises NoVerdict if the check cannot begin. `progress` is told of the result as it grows."""
    started = time.monotonic()
    with subject.start() as target:
        notice = target.notice
        result = Result(subject, plan, target.hello.name, target.hello.profile, target.injector, notice)
        if not subject.profile:  # the references are checked one by one, each with the hazards that it has
            require_applicable(plan, [result.profile])
        result.hazards = hazards_for(target, plan)
        if result.rules():
            _Team(target, result, started, progress).run()
    return result


class _Team:
    def __init__(self, target: Target, result: Result, started: float, progress: Progress) -> None:
        self._result, self._started, self._progress = result, started, progress
        self._search = Search(target, result.plan, 0, started, self._gather_if_due, result.patience)
        self._workers: list[Worker] = []
        self._gathered_at, self._broken_then = 0.0, 0

    def run(self) -> None:
        result, search = self._result, self._search
        greeting = shake_hands(search.target, search.patience)
        try:
            self._search_after(greeting)
        except Exception as error:
            result.error = explain(error)
        except KeyboardInterrupt:
            result.interrupted = True
        self._add_up()

    def _search_after(self, greeting: Run) -> None:
        result, search = self._result, self._search
        if not greeting.cut_off:
            greeting = measure_pace(search.target, search.patience)
        if greeting.cut_off:  # what cost so long a wait need not be found again
            search.digest(greeting, "fixed")
        if greeting.cut_off == NEVER_QUIET:
            search.tally.skipped = len(search.profile.fixture_paths())
            result.lacks = _RESTLESS
            return
        with ExitStack() as stack:
            for number in range(1, result.plan.jobs):
                worker = Worker(result.subject, result.plan, number, self._started, search.patience)
                self._workers.append(stack.enter_context(worker))
            run_phases(search)
            self._gather()
            while not search.called_off and (busy := [w.connection for w in self._workers if not w.done]):
                wait(busy)
                self._gather()
        result.lacks = lack_of_evidence(result)

    def _gather_if_due(self) -> None:
        has_news = len(self._search.tally.broken) != self._broken_then
        if has_news or time.monotonic() - self._gathered_at > REPORT_SECONDS:
            self._gather()

    def _gather(self) -> None:
        search = self._search
        for worker in self._workers:
            worker.exchange(search.tally.broken)
        self._add_up()
        self._gathered_at, self._broken_then = time.monotonic(), len(search.tally.broken)
        search.called_off |= is_hopeless(self._result.tally, self._result.profile) and not search.will_fail
        self._progress(self._result)

    def _add_up(self) -> None:
        self._result.tally = sum((worker.tally for worker in self._workers), Tally() + self._search.tally)
        self._result.seconds = time.monotonic() - self._started
