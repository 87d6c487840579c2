"""winston's 'finish' comes before the last records are written, so a program that exits on it loses them."""

from evidence import conclude, records, scratch, spans, stored
from with_winston import winston

with scratch() as directory, winston(directory) as logger:
    logger.call("burstAndExit", records(1, 200))
    logger.node.wait()
    kept = stored(directory)
conclude(200 not in kept, f"after records 1-200, end() and 'finish', the files hold {spans(kept)}")
