"""With removeOtherLogFiles, pino-roll counts the active file among the old ones, and keeps one too few."""

from driven import node, running
from evidence import KEEP, conclude, records, scratch, spans, stored

with scratch() as directory, running(node("pino-roll", directory)) as logger:
    logger.paced(records(1, 30), pause=0.05)
    logger.close()
    files, kept = len(list(directory.iterdir())), stored(directory)
conclude(
    files < KEEP and 1 not in kept,
    f"limit.count is {KEEP - 1} beside the active file, but {files} files are left, with {spans(kept)}",
)
