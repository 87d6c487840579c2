"""The handler that rotates by time. What it shares with the other handler is tested on that one."""

import datetime
import errno
import io
import itertools
import logging.handlers
import os
import re
import time
from functools import partial
from pathlib import Path

import pytest

from tailproof.properties.rotating.clock import moment, stopped_clock
from tailproof.properties.rotating.handling import fail, gzip_rotator, log, logs_in, once, record, watching
from tailproof.reference.handlers import TimedRotatingFileHandler
from tailproof.reference.handlers.periods import period_at
from tailproof.reference.handlers.timed import CLOCK_SKEW

Standard = logging.handlers.TimedRotatingFileHandler


@pytest.fixture(autouse=True)
def clock():
    with stopped_clock() as clock:
        yield clock


@pytest.fixture
def daily(make):
    return partial(make, kind=TimedRotatingFileHandler, when="midnight")


@pytest.fixture
def on_days(clock):
    """Logs the number of each of these days of June, at noon of that day."""

    def on_days(handler, *days):
        for day in days:
            clock.set(f"2031-06-{day:02} 12:00")
            log(handler, day)

    return on_days


@pytest.fixture
def files(tmp_path):
    """The records in each file, by what its name has after `app.log`. June 2031 is left out of that."""
    return lambda: {
        name.removeprefix("app.log").removeprefix(".2031-06-"): " ".join(text.split())
        for name, text in logs_in(tmp_path).items()
    }


def leave_a_log(path, text, modified):
    path.write_text(text)
    os.utime(path, (0, moment(modified)))


# Arguments.


@pytest.mark.parametrize(
    "arguments", [(), ("W2", 2, 3, "ascii", True, True, datetime.time(4), "replace")], ids=["defaults", "all"]
)
def test_the_arguments_and_attributes_are_the_standard_librarys(tmp_path, make, arguments):
    ours = make(*arguments, kind=TimedRotatingFileHandler)
    theirs = Standard(tmp_path / "app.log", *arguments)
    assert isinstance(ours, Standard) and (ours.stream is None) == (theirs.stream is None)
    theirs.close()
    names = "mode when interval backupCount encoding delay utc atTime errors suffix extMatch"
    for name in names.split():
        assert getattr(ours, name) == getattr(theirs, name)
    assert ours.sync is False and make(kind=TimedRotatingFileHandler, sync=True).sync


@pytest.mark.parametrize("delay", [False, True])
def test_the_log_may_be_moved_away_before_any_stat_of_the_start(tmp_path, daily, files, delay):
    path, countdown = tmp_path / "app.log", []

    def move_when_due(*_):
        if countdown and countdown.pop():
            os.rename(path, f"{path}.1")

    for earlier in itertools.count():
        path.write_text("old\n")
        countdown[:] = [True] + [False] * earlier
        with watching("stat", move_when_due):
            handler = daily(delay=delay)
        if countdown:
            break
        log(handler, "new")
        assert (files(), handler.reports) == ({".1": "old", "": "new"}, [])
    assert earlier >= 3  # the standard handler's two, and ours


def test_a_relative_path_without_a_working_directory_is_refused(daily):
    os.rmdir(os.getcwd())
    with pytest.raises(FileNotFoundError):
        daily(path="app.log")


def test_an_interval_of_no_length_is_refused(daily):
    with pytest.raises(ValueError, match=r"^interval must be more than 0, not 0$"):
        daily(interval=0)


# Periods.


