"""With a limit.count of 1, a rotation of pino-roll deletes the file that it has just filled."""

from driven import node, running
from evidence import conclude, records, scratch, spans, stored

with scratch() as directory, running(node("pino-roll", directory, keep=2)) as logger:
    logger.paced(records(1, 12), pause=0.05)  # the last one fills the file
    logger.close()
    kept = stored(directory)
conclude(
    12 not in kept, f"after records 1-12 and end(), with a limit.count of 1, the files hold {spans(kept)}"
)
