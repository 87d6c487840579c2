"""When daylight saving begins, TimedRotatingFileHandler misses midnight by an hour."""

from evidence import conclude
from in_new_york import files_after

files = files_after(
    "2031-03-09T01:58", "2031-03-09T01:59", "2031-03-09T23:30", "2031-03-10T00:30", "2031-03-10T12:00"
)
mixed = [lines for lines in files.values() if len({line[:10] for line in lines}) > 1]
conclude(bool(mixed), f"these records of two days share a file: {mixed}")
