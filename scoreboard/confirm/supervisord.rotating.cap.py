"""supervisord looks at the size once for each read of a program's output."""

from evidence import CAP, RECORD_BYTES, conclude, largest, scratch
from with_supervisord import RECORDS, log_a_burst

with scratch() as directory:
    log_a_burst(directory)
    size = largest(directory)
conclude(
    size > CAP + RECORD_BYTES,
    f"{RECORDS:,} records at once made a file of {size:,} bytes; the limit is {CAP:,}",
)
