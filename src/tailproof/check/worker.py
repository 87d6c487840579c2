"""A worker process, which plays its share of the scenarios, and the parent's connection to it.

Workers are plain subprocesses: `multiprocessing` would start a tracker process that outlives the check.
"""

import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from multiprocessing.connection import Connection

from tailproof.check.errors import explain
from tailproof.check.patience import Patience
from tailproof.check.phases import Phases
from tailproof.check.plan import Plan
from tailproof.check.result import Tally
from tailproof.check.search import Search
from tailproof.drivers import Subject
from tailproof.spec.errors import NoVerdict

REPORT_SECONDS = 0.25


def _news(tally: Tally) -> tuple[set[str], bool]:
    """The part of a tally that the other processes need to know."""
    return set(tally.broken), tally.real_kills_only


def _learn(tally: Tally, news: tuple[set[str], bool]) -> None:
    broken, real_kills_only = news
    tally.broken |= broken
    tally.real_kills_only |= real_kills_only


class Worker:
    def __init__(self, subject: Subject, plan: Plan, worker: int, started: float, patience: Patience) -> None:
        self.tally = Tally()
        self.done = False
        self._told = _news(self.tally)
        ours, theirs = socket.socketpair()
        with theirs:
            command = [
                sys.executable,
                "-P",
                "-c",
                f"import {__name__} as worker; worker.work({theirs.fileno()})",
            ]
            self._process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()], start_new_session=True
            )
        self.connection = Connection(ours.detach())
        self.connection.send((subject, plan, worker, started, patience))

    def exchange(self, ours: Tally) -> None:
        """Receive the worker's tally. Both sides learn which rules are broken and if kills must be real."""
        while not self.done and self.connection.poll():
            try:
                message = self.connection.recv()
            except (EOFError, OSError):
                raise NoVerdict("a worker process ended unexpectedly") from None
            if isinstance(message, NoVerdict):
                raise message
            self.tally, self.done = message
            _learn(ours, _news(self.tally))
        if not self.done and _news(ours) != self._told:
            self._told = _news(ours)
            with suppress(OSError):  # it has just finished
                self.connection.send(self._told)

    def __enter__(self) -> "Worker":
        return self

    def __exit__(self, *_: object) -> None:
        with self._process, self.connection:
            self._process.terminate()


def work(descriptor: int) -> None:
    """The worker's main function. `descriptor` is its end of the connection."""
    connection, reported_at = Connection(descriptor), 0.0

    def stop(*_: object) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        # A finalizer would only print this exception. Then the closed connection ends the work.
        sys.unraisablehook = lambda _: None
        raise KeyboardInterrupt

    def report() -> None:
        nonlocal reported_at
        if time.monotonic() - reported_at > REPORT_SECONDS:
            while connection.poll():
                _learn(search.tally, connection.recv())
            connection.send((search.tally, False))
            reported_at = time.monotonic()

    with suppress(KeyboardInterrupt, EOFError, ConnectionError):  # the check is over, one way or another
        signal.signal(signal.SIGTERM, stop)
        subject, plan, worker, started, patience = connection.recv()
        try:
            with subject.start() as simulation:
                search = Search(simulation, plan, worker, started, report, patience)
                Phases(search).run()
            connection.send((search.tally, True))
        except Exception as error:
            connection.send(NoVerdict(explain(error)))
        while True:
            connection.recv()  # closing with unread messages could cost the parent our last one