@pytest.mark.parametrize(
    ("options", "name", "end"),
    [
        ({"when": "S"}, "10_12-34-56", "10 12:34:57"),
        ({"when": "M", "interval": 15, "atTime": datetime.time(0, 1)}, "10_12-30", "10 12:45"),
        ({"when": "H"}, "10_12", "10 13:00"),
        ({"when": "H", "interval": 0.5}, "10_12", "10 13:00"),
        ({"when": "H", "interval": 8}, "10_08", "10 16:00"),
        ({"when": "H", "interval": 8, "utc": True}, "10_16", "11 00:00Z"),
        ({"when": "D"}, "10", "11 00:00"),
        ({"when": "midnight"}, "10", "11 00:00"),
        ({"when": "midnight", "utc": True}, "10", "11 00:00Z"),
        ({"when": "midnight", "atTime": datetime.time(13, 2, 3)}, "09", "10 13:02:03"),
        ({"when": "W0"}, "10", "17 00:00"),  # as in the standard handler, at the end of Monday
        ({"when": "W2", "atTime": datetime.time(6)}, "04", "11 06:00"),
    ],
)
def test_a_backup_has_one_period_and_is_named_for_its_start(clock, daily, files, options, name, end):
    clock.set("2031-06-10 12:34:56")
    handler = daily(**options)
    assert handler.rolloverAt == moment(f"2031-06-{end}")
    log(handler, "first")
    clock.now = handler.rolloverAt - 0.01
    log(handler, "last")
    clock.set(f"2031-06-{end}")
    log(handler, "next")
    assert (files(), handler.reports) == ({name: "first last", "": "next"}, [])


@pytest.mark.parametrize(
    ("now", "hours", "offset", "start", "end"),
    [
        ("03-09 00:30-05", 24, 0, "03-09 00:00-05", "03-10 00:00-04"),
        ("11-02 23:30-05", 24, 0, "11-02 00:00-04", "11-03 00:00-05"),
        ("03-09 03:10-04", 24, 2.5, "03-08 02:30-05", "03-09 03:30-04"),  # 02:30 is skipped
        ("11-02 01:10-05", 24, 1.5, "11-02 01:30-04", "11-03 01:30-05"),  # 01:30 comes twice
        ("11-02 01:10-04", 1, 0, "11-02 01:00-04", "11-02 01:00-05"),
        ("11-02 01:10-05", 1, 0, "11-02 01:00-05", "11-02 02:00-05"),
        ("11-02 01:10-05", 2, 0, "11-02 00:00-04", "11-02 02:00-05"),
    ],
)
def test_periods_follow_daylight_saving(now, hours, offset, start, end):
    period = period_at(moment(f"2031-{now}"), hours * 3600, offset * 3600, utc=False)
    assert period == (moment(f"2031-{start}"), moment(f"2031-{end}"))


def test_the_hour_that_comes_twice_has_two_backups(clock, daily, files):
    handler = daily(when="H")
    for now in "01:30-04", "01:30-05", "02:30-05":
        clock.set(f"2031-11-02 {now}")
        log(handler, now)
    assert files() == {".2031-11-02_01": "01:30-04", ".2031-11-02_01_001": "01:30-05", "": "02:30-05"}


@pytest.mark.parametrize("delay", [False, True])
def test_a_restart_carries_on_its_period_and_makes_up_for_a_rotation(daily, on_days, files, delay):
    for day in 10, 10, 14:
        on_days(daily(delay=delay), day)
    assert files() == {"10": "10 10", "": "14"}


def test_the_time_of_the_next_rotation_is_that_of_the_log_that_it_finds(tmp_path, daily):
    assert daily(when="H", delay=True, interval=8).rolloverAt == moment("2031-06-10 16:00")
    leave_a_log(tmp_path / "app.log", "old\n", "2031-06-03 05:00")
    assert daily(when="D").rolloverAt == moment("2031-06-04")


def test_an_empty_log_is_not_rotated(daily, on_days, files):
    handler = daily()
    handler.rolloverAt = 0
    assert not handler.shouldRollover(record("any"))
    on_days(handler, 12, 12)
    assert files() == {"": "12 12"}


def test_a_device_is_never_rotated(daily, on_days):
    handler = daily(path=os.devnull)
    with watching("rename utime", lambda *_: pytest.fail("it has changed the device")):
        on_days(handler, 10, 11)
    assert not handler.reports


# Several writers.


