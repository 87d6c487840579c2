"""One run of a service: it is awaited, sent records, signalled and stopped.

Before each record and each signal, the service is left to go quiet. So its workers get the records in a known
order, and no signal comes before its handler is set.
"""

import ctypes
import os
import time
from collections.abc import Callable
from contextlib import suppress

import psutil

from tailproof.drivers.program.instance import Failed, Instance, Work
from tailproof.drivers.program.running import Program
from tailproof.drivers.service.ports import Port
from tailproof.drivers.service.senders import Sender
from tailproof.loggers.service import Service, signal_named

# A server may listen and then sleep briefly, as it starts its workers or gives up. The clock skips this time.
START_UP_SECONDS = 0.3
_IPC_RMID = 0


class ServiceInstance(Instance):
    """`port` is None for a service that is told none. `sender_for` begins to send a record."""

    def __init__(
        self, program: Program, service: Service, port: Port | None, sender_for: Callable[[str], Sender]
    ) -> None:
        super().__init__(program)
        self._service, self._port, self._sender_for = service, port, sender_for
        self._sender: Sender | None = None
        self._main: int | None = None  # the process that gets the signals, from `open` until it is stopped
        self._began = time.time()
        self._seen_pids: set[int] = set()

    # Requests.

    def open(self) -> Work:
        yield lambda: self._has_failed_to_start() or self._is_ready()
        has_waited = self.program.after(START_UP_SECONDS)
        self._main = None
        yield lambda: self._has_failed_to_start() or (has_waited() and self._is_ready())
        if self._has_failed_to_start():
            why = self.program.describe_exit()
            self.kill()
            raise Failed(f"the service {why}")

    def _has_failed_to_start(self) -> bool:
        """A first process that exits with 0 may have left a daemon."""
        return self.program.has_ended() or bool(self.program.child.exit_status())

    def _is_ready(self) -> bool:
        if self.program.is_idle():
            self._main = self._find_main()
        return self._main is not None

    def emit(self, records: list[str]) -> Work:
        for record in records:
            if self._service.gap_ms:
                yield self.program.after(self._service.gap_ms / 1000)
            yield self._is_alive_and_quiet
            sender = self._sender = self._sender_for(record)
            yield sender.is_done
            try:
                sender.require_success()
            except Failed:
                yield self._is_alive_and_quiet  # if it is dying, its death is the better explanation
                raise
            finally:
                self._close_sender()

    def reopen(self) -> Work:
        yield self._is_alive_and_quiet
        self._signal(self._service.reopen_signal)

    def close(self) -> Work:
        yield self._is_alive_and_quiet
        self._signal(self._service.stop_signal)
        self._main = None
        yield self.program.has_ended
        self.program.read_output()

    def errors(self) -> int:
        """A failing exit status is a report. What it prints on stderr is in the history already."""
        return int((self.program.child.exit_status() or 0) > 0)

    def _signal(self, name: str) -> None:
        assert self._main
        with suppress(ProcessLookupError):
            os.kill(self._main, signal_named(name))

    # Its processes.

    def _find_main(self) -> int | None:
        """The oldest process in the session that listens: the first one, unless it has started a daemon."""
        pids = self.program.child.pids()
        self._seen_pids |= pids
        try:
            if self._port:
                sessions = {os.getsid(pid) for pid in self._port.listeners(pids)}
                pids = {pid for pid in pids if os.getsid(pid) in sessions}
            return min(pids, key=lambda pid: (psutil.Process(pid).create_time(), pid), default=None)
        except (ProcessLookupError, psutil.Error):  # one has just ended
            return None

    def _is_dead(self) -> bool:
        child = self.program.child
        if self._main is None or self._main in child.pids():
            return False
        if self._main == child.process.pid and child.exit_status() == 0 and (heir := self._find_main()):
            self._main = heir  # it was a script, which has left the service in the background
            return False
        return True

    def _is_alive_and_quiet(self) -> bool:
        return self.program.is_quiet() and not self._is_dead()

    def is_asleep(self) -> bool:
        """Either may wake the other, so the sender is looked at both before and after the service."""
        sender = self._sender
        if not sender:
            return self.program.is_quiet()
        return sender.is_asleep() and self.program.is_quiet() and sender.is_asleep()

    def cause_of_death(self) -> str | None:
        if not self._is_dead():
            return None
        if self._main == self.program.child.process.pid:
            return f"the service {self.program.describe_exit()}"
        return f"the service's main process ended{self.program.last_output()}"

    def _close_sender(self) -> None:
        if self._sender:
            self._sender.close()
            self._sender = None

    def kill(self) -> None:
        self._main = None
        self._seen_pids |= self.program.child.pids()
        self._close_sender()
        super().kill()
        if self._port:
            self._port.release()
        self._remove_shared_memory()

    def _remove_shared_memory(self) -> None:
        """System V segments outlive their processes, and a killed PostgreSQL leaves one."""
        with suppress(FileNotFoundError), open("/proc/sysvipc/shm") as table:
            heading, *rows = map(str.split, table)
            for segment in (dict(zip(heading, row, strict=False)) for row in rows):
                if int(segment["cpid"]) in self._seen_pids and int(segment["ctime"]) >= self._began - 2:
                    ctypes.CDLL(None).shmctl(int(segment["shmid"]), _IPC_RMID, None)
