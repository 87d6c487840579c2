"""Runs spdlog's sinks, each from a state that several scripts need."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, timedelta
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


@contextmanager
def daily(directory: Path, earlier_days: int = 0) -> Iterator[Program]:
    """An earlier run has left a file for each of so many days up to yesterday, with one record each."""
    for number, record in enumerate(records(1, earlier_days)):
        (directory / f"app_{date.today() - timedelta(earlier_days - number)}.log").write_text(record + "\n")
    with (
        compiled("spdlog_daily.cpp", FLAGS) as program,
        running([program, directory / "app.log", KEEP]) as logger,
    ):
        yield logger