@pytest.mark.parametrize("copies", [False, True])
def test_a_period_is_rotated_once_whoever_comes_first(daily, on_days, files, copies):
    def copy_and_truncate(source, dest):
        Path(dest).write_bytes(Path(source).read_bytes())
        os.truncate(source, 0)

    first, second, idle = writers = daily(), daily(), daily()
    for handler in writers:
        handler.rotator = copy_and_truncate if copies else None
    for handler, day in (first, 11), (idle, 11), (second, 12), (second, 12), (second, 12), (first, 12):
        on_days(handler, day)
    assert files() == {"11": "11 11", "": "12 12 12 12"}
    assert not idle.shouldRollover(record("any")) or copies


def test_a_log_that_was_truncated_has_the_period_of_its_new_records(tmp_path, daily, on_days, files):
    first, second = daily(), daily()
    on_days(first, 10, 10)
    os.truncate(tmp_path / "app.log", 0)
    on_days(second, 11)
    on_days(first, 11)
    assert files() == {"": "11 11"}


@pytest.mark.parametrize("has_logged", [False, True])
def test_a_program_that_only_appends_does_not_put_off_a_rotation(tmp_path, daily, on_days, files, has_logged):
    if not has_logged:
        leave_a_log(tmp_path / "app.log", "\n", "2031-06-10 12:00")
    handler = daily()
    on_days(handler, *[10] * has_logged)
    leave_a_log(tmp_path / "app.log", "10\nstderr\n", "2031-06-11 01:00")
    on_days(handler, 11)
    assert files() == {"10": "10 stderr", "": "11"}


@pytest.mark.parametrize(
    ("decided", "written", "modified"),
    [("10 23:59:59", "11 00:00", "10 23:59:59"), ("11 00:00", "10 23:59:59", "11 00:00")],
    ids=["a slow write", "a lagging clock of files"],
)
def test_the_logs_time_stays_in_its_period(tmp_path, clock, daily, decided, written, modified):
    clock.set(f"2031-06-{decided}")
    handler = daily()
    with watching("write", lambda *_: clock.set(f"2031-06-{written}")):
        log(handler, "one")
    assert (tmp_path / "app.log").stat().st_mtime == moment(f"2031-06-{modified}")


def test_a_log_whose_times_may_not_be_set_is_written(clock, daily, files):
    handler = daily()
    with watching("utime", fail), watching("write", lambda *_: clock.set("2031-06-11")):
        log(handler, "one")
    log(handler, "two")
    assert (files(), handler.reports) == ({"10": "one", "": "two"}, [])


@pytest.mark.parametrize("now", ["10 12:00", "10 00:00"])
def test_the_usual_record_needs_two_stats_and_leaves_the_logs_time_alone(clock, daily, now):
    clock.set(f"2031-06-{now}")
    handler, calls = daily(), []
    log(handler, "one")
    with watching("stat utime", lambda first, *_: calls.append(first)):
        log(handler, "two")
    assert calls == [handler.baseFilename, handler.stream.fileno()]


def test_a_new_log_whose_period_ends_during_the_rotation_is_rotated_too(
    tmp_path, clock, daily, on_days, files
):
    def stall():
        leave_a_log(tmp_path / "app.log", "peer\n", "2031-06-11 13:00")
        clock.set("2031-06-12")

    handler = daily()
    on_days(handler, 10)
    with watching("open", once(stall)):
        on_days(handler, 11)
    assert files() == {"10": "10", "11": "peer", "": "11"}


@pytest.mark.parametrize(("day", "at_once"), [(10, True), (11, False)])
def test_a_signal_handlers_record_waits_only_for_a_rotation(clock, daily, on_days, files, day, at_once):
    handler, seen = daily(), []
    on_days(handler, 10)
    with watching("stat", once(lambda: (log(handler, "bye"), seen.append(files()[""])))):
        on_days(handler, day)
    assert seen == ["10 bye" if at_once else "10"] and "bye" in files()[""]


# A clock that is set back.


@pytest.mark.parametrize(("behind", "count"), [(CLOCK_SKEW, 1), (CLOCK_SKEW + 1, 2)])
def test_clocks_that_differ_a_little_do_not_rotate_back_and_forth(clock, daily, files, behind, count):
    handler = daily()
    log(handler, "one")
    clock.now = moment("2031-06-10") - behind
    log(handler, "two")
    assert len(files()) == count


