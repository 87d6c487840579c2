"""The file that the daily sink has forgotten at its start stays, while newer ones are removed."""

from evidence import KEEP, conclude, records, scratch, spans, stored
from with_spdlog import daily

with scratch() as directory, daily(directory, earlier_days=KEEP) as logger:
    today, tomorrow = records(4, 5)
    logger.burst([today, f"+{tomorrow}"])
    logger.close()
    kept = stored(directory)
conclude(1 in kept and 2 not in kept, f"of one record on each of five days, the files hold {spans(kept)}")
