"""The `rotating` rules on histories that are written out by hand, and on two loggers of common designs."""

import gzip
import sys

import pytest

from tailproof.check import Plan, Subject, check
from tailproof.mutants import named
from tailproof.spec.history import (
    TAIL_BYTES,
    WHOLE_FILE_BYTES,
    Call,
    File,
    Reply,
    Request,
    Rest,
    Setting,
)
from tailproof.spec.rules.judge import Judge
from tailproof.spec.rules.rotating import RULES
from tailproof.spec.rules.rotating.records import record_text
from tailproof.spec.scenario import Scenario
from tailproof.spec.steps.rotating import Tear
from tailproof.variants import play

DECLARES = {
    "files": ["app.log*"],
    "cap": "hard",
    "oversize": "whole",
    "onFault": {"write": "drop", "rotate": "drop"},
}


class History:
    """One instance with a cap of 1,000 bytes and `keep` 3."""

    def __init__(self, has_clock=True, **declares):
        setting = Setting(
            frozenset(), DECLARES | declares, sees_calls=True, in_process=True, has_clock=has_clock
        )
        self.judge = Judge(RULES, setting)
        self.files, self.emitted = {}, 0
        self.ask("open", config={"maxBytes": 1000, "keep": 3})

    def ask(self, op, **fields):
        self.judge.see(Request(op, fields, 0))
        self.judge.see(Reply(op, {"ok": True}, 0, self.files))

    def emit(self, size=300):
        self.emitted += 1
        text = record_text(self.emitted, size)
        self.ask("emit", events=[text])
        return text.encode() + b"\n"

    def with_file(self, name, data):
        inode = self.files[name].inode if name in self.files else len(self.files) + 1
        kept = data if len(data) <= WHOLE_FILE_BYTES else data[-TAIL_BYTES:]
        return self.files | {name: File(inode, "file", len(data), 0o644, kept)}

    def store(self, data, name="app.log"):
        self.files = self.with_file(name, data)
        self.judge.see(Call("write", name, inode=self.files[name].inode, files=self.files))

    def rest(self, op="close"):
        self.ask(op)
        self.judge.see(Rest(self.files, {"errors": 0}, op == "close", None))
        return self.judge.failures


@pytest.mark.parametrize("cap", ["hard", "one-record"])
@pytest.mark.parametrize("filler", [b"\0", b"\xff", b"\x01\x02"])
def test_junk_breaks_the_cap_and_whole_lines(cap, filler):
    history = History(cap=cap)
    history.store(filler * 1200 + history.emit())
    assert history.rest().keys() == {"rotating.cap", "common.whole-lines"}


def test_a_hole_within_the_cap_breaks_only_whole_lines_and_shows_before_close():
    history = History()
    history.store(bytes(40) + history.emit())
    failures = history.rest("flush")
    assert {rule: each.seen for rule, each in failures.items()} == {
        "common.whole-lines": "40 NUL bytes in app.log"
    }


def test_room_ahead_of_the_records_is_legal_until_close():
    history = History()
    history.store(history.emit() + bytes(500))
    assert not history.rest("flush")
    assert history.rest("close").keys() == {"common.whole-lines"}


@pytest.mark.parametrize("cap", ["hard", "one-record"])
def test_padding_does_not_make_a_record_oversize(cap):
    history = History(cap=cap)
    history.store(history.emit(), "app.log.1")
    history.store(b" " * 1200 + history.emit())
    assert history.rest().keys() == {"rotating.cap"}


@pytest.mark.parametrize(
    "dress",
    [
        lambda line: b"2024-01-01 12:00:00\tINFO " + line,
        lambda line: b'\x1e{"message":"' + line[:-1] + b'"}\r\n',
        lambda line: "\x1b[32m✔\x1b[0m ".encode() + line,
        lambda line: b"# log opened\n" + line,
        lambda line: line + b"3 messages dropped\n",
        lambda line: b"p" * 800 + line,
        gzip.compress,
    ],
    ids=["prefix", "json", "colour", "banner", "notice", "long-prefix", "gzip"],
)
def test_a_loggers_own_text_is_legal(dress):
    history = History()
    history.store(dress(history.emit()))
    assert not history.rest()
    assert history.judge.checks["common.whole-lines"]


