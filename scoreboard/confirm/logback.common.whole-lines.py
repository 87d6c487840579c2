"""When a write is cut short, logback keeps the whole line in its buffer and later writes it again."""

from driven import logback, running
from evidence import RECORD_BYTES, conclude, records, scratch, stored

with scratch() as directory, running(logback(directory)) as logger:
    with logger.disk_full_at(RECORD_BYTES - 1):  # room for all but the newline
        logger.burst(records(1, 1))
    logger.close()
    copies = stored(directory).count(1)
conclude(copies > 1, f"the disk had no room for a record's newline, and the file has {copies} copies of it")
