"""After a failed write, winston answers end() with neither 'finish' nor 'error'."""

from evidence import conclude, scratch
from with_winston import winston

with scratch() as directory, winston(directory) as logger:
    logger.lose_a_write(directory)
    finished = logger.call("end", 3000)
    reports = logger.call("reports")
outcome = "'finish'" if finished else "no 'finish'"
conclude(
    not finished and not reports, f"3 s after end() on a full disk: {outcome}, and {reports} error events"
)