def test_a_failure_names_the_undeclared_file_that_has_the_records():
    history = History()
    history.store(history.emit(), "service.txt")
    assert "record 1 in service.txt" in history.rest()["rotating.closed"].seen


@pytest.mark.parametrize("cap", ["hard", "one-record"])
@pytest.mark.parametrize("filler", [b"\0", b"noise\n"])
def test_a_file_too_large_to_follow_still_breaks_the_cap(cap, filler):
    history = History(cap=cap)
    history.store(filler * (WHOLE_FILE_BYTES + 1) + history.emit())
    assert history.rest().keys() == {"rotating.cap"}


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_copy_too_large_to_follow_cuts_the_scenario_off(pack):
    history = History()
    line = history.emit()
    history.store(line)
    history.store(pack(line + b" " * WHOLE_FILE_BYTES + line), "app.log.1")
    assert "app.log.1" in history.judge.observer.gave_up


def test_asking_whether_files_are_tidy_leaves_no_trace():
    history = History()
    line = history.emit()
    assert not history.judge.observer.is_tidy(history.with_file("app.log", line * 9))
    assert not history.judge.failures and not history.judge.checks["rotating.cap"]
    assert history.rest()["rotating.closed"].seen == "record 1 not written"


def test_a_tear_is_a_fault_that_ends_the_process():
    assert Tear().is_fault and Tear().ends_process


COPY_AND_TRUNCATE = """
import os, shutil

class Logger:
    def __init__(self, directory, max_bytes, keep):
        self.path, self.cap, self.written = directory + "/app.log", max_bytes, 0
        self.fd = os.open(self.path, os.O_WRONLY | os.O_CREAT)

    def emit(self, record):
        if self.written + len(record) >= self.cap:
            shutil.copyfile(self.path, self.path + ".1")
            os.truncate(self.path, 0)
            self.written = 0
        self.written += os.write(self.fd, record.encode() + b"\\n")

    def close(self):
        os.close(self.fd)
"""

SHIFT_THEN_GZIP = """
import gzip, os

class Logger:
    def __init__(self, directory, max_bytes, keep):
        self.path, self.cap, self.keep = directory + "/app.log", max_bytes, keep

    def emit(self, record):
        try:
            if os.path.exists(self.path) and os.path.getsize(self.path) + len(record) >= self.cap:
                self.rotate()
            with open(self.path, "a") as file:
                file.write(record + "\\n")
        except OSError as error:
            print(error, file=sys.stderr, flush=True)

    def rotate(self):
        for number in range(self.keep - 2, 0, -1):
            if os.path.exists(f"{self.path}.{number}.gz"):
                os.replace(f"{self.path}.{number}.gz", f"{self.path}.{number + 1}.gz")
        with open(self.path, "rb") as plain, gzip.open(self.path + ".1.gz", "wb") as packed:
            packed.write(plain.read())
        os.remove(self.path)

    def close(self):
        pass
"""

SERVE = f"""
import sys
from tailproof.hosts.host import Host
Logger.stats = lambda self: dict(errors=0)
Host(Logger, "logger", "rotating", declares={DECLARES!r}).serve()
"""


def broken_by(source, keep, *steps):
    with Subject((sys.executable, "-c", source + SERVE)).start() as target:
        scenario = Scenario("rotating", {"maxBytes": 1000, "keep": keep}, list(steps))
        return play(target, scenario).judge.failures.keys()


def paced(count):
    return {"do": "emit", "bytes": 300, "count": count, "paced": True}


def test_copy_and_truncate_without_o_append_leaves_holes():
    assert broken_by(COPY_AND_TRUNCATE, 2, paced(10)) == {"rotating.cap", "common.whole-lines"}


