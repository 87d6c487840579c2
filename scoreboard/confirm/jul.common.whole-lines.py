"""After a short write, FileHandler writes its whole buffer again, with the part that was stored."""

from driven import jul, running
from evidence import RECORD_BYTES, conclude, records, scratch, stored

with scratch() as directory, running(jul(directory)) as logger:
    with logger.disk_full_at(RECORD_BYTES - 1):
        logger.burst(records(1, 1))
    logger.burst(records(2, 2))
    logger.close()
    kept = stored(directory)
conclude(
    kept.count(1) > 1, f"the disk filled at the last byte of record 1; the file holds the records {kept}"
)
