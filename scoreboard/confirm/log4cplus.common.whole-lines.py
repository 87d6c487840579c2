"""When a write is cut short, log4cplus keeps the whole line in its buffer and later writes it again."""

from driven import repeat_after_a_short_write
from evidence import scratch
from with_log4cplus import log4cplus

with scratch() as directory, log4cplus(directory) as logger:
    repeat_after_a_short_write(logger, directory)
