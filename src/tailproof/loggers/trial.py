"""Logs through an adapter before a check, so that a wrong setup is not blamed on the logger."""

import json
import os
import re
import time
from contextlib import closing, suppress
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

from tailproof.faults.child import Child, Unavailable
from tailproof.faults.loop import Loop
from tailproof.faults.portable import PortableChild
from tailproof.faults.protection import PROTECTION
from tailproof.faults.scratch import Scratch
from tailproof.faults.seccomp.probe import probe
from tailproof.faults.seccomp.supervisor import SeccompChild
from tailproof.hosts.host import Json
from tailproof.spec.archives import content_of
from tailproof.spec.errors import NoVerdict
from tailproof.spec.lines import parse

SECONDS = 15.0
CONFIG = {"maxBytes": 4096, "keep": 3}
RECORD = "a trial record " + "x" * 84
ROTATING_RECORDS = 60
SHOWN = 8  # lines of stderr, and names of files


def tried(
    command: list[str], injector: str, rotating: bool = False, cap: int = CONFIG["maxBytes"]
) -> list[str]:
    """The command, unless it cannot start, or leaves no file that it declares. All else is for the rules."""
    hello_of(command, injector, rotating, cap)
    return command


def hello_of(command: list[str], injector: str, rotating: bool, cap: int = CONFIG["maxBytes"]) -> Json:
    """Make the trial, and return the adapter's reply to `hello` if it gave one.

    A user's own set-up is tried `rotating`: with enough records to run its rotator. If its hello has the key
    `config`, one of them must reach a file, or else a filter or a format is in the way.
    """
    with closing(Scratch()) as scratch:
        directory = scratch.new_root()
        requests = _requests(directory, cap, ROTATING_RECORDS if rotating else 1)
        replies, stderr, status = _run(command, injector, scratch, requests)
        files = [path for path in Path(directory).rglob("*") if path.is_file()]
        names = sorted(str(path.relative_to(directory)) for path in files)
        stored = any(map(_holds_a_record, files))
    for spared in replies[0].get("sparedPaths", ()) if replies else ():
        PROTECTION.note_refusal(spared)
    if status and (not replies or (rotating and status == 2)):
        raise NoVerdict(stderr or f"the adapter exited with status {status} as it started")
    if len(replies) < 2 or "refused" in replies[1]:
        return replies[0] if replies else {}
    if "threw" in replies[1]:
        raise NoVerdict(f"the logger cannot be opened on an empty directory: {replies[1]['threw']}")
    if unscalable := replies[0].get("config", {}).get("unscalable"):
        raise NoVerdict(f"the config cannot be judged: {unscalable}")
    said = "".join(f"\n  stderr: {line}" for line in stderr.splitlines()[:SHOWN])
    globs = replies[0]["declares"]["files"]
    if isinstance(globs, list) and not any(fnmatchcase(name, str(glob)) for name in names for glob in globs):
        raise NoVerdict(
            f"after a trial, no file in the logger's directory matches {' or '.join(map(repr, globs))}"
            f"\n  the directory holds: {', '.join(names[:SHOWN]) or 'nothing'}{said}"
        )
    if replies[0].get("config") and not stored:
        causes = [reply["threw"] for reply in replies if "threw" in reply] + re.findall(
            r"(?m)^\w+Error: .*", stderr
        )
        raise NoVerdict(
            "after a trial, no file holds a record. Does a filter drop it, or the format leave it out?"
            + (f"\n  the first error: {causes[0]}" if causes else said)
        )
    return replies[0]


def _holds_a_record(path: Path) -> bool:
    try:
        data = path.read_bytes()
    except OSError:
        return False
    return RECORD.encode() in content_of(data).data


def _start(command: list[str], injector: str, scratch: Scratch, loop: Loop) -> Child:
    """Under the injector that the check will use, because seccomp protects the user's files."""
    if injector != "portable":
        try:
            probe(scratch.new_root())
            return SeccompChild(command, loop)
        except Unavailable as reason:
            if injector == "seccomp":
                raise NoVerdict(f"the seccomp injector cannot run here: {reason}") from None
    try:
        return PortableChild(command, loop)
    except OSError as error:
        raise NoVerdict(f"cannot run {command[0]}: {error.strerror}") from None


def _requests(directory: str, cap: int, records: int) -> bytes:
    requests: list[Json] = [
        {"op": "hello", "protocol": 1},
        {"op": "open", "dir": directory, "config": CONFIG | {"maxBytes": cap}},
        {"op": "emit", "events": [RECORD] * records},
        {"op": "close"},
    ]
    return "".join(json.dumps({"id": n, **request}) + "\n" for n, request in enumerate(requests, 1)).encode()


def _run(
    command: list[str], injector: str, scratch: Scratch, requests: bytes
) -> tuple[list[Json], str, int | None]:
    """The replies, stderr, and the exit status if it ended in time."""
    loop, stdout, stderr = Loop(), bytearray(), bytearray()

    def read(pipe: int, output: bytearray) -> None:
        if data := os.read(pipe, 65536):
            output.extend(data)
        else:
            loop.forget(pipe)

    child = _start(command, injector, scratch, loop)
    try:
        scratch.add_process_group(child.process.pid)
        child.on_stdout, child.on_stderr = stdout.extend, stderr.extend
        for pipe, output in (child.stdout, stdout), (child.stderr, stderr):
            loop.readers[pipe] = partial(read, pipe, output)
        assert child.process.stdin
        with child.process.stdin as stdin, suppress(BrokenPipeError):
            stdin.write(requests)  # they fit in the pipe
        deadline = time.monotonic() + SECONDS
        while (loop.turn(0.01) or child.exit_status() is None) and time.monotonic() < deadline:
            pass
        status = child.exit_status()
    finally:
        child.kill()
    replies = [reply for reply in map(parse, bytes(stdout).splitlines()) if reply and "ok" in reply]
    return replies, stderr.decode(errors="replace").strip(), status
