"""Drives any program that speaks the adapter protocol, on real files.

A program that logs its standard input is reached through the adapter in `loggers/piped.py`.

Starting a process costs as much as dozens of scenarios. So one process serves scenario after scenario, and
during a search a kill may be *acted out*: the files are copied as the kill would leave them, the instance
finishes and closes unobserved in the old directory, and the next instance gets the copy.

Writers that share a directory come from a pool of their own, because only they are stopped at lock calls.
They also get a temp directory of their own, so that a lock file there is shared with no other check.
"""

import os
import shutil
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from tailproof.drivers.adapter.pool import Pool
from tailproof.engine.driver import Driver, OnReply
from tailproof.faults.child import Unavailable
from tailproof.faults.collector.loopback import LoopbackNetwork
from tailproof.faults.crash import CrashState
from tailproof.faults.disk import Disk
from tailproof.faults.gate import Recorder, RoleOf
from tailproof.faults.loop import Loop
from tailproof.faults.portable import PortableChild
from tailproof.faults.scratch import Scratch
from tailproof.faults.seccomp.locks import TurnTakingChild
from tailproof.faults.seccomp.probe import probe
from tailproof.faults.seccomp.supervisor import SeccompChild
from tailproof.faults.turns import TurnGate
from tailproof.loggers import without_launcher
from tailproof.spec.errors import NoVerdict
from tailproof.spec.history import Json, Stderr

CLOSING_SECONDS = 0.5  # how long the old instance may take to close after a kill is acted out
MOST_FAILURES_TO_CLOSE = 3  # in a row; after that, kills are real


