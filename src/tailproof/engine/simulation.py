"""The simulation owns the writers, their files, their clock, and the gate that faults their file calls.

One writer at a time is the *current* one, which requests go to and waits are about. With a single writer
it is always that one. Several take turns (`turns.py`), and between two turns there is none.

A reply is awaited for as long as the files change. It is given up after `patience` seconds of sleep or of
retrying failed calls. A writer that is busy with anything else gets `Driver.busy_factor` times as long.
Under the virtual clock, sleep is skipped (`jumps.py`).
"""

import os
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal, Self
from unittest import mock

from tailproof.engine.driver import Driver
from tailproof.engine.jumps import Jumps
from tailproof.engine.waiting import SAMPLE_SECONDS, Stopwatch, Timeout
from tailproof.faults.collector import Network
from tailproof.faults.gate import Recorder, RoleOf
from tailproof.spec.errors import NoVerdict
from tailproof.spec.history import ClockSet, Died, Files, Json, Killed, Reply, Request, Setting
from tailproof.spec.steps.common import LONGEST_REAL_WAIT_SECONDS, Begin

POLL_SECONDS = 0.001  # while a call waits at the gate, so that the writer is soon found to be quiet
FAILED_CALLS_PER_EVENT = 20  # more than this, with no progress, are a retry loop and not a long burst
RETRY_SECONDS = 0.5  # for each further event of a burst, as each may pause and retry a call that fails
UNSEEN_LOCK_SECONDS = 0.1  # of sleep, after which a writer is taken to wait for an unfinished peer

Instance = Literal["none", "open", "closed"]


class ProcessEnded(Exception):
    """`cause` says how a process ended by itself, and is None if the checker killed these writers."""

    def __init__(self, writers: list[int], cause: str | None = None) -> None:
        self.writers, self.cause = writers, cause

    def records(self, files: Files) -> list[Killed | Died]:
        cause = self.cause
        return [Killed(files, each) if cause is None else Died(cause, files, each) for each in self.writers]


@dataclass
class Writer:
    number: int
    instance: Instance = "none"  # as it will be once the queue is done
    pending: str | None = None  # the request that awaits its reply
    last_op: str = "open"
    events: int = 0  # in its latest request
    # Requests for its next turn. Their fields are made when they are sent, so events are numbered in order.
    queue: deque[tuple[str, Callable[[], Json]]] = field(default_factory=deque)


