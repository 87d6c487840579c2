"""At midnight the daily sink closes its file, and does not look whether the buffer could be written."""

from evidence import conclude, records, scratch, spans, stored
from with_spdlog import daily

with scratch() as directory, daily(directory) as logger:
    today, tomorrow = records(1, 2)
    with logger.disk_full_at(0):
        logger.burst([today, f"+{tomorrow}"])
    said = logger.close()
    kept = stored(directory)
conclude(
    kept == [2] and not said,
    f"the disk was full at midnight; of records 1-2 the files hold {spans(kept)}, and stderr has {said!r}",
)
