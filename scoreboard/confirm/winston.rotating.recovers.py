"""After one failed write, winston writes no more to that file, even when there is room again.

Records wait in a 16 KiB buffer for the next rotation. If the buffer fills first, that never comes.
"""

from resource import RLIM_INFINITY

from evidence import conclude, records, scratch, spans, stored
from with_winston import winston

with scratch() as directory, winston(directory, cap=20_000) as logger:
    logger.lose_a_write(directory)
    logger.limit_files(RLIM_INFINITY)
    for first in range(4, 1004, 20):  # over four files' worth
        logger.call("burst", records(first, first + 19))
        logger.call("sleep", 20)
    logger.call("sleep", 2000)
    kept = stored(directory)
conclude(max(kept) < 4, f"record 3 failed, and 4-1003 came when there was room; the files hold {spans(kept)}")