class Simulation:
    """One simulation serves a whole check. Each scenario, from `begin` to `end`, has its own files."""

    def __init__(self, driver: Driver, stanzas: Mapping[str, Json] | None = None) -> None:
        self.driver = driver
        self.hello, self.injector = driver.hello, driver.injector
        self.notice = " ".join(filter(None, [driver.notice, self.hello.notice])) or None
        self.setting = Setting(
            self.hello.features,
            self.hello.declares,
            sees_calls=self.injector != "portable",
            in_process=self.injector == "simulated",
            has_clock=not driver.no_clock,
            stanzas=stanzas or {},
        )
        self.now = driver.now
        self._jumps = Jumps(driver, self.serve)
        self._sleeps_in_requests = False  # once the writer has done so, it is watched more closely

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.driver.close()

    def begin(
        self, role_of: RoleOf, record: Recorder, *, shared: bool = False, threaded: bool = False
    ) -> None:
        if threaded:
            self.driver.begin_with_threads(role_of, record, self._receive)
        else:
            self.driver.begin(role_of, record, self._receive, shared=shared)
        self.disk, self.gate = self.driver.disk, self.driver.gate
        self.writers = {0: Writer(0)}
        self.current = None if shared else self.writers[0]
        self.last_reply: Reply
        self.replies = 0
        self.refused = False  # a writer has refused its config
        self.acted_out_a_kill = False
        self._shared = shared
        self._events_sent = 0
        self._has_sent = False
        self.skips_sleep = self.setting.has_clock
        self.start_at(Begin())

    def end(self) -> None:
        if self.gate.kill_due or self.gate.waiting():  # some thread is still stopped at a call
            self.kill(list(self.writers.values()))
        self.kill(self.active_writers())
        self.driver.end()

    def look(self) -> Files:
        """The directory now. An injector that sees every call has kept it up to date."""
        return self.disk.files if self.setting.sees_calls else self.disk.scan()

    def network(self) -> Network:
        """The kernel's network has timers that the virtual clock cannot move, so short waits become real."""
        self.skips_sleep &= self.setting.in_process
        return self.driver.network()

    @contextmanager
    def environment(self, variables: Mapping[str, str]) -> Iterator[None]:
        """Meanwhile the only writer is a new process, which has these variables too."""
        if not variables:
            yield
            return
        self._end_all_processes()
        try:
            with mock.patch.dict(os.environ, variables):
                yield
        finally:
            self._end_all_processes()

    def _end_all_processes(self) -> None:
        self.kill([self.writers[0]])
        self.driver.discard_spares()

    # The clock.

    def start_at(self, begin: Begin) -> None:
        """Set the scenario's time and zone, unless a writer has been sent a request already."""
        if not self._has_sent:
            self._zone = begin.zone
            if self.setting.has_clock:
                self.driver.set_zone(begin.zone)
            self.set_clock(begin.seconds)

    def set_clock(self, seconds: float) -> None:
        if self.setting.has_clock:
            self.driver.set_clock(seconds)
        self.gate.record(ClockSet(self.now(), self._zone))

    def require_clock(self, purpose: str) -> None:
        if self.driver.no_clock:
            raise NoVerdict(f"{purpose} needs the virtual clock, but {self.driver.no_clock}")

    def skip_sleep(self, wait: Stopwatch, patience: float) -> bool:
        """If all writers are asleep, jump to their next timer, but no further than `patience` allows."""
        left = patience - wait.asleep
        if not (self.skips_sleep and left > 0 and self.driver.all_are_asleep()) or self.serve(0):
            return False
        wait.count_jump(self._jumps.jump(wait, patience, left, over_ticks=not wait.is_retrying))
        return True

    # The writers.

    def writer(self, number: int) -> Writer:
        return self.writers.setdefault(number, Writer(number))

    def open_writers(self) -> list[Writer]:
        return [each for _, each in sorted(self.writers.items()) if each.instance == "open"]

    def unfinished_writers(self) -> list[Writer]:
        """The writers with a request to answer, or a call that waits for their next turn."""
        return [
            each
            for number, each in sorted(self.writers.items())
            if each.pending or each.queue or self.gate.has_parked(number)
        ]

    def active_writers(self) -> list[Writer]:
        """The writers that a kill would interrupt."""
        unfinished = self.unfinished_writers()
        return [each for each in self.writers.values() if each.instance == "open" or each in unfinished]

    def peers_are_unfinished(self) -> bool:
        return self._shared and any(each is not self.current for each in self.unfinished_writers())

    def descriptors(self) -> list[str]:
        """The names of the files that any writer has open under the directory."""
        names = (name for number in self.writers for name in self.driver.descriptors(number))
        return [name for name in names if not name.startswith("../")]

    # Requests.

    @property
    def pending(self) -> str | None:
        return self.current.pending if self.current else None

    def send(self, op: str, fields: Json, to: Writer | None = None) -> None:
        writer = to or self.current
        assert writer
        self.driver.start(writer.number)  # before the request's time is taken
        self._has_sent = True
        writer.events = len(fields.get("events", ()))
        self._events_sent += writer.events
        self.gate.record(Request(op, fields, self.now(), writer.number))
        writer.pending = writer.last_op = op
        self.driver.send(writer.number, {"op": op, **fields})

    def _receive(self, number: int, body: Json) -> None:
        writer = self.writers[number]
        assert writer.pending
        reply = self.last_reply = Reply(writer.pending, body, self.now(), self.look(), number)
        writer.pending = None
        self.replies += 1
        if reply.op == "open" and not reply.ok:
            self.refused |= "refused" in body
            writer.instance = "none"
            writer.queue.clear()
        self.gate.record(reply)

    # Letting the writers run. Each of these raises ProcessEnded if the current writer's process ends.

    def serve(self, timeout: float) -> bool:
        """Handle what happens within `timeout` seconds. False if nothing did."""
        served = not self.gate.kill_due and self.driver.serve(timeout)
        if self.gate.kill_due:
            raise self.crash()
        writer = self.current
        if writer and (cause := self.driver.cause_of_exit(writer.number, thorough=not served)):
            self.kill([writer])
            raise ProcessEnded([writer.number], cause)
        return served

    def is_quiet(self) -> bool:
        """Whether no thread of the current writer can run."""
        return not self.current or (self.driver.is_asleep(self.current.number) and not self.serve(0))

    def stopwatch(self) -> Stopwatch:
        return Stopwatch(self.gate, self.driver.monotonic)

    def await_reply(self, patience: float, grace: float = 0, *, is_trial: bool = False) -> bool:
        """Wait for the current writer's reply. Raises Timeout if it hangs.

        Returns False if it has good reason not to reply yet. That is so if its turn is over, if it waits
        for another writer, or if one of its calls is held and it has made no progress for `grace` seconds.
        The Timeout of a trial blames nobody, so all of the sleep before it may be virtual.
        """
        gate, wait = self.gate, self.stopwatch()
        events = self.current.events if self.current else 0
        for_events = self.driver.seconds_per_event * events
        while self.pending and not gate.turn_is_over():
            timeout = POLL_SECONDS if gate.waiting() else SAMPLE_SECONDS / 4
            served = self.serve(POLL_SECONDS / 4 if self._sleeps_in_requests else timeout)
            if not self.pending:
                break
            wait.update()
            for_retries = RETRY_SECONDS * min(wait.failed_calls, max(events - 1, 0))
            overdue = wait.seconds > patience * self.driver.busy_factor + for_events + for_retries
            if gate.delayed:
                if wait.seconds > patience / 4 or (not served and self.is_quiet() and self.pending):
                    gate.admit_delayed()  # the reply is waiting for them
            elif gate.held:
                if overdue or (not served and wait.since_progress >= grace and self.is_quiet()):
                    break
            elif is_trial and wait.asleep >= patience + for_retries and not self.peers_are_unfinished():
                raise Timeout(wait.seconds)
            elif overdue:
                raise Timeout(wait.seconds, "busy")
            elif self._is_blocked(wait, patience + for_retries, idle=not served):
                break
            elif not served and not self.peers_are_unfinished():
                self._sleeps_in_requests |= self.skip_sleep(wait, patience + for_retries)
        return not self.pending

    def _is_blocked(self, wait: Stopwatch, patience: float, *, idle: bool) -> bool:
        """Whether the writer seems to wait for another writer. Raises Timeout if it hangs by itself."""
        if idle and wait.needs_sample:
            wait.sample(asleep=self.is_quiet() and bool(self.pending))
        if self.peers_are_unfinished():
            return wait.asleep > UNSEEN_LOCK_SECONDS or wait.since_progress > patience
        if wait.since_progress > patience and wait.failed_calls > FAILED_CALLS_PER_EVENT * (
            self._events_sent + 5
        ):
            raise Timeout(wait.seconds, "retrying")
        if wait.has_slept_through(patience):
            raise wait.slept_too_long("asleep")
        return False

    def settle(self, patience: float) -> bool:
        """Run until the current writer is quiet. False if it made no progress for `patience` seconds."""
        if self.is_quiet():  # the usual case
            return True
        wait, timeout = self.stopwatch(), 0.0
        while self.serve(timeout) or not self.is_quiet():
            wait.update()
            if wait.since_progress > patience or wait.seconds > patience * self.driver.busy_factor:
                return False
            timeout = POLL_SECONDS / 10
        return True

    def pause(self, seconds: float, until: Callable[[], object] = lambda: False) -> None:
        """Let some time pass, or less if the condition comes to hold."""
        if self.skips_sleep or seconds > LONGEST_REAL_WAIT_SECONDS:
            self.require_clock(f"a wait of over {LONGEST_REAL_WAIT_SECONDS} seconds")
            self._jumps.let_pass(seconds, until)
        else:
            self.pause_in_real_time(seconds, until)

    def pause_in_real_time(self, seconds: float, until: Callable[[], object] = lambda: False) -> None:
        wait = self.stopwatch()
        while not until() and wait.seconds < seconds:
            # The floor keeps a rounding error from stalling a simulated clock just short of the end.
            self.serve(max(min(seconds - wait.seconds, SAMPLE_SECONDS), 1e-6))
            wait.update()

    # Kills.

    def crash(self) -> ProcessEnded:
        """Kill every writer, as a scenario asks. The caller raises the result, which abandons the step."""
        if not self._shared and self.driver.act_out_kill(skips_sleep=self.skips_sleep):
            self.acted_out_a_kill = True
            self._forget(self.writers[0])
            return ProcessEnded([0])
        writers = self.active_writers() if self._shared else [self.writers[0]]
        self.kill(writers)
        self.gate.kill_due = False
        return ProcessEnded([each.number for each in writers])

    def kill(self, writers: list[Writer]) -> None:
        """Really end these writers' processes. The next request to each goes to a new process."""
        for writer in writers:
            self.driver.kill(writer.number)
            self._forget(writer)

    def _forget(self, writer: Writer) -> None:
        self.gate.process_gone(writer.number)
        writer.instance, writer.pending = "none", None
        writer.queue.clear()
