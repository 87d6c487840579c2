"""Drives any program that speaks the adapter protocol, on real files.

A program that logs its standard input is reached through the adapter in `loggers/piped.py`.

Starting a process costs as much as dozens of scenarios. So one process serves scenario after scenario, and
during a search a kill may be *acted out*: the files are copied as the kill would leave them, the instance
finishes and closes unobserved in the old directory, and the next instance gets the copy.

Writers that share a directory come from a pool of their own, because only they are stopped at lock calls.
They also get a temp directory of their own, so that a lock file there is shared with no other check.
Those that are called from several threads have a third pool, as a process with one thread is faster to serve.
Each time zone has its own pools too, because a process reads its zone only once.
"""

import os
import shutil
import tempfile
from collections.abc import Sequence
from contextlib import suppress

from tailproof.drivers.adapter.pool import Pool
from tailproof.drivers.adapter.threaded import ThreadedPool
from tailproof.drivers.processes import ProcessDriver
from tailproof.engine.driver import OnReply
from tailproof.faults.child import Child
from tailproof.faults.crash import CrashState
from tailproof.faults.gate import Recorder, RoleOf
from tailproof.faults.seccomp.callers import ThreadedChild
from tailproof.faults.seccomp.locks import TurnTakingChild
from tailproof.faults.turns import TurnGate
from tailproof.spec.errors import NoVerdict
from tailproof.spec.history import Json, Stderr

CLOSING_SECONDS = 0.5  # how long the old instance may take to close after a kill is acted out
LONGEST_SKIP_SECONDS = 5.0  # and how long it may sleep meanwhile, on the virtual clock
MOST_FAILURES_TO_CLOSE = 3  # in a row; after that, kills are real


