"""Once its file has been removed, Ruby's Logger sleeps for 25 s in every call that is due to rotate."""

import time

from driven import running, source
from evidence import CAP, KEEP, conclude, records, scratch

with (
    scratch() as directory,
    running(["ruby", source("logger.rb"), directory / "app.log", CAP, KEEP]) as logger,
):
    logger.burst(records(1, 11))  # the next one finds the file full
    (directory / "app.log").unlink()
    began = time.monotonic()
    logger.burst(records(12, 12))
    seconds = time.monotonic() - began
conclude(seconds > 10, f"after the log was removed, one call took {seconds:.0f} s")
