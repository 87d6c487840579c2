"""log4cplus does not report a failed write, and opens the file again without a word."""

from evidence import RECORD_BYTES, conclude, records, scratch, spans, stored
from with_log4cplus import log4cplus

with scratch() as directory, log4cplus(directory) as logger:
    logger.burst(records(1, 2))
    with logger.disk_full_at(2 * RECORD_BYTES):
        logger.burst(records(3, 6))
    logger.burst(records(7, 8))
    stderr = logger.close()
    kept = stored(directory)
conclude(
    len(kept) < 8 and not stderr, f"of 1-8 the file holds {spans(kept)}, with {len(stderr)} bytes on stderr"
)