def test_it_prunes_in_the_order_of_writing(daily, on_days, files):
    handler = daily(backupCount=3)
    on_days(handler, 10, 11, 12, 5, 6, 13)
    assert files() == {"12": "12", "12_001": "5", "12_002": "6", "": "13"}
    on_days(handler, 14, 15)
    assert files() == {"12_002": "6", "13": "13", "14": "14", "": "15"}
    assert handler.stats() == {"errors": 0, "droppedEvents": 0, "lostEvents": 4}


@pytest.mark.parametrize("count", [0, -1])
def test_without_pruning_each_backup_has_its_own_date(daily, on_days, files, count):
    on_days(daily(backupCount=count), 11, 10, 11, 12)
    assert files() == {"10": "10", "11": "11", "11_001": "11", "": "12"}


# Backups.


def test_a_rollover_by_hand_overwrites_nothing(daily, on_days, files):
    handler = daily(backupCount=1)
    for text in "one", "two", "six":
        log(handler, text)
        handler.doRollover()
    assert files() == {"10_002": "six", "": ""}


def test_the_application_may_set_the_time_of_the_next_rotation(daily, on_days, files):
    handler = daily()
    log(handler, "one")
    handler.rolloverAt = 0
    log(handler, "two", "six")
    handler.rolloverAt = moment("2031-06-13")
    on_days(handler, 12, 13)
    assert files() == {"10": "one", "10_001": "two six 12", "": "13"}


def test_only_its_own_backups_are_pruned(tmp_path, daily, on_days, files):
    others = ["01.gz", "01_01", "01_001_001", "30.bak", ".2031-6-1", ".2031-06", ".1", "x.2031-06-01"]
    for name in [*others, "02", "03"]:
        (tmp_path / ("app.log" + ".2031-06-" * name[0].isdigit() + name)).touch()
    handler = daily(backupCount=2)
    on_days(handler, 10, 11)
    assert (set(files()), handler.stats()["lostEvents"]) == ({*others, "03", "10", ""}, 0)


def test_a_failed_rotation_costs_no_backup_and_no_record(tmp_path, daily, on_days, files):
    handler = daily(backupCount=1)
    on_days(handler, 10, 11)
    with watching("rename", fail):
        on_days(handler, 12)
    assert (files(), len(handler.reports)) == ({"10": "10", "": "11 12"}, 1)
    assert (tmp_path / "app.log").stat().st_mtime == moment("2031-06-12 12:00")
    on_days(handler, 12)
    assert (files(), handler.stats()["lostEvents"]) == ({"11": "11 12", "": "12"}, 1)


def test_a_backup_that_another_has_just_pruned_is_no_failure(daily, on_days, files):
    handler = daily(backupCount=1)
    with watching("unlink", os.remove):
        on_days(handler, 10, 11, 12)
    assert (files(), handler.reports) == ({"11": "11", "": "12"}, [])


def test_a_directory_that_may_not_be_read_is_rotated_in(daily, on_days, files):
    def refuse(_):
        raise PermissionError(errno.EACCES, "unreadable")

    handler = daily()
    with watching("listdir", refuse):
        on_days(handler, 10, 11, 10, 11, 10, 11)
    assert (set(files()), handler.reports) == ({"10", "10_001", "10_002", "11", "11_001", ""}, [])


# Hooks.


class Cookbook:
    rotator = staticmethod(gzip_rotator)

    def namer(self, name):
        return name + ".gz"


class DateInTheMiddle:
    def namer(self, name):
        stem, extension, date = name.rsplit(".", 2)
        return f"{stem}.{extension}.{date}.txt"


class OnlyCopies:
    def rotator(self, source, dest):
        Path(dest).write_bytes(Path(source).read_bytes())


class OtherSuffix:
    """The standard handler prunes nothing unless `extMatch` is changed too."""

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.suffix = "%Y%m%d"


