"""Ruby's Logger closes its file before it renames it, and stays closed if the rename is refused."""

from driven import running, source
from evidence import CAP, conclude, records, scratch, spans, stored

with scratch() as directory, running(["ruby", source("logger.rb"), directory / "app.log", CAP, 2]) as logger:
    (directory / "app.log.0").mkdir()  # a file cannot be renamed to it
    logger.burst(records(1, 13))
    (directory / "app.log.0").rmdir()
    logger.paced(records(14, 40), pause=0.05)
    logger.close()
    kept = stored(directory)
conclude(
    40 not in kept, f"a rename was refused, and 14-40 came when it would work; the files hold {spans(kept)}"
)
