"""When a write is cut short, logback keeps the whole line in its buffer and later writes it again."""

from driven import logback, repeat_after_a_short_write, running
from evidence import scratch

with scratch() as directory, running(logback(directory, "logback_daily.xml")) as logger:
    repeat_after_a_short_write(logger, directory)
