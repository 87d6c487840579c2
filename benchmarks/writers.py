"""How fast the reference writers are, beside the standard library."""

import fcntl
import json
import logging
import logging.handlers
import multiprocessing
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from unittest import mock

from concurrent_log_handler import ConcurrentRotatingFileHandler
from figures import ROUNDS, Row

from tailproof.reference.handlers import RotatingFileHandler
from tailproof.reference.lines import encode
from tailproof.reference.mirror import Mirror
from tailproof.reference.sink import Sink
from tailproof.spec.lines import padded

EVENT = padded({"type": "step", "seq": 1, "sessionId": "a", "ts": 1_700_000_000_000}, 3948)
EVENTS = 20_000  # 79 MB, so that each writer trims or rotates several times
CAP = 10 * 2**20
RECORDS, RECORDS_CAP = 20_000, 2**19  # of 90 to 130 bytes, so three or four rotations
RECORDS_ROUNDS = 21
FORMATS = {
    "the message alone": "%(message)s",
    "with the time": "%(asctime)s %(levelname)s %(name)s %(message)s",
}
STALL_SECONDS = 0.2
_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))


def _sink(folder: str) -> None:
    sink = Sink(folder, max_bytes=CAP)
    for _ in range(EVENTS):
        sink.emit(EVENT)
    assert sink.stats()["warnings"] == 0


def _mirror(folder: str) -> None:
    mirror = Mirror(folder, max_file_bytes=CAP, max_queued_bytes=2**30)
    for _ in range(EVENTS):
        mirror.emit(EVENT)
    mirror.close()
    assert mirror.stats()["droppedEvents"] == 0


def _standard(folder: str) -> None:
    handler = logging.handlers.RotatingFileHandler(
        f"{folder}/log", maxBytes=CAP, backupCount=1, encoding="utf-8"
    )
    logger = logging.Logger("benchmark")
    logger.addHandler(handler)
    for _ in range(EVENTS):
        logger.info(_ENCODER.encode(EVENT))
    handler.close()


def _rate(writer: Callable[[str], None]) -> float:
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        writer(folder)
        return EVENTS / (time.perf_counter() - start)


def events_a_second() -> list[Row]:
    rounds = [[_rate(writer) for writer in (_sink, _mirror, _standard)] for _ in range(ROUNDS)]
    sink, mirror, standard = map(statistics.median, zip(*rounds, strict=True))
    return [
        (
            f"Reference {name}, 3,948-byte events a second, beside `RotatingFileHandler` with the same JSON",
            f"{rate:,.0f} against {standard:,.0f}: {rate / standard:.2f}x",
        )
        for name, rate in (("sink", sink), ("mirror", mirror))
    ]


def _log_records(make: Callable[..., logging.Handler], layout: str, folder: str, count: int) -> None:
    handler = make(f"{folder}/app.log", maxBytes=RECORDS_CAP, backupCount=9, encoding="utf-8")
    handler.setFormatter(logging.Formatter(layout))
    logger = logging.Logger("benchmark")
    logger.addHandler(handler)
    for number in range(count):
        logger.info("request %d: %s", number, "x" * 75)
    handler.close()


def _records_rate(make: Callable[..., logging.Handler], layout: str, processes: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        share = (make, layout, folder, RECORDS // processes)
        fork = multiprocessing.get_context("fork")
        workers = [fork.Process(target=_log_records, args=share) for _ in range(processes)]
        start = time.perf_counter()
        for worker in workers:
            worker.start()
        for worker in workers:
            worker.join()
        seconds = time.perf_counter() - start
        assert sum(path.read_bytes().count(b"\n") for path in Path(folder).glob("app.log*")) == RECORDS
        return RECORDS / seconds


def _beside(
    other: Callable[..., logging.Handler],
    layout: str,
    processes: int,
    handler: Callable[..., logging.Handler] = RotatingFileHandler,
) -> str:
    rounds = [
        [_records_rate(make, layout, processes) for make in (handler, other)] for _ in range(RECORDS_ROUNDS)
    ]
    # A machine's speed drifts, so two rates are compared only within their round.
    ours, theirs = sorted(rounds, key=lambda rates: rates[0] / rates[1])[RECORDS_ROUNDS // 2]
    return f"{ours:,.0f} against {theirs:,.0f}: {ours / theirs:.2f}x"


def records_a_second() -> list[Row]:
    comparisons = [
        ("the standard library's", logging.handlers.RotatingFileHandler, 1, "one process"),
        ("concurrent-log-handler", ConcurrentRotatingFileHandler, 1, "one process"),
        ("concurrent-log-handler", ConcurrentRotatingFileHandler, 4, "four processes"),
    ]
    return [
        (
            f"Reference handler, records a second in {where}, beside {name}",
            "; ".join(f"{title}, {_beside(other, layout, processes)}" for title, layout in FORMATS.items()),
        )
        for name, other, processes, where in comparisons
    ]


class _BareHandler(logging.Handler):
    """Only the calls that a handler needs to share a log and to notice at once that it was moved."""

    def __init__(self, path: str, **_: object) -> None:
        super().__init__()
        self._path, self._fd = path, os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT)

    def emit(self, record: logging.LogRecord) -> None:
        line = f"{self.format(record)}\n".encode()
        fcntl.flock(self._fd, fcntl.LOCK_EX)
        os.stat(self._path)
        os.write(self._fd, line)
        fcntl.flock(self._fd, fcntl.LOCK_UN)


def limit_of_a_shared_handler() -> list[Row]:
    rates = _beside(ConcurrentRotatingFileHandler, FORMATS["the message alone"], 1, _BareHandler)
    what = "A bare lock, `stat` and write, in one process, beside concurrent-log-handler"
    return [(what, f"the message alone, {rates}")]


def cost_of_syncing_a_trim() -> list[Row]:
    """In a directory on a real disk, since a sync in memory costs nothing."""
    fsync, syncs = os.fsync, []

    def timed(fd: int) -> None:
        start = time.perf_counter()
        fsync(fd)
        syncs.append(time.perf_counter() - start)

    with mock.patch("os.fsync", timed), mock.patch("tempfile.tempdir", "/var/tmp"):
        seconds = sum(EVENTS / _rate(_sink) for _ in range(ROUNDS))
    return [
        (
            "The sync in each trim of the reference sink, 5 MiB in `/var/tmp`",
            f"median {statistics.median(syncs) * 1000:.1f} ms,"
            f" once in {ROUNDS * EVENTS // len(syncs):,} events:"
            f" {sum(syncs) / seconds:.0%} of its time",
        )
    ]


def worst_emit_while_the_disk_stalls() -> list[Row]:
    write = os.write

    def stalling(fd: int, data: bytes) -> int:
        time.sleep(STALL_SECONDS)
        return write(fd, data)

    def worst(emit: Callable[[], object], times: int) -> float:
        durations = []
        for _ in range(times):
            start = time.perf_counter()
            emit()
            durations.append(time.perf_counter() - start)
            time.sleep(0.001)
        return max(durations)

    with tempfile.TemporaryDirectory() as folder, mock.patch("os.write", stalling):
        mirror = Mirror(folder)
        ours = worst(lambda: mirror.emit(EVENT), 1000)
        mirror.close()
        with open(f"{folder}/plain", "ab") as file:
            theirs = worst(lambda: os.write(file.fileno(), encode(EVENT)), 5)
    return [
        (
            f"The mirror's worst `emit` while writes stall for {STALL_SECONDS} s, beside a plain append",
            f"{ours * 1000:.1f} ms against {theirs * 1000:.0f} ms",
        )
    ]
