"""supervisord rotates where a read of a program's output ends, even within a line."""

from evidence import conclude, scratch, spans, stored
from with_supervisord import RECORDS, log_a_burst

with scratch() as directory:
    log_a_burst(directory)
    split = sorted(set(range(1, RECORDS + 1)) - set(stored(directory)))
conclude(0 < len(split) < 100, f"of {RECORDS:,} records at once, {spans(split)} are in no file whole")
