"""The two ways to make a service log a record: an HTTP request, and a command.

Neither is traced. So no fault reaches them, and they keep the real clock while the service's is moved.
"""

import os
import signal
import socket
import subprocess
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from urllib.parse import quote

import h11

from tailproof.drivers.output import KEPT_BYTES, describe_status, last_lines
from tailproof.drivers.program.instance import Failed
from tailproof.faults.loop import Loop
from tailproof.faults.scratch import Scratch
from tailproof.loggers.asleep import is_asleep
from tailproof.loggers.placeholders import fill
from tailproof.spec.errors import NoVerdict

TOO_LONG = (414, 431)  # the statuses by which a server refuses a long URL


class Sender(ABC):
    """One record on its way to the service."""

    @abstractmethod
    def is_done(self) -> bool: ...

    @abstractmethod
    def is_asleep(self) -> bool:
        """Whether it waits for the service."""

    @abstractmethod
    def require_success(self) -> None:
        """Once it is done: raise Failed unless the service has answered as it should."""

    @abstractmethod
    def close(self) -> None: ...


class HttpRequest(Sender):
    """A GET on a connection of its own. `service_is_idle` says that the service has nothing left to do."""

    def __init__(
        self, host: str, port: int, path: str, record: str, loop: Loop, service_is_idle: Callable[[], bool]
    ) -> None:
        self._record, self._loop, self._service_is_idle = record, loop, service_is_idle
        self._status, self._is_complete, self._is_over, self._trouble = 0, False, False, ""
        self._http = h11.Connection(h11.CLIENT)
        request = h11.Request(
            method="GET",
            target=fill(path, {"port": port, "record": quote(record, safe="()")}),
            headers=[("Host", f"{host}:{port}"), ("Connection", "close")],
        )
        self._unsent = self._http.send(request) + self._http.send(h11.EndOfMessage())
        is_v6 = host == "[::1]"
        self._socket = socket.socket(socket.AF_INET6 if is_v6 else socket.AF_INET)
        self._socket.setblocking(False)
        self._socket.connect_ex(("::1" if is_v6 else "127.0.0.1", port))  # `send` will raise its error
        loop.writers[self._socket.fileno()] = self._write

    def _write(self) -> None:
        try:
            self._unsent = self._unsent[self._socket.send(self._unsent) :]
        except OSError as error:
            self._end(f"the request could not be sent: {error.strerror}")
            return
        if not self._unsent:
            self._loop.forget(self._socket.fileno())
            self._loop.readers[self._socket.fileno()] = self._read

    def _read(self) -> None:
        try:
            data = self._socket.recv(65536)
            if not self._is_complete:
                self._parse(data)
        except OSError as error:
            self._end(f"the connection failed: {error.strerror}")
        except h11.RemoteProtocolError as error:
            self._end(f"the answer is not HTTP: {error}" if data else "the service hung up without an answer")
        else:
            if not data:
                self._end("the service hung up without an answer")

    def _parse(self, data: bytes) -> None:
        self._http.receive_data(data)
        while not self._is_complete and (event := self._http.next_event()) is not h11.NEED_DATA:
            if isinstance(event, h11.Response):
                self._status = event.status_code
            self._is_complete = isinstance(event, h11.EndOfMessage)

    def _end(self, trouble: str) -> None:
        """What happens to the connection after a whole answer is no trouble."""
        self._is_over, self._trouble = True, "" if self._is_complete else trouble
        self._loop.forget(self._socket.fileno())

    def is_done(self) -> bool:
        """Many servers log between their answer and closing the connection, so the answer is not enough."""
        return self._is_over or (self._is_complete and self._service_is_idle())

    def is_asleep(self) -> bool:
        """Its work is done by the loop, which the engine serves before it calls a writer quiet."""
        return True

    def require_success(self) -> None:
        if self._status in TOO_LONG:
            raise NoVerdict(
                f"the service refuses a record of {len(self._record.encode()):,} bytes, with the status"
                f" {self._status}. Give a smaller --longest-record"
            )
        if self._trouble or self._status >= 500:
            raise Failed(self._trouble or f"the service answered with the status {self._status}")

    def close(self) -> None:
        self._loop.forget(self._socket.fileno())
        self._socket.close()


class SendCommand(Sender):
    """`name` is that of the program, for messages."""

    def __init__(self, name: str, command: Sequence[str], scratch: Scratch) -> None:
        self._name, self._scratch = name, scratch
        self._output = tempfile.TemporaryFile()  # noqa: SIM115 (`close` closes it)
        try:
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=self._output,
                stderr=self._output,
                start_new_session=True,
            )
        except OSError as error:
            self._output.close()
            raise NoVerdict(f"cannot run {name!r}: {error.strerror}") from None
        scratch.add_process_group(self._process.pid)

    def is_done(self) -> bool:
        return self._process.poll() is not None

    def is_asleep(self) -> bool:
        return self.is_done() or is_asleep(self._process.pid)

    def require_success(self) -> None:
        if status := self._process.returncode:
            self._output.seek(max(0, os.fstat(self._output.fileno()).st_size - KEPT_BYTES))
            said = last_lines(self._output.read(), "its last output")
            raise Failed(f"{self._name} {describe_status(status)}{said}")

    def close(self) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self._scratch.remove_process_group(self._process.pid)
        self._output.close()
