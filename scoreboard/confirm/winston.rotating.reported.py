"""winston reports a failed write nowhere."""

from evidence import conclude, scratch, spans, stored
from with_winston import winston

with scratch() as directory, winston(directory) as logger:
    logger.lose_a_write(directory)
    logger.call("sleep", 1000)
    reports = logger.call("reports")
    logger.node.kill()
    stderr = logger.node.communicate()[1]
    kept = stored(directory)
conclude(
    3 not in kept and not reports and not stderr,
    f"of 1-3 the file holds {spans(kept)}, with {reports} error events and {len(stderr)} bytes on stderr",
)
