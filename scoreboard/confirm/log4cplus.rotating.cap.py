"""A failed write makes log4cplus miss its rotation, so the next record goes into a file that is too large."""

from evidence import conclude, largest, scratch
from with_log4cplus import CAP, log4cplus

RECORD = "x" * (CAP - 1)

with scratch() as directory, log4cplus(directory) as logger:
    logger.burst([RECORD])
    with logger.disk_full_at(2 * CAP - 1):
        logger.burst([RECORD])
    logger.burst([RECORD])
    logger.close()
    size = largest(directory)
conclude(
    size > 2 * CAP, f"three records of {CAP:,} bytes, the limit, and one failed write made a file of {size:,}"
)
