"""At a start on a new day, the daily sink makes today's file and forgets the one that should go for it."""

from evidence import KEEP, conclude, records, scratch
from with_spdlog import daily

with scratch() as directory, daily(directory, earlier_days=KEEP) as logger:
    logger.burst(records(4, 4))
    logger.close()
    files = len(list(directory.iterdir()))
conclude(files > KEEP, f"a start on a new day left {files} files; max_files is {KEEP}")
