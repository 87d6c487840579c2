"""When daylight saving ends, TimedRotatingFileHandler gives two days one name, and the first is lost."""

from evidence import conclude
from in_new_york import files_after

TIMES = ["2031-10-31T14:00", "2031-11-01T14:00", "2031-11-02T12:00", "2031-11-03T12:00"]
files = files_after("2031-10-31T13:00", *TIMES)
gone = [each for each in TIMES if not any(each in lines for lines in files.values())]
conclude(bool(gone), f"with a record on each of four days and backupCount=30, these are gone: {gone}")
