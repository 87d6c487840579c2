"""One adapter process with its descendants, and the protocol on its pipes (`spec/protocol.md`)."""

import fcntl
import json
import os
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from tailproof.drivers.output import KEPT_BYTES, describe_status, last_lines
from tailproof.engine.driver import EncodedEvents, Hello
from tailproof.faults.child import Child
from tailproof.faults.gate import Gate
from tailproof.faults.loop import Loop
from tailproof.loggers.needs import require_program
from tailproof.spec.book import PROFILES
from tailproof.spec.errors import NoVerdict
from tailproof.spec.history import Json
from tailproof.spec.lines import excerpt, parse
from tailproof.spec.validation import declarations_in

PROTOCOL = 1
MAX_REPLY_BYTES = 8 * 1024 * 1024
WIDE_PIPE_BYTES = 512 * 1024  # holds a large request whole, which saves both sides several wake-ups

_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))


def _encode(request: Json) -> str:
    if isinstance(events := request.get("events"), EncodedEvents):
        others = _encode({key: value for key, value in request.items() if key != "events"})
        return f'{others[:-1]},"events":[{",".join(events)}]}}'
    return _ENCODER.encode(request)


class AdapterProcess:
    def __init__(self, command: Sequence[str], child_class: type[Child], loop: Loop) -> None:
        require_program(command[0])
        try:
            self.child = child_class(command, loop)
        except OSError as error:
            raise NoVerdict(f"cannot run {command[0]!r}: {error.strerror}") from None
        self.hello: Hello | None = None
        self._stdout_closed = False
        self._has_instance = False
        self._on_reply: Callable[[Json, Json], None] = self._take_hello
        self._on_stderr: Callable[[bytes], None] = lambda data: None
        self._loop = loop
        self._id = 0
        self._awaited: dict[int, Json] = {}  # the requests that have no reply yet, by id
        self._unsent = memoryview(b"")
        self._partial = bytearray()
        self._last_stderr = b""
        self._stdin, self._stdout, self._stderr = self.child.stdin, self.child.stdout, self.child.stderr
        for fd in self._stdin, self._stdout, self._stderr:
            os.set_blocking(fd, False)
        loop.readers[self._stderr] = self._read_stderr  # first, so that an error message precedes its reply
        loop.readers[self._stdout] = self._read_stdout
        self.child.on_stdout, self.child.on_stderr = self._take_stdout, self._take_stderr
        self.send({"op": "hello", "protocol": PROTOCOL})

    def attach(
        self, gate: Gate, on_reply: Callable[[Json, Json], None], on_stderr: Callable[[bytes], None]
    ) -> None:
        """From now on, its file calls, replies (each after its request) and stderr belong to the scenario."""
        self.child.attach(gate)
        self._on_reply, self._on_stderr = on_reply, on_stderr

    def detach(self) -> None:
        self.child.attach(None)
        self._on_reply, self._on_stderr = lambda request, reply: None, lambda data: None

    def finish_unobserved(self, seconds: float, when_idle: Callable[[], None]) -> bool:
        """Let its instance finish and close, with no call recorded or faulted. False after `seconds`."""
        self.detach()
        self.child.rejoin_clock()
        self.child.resume_all()
        deadline, served = time.monotonic() + seconds, False
        while self._awaited or self._has_instance or served or not self.child.is_quiet():
            if self._has_instance and not self._awaited:
                self.send({"op": "close"})
            served = self._loop.turn(0.001 if self._awaited else 0 if served else 0.0001)
            if self._awaited and not served:
                when_idle()
            if self.has_ended(thorough=not served) or time.monotonic() > deadline:
                return False
        return True

    def has_ended(self, *, thorough: bool) -> bool:
        """`thorough` also asks for the exit status, since a child may keep the stdout pipe open."""
        return self._stdout_closed or (thorough and self.child.exit_status() is not None)

    def send(self, request: Json) -> None:
        self._id += 1
        self._awaited[self._id] = request
        line = _encode({"id": self._id, **request}) + "\n"
        self._unsent = memoryview(bytes(self._unsent) + line.encode())
        if sys.platform == "linux" and len(line) > WIDE_PIPE_BYTES // 4:
            with suppress(OSError):  # past the user's allowance, the pipe stays as it is
                fcntl.fcntl(self._stdin, fcntl.F_SETPIPE_SZ, WIDE_PIPE_BYTES)
        self._write()

    def _write(self) -> None:
        try:
            self._unsent = self._unsent[os.write(self._stdin, self._unsent) :]
        except BlockingIOError:
            pass
        except BrokenPipeError:
            self._unsent = memoryview(b"")  # its exit will show when its stdout ends
        if self._unsent:
            self._loop.writers[self._stdin] = self._write
        else:
            self._loop.writers.pop(self._stdin, None)

    def _read_stderr(self) -> None:
        with suppress(BlockingIOError):
            if data := os.read(self._stderr, 65536):
                self._take_stderr(data)
            else:
                self._loop.forget(self._stderr)

    def _take_stderr(self, data: bytes) -> None:
        self._last_stderr = (self._last_stderr + data)[-KEPT_BYTES:]
        self._on_stderr(data)

    def _read_stdout(self) -> None:
        try:
            data = os.read(self._stdout, 65536)
        except BlockingIOError:
            return
        if not data:
            self._loop.forget(self._stdout)
            self._stdout_closed = True
        self._take_stdout(data)

    def _take_stdout(self, data: bytes) -> None:
        self._partial += data
        if b"\n" in data:
            *lines, self._partial = self._partial.split(b"\n")
            for line in lines:
                self._take_reply(bytes(line))
        if len(self._partial) > MAX_REPLY_BYTES:
            raise self.protocol_error(
                f"wrote {MAX_REPLY_BYTES:,} bytes to stdout without a newline; a reply is one line"
            )

    def _take_reply(self, line: bytes) -> None:
        reply = parse(line)
        if problem := self._problem_with(line, reply):
            raise self.protocol_error(f"{problem}\n  its line: {excerpt(line, 200)}")
        assert reply
        request = self._awaited.pop(reply["id"])
        if request["op"] in ("open", "close"):
            self._has_instance = request["op"] == "open" and reply["ok"]
        self._on_reply(request, reply)

    def _problem_with(self, line: bytes, reply: Json | None) -> str | None:
        if reply is None and line.count(b"[") + line.count(b"{") > 500:
            return "wrote a line that is nested too deeply to be a reply"
        if reply is None:
            return (
                "wrote something other than a JSON object to stdout. "
                "Send banners and logs to stderr, and keep each reply on one line"
            )
        if "op" in reply and "ok" not in reply:
            return "echoed the request instead of answering it"
        if not self._awaited:
            return "wrote to stdout unasked. Each request gets exactly one reply; logs go to stderr"
        if type(reply.get("id")) is not int or reply["id"] not in self._awaited:
            number, request = max(self._awaited.items())
            return f'answered {request["op"]!r} without its "id", {number}. Is something logging to stdout?'
        op = self._awaited[reply["id"]]["op"]
        if not isinstance(reply.get("ok"), bool):
            return f'answered {op!r} without "ok": true or false'
        if not reply["ok"] and "threw" not in reply and "refused" not in reply:
            return f'answered {op!r} with "ok": false, but neither "threw" nor "refused"'
        return None

    def _take_hello(self, request: Json, reply: Json) -> None:
        name, profile, features = reply.get("name"), reply.get("profile"), reply.get("features", [])
        if not reply["ok"]:
            raise self.protocol_error(
                f"failed to answer 'hello': {reply.get('threw', reply.get('refused'))!s:.300}"
            )
        if profile not in PROFILES:
            raise self.protocol_error(
                f"names an unknown profile, {profile!r:.80}; the profiles are {', '.join(PROFILES)}"
            )
        if not isinstance(name, str):
            raise self.protocol_error("answered 'hello' without a string for \"name\"")
        if not isinstance(features, list) or not all(isinstance(feature, str) for feature in features):
            raise self.protocol_error("answered 'hello' with \"features\" that are not a list of strings")
        notice = str(reply.get("notice", ""))[:2000]
        self.hello = Hello(name[:200], profile, frozenset(features), declarations_in(reply), notice)

    def describe_exit(self) -> str:
        """How the process ended, with the end of its stderr."""
        deadline = time.monotonic() + 0.5
        while (status := self.child.exit_status()) is None and time.monotonic() < deadline:
            self._loop.turn(0.002)
        if status is None:
            return "closed its stdout" + self._stderr_excerpt()
        return describe_status(status) + self._stderr_excerpt()

    def protocol_error(self, problem: str) -> NoVerdict:
        return NoVerdict(f"the adapter {problem}{self._stderr_excerpt()}")

    def hello_timeout(self, seconds: float) -> NoVerdict:
        if self._partial:
            return self.protocol_error(
                f"did not end its reply to 'hello' with a newline: {excerpt(bytes(self._partial))}"
            )
        return self.protocol_error(
            f"did not answer 'hello' within {seconds:.0f} s. "
            "Does it read stdin line by line, and flush stdout after each reply?"
        )

    def _stderr_excerpt(self) -> str:
        self._read_stderr()
        return last_lines(self._last_stderr, "its last stderr lines")

    def kill(self) -> None:
        for fd in self._stdin, self._stdout, self._stderr:
            self._loop.forget(fd)
        self.child.kill()