@pytest.mark.parametrize(("keep", "first"), [(3, 9), (4, 9), (4, 12)])
def test_a_full_disk_that_empties_every_archive_breaks_keeps_data(keep, first):
    full = {"do": "fault", "call": "write", "errno": "ENOSPC", "lasting": True}
    assert broken_by(SHIFT_THEN_GZIP, keep, paced(first), full, paced(6)) == {
        "rotating.keeps-data",
        "rotating.archives",
    }


def test_one_failed_archive_costs_no_more_than_a_rotation():
    once = {"do": "fault", "call": "write", "errno": "ENOSPC"}
    assert broken_by(SHIFT_THEN_GZIP, 3, paced(9), once, paced(1)) == {"rotating.archives"}


@pytest.mark.parametrize(
    ("name", "rule"),
    [
        ("rotating-splits-at-the-cap", "rotating.closed"),
        ("rotating-close-forgets-the-buffer", "rotating.recovers"),
    ],
)
def test_a_failure_that_another_explains_is_not_reported_when_selected_alone(name, rule):
    mutant = named(name)
    subject = Subject(profile="rotating", package=mutant.package())
    for selected, found in [((mutant.rule, rule), {mutant.rule}), ((rule,), set())]:
        tally = check(subject, Plan(budget=0, rules=selected, shrink_seconds=0)).tally
        assert tally.findings.keys() == found
        assert tally.hidden[rule] == mutant.rule


def test_a_loss_that_needs_no_fault_is_not_charged_to_one_even_in_the_first_scenario():
    steps = [{"do": "fault", "effect": "short"}, {"do": "emit", "bytes": 600, "count": 2}]
    saved = (("harmless fault", Scenario("rotating", {"maxBytes": 1000, "keep": 3}, steps)),)
    subject = Subject(profile="rotating", package=named("rotating-splits-at-the-cap").package())
    tally = check(subject, Plan(budget=0, saved=saved, shrink_seconds=0)).tally
    assert "rotating.reported" not in tally.broken
    assert tally.hidden["rotating.reported"] == "common.whole-lines"


def test_keep_and_the_cap_are_exercised_only_once_they_had_to_act():
    history = History()
    history.store(history.emit())
    assert not history.rest("flush")
    assert not history.judge.checks.keys() & {"rotating.cap", "rotating.keep"}
    for number in 1, 2:
        history.store(history.emit(), f"app.log.{number}")
    assert not history.rest("flush")
    assert history.judge.checks.keys() & {"rotating.cap", "rotating.keep"} == {"rotating.cap"}
    history.store(history.emit(), "app.log.3")
    assert history.rest().keys() == {"rotating.keep"}


def test_files_named_by_the_time_may_grow_and_pile_up_if_that_is_declared():
    history = History(cap="none", retention="none")
    for day in range(10, 16):
        history.store(history.emit(900) + history.emit(900), f"app.log.2026-01-{day}")
    assert not history.rest("flush")
    assert not history.judge.checks.keys() & {"rotating.cap", "rotating.keep"}
    history.store(b"", "app.log.2026-01-10")
    assert history.rest().keys() == {"rotating.newest"}


def test_only_a_failure_that_a_timer_could_mend_points_at_the_declaration():
    history = History(has_clock=False, settleMs=200)
    for number in range(4):
        history.store(history.emit(600) + history.emit(600), f"app.log.{number}")
    failures = history.rest()
    assert "`settleMs` above 200" in failures["rotating.keep"].message
    assert "settleMs" not in failures["rotating.cap"].message


def test_an_original_that_cannot_be_removed_counts_as_one_file_with_its_archive():
    history = History()
    for number in range(4):
        line = history.emit()
        history.store(line, f"app.log.{number}")
        history.store(gzip.compress(line), f"app.log.{number}.gz")
    history.judge.see(Call("unlink", "app.log.3", errno=13, injected=True, files=history.files))
    assert not history.rest("flush")
    history.store(history.emit())
    assert history.rest().keys() == {"rotating.keep"}
