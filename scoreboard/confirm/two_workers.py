"""Two processes that log to one file strictly by turns, so that no race is needed and every run is alike."""

import multiprocessing
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NoReturn

from evidence import CAP, KEEP, conclude, records, scratch, spans, stored

RECORDS = 60

# Sets logging up for a path, and returns the function that logs a record.
Setup = Callable[[Path], Callable[[str], object]]


def _work(setup: Setup, path: Path, pipe: Connection) -> None:
    log = setup(path)
    pipe.send("ready")
    for record in iter(pipe.recv, None):
        log(record)
        pipe.send("logged")


def log_by_turns(setup: Setup) -> NoReturn:
    """Both workers open the file. Then the first logs twice for each record of the second."""
    context = multiprocessing.get_context("fork")
    turns = [0, 0, 1] * RECORDS
    with scratch() as directory:
        pipes, workers = [], []
        for _ in range(2):
            ours, theirs = context.Pipe()
            workers.append(context.Process(target=_work, args=(setup, directory / "app.log", theirs)))
            workers[-1].start()
            ours.recv()
            pipes.append(ours)
        for turn, record in zip(turns, records(1, RECORDS), strict=False):
            pipes[turn].send(record)
            pipes[turn].recv()
        for pipe, worker in zip(pipes, workers, strict=True):
            pipe.send(None)
            worker.join()
        kept = stored(directory)
    gone = [number for number in range(kept[0], RECORDS + 1) if number not in kept]
    conclude(
        bool(gone),
        f"two workers logged {RECORDS} records, one at a time, into {KEEP} files of {CAP:,} bytes;"
        f" {spans(gone)} are gone, and {spans(kept)} are kept",
    )
