"""One adapter process, and the protocol on its pipes. See `spec/protocol.md`."""

import json
import os
import shutil
import signal
import subprocess
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import IO

from tailproof.engine.target import Hello
from tailproof.faults.child import Child
from tailproof.faults.loop import Loop
from tailproof.spec.book import PROFILES
from tailproof.spec.errors import NoVerdict
from tailproof.spec.history import Json
from tailproof.spec.lines import excerpt, parse
from tailproof.spec.validation import validate

PROTOCOL = 1
MAX_REPLY_BYTES = 8 * 1024 * 1024
STDERR_KEPT_BYTES = 4096
STDERR_SHOWN_LINES = 12


def _fd(pipe: IO[bytes] | None) -> int:
    assert pipe
    os.set_blocking(pipe.fileno(), False)
    return pipe.fileno()


class Adapter:
    def __init__(self, command: Sequence[str], child_class: type[Child], loop: Loop) -> None:
        if not shutil.which(command[0]):
            raise NoVerdict(f"cannot run {command[0]!r}: no such program, or it is not executable")
        try:
            self.child = child_class(command, loop)
        except OSError as error:
            raise NoVerdict(f"cannot run {command[0]!r}: {error.strerror}") from None
        self.hello: Hello | None = None
        self.ended = False  # its stdout has closed, or its process has exited
        self.on_reply: Callable[[Json], None] = self._greeted
        self.on_stderr: Callable[[bytes], None] = lambda data: None
        self._loop = loop
        self._id = 0
        self._awaited: str | None = None
        self._unsent = memoryview(b"")
        self._partial = bytearray()
        self._last_stderr = b""
        process = self.child.process
        self._stdin, self._stdout, self._stderr = _fd(process.stdin), _fd(process.stdout), _fd(process.stderr)
        loop.readers[self._stderr] = self._read_stderr  # first, so that a complaint precedes its reply
        loop.readers[self._stdout] = self._read_stdout
        self.child.on_stdout = self._take_output
        self.send({"op": "hello", "protocol": PROTOCOL})

    def send(self, request: Json) -> None:
        self._id += 1
        self._awaited = request["op"]
        line = json.dumps({"id": self._id, **request}, ensure_ascii=False, separators=(",", ":")) + "\n"
        self._unsent = memoryview(line.encode())
        self._write()

    def _write(self) -> None:
        try:
            self._unsent = self._unsent[os.write(self._stdin, self._unsent) :]
        except BlockingIOError:
            pass
        except BrokenPipeError:
            self._unsent = memoryview(b"")  # the end of its stdout will tell
        if self._unsent:
            self._loop.writers[self._stdin] = self._write
        else:
            self._loop.writers.pop(self._stdin, None)

    def _read_stderr(self) -> None:
        with suppress(BlockingIOError):
            if data := os.read(self._stderr, 65536):
                self._last_stderr = (self._last_stderr + data)[-STDERR_KEPT_BYTES:]
                self.on_stderr(data)
            else:
                self._loop.forget(self._stderr)

    def _read_stdout(self) -> None:
        try:
            data = os.read(self._stdout, 65536)
        except BlockingIOError:
            return
        if not data:
            self._loop.forget(self._stdout)
            self.ended = True
        self._take_output(data)

    def _take_output(self, data: bytes) -> None:
        self._partial += data
        if b"\n" in data:
            *lines, self._partial = self._partial.split(b"\n")
            for line in lines:
                self._take(bytes(line))
        if len(self._partial) > MAX_REPLY_BYTES:
            raise self.broke(
                f"wrote {MAX_REPLY_BYTES:,} bytes to stdout without a newline; a reply is one line"
            )

    def _take(self, line: bytes) -> None:
        reply = parse(line)
        if problem := self._problem_with(line, reply):
            raise self.broke(f"{problem}\n  its line: {excerpt(line, 200)}")
        assert reply
        self._awaited = None
        self.on_reply(reply)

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
        if type(reply.get("id")) is not int or reply["id"] != self._id:
            return f'answered {self._awaited!r} without its "id", {self._id}. Is something logging to stdout?'
        if not isinstance(reply.get("ok"), bool):
            return f'answered {self._awaited!r} without "ok": true or false'
        if not reply["ok"] and "threw" not in reply and "refused" not in reply:
            return f'answered {self._awaited!r} with "ok": false, but neither "threw" nor "refused"'
        return None

    def _greeted(self, reply: Json) -> None:
        name, profile, features = reply.get("name"), reply.get("profile"), reply.get("features", [])
        if not reply["ok"]:
            raise self.broke(f"failed to answer 'hello': {reply.get('threw', reply.get('refused'))!s:.300}")
        if profile not in PROFILES:
            raise self.broke(
                f"names an unknown profile, {profile!r:.80}; the profiles are {', '.join(PROFILES)}"
            )
        if not isinstance(name, str):
            raise self.broke("answered 'hello' without a string for \"name\"")
        if not isinstance(features, list) or not all(isinstance(feature, str) for feature in features):
            raise self.broke("answered 'hello' with \"features\" that are not a list of strings")
        declares: Json = reply.get("declares", {}) if profile == "rotating" else {}
        if profile == "rotating":
            validate(declares, "declares.json", 'the adapter\'s "declares" are not valid')
        self.hello = Hello(name[:200], profile, frozenset(features), declares)

    def obituary(self) -> str:
        """How the process ended, with its last words."""
        try:
            status = self.child.process.wait(0.5)
        except subprocess.TimeoutExpired:
            return "closed its stdout" + self._last_words()
        if status < 0:
            return f"was ended by a signal ({signal.strsignal(-status)})" + self._last_words()
        return f"exited with status {status}" + self._last_words()

    def broke(self, problem: str) -> NoVerdict:
        return NoVerdict(f"the adapter {problem}{self._last_words()}")

    def silence(self, seconds: float) -> NoVerdict:
        if self._partial:
            return self.broke(
                f"did not end its reply to 'hello' with a newline: {excerpt(bytes(self._partial))}"
            )
        return self.broke(
            f"did not answer 'hello' within {seconds:.0f} s. "
            "Does it read stdin line by line, and flush stdout after each reply?"
        )

    def _last_words(self) -> str:
        self._read_stderr()
        lines = self._last_stderr.strip().splitlines()[-STDERR_SHOWN_LINES:]
        return "".join(
            ["\n  its last stderr lines:"] * bool(lines) + ["\n    " + excerpt(line, 300) for line in lines]
        )

    def kill(self) -> None:
        for fd in self._stdin, self._stdout, self._stderr:
            self._loop.forget(fd)
        self.child.kill()
