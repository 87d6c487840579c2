"""Runs log4cplus's RollingFileAppender at its smallest size."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from driven import Program, compiled, running

CAP = 204_800


@contextmanager
def log4cplus(directory: Path) -> Iterator[Program]:
    with (
        compiled("log4cplus.cpp", ["-pthread", "-llog4cplus"]) as program,
        running([program, directory / "app.log", CAP]) as logger,
    ):
        yield logger
