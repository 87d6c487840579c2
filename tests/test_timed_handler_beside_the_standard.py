"""Random runs of the handler that rotates by time: against the standard library's, and against a calendar."""

import datetime
import gzip
import logging.handlers
import os
import tempfile
import time
from contextlib import suppress
from itertools import groupby
from pathlib import Path

from hypothesis import given, seed, settings
from hypothesis import strategies as st

from tailproof.properties.rotating.clock import NEW_YORK, moment, stopped_clock
from tailproof.properties.rotating.handling import gzip_rotator, log
from tailproof.reference.handlers import TimedRotatingFileHandler

HOUR, DAY = 3600, 86400

arguments = st.fixed_dictionaries(
    {
        "when": st.sampled_from(["midnight"] * 5 + ["W0", "W6", "D", "h", "M", "S"]),
        "interval": st.sampled_from([1, 1, 1, 1, 2, 5]),
        "backupCount": st.sampled_from([1, 2, 3, 0, -1]),
        "encoding": st.sampled_from([None, "ascii", "latin-1", "utf-8-sig", "utf-16", "iso2022_jp"]),
        "delay": st.booleans(),
        "utc": st.booleans(),
        "atTime": st.sampled_from([None, None, datetime.time(1, 30), datetime.time(12)]),
        "errors": st.sampled_from([None, "strict", "replace"]),
    }
)
starts = st.sampled_from(["2031-06-10", "2031-12-30", "2032-02-27", "2031-03-08", "2031-11-01"])
zones = st.sampled_from(["UTC0", "IST-5:30", NEW_YORK])
found_files = st.lists(st.sampled_from([None, -10, -11, -400]), unique=True)  # the log, or a backup's day
texts = st.sampled_from(["", "x", "é€", "\n", "\ud800"])
waits = st.sampled_from([1, 60, HOUR, 11 * HOUR, DAY, DAY, DAY, 8 * DAY])
usual_steps = st.one_of(texts, texts, waits, st.sampled_from(["restart", "close"]))
rare_steps = st.sampled_from(["doRollover", -HOUR, -3 * DAY])
steps = st.lists(usual_steps, min_size=10, max_size=40) | st.lists(usual_steps | rare_steps, max_size=40)


def run(kind, options, zone, start, found, hooks, steps):
    """Returns the tags in each file, and each record's time by its tag, which is its step's number."""
    encoding = options["encoding"] or "utf-8"
    times = {}

    def begin():
        handler = kind(path, **options)
        handler.handleError = lambda record: None
        if hooks:
            handler.namer, handler.rotator = "{}.gz".format, gzip_rotator
        return handler

    def state():
        with suppress(FileNotFoundError):
            return path.stat().st_mtime

    with tempfile.TemporaryDirectory() as folder, stopped_clock(zone) as clock:
        path = Path(folder, "app.log")
        clock.now = moment(start) + 0.5 * HOUR + 7  # never just at the end of a day
        for day in found:
            date = "" if day is None else time.strftime(".%Y-%m-%d", time.gmtime(clock.now + day * DAY))
            data = f"<{day}>\n".encode(encoding)
            file = Path(f"{path}{date}" + ".gz" * bool(hooks and date))
            file.write_bytes(gzip.compress(data) if file.suffix == ".gz" else data)
            os.utime(file, (0, clock.now + (day or -1) * DAY))
        handler = None
        for number, step in enumerate(["restart", *steps]):
            before = state()
            if isinstance(step, int):
                clock.now += step
            elif step == "doRollover":
                # With `delay`, the standard handler hands its rotator a log that does not exist.
                with suppress(*[FileNotFoundError] * (kind is not TimedRotatingFileHandler)):
                    handler.doRollover()
            elif step in ("close", "restart"):
                if handler:
                    handler.close()
                if step == "restart":
                    if before is None:
                        path.touch()
                        os.utime(path, (0, clock.now))
                    handler = begin()
            else:
                log(handler, f"<{number}>{step}")
                times[number] = (time.gmtime if options["utc"] else time.localtime)(clock.now)
            if state() not in (before, None):  # the standard handler's writes get the real time
                os.utime(path, (0, clock.now))
        handler.close()
        contents = [
            (gzip.decompress if file.suffix == ".gz" else bytes)(file.read_bytes())
            for file in Path(folder).iterdir()
        ]
    tags = {tag: f"<{tag}>".encode(encoding).removeprefix("".encode(encoding)) for tag in [*found, *times]}
    return [{tag for tag, encoded in tags.items() if encoded in content} for content in contents], times


def end_files_alike(options, zone, start, steps):
    """Whether both handlers end each file at the same record.

    The standard one counts other periods from its own start, and misplaces the ends of days around a change
    of daylight saving. It overwrites a backup whose date comes again. It also drops what it cannot encode,
    which may save it a file.
    """
    by_calendar = options["when"] in ("midnight", "W0", "W6") and options["interval"] == 1
    same_offset = zone != NEW_YORK or options["utc"] or start == "2031-06-10"
    dates_come_again = {"doRollover", -HOUR, -3 * DAY} & set(steps)
    return by_calendar and same_offset and not dates_come_again


@seed(0)
@settings(max_examples=400, deadline=None, database=None)
@given(arguments, zones, starts, found_files, st.booleans(), steps)
def test_it_never_keeps_less(options, zone, start, found, hooks, steps):
    """Where its files end elsewhere, their number is the only limit: given enough, it keeps no less."""
    theirs, _ = run(logging.handlers.TimedRotatingFileHandler, options, zone, start, found, hooks, steps)
    if options["backupCount"] > 0 and not end_files_alike(options, zone, start, steps):
        options = options | {"backupCount": 99}
    ours, _ = run(TimedRotatingFileHandler, options, zone, start, found, hooks, steps)
    assert set().union(*theirs) <= set().union(*ours)


PERIODS = {
    "midnight": lambda at: at[:3],
    "D": lambda at: at[:3],
    "h": lambda at: (at[:4], at.tm_isdst),
    "M": lambda at: (at[:5], at.tm_isdst),
    "W6": lambda at: datetime.date(*at[:3]).isocalendar()[:2],
}


@seed(0)
@settings(max_examples=250, deadline=None, database=None)
@given(st.sampled_from([*PERIODS]), st.integers(1, 4), st.booleans(), zones, starts, st.booleans(), steps)
def test_the_files_are_exactly_the_newest_periods(when, backups, utc, zone, start, hooks, steps):
    """In the order of writing, whatever the clock has done."""
    options = {"when": when, "backupCount": backups, "utc": utc, "encoding": None}
    steps = [step for step in steps if step != "doRollover"]
    files, times = run(TimedRotatingFileHandler, options, zone, start, [], hooks, steps)
    periods = [set(tags) for _, tags in groupby(times, lambda tag: PERIODS[when](times[tag]))]
    assert sorted(filter(None, files), key=min) == periods[-backups - 1 :]
