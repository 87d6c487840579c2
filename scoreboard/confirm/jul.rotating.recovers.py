"""After a rotation has failed to open the new file, FileHandler never opens one again."""

from driven import jul, running
from evidence import conclude, records, scratch, spans, stored

with scratch() as directory, running(jul(directory)) as logger:
    logger.burst(records(1, 11))
    with logger.out_of_descriptors():
        logger.burst(records(12, 12))
    logger.paced(records(13, 40), pause=0.05)
    logger.close()
    kept = stored(directory)
conclude(
    40 not in kept, f"a rotation found no free descriptor, and 13-40 came later; the files hold {spans(kept)}"
)
