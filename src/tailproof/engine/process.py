"""The target behind the adapter protocol: any program, on real files.

One process serves scenario after scenario. Once it has had to be killed, spares are kept warm.
"""

import shutil
import time
from collections.abc import Callable, Sequence

from tailproof.engine.adapter import Adapter
from tailproof.engine.target import Gone, Stuck, Target
from tailproof.faults.child import Child
from tailproof.faults.disk import Disk
from tailproof.faults.gate import Recorder, RoleOf
from tailproof.faults.loop import Loop
from tailproof.faults.portable import PortableChild
from tailproof.faults.scratch import Scratch
from tailproof.faults.seccomp.supervisor import SeccompChild, Unavailable
from tailproof.spec.errors import NoVerdict
from tailproof.spec.history import Json, Stderr

START_SECONDS = 15.0  # for an adapter to answer `hello`
BUSY_PATIENCES = 10  # a process that is visibly at work gets this much longer before it counts as hung
FAILURES_AN_EVENT = 20  # more failed calls than this, with no progress, are a loop and not a long burst
GLANCE_SECONDS = 0.001
MOST_SPARES = 2  # while kills come faster than a process starts


class ProcessTarget(Target):
    def __init__(self, command: Sequence[str], injector: str = "auto") -> None:
        self.command = command
        self.loop = Loop()  # a collector may add its sockets
        self.notice: str | None = None  # why the portable injector was chosen
        self._adapter: Adapter | None = None
        self._spares: list[Adapter] = []  # oldest first
        self._in_scenario = False
        self._events_sent = 0
        self._scratch = Scratch()
        try:
            self._start_first(injector)
        except BaseException:
            self.close()
            raise

    def _start_first(self, injector: str) -> None:
        self.injector = "portable" if injector == "portable" else "seccomp"
        try:
            hello = self._running().hello
        except Unavailable as reason:
            if injector == "seccomp":
                raise NoVerdict(f"the seccomp injector cannot run here: {reason}") from None
            self.notice = f"Using the portable injector, which has fewer faults. For seccomp, {reason}."
            self._discard()
            self._start_first("portable")
        else:
            assert hello
            self.hello = hello

    @property
    def _child_class(self) -> type[Child]:
        return PortableChild if self.injector == "portable" else SeccompChild

    def _spawn(self) -> Adapter:
        adapter = Adapter(self.command, self._child_class, self.loop)
        self._scratch.guard(adapter.child.process.pid)
        return adapter

    def _running(self) -> Adapter:
        """The adapter, started and greeted if need be."""
        if self._adapter:
            return self._adapter
        adapter = self._adapter = self._spares.pop(0) if self._spares else self._spawn()
        while self._in_scenario and len(self._spares) < (1 if adapter.hello else MOST_SPARES):
            self._spares.append(self._spawn())
        deadline = time.monotonic() + START_SECONDS
        while not adapter.hello:
            served = self.loop.turn(0.05)
            if adapter.ended or (not served and adapter.child.process.poll() is not None):
                raise NoVerdict(f"before it answered 'hello', the adapter {adapter.obituary()}")
            if time.monotonic() > deadline:
                raise adapter.silence(START_SECONDS)
        adapter.on_reply, adapter.on_stderr = self._received, self._complained
        adapter.child.attach(self.gate if self._in_scenario else None)
        return adapter

    @property
    def can_restart_at_once(self) -> bool:
        return not self._spares or self._spares[0].hello is not None

    def _complained(self, data: bytes) -> None:
        if self._in_scenario:
            self.gate.record(Stderr(data))

    def begin(self, role_of: RoleOf, record: Recorder) -> None:
        self.disk = Disk(self._scratch.new_root())
        self.gate = self._child_class.new_gate(self.disk, role_of, record)
        self._in_scenario, self._events_sent = True, 0
        if self._adapter:
            self._adapter.child.attach(self.gate)

    def end(self) -> None:
        self._in_scenario = False
        if self.gate.held or self.gate.kill_due:
            self.kill()
        if self._adapter:
            self._adapter.child.attach(None)
        shutil.rmtree(self.disk.root, ignore_errors=True)

    def send(self, op: str, fields: Json) -> None:
        self._running()  # before the request's time is taken
        self._events_sent += len(fields.get("events", ()))
        super().send(op, fields)

    def _send(self, request: Json) -> None:
        self._running().send(request)

    def _turn(self, timeout: float) -> bool:
        served = not self.gate.kill_due and self.loop.turn(timeout)
        if self.gate.kill_due:
            self.kill()
            raise Gone(None)
        adapter = self._adapter
        if adapter and (adapter.ended or (not served and adapter.child.process.poll() is not None)):
            how = "it " + adapter.obituary()
            self.kill()
            raise Gone(how)
        return served

    def _is_quiet(self) -> bool:
        """Two passes over all threads that find the same, with nothing to serve before or after."""
        if not self._adapter:
            return True
        child = self._adapter.child
        first = child.activity()
        if first is None or self._turn(child.QUIET_SECONDS):
            return False
        return first == child.activity() and not self._turn(0)

    def await_reply(self, patience: float, grace: float) -> bool:
        start = progress_at = time.monotonic()
        changes, fired = self.gate.changes, self.gate.fired
        while self.pending:
            served = self._turn(GLANCE_SECONDS if self.gate.held or self.gate.delayed else 0.02)
            now = time.monotonic()
            if changes != self.gate.changes:
                progress_at, changes, fired = now, self.gate.changes, self.gate.fired
            if not self.pending:
                break
            overdue = now - start > patience * BUSY_PATIENCES
            if self.gate.delayed:
                if now - start > patience / 4 or (not served and self._is_quiet() and self.pending):
                    self.gate.admit_delayed()  # the reply is waiting for them
            elif self.gate.held:
                if overdue or (not served and now - progress_at >= grace and self._is_quiet()):
                    return not self.pending
            elif overdue or now - progress_at > patience:
                retrying = self.gate.fired - fired > FAILURES_AN_EVENT * (self._events_sent + 5)
                if (overdue or retrying or (not served and self._is_quiet())) and self.pending:
                    raise Stuck(now - start)
        return True

    def settle(self, patience: float) -> bool:
        deadline = time.monotonic() + patience
        wait = 0.0
        while self._turn(wait) or not self._is_quiet():
            if time.monotonic() > deadline:
                return False
            wait = GLANCE_SECONDS / 5
        return True

    def pause(self, seconds: float, until: Callable[[], object] = lambda: False) -> None:
        deadline = time.monotonic() + seconds
        while not until() and (left := deadline - time.monotonic()) > 0:
            self._turn(min(left, 0.02))

    def now(self) -> float:
        return time.time()

    def descriptors(self) -> list[str]:
        paths = self._adapter.child.open_paths() if self._adapter else []
        return [name for name in map(self.disk.name, paths) if name and not name.startswith("../")]

    def kill(self) -> None:
        self._discard()
        self.gate.process_gone()
        self.pending = None

    def _discard(self) -> None:
        adapter, self._adapter = self._adapter, None
        if adapter:
            adapter.kill()
            self._scratch.unguard(adapter.child.process.pid)

    def close(self) -> None:
        self._discard()
        while self._spares:
            self._adapter = self._spares.pop()
            self._discard()
        self._scratch.close()
