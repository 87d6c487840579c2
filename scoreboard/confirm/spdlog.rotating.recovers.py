"""After a rotation has failed to open the new file, spdlog never opens one again."""

from evidence import conclude, records, scratch, spans, stored
from with_spdlog import after_a_failed_open

with scratch() as directory, after_a_failed_open(directory) as logger:
    logger.paced(records(13, 40), pause=0.05)
    logger.close()
    kept = stored(directory)
conclude(
    40 not in kept, f"record 12 found no free descriptor, and 13-40 came later; the files hold {spans(kept)}"
)
