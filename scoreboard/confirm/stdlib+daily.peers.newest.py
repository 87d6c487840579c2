"""With two processes, TimedRotatingFileHandler loses records when it rolls over.

Its `atTime` puts the daily rollover two seconds from now, so that the script need not wait for midnight.
"""

import logging
import multiprocessing
import time
from datetime import datetime, timedelta
from logging.handlers import TimedRotatingFileHandler
from pathlib import Path

from evidence import conclude, records, scratch, spans, stored

ROLLOVER = datetime.now() + timedelta(seconds=2)
BEFORE, AFTER = records(1, 2), records(3, 4)


def work(path: Path, worker: int) -> None:
    logger = logging.Logger("app")
    logger.addHandler(TimedRotatingFileHandler(path, "midnight", backupCount=7, atTime=ROLLOVER.time()))
    logger.info(BEFORE[worker])
    time.sleep(ROLLOVER.timestamp() + 1 + worker - time.time())  # one after the other, so it is no race
    logger.info(AFTER[worker])


with scratch() as directory:
    context = multiprocessing.get_context("fork")
    workers = [context.Process(target=work, args=(directory / "app.log", number)) for number in range(2)]
    for each in workers:
        each.start()
    for each in workers:
        each.join()
    kept = stored(directory)
gone = [number for number in range(1, 5) if number not in kept]
conclude(
    bool(gone),
    f"two workers each logged a record before and after the daily rollover, with backupCount=7;"
    f" {spans(gone)} are gone, and {spans(kept)} are kept",
)
