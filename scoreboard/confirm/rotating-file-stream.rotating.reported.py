"""rotating-file-stream takes a short write for a whole one."""

import time

from driven import node, running
from evidence import RECORD_BYTES, conclude, records, scratch, spans, stored

with scratch() as directory, running(node("rotating-file-stream", directory)) as logger:
    with logger.disk_full_at(RECORD_BYTES * 3 // 2):
        logger.paced(records(1, 2), pause=0.1)
        time.sleep(1)
    logger.burst(records(3, 3))
    stderr = logger.close()
    kept = stored(directory)
conclude(
    kept == [1, 3] and not stderr,
    f"the disk filled within record 2; the file holds {spans(kept)}, with {len(stderr)} bytes of errors",
)