class AdapterDriver(Driver):
    def __init__(self, command: Sequence[str], injector: str = "auto") -> None:
        _require_a_temp_directory_in_utf8()
        command = without_launcher(command)
        self._loop, self._scratch = Loop(), Scratch()
        self._pools: list[Pool] = []
        self._attached: set[int] = set()  # the writers whose calls go to this scenario's gate
        self._killed: set[int] = set()  # in this scenario
        self._fast = False
        self._failures_to_close = 0
        try:
            self.injector = self._choose_injector(injector)
            child_class = PortableChild if self.injector == "portable" else SeccompChild
            self._pool = self._alone = Pool(command, child_class, self._loop, self._scratch)
            self._sharing = Pool(
                command, TurnTakingChild, self._loop, self._scratch, self._scratch.new_root()
            )
            self._pools = [self._alone, self._sharing]
            hello = self._pool.start(0, with_spares=False).hello
        except BaseException:
            self.close()
            raise
        assert hello
        self.hello = hello

    def _choose_injector(self, wanted: str) -> str:
        if wanted == "portable":
            return wanted
        try:
            probe(self._scratch.new_root())
        except Unavailable as reason:
            if wanted == "seccomp":
                raise NoVerdict(f"the seccomp injector cannot run here: {reason}") from None
            self.notice = (
                f"Using the portable injector, which has fewer faults. Seccomp cannot run: {reason}."
            )
            return "portable"
        return "seccomp"

    # Scenarios.

    def begin(self, role_of: RoleOf, record: Recorder, on_reply: OnReply, *, shared: bool) -> None:
        self._pool = self._sharing if shared else self._alone
        self.disk = Disk(self._scratch.new_root())
        self.gate = self._pool.child_class.new_gate(self.disk, role_of, record)
        self._on_reply, self._fast = on_reply, False
        if not shared and self._pool.in_use:
            self.start(0)  # so that an obstacle of the portable injector can precede the first request

    def confirm_history(self) -> None:
        if self.injector == "portable":
            if self.disk.is_full():
                raise self.disk.full()
            return
        for name in sorted(self.disk.find_unseen_changes()):
            if not name.startswith("../") and self.gate.role_of(name):
                raise NoVerdict(
                    f"{name} was changed by means that the checker cannot watch or fault, such as a memory"
                    " map, or a process that the adapter did not start; try --injector portable"
                )

    def end(self) -> None:
        while self._attached:
            self._pool.in_use[self._attached.pop()].detach()
        self._remove_stale_lock_files()
        shutil.rmtree(self.disk.root, ignore_errors=True)

    def _remove_stale_lock_files(self) -> None:
        """Lock files that a killed writer left in the temp directory would block the next scenario."""
        for path, writer in self.gate.claims.items() if isinstance(self.gate, TurnGate) else ():
            if writer in self._killed and path.startswith(self._pool.temp + "/"):
                with suppress(OSError):
                    (shutil.rmtree if os.path.isdir(path) else os.unlink)(path)
        self._killed.clear()

    def close(self) -> None:
        for pool in self._pools:
            pool.close()
        self._scratch.close()

    # Writers.

    def start(self, writer: int) -> None:
        if writer in self._attached:
            return
        process = self._pool.in_use.get(writer) or self._pool.start(writer, with_spares=True)
        process.child.actor = writer
        record = self.gate.record
        process.attach(self.gate, partial(self._on_reply, writer), lambda data: record(Stderr(data, writer)))
        self._attached.add(writer)

    def send(self, writer: int, request: Json) -> None:
        process = self._pool.in_use[writer]
        if self._fast:
            process.child.share_core()
        process.send(request)

    def serve(self, timeout: float) -> bool:
        return self._loop.turn(timeout)

    def is_asleep(self, writer: int) -> bool:
        self._loop.run_postponed()
        return writer not in self._pool.in_use or self._pool.in_use[writer].child.is_quiet()

    def cause_of_exit(self, writer: int, *, thorough: bool) -> str | None:
        process = self._pool.in_use.get(writer)
        return "it " + process.describe_exit() if process and process.has_ended(thorough=thorough) else None

    def descriptors(self, writer: int) -> list[str]:
        paths = self._pool.in_use[writer].child.open_paths() if writer in self._pool.in_use else []
        return [name for name in map(self.disk.name, paths) if name and not name.startswith("../")]

    def resident_bytes(self, writer: int) -> int:
        return self._pool.in_use[writer].child.resident_bytes()

    # Kills.

    def kill(self, writer: int) -> None:
        self._attached.discard(writer)
        self._killed.add(writer)
        self._pool.kill(writer)

    def discard_processes(self) -> None:
        for pool in self._pools:
            pool.kill_all_in_use()

    def optimise_for_search(self, *, enabled: bool) -> None:
        self._fast = enabled

    @property
    def kills_cheaply(self) -> bool:
        return self._fast and self.injector == "seccomp" and self._failures_to_close < MOST_FAILURES_TO_CLOSE

    def act_out_kill(self) -> bool:
        if not (self.kills_cheaply and (process := self._pool.in_use.get(0))):
            return False
        self.confirm_history()
        if not (state := CrashState.of(self.disk)):
            return False
        self._attached.discard(0)
        if process.finish_unobserved(CLOSING_SECONDS):
            self._failures_to_close = 0
            self.start(0)
        else:
            self._failures_to_close += 1
            self.kill(0)
        self.restore(state)
        return True

    def restore(self, state: CrashState) -> None:
        state.restore(self.disk, self._scratch.new_root())

    # Time and the network.

    def now(self) -> float:
        return time.time()

    def monotonic(self) -> float:
        return time.monotonic()

    def network(self) -> LoopbackNetwork:
        return LoopbackNetwork(self._loop)


def _require_a_temp_directory_in_utf8() -> None:
    """An adapter is told its directory in JSON, which cannot spell other bytes."""
    directory = os.path.realpath(tempfile.gettempdir())
    try:
        directory.encode()
    except UnicodeEncodeError:
        raise NoVerdict(
            f"the name of the temp directory {directory} is not UTF-8. Set TMPDIR to another"
        ) from None