class EveryOtherDay:
    def computeRollover(self, now):
        return now + 2 * self.interval


class KeepsAll:
    def getFilesToDelete(self):
        return []


class Header:
    def doRollover(self):
        super().doRollover()
        self.stream.write("header\n")
        self.stream.flush()


class OnDemand:
    def shouldRollover(self, record):
        return record.msg != 12 and super().shouldRollover(record)


class OwnEmit:
    def emit(self, record):
        if self.shouldRollover(record):
            self.doRollover()
        logging.FileHandler.emit(self, record)
        os.utime(self.baseFilename, (0, time.time()))


HOOKS = [
    Cookbook,
    DateInTheMiddle,
    OnlyCopies,
    OtherSuffix,
    EveryOtherDay,
    KeepsAll,
    Header,
    OnDemand,
    OwnEmit,
]


@pytest.mark.parametrize("hook", HOOKS)
def test_a_subclass_leaves_the_same_files_as_on_the_standard_handler(tmp_path, clock, daily, on_days, hook):
    found = []
    for base in Standard, TimedRotatingFileHandler:
        directory = tmp_path / base.__module__
        directory.mkdir()
        clock.set("2031-06-10 12:00")
        leave_a_log(directory / "app.log", "old\n", "2031-06-10 12:00")
        handler = daily(kind=type("Subclass", (hook, base), {}), path=directory / "app.log", backupCount=3)
        on_days(handler, 10, 11, 11, 12, 13, 13, 14, 15, 15)
        found.append((logs_in(directory), handler.reports))
    assert found[0] == found[1]


@pytest.mark.parametrize(
    ("namer", "rotator", "names"),
    [
        ("{}.gz".format, gzip_rotator, ["10.gz", "10_001.gz", "10_002.gz"]),
        (None, lambda source, dest: gzip_rotator(source, dest + ".gz"), ["10.gz", "10_001.gz", "10_002.gz"]),
        (lambda name: name.rpartition(".")[0] + ".old", None, [".old", ".old_001", ".old_002"]),
        (os.path.basename, lambda source, dest: os.rename(source, Path(source).with_name(dest)), None),
    ],
)
def test_no_namer_or_rotator_overwrites_a_backup(tmp_path, monkeypatch, daily, files, namer, rotator, names):
    monkeypatch.chdir(tmp_path)
    handler = daily()
    handler.namer, handler.rotator = namer, rotator
    for text in "one", "two", "six":
        log(handler, text)
        handler.doRollover()
    names = names or ["10", "10_001", "10_002"]
    assert files() == dict(zip([*names, ""], ["one", "two", "six", ""], strict=True))


def test_backups_in_another_directory_are_not_pruned_as_in_the_standard_handler(tmp_path, daily, on_days):
    handler = daily(backupCount=1)
    handler.namer, handler.rotator = lambda name: tmp_path / "old" / Path(name).name, os.renames
    on_days(handler, 10, 11, 12)
    assert logs_in(tmp_path / "old") == {"app.log.2031-06-10": "10\n", "app.log.2031-06-11": "11\n"}


@pytest.mark.parametrize(("extension_matches", "left"), [("", {"10.gz", "11.gz"}), (r"(\.gz)?", {"11.gz"})])
def test_what_a_rotator_has_named_is_pruned_if_ext_match_says_so(
    daily, on_days, files, extension_matches, left
):
    handler = daily(backupCount=1)
    handler.rotator = lambda source, dest: gzip_rotator(source, dest + ".gz")
    handler.extMatch = re.compile(r"[\d-]+" + extension_matches)
    on_days(handler, 10, 11, 12)
    assert set(files()) == {*left, ""}


@pytest.mark.parametrize(
    ("suffix", "kept"),
    [("%d.%b.%Y", ".01.Jul.2031"), ("%Y%m%d_%H%M", ".20310701_0000"), ("%s", ".1940644800")],
)
def test_the_oldest_goes_whatever_the_suffix(clock, daily, files, suffix, kept):
    handler = daily(backupCount=1)
    handler.suffix, handler.extMatch = suffix, re.compile(".+")
    for day in "06-30", "07-01", "07-02":
        clock.set(f"2031-{day}")
        log(handler, day)
    assert files() == {kept: "07-01", "": "07-02"}


