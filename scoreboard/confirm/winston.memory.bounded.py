"""After a failed write, winston keeps every further record in memory."""

from itertools import pairwise

import psutil
from evidence import conclude, scratch
from with_winston import Winston, winston

RECORD_BYTES = 4096
ROUNDS, BURSTS, RECORDS = 3, 64, 256  # a round has 64 MiB


def resident_mib(logger: Winston) -> int:
    return psutil.Process(logger.node.pid).memory_info().rss // 2**20


with scratch() as directory, winston(directory, cap=1024 * 1024) as logger:
    logger.lose_a_write(directory)
    sizes = [resident_mib(logger)]
    for _ in range(ROUNDS):
        for burst in range(BURSTS):
            logger.call("burst", [f"{burst}-{n}".ljust(RECORD_BYTES, "x") for n in range(RECORDS)])
        sizes.append(resident_mib(logger))
grew = all(after - before > 32 for before, after in pairwise(sizes))
conclude(grew, f"with a full disk, resident memory after each 64 MiB of records: {sizes} MiB")