class AdapterDriver(ProcessDriver):
    def __init__(self, command: Sequence[str], injector: str = "auto") -> None:
        _require_a_temp_directory_in_utf8()
        self._command = command
        super().__init__(injector)
        self._pools: dict[tuple[type[Child], str], Pool] = {}  # by how its processes are traced, and by zone
        self._child_kind = self._child_class
        self._attached: set[int] = set()  # the writers whose calls go to this scenario's gate
        self._killed: set[int] = set()  # in this scenario
        self._fast = False
        self._failures_to_close = 0
        try:
            self._choose_pool()
            hello = self._pool.start(0).hello
        except BaseException:
            self.close()
            raise
        assert hello
        self.hello = hello

    def _choose_pool(self) -> None:
        key = (self._child_kind, self._clock.zone)
        if key not in self._pools:
            pool_class = ThreadedPool if self._child_kind is ThreadedChild else Pool
            temp = self._scratch.new_root() if self._child_kind is TurnTakingChild else ""
            self._pools[key] = pool_class(self._command, self._child_kind, self._loop, self._scratch, temp)
        self._pool = self._pools[key]

    # Scenarios.

    def begin(self, role_of: RoleOf, record: Recorder, on_reply: OnReply, *, shared: bool) -> None:
        self._begin(TurnTakingChild if shared else self._child_class, role_of, record, on_reply)
        if not shared and self._pool.in_use:
            self.start(0)  # so that an obstacle of the portable injector can precede the first request

    def begin_with_threads(self, role_of: RoleOf, record: Recorder, on_reply: OnReply) -> None:
        self._begin(ThreadedChild, role_of, record, on_reply)

    def _begin(self, child_kind: type[Child], role_of: RoleOf, record: Recorder, on_reply: OnReply) -> None:
        self._child_kind = child_kind
        self._begin_scenario()
        self._choose_pool()
        self.gate = child_kind.new_gate(self.disk, role_of, record)
        self._on_reply, self._fast = on_reply, False

    def end(self) -> None:
        self._detach_all()
        self._remove_stale_lock_files()
        super().end()

    def _detach_all(self) -> None:
        while self._attached:
            self._pool.in_use[self._attached.pop()].detach()

    def set_zone(self, zone: str) -> None:
        if zone != self._clock.zone:
            writers = sorted(self._attached)
            self._detach_all()
            super().set_zone(zone)
            self._choose_pool()
            for writer in writers:
                self.start(writer)

    def _remove_stale_lock_files(self) -> None:
        """Lock files that a killed writer left in the temp directory would block the next scenario."""
        for path, writer in self.gate.claims.items() if isinstance(self.gate, TurnGate) else ():
            if writer in self._killed and path.startswith(self._pool.temp + "/"):
                with suppress(OSError):
                    (shutil.rmtree if os.path.isdir(path) else os.unlink)(path)
        self._killed.clear()

    def close(self) -> None:
        for pool in self._pools.values():
            pool.close()
        super().close()

    # Writers.

    def start(self, writer: int) -> None:
        writer = 0 if self._child_kind is ThreadedChild else writer
        if writer in self._attached:
            return
        process = self._pool.in_use.get(writer) or self._pool.start(writer)
        process.child.actor = writer
        record = self.gate.record
        process.attach(
            self.gate,
            lambda request, reply: self._on_reply(request.get("thread", writer), reply),
            lambda data: record(Stderr(data, writer)),
        )
        self._attached.add(writer)

    def send(self, writer: int, request: Json) -> None:
        if writer and self._child_kind is ThreadedChild:
            writer, request = 0, request | {"thread": writer}
        process = self._pool.in_use[writer]
        if self._fast:
            process.child.share_core()
        process.send(request)

    def is_asleep(self, writer: int) -> bool:
        self._loop.run_postponed()
        return writer not in self._pool.in_use or self._pool.in_use[writer].child.is_quiet()

    def cause_of_exit(self, writer: int, *, thorough: bool) -> str | None:
        process = self._pool.in_use.get(writer)
        return "it " + process.describe_exit() if process and process.has_ended(thorough=thorough) else None

    def descriptors(self, writer: int) -> list[str]:
        process = self._pool.in_use.get(writer)
        return self._files_open_in(process.child) if process else []

    def resident_bytes(self, writer: int) -> int:
        return self._pool.in_use[writer].child.resident_bytes()

    # Kills.

    def kill(self, writer: int) -> None:
        self._attached.discard(writer)
        self._killed.add(writer)
        self._pool.kill(writer)

    def discard_processes(self) -> None:
        for pool in self._pools.values():
            pool.kill_all_in_use()

    def discard_spares(self) -> None:
        self._pool.discard_spares()

    def optimise_for_search(self, *, enabled: bool) -> None:
        self._fast = enabled

    @property
    def kills_cheaply(self) -> bool:
        return self._fast and self.injector == "seccomp" and self._failures_to_close < MOST_FAILURES_TO_CLOSE

    def act_out_kill(self, *, skips_sleep: bool) -> bool:
        if not (self.kills_cheaply and (process := self._pool.in_use.get(0))):
            return False
        self.confirm_history()
        if not (state := CrashState.of(self.disk)):
            return False
        self._attached.discard(0)
        latest = self.monotonic() + LONGEST_SKIP_SECONDS

        def skip_sleep() -> None:
            timer = self.next_timer(0) if skips_sleep and self.all_are_asleep() else None
            if timer is not None and self.monotonic() + timer < latest:
                self.advance(max(timer, 0))

        if process.finish_unobserved(CLOSING_SECONDS, skip_sleep):
            self._failures_to_close = 0
            self.start(0)
        else:
            self._failures_to_close += 1
            self.kill(0)
        self.restore(state)
        return True


def _require_a_temp_directory_in_utf8() -> None:
    """An adapter is told its directory in JSON, which cannot spell other bytes."""
    directory = os.path.realpath(tempfile.gettempdir())
    try:
        directory.encode()
    except UnicodeEncodeError:
        raise NoVerdict(
            f"the name of the temp directory {directory} is not UTF-8. Set TMPDIR to another"
        ) from None