# Edges.


def test_a_date_in_the_logs_own_name_is_not_taken_for_the_backups(tmp_path, daily):
    handler = daily(path=tmp_path / "app.log-2031-06-10", backupCount=1)
    for text in "one", "two":
        log(handler, text)
        handler.doRollover()
    assert logs_in(tmp_path) == {"app.log-2031-06-10": "", "app.log-2031-06-10.2031-06-10_001": "two\n"}


def test_a_backup_of_another_day_is_pruned_beside_a_date_in_the_logs_name(tmp_path, daily, on_days):
    on_days(daily(path=tmp_path / "app.log-2031-06-11", backupCount=1), 10, 11, 12)
    assert sorted(logs_in(tmp_path).values()) == ["11\n", "12\n"]


@pytest.mark.parametrize("day", ["2031-01-10", "2031-07-10"])
def test_short_periods_are_counted_from_local_midnight_in_either_season(day):
    assert period_at(moment(f"{day} 00:50"), 45 * 60, 0, False).start == moment(f"{day} 00:45")


def test_a_log_of_one_byte_is_rotated(tmp_path, daily, files):
    leave_a_log(tmp_path / "app.log", "\n", "2031-06-09")
    log(daily(), "one")
    assert files() == {"09": "", "": "one"}


def test_a_stream_that_is_no_file_is_just_written_to(daily):
    handler = daily()
    handler.setStream(stream := io.StringIO())
    log(handler, "one")
    assert (stream.getvalue(), handler.reports) == ("one\n", [])


def test_a_log_that_has_stood_empty_gets_the_period_of_its_first_record(tmp_path, clock, daily):
    handler = daily()
    clock.set("2031-06-11 23:59:59")
    with watching("write", lambda *_: clock.set("2031-06-12")):
        log(handler, "one")
    assert (tmp_path / "app.log").stat().st_mtime == moment("2031-06-11 23:59:59")


def test_a_time_that_the_application_has_set_holds_at_the_first_moment_of_a_period(clock, daily):
    clock.set("2031-06-10 00:00")
    handler = daily()
    handler.rolloverAt = at_noon = moment("2031-06-10 12:00")
    log(handler, "one")
    assert handler.rolloverAt == at_noon


def test_a_subclasss_period_begins_one_interval_before_its_end(clock, daily, files):
    class Own(TimedRotatingFileHandler):
        def computeRollover(self, now):
            return super().computeRollover(now)

    handler = daily(kind=Own)
    log(handler, "one")
    clock.set("2031-06-10 01:00")
    log(handler, "two")
    assert files() == {"": "one two"}


def test_after_a_failed_look_at_its_time_the_logs_period_is_not_taken_for_known(daily):
    with watching("stat", fail):
        assert daily(delay=True)._keep_modified_in_period("app.log") == 0


def test_pruning_the_backup_of_an_earlier_instance_is_no_failure(daily, on_days, files):
    on_days(daily(backupCount=1), 10, 11)
    on_days(handler := daily(backupCount=1), 12)
    assert (files(), handler.reports) == ({"11": "11", "": "12"}, [])


def test_a_subclass_that_always_wants_a_rotation_gets_one_for_each_record(daily, files):
    class Eager(TimedRotatingFileHandler):
        def shouldRollover(self, record):
            return True

    log(daily(kind=Eager), "one")
    assert files() == {"10": "", "": "one"}


def test_a_signal_handlers_record_is_not_archived_and_kept_as_well(daily, files):
    handler, other = daily(), daily()
    log(other, "one")

    def rotator(source, target):
        log(other, "two")
        gzip_rotator(source, target)

    handler.rotator = rotator
    handler.doRollover()
    assert files() == {"10": "one", "": "two"}
