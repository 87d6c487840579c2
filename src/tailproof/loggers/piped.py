"""The adapter for a program that logs the lines on its stdin."""

import fcntl
import json
import os
import select
import signal
import subprocess
import sys
import termios
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import IO, Protocol, Self

from tailproof.hosts.host import Json
from tailproof.loggers.asleep import is_asleep
from tailproof.loggers.debian import version_of
from tailproof.loggers.host import LoggerHost
from tailproof.loggers.manifest import Logger
from tailproof.loggers.needs import require_program
from tailproof.loggers.placeholders import fill, values_for
from tailproof.spec.errors import NoVerdict

CommandFor = Callable[..., Sequence[str]]  # from dir, max_bytes, keep and, if it is declared, max_age_ms

REOPEN_SIGNALS = ("HUP", "USR1", "USR2", "ALRM")
CATCH_UP_SECONDS = 0.002
HANDLER_SECONDS = 2.0  # for a program that has just started to set its signal handler


class Complaints:
    """Passes a program's stderr on as it comes, and counts its lines."""

    def __init__(self) -> None:
        self._source, self.inlet = os.pipe()
        os.set_blocking(self._source, False)
        self._lock = threading.Lock()
        self._lines = 0
        self._mid_line = False
        self._ended = False
        threading.Thread(target=self._follow, daemon=True).start()

    def _follow(self) -> None:
        while not self._ended:
            select.select([self._source], [], [])
            self.count()
        os.close(self._source)

    def count(self) -> int:
        """The lines so far, with those that are still in the pipe."""
        with self._lock, suppress(BlockingIOError):
            while not self._ended:
                if data := os.read(self._source, 65536):
                    self._lines += data.count(b"\n")
                    self._mid_line = not data.endswith(b"\n")
                    # Not by sys.stderr, whose lock this thread might hold as the interpreter ends.
                    _write_all(sys.stderr.fileno(), data)
                else:
                    self._ended = True
        return self._lines + self._mid_line


def _write_all(fd: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(fd, rest) :]


def _catches(pid: int, number: int) -> bool:
    """Whether the process has a handler for the signal. Only Linux tells; elsewhere it is taken to."""
    with suppress(FileNotFoundError), open(f"/proc/{pid}/status", "rb") as status:
        caught = next(int(line.split()[1], 16) for line in status if line.startswith(b"SigCgt:"))
        return bool(caught >> (number - 1) & 1)
    return True


class Process(Protocol):
    pid: int
    returncode: int | None

    def poll(self) -> int | None: ...
    def wait(self) -> int | None: ...
    def send_signal(self, number: int, /) -> None: ...


class Program:
    reopen_signal = signal.SIGHUP

    def __init__(self, command: Sequence[str], reopen_signal: signal.Signals | None = None) -> None:
        self._command = command
        self.reopen_signal = reopen_signal or self.reopen_signal
        self._earlier_errors = 0
        self._start()

    def _start(self) -> None:
        self._complaints = Complaints()
        try:
            self._process, self._stdin = self._launch(self._complaints.inlet)
        finally:
            os.close(self._complaints.inlet)
        self._started = time.monotonic()
        self._left_early = False
        self._sent = 0

    def _launch(self, stderr: int) -> tuple[Process, IO[bytes]]:
        """The program's process, and the pipe that takes its records."""
        process = subprocess.Popen(
            self._command,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,  # no report: tee, for one, echoes every record
            stderr=stderr,
            restore_signals=False,  # or the portable injector's full disk would kill it, by SIGXFSZ
        )
        assert process.stdin
        return process, process.stdin

    def _failed_to_start(self) -> bool:
        """It has ended without reading a byte, which is how a program's `open` throws."""
        return self._process.poll() is not None and self._unread() == self._sent

    def _unread(self) -> int:
        return int.from_bytes(fcntl.ioctl(self._stdin, termios.FIONREAD, bytes(4)), sys.byteorder)

    def catch_up(self) -> None:
        """Wait until it has read everything and sleeps again, which is all the reply that a pipe can give."""
        while self._process.poll() is None and (self._unread() or not is_asleep(self._process.pid)):
            time.sleep(CATCH_UP_SECONDS)

    def send(self, events: list[str]) -> None:
        if self._failed_to_start():  # so try again, as the checker does after an `open` that threw
            self._earlier_errors = self.errors()
            self._stdin.close()
            self._start()
        self._write(events)

    def _write(self, events: list[str]) -> None:
        rest = memoryview("".join(event + "\n" for event in events).encode())
        try:
            while rest:
                count = os.write(self._stdin.fileno(), rest)
                rest, self._sent = rest[count:], self._sent + count
        except BrokenPipeError:
            self._left_early = True

    def reopen(self) -> None:
        self._signal(self.reopen_signal)

    def _signal(self, number: int) -> None:
        """Waits for the program's handler first, since the signal would kill it as it starts."""
        while self._process.poll() is None and not _catches(self._process.pid, number):
            if time.monotonic() > self._started + HANDLER_SECONDS:
                break  # it has none, and the rules will judge what the signal does
            time.sleep(0.005)
        self._process.send_signal(number)

    def close(self) -> None:
        self._notice_exit()
        self._stdin.close()
        self._process.wait()
        self._complaints.count()  # so that its last words precede the reply

    def errors(self) -> int:
        self._notice_exit()
        failed = self._left_early or bool(self._process.returncode)
        return self._earlier_errors + self._complaints.count() + failed

    def _notice_exit(self) -> None:
        if not self._stdin.closed and self._process.poll() is not None:
            self._left_early = True


class BurstHost(LoggerHost):
    def op_emit(self, request: Json) -> None:
        self.instance.send(request["events"])


class PipeHost(BurstHost):
    def __init__(
        self, command_for: CommandFor, name: str, declares: Json, reopen_signal: signal.Signals | None = None
    ) -> None:
        super().__init__(
            lambda *config, **age: Program(command_for(*config, **age), reopen_signal), name, declares
        )
        if reopen_signal:
            self.hello["features"].append("reopen")
        self._durable = declares.get("durable")

    def op_emit(self, request: Json) -> None:
        super().op_emit(request)
        if self._durable == "emit":
            self.instance.catch_up()

    def op_flush(self, request: Json) -> None:
        if self._durable == "flush":
            self.instance.catch_up()

    @classmethod
    def of_debian(cls, logger: Logger, package: str, command_for: CommandFor) -> Self:
        return cls.of(logger, version_of(package, logger.needed("program")[0]), command_for)


def filled(template: Sequence[str], declares: Json | None = None) -> CommandFor:
    def command_for(directory: str, max_bytes: int, keep: int, max_age_ms: int = 0) -> list[str]:
        values = values_for(template, declares or {}, directory, max_bytes, keep, max_age_ms)
        return [fill(word, values) for word in template]

    return command_for


def from_arguments(declares: str, program: str, *arguments: str) -> PipeHost:
    require_program(program)
    try:
        declared = dict(json.loads(declares))
    except (ValueError, TypeError):
        raise NoVerdict(f"the declarations must be a JSON object, not {declares!r}") from None
    name = declared.pop("reopenSignal", None)
    if name is not None and name not in REOPEN_SIGNALS:
        raise NoVerdict(f"reopenSignal must be one of {', '.join(REOPEN_SIGNALS)}, not {name!r}")
    reopen_signal = signal.Signals[f"SIG{name}"] if name else None
    return PipeHost(
        filled([program, *arguments], declared), os.path.basename(program), declared, reopen_signal
    )
