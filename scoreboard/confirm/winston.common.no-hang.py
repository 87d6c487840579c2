"""After a failed write, or a burst at start-up, winston answers end() with neither 'finish' nor 'error'."""

from evidence import conclude, records, scratch
from with_winston import winston

with scratch() as directory, winston(directory) as logger:
    logger.lose_a_write(directory)
    on_a_full_disk = logger.call("end", 3000) or logger.call("reports")
with scratch() as directory, winston(directory) as logger:
    after_a_burst = logger.call("afreshAndEnd", records(1, 12)) or logger.call("reports")
full, burst = ("an answer" if answered else "no answer" for answered in (on_a_full_disk, after_a_burst))
conclude(
    not on_a_full_disk and not after_a_burst,
    f"within 3 s, end() got {full} on a full disk, and {burst} after 12 records in a logger's first tick",
)
