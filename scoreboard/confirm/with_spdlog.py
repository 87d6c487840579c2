"""Brings spdlog to where a rotation could not open the new file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from driven import Program, compiled, running
from evidence import CAP, KEEP, records

FLAGS = ["-DSPDLOG_SHARED_LIB", "-DSPDLOG_COMPILED_LIB", "-DSPDLOG_FMT_EXTERNAL", "-lspdlog", "-lfmt"]


@contextmanager
def after_a_failed_open(directory: Path) -> Iterator[Program]:
    """Records 1-11 have filled the file, record 12 has met the fault, and the fault is over."""
    with (
        compiled("spdlog.cpp", FLAGS) as program,
        running([program, directory / "app.log", CAP, KEEP - 1]) as logger,
    ):
        logger.burst(records(1, 11))
        with logger.out_of_descriptors():
            logger.burst(records(12, 12))
        yield logger
