"""winston does not rotate within a burst."""

from evidence import CAP, RECORD_BYTES, conclude, largest, records, scratch
from with_winston import winston

with scratch() as directory, winston(directory) as logger:
    logger.call("burst", records(1, 200))
    logger.call("sleep", 1000)
    size = largest(directory)
conclude(
    size >= CAP + RECORD_BYTES, f"200 records in one tick made a file of {size:,} bytes; maxsize is {CAP:,}"
)
