"""Starts logback while its file cannot be opened."""

from typing import NoReturn

from driven import logback, running
from evidence import conclude, records, scratch, spans, stored


def stays_down_after_a_failed_start(config_name: str) -> NoReturn:
    with scratch() as directory:
        (directory / "app.log").mkdir()
        with running(logback(directory, config_name)) as logger:
            (directory / "app.log").rmdir()
            logger.paced(records(1, 10), pause=0.5)
            logger.close()
        kept = stored(directory)
    conclude(not kept, f"only its first open failed; of ten records in 5 s, the files hold {spans(kept)}")
