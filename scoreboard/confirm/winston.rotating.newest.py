"""winston starts its numbering again at a restart, and deletes newer files before older ones."""

from evidence import conclude, records, scratch, spans, stored
from with_winston import winston

with scratch() as directory:
    for first in 1, 29, 57:
        with winston(directory) as logger:
            logger.call("paced", records(first, first + 27))
            logger.call("sleep", 200)
            logger.call("end", 2000)
    kept = stored(directory)
conclude(kept != list(range(kept[0], 85)), f"after three runs that logged 1-84, the files hold {spans(kept)}")
