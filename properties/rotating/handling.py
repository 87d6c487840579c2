"""What the tests of the handler share. None of those in this folder starts a process, which could hang."""

import errno
import gzip
import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


def record(text: object) -> logging.LogRecord:
    return logging.makeLogRecord({"msg": text})


def log(handler: logging.Handler, *texts: object) -> None:
    for text in texts:
        handler.handle(record(text))


def logs_in(directory: Path) -> dict[str, str]:
    """Unpacked."""
    contents = {path.name: path.read_bytes() for path in directory.glob("app.log*") if path.is_file()}
    return {
        name: (gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data).decode()
        for name, data in contents.items()
    }


@contextmanager
def watching(calls: str, before: Callable[..., object], module: Any = os) -> Iterator[None]:
    """Has `before` see the arguments of each of these calls. It may raise in their place."""
    real = {call: getattr(module, call) for call in calls.split()}

    def watched(function: Callable[..., object]) -> Callable[..., object]:
        return lambda *arguments, **options: (before(*arguments), function(*arguments, **options))[1]

    vars(module).update({call: watched(function) for call, function in real.items()})
    try:
        yield
    finally:
        vars(module).update(real)


def once(action: Callable[[], object]) -> Callable[..., object]:
    left = [action]
    return lambda *_: left and left.pop()()


def fail(*_: object) -> None:
    raise OSError(errno.EIO, "broken")


def descriptors_in(directory: Path) -> list[int]:
    """This process's descriptors of the directory and its files, removed ones too."""
    links = [link for link in Path("/proc/self/fd").iterdir() if link.is_symlink()]
    return [int(link.name) for link in links if link.readlink().is_relative_to(directory)]


def gzip_rotator(source: str, dest: str) -> None:
    Path(dest).write_bytes(gzip.compress(Path(source).read_bytes()))
    os.remove(source)
