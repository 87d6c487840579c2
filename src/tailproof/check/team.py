"""Runs a check on several cores. This process searches too, and adds up what its workers find.

Workers are plain subprocesses: `multiprocessing` would start a tracker process that outlives the check.
"""

import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection, wait

from tailproof.check.plan import Plan, Subject
from tailproof.check.result import Result, Tally
from tailproof.check.search import Search
from tailproof.engine.process import ProcessTarget
from tailproof.engine.target import Target
from tailproof.profiles import play, run_class
from tailproof.spec.book import rules_of
from tailproof.spec.errors import NoVerdict
from tailproof.spec.history import Died, Record, Reply
from tailproof.spec.scenario import Scenario

REPORT_SECONDS = 0.25


def check(subject: Subject, plan: Plan, progress: Callable[[Result], None] = lambda result: None) -> Result:
    """Raises NoVerdict if the check cannot begin. `progress` is told of the result as it grows."""
    started = time.monotonic()
    with subject.start() as target, ExitStack() as stack:
        notice = target.notice if isinstance(target, ProcessTarget) else None
        result = Result(subject, plan, target.hello.name, target.hello.profile, target.injector, notice)
        if not any(plan.selects(rule.id) for rule in rules_of(result.profile)):
            return result
        _shake_hands(target)
        workers = [stack.enter_context(_Worker(subject, plan, n, started)) for n in range(1, plan.jobs)]
        reported_at, reported_findings = 0.0, 0

        def gather(*, at_once: bool = False) -> None:
            nonlocal reported_at, reported_findings
            now = time.monotonic()
            if at_once or now - reported_at > REPORT_SECONDS or len(search.settled) != reported_findings:
                for worker in workers:
                    worker.exchange(search.settled)
                add_up()
                reported_at, reported_findings = now, len(search.settled)
                progress(result)

        def add_up() -> None:
            result.tally = sum((worker.tally for worker in workers), Tally() + search.tally)
            result.seconds = time.monotonic() - started

        search = Search(target, plan, 0, started, gather)
        try:
            search.run()
            while busy := [worker.connection for worker in workers if not worker.done]:
                wait(busy)
                gather(at_once=True)
        except NoVerdict as error:
            result.error = str(error)
        except KeyboardInterrupt:
            result.interrupted = True
        add_up()
    return result


def _shake_hands(target: Target) -> None:
    """An adapter that cannot open and close one plain instance is broken, whatever it adapts."""

    def observe(record: Record) -> None:
        if isinstance(record, Died):
            raise NoVerdict(
                f"the adapter did not live to open and close an instance, with no fault: {record.how}"
            )
        if isinstance(record, Reply) and record.op == "open" and not record.ok:
            why = record.body.get("threw", record.body.get("refused"))
            if "threw" in record.body or profile != "rotating":
                raise NoVerdict(f"the adapter failed to open {config} on a healthy disk: {why!s:.500}")

    profile = target.hello.profile
    config = run_class(profile).plain_config
    play(target, Scenario(profile, config, [{"do": "flush"}]), observer=observe)


class _Worker:
    def __init__(self, subject: Subject, plan: Plan, worker: int, started: float) -> None:
        self.tally = Tally()
        self.done = False
        self._told: set[str] = set()
        ours, theirs = socket.socketpair()
        with theirs:
            command = [sys.executable, "-P", "-c", f"import {__name__} as team; team.work({theirs.fileno()})"]
            self._process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()], start_new_session=True
            )
        self.connection = Connection(ours.detach())
        self.connection.send((subject, plan, worker, started))

    def exchange(self, settled: set[str]) -> None:
        """Take its news, and tell it which rules it need not shrink."""
        while not self.done and self.connection.poll():
            try:
                message = self.connection.recv()
            except (EOFError, OSError):
                raise NoVerdict("a worker process ended unexpectedly") from None
            if isinstance(message, NoVerdict):
                raise message
            self.tally, self.done = message
            settled.update(self.tally.findings)
        if not self.done and settled != self._told:
            self._told = set(settled)
            with suppress(OSError):  # it has just finished
                self.connection.send(self._told)

    def __enter__(self) -> "_Worker":
        return self

    def __exit__(self, *_: object) -> None:
        with self._process, self.connection:
            self._process.terminate()


def work(descriptor: int) -> None:
    connection, reported_at = Connection(descriptor), 0.0

    def stop(*_: object) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        raise KeyboardInterrupt

    def report() -> None:
        nonlocal reported_at
        if time.monotonic() - reported_at > REPORT_SECONDS:
            while connection.poll():
                search.settled |= connection.recv()
            connection.send((search.tally, False))
            reported_at = time.monotonic()

    with suppress(KeyboardInterrupt, EOFError, ConnectionError):  # the check is over, one way or another
        signal.signal(signal.SIGTERM, stop)
        subject, plan, worker, started = connection.recv()
        try:
            with subject.start() as target:
                search = Search(target, plan, worker, started, report)
                search.run()
            connection.send((search.tally, True))
        except NoVerdict as error:
            connection.send(error)
        while True:
            connection.recv()  # closing with unread messages could cost the parent our last one
