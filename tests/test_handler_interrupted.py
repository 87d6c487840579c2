"""A signal at each line of the handlers in turn. `test_handler_processes.py` sends real ones."""

import logging
import os
import sys
import threading
import time
from functools import partial
from itertools import count

import pytest
from interrupting import at_each_line

from tailproof.properties.locks import is_locked
from tailproof.properties.rotating.clock import stopped_clock
from tailproof.properties.rotating.handling import gzip_rotator, log, logs_in
from tailproof.reference import handlers
from tailproof.reference.handlers import RotatingFileHandler, TimedRotatingFileHandler


class WithItsOwnStream(RotatingFileHandler):
    def _open(self):
        return open(self.baseFilename, "a")


class WithARotator(RotatingFileHandler):
    rotator = staticmethod(gzip_rotator)


class TimedWithARotator(TimedRotatingFileHandler):
    rotator = staticmethod(gzip_rotator)


MODULES = [module for name, module in sys.modules.items() if name.startswith(handlers.__name__)]
CAP, BEFORE = 12, ["first-file", "second-file", "one", "two"]
BY_SIZE, BY_DAY = {"maxBytes": CAP, "backupCount": 9}, {"when": "midnight", "backupCount": 9}
KINDS = {
    "plain": partial(RotatingFileHandler, **BY_SIZE),
    "compress": partial(RotatingFileHandler, **BY_SIZE, compress=True, sync=True),
    "_open": partial(WithItsOwnStream, **BY_SIZE),
    "rotator": partial(WithARotator, **BY_SIZE),
    "timed": partial(TimedRotatingFileHandler, **BY_DAY),
    "timed rotator": partial(TimedWithARotator, **BY_DAY),
}
ACTIONS = {
    "emit": lambda handler: log(handler, "x"),
    "rotation": lambda handler: log(handler, "in-hand"),
    "doRollover": lambda handler: handler.doRollover(),
    "close": lambda handler: handler.close(),
}

pytestmark = [pytest.mark.parametrize("kind", KINDS), pytest.mark.parametrize("action", ACTIONS)]


@pytest.fixture
def start(kind, action, tmp_path, monkeypatch):
    """Makes a handler with two backups. For a rotation, its log is nearly full and a day old."""
    monkeypatch.setattr(time, "sleep", lambda _: pytest.fail("it waits for a lock"))
    monkeypatch.setattr(os, "fsync", lambda _: None)
    numbers = count()

    def start():
        directory = tmp_path / str(next(numbers))
        directory.mkdir()
        clock.set("2031-06-10")
        handler = KINDS[kind](directory / "app.log")
        for day, text in zip((10, 11, 12, 12), BEFORE, strict=True):
            clock.set(f"2031-06-{day}")
            log(handler, text)
        clock.set("2031-06-13" if action == "rotation" else "2031-06-12")
        return handler, directory

    with stopped_clock() as clock:
        yield start


def is_well_rotated(kind, action, files):
    if not kind.startswith("timed"):
        return max(map(len, files)) <= CAP
    days = [{"first-file"}, {"second-file"}, *[{"one", "two"}] * (action == "rotation")]
    return all(day in [set(text.split()) for text in files] for day in days)


def is_free_for_another_thread(lock):
    taken = []
    thread = threading.Thread(
        target=lambda: taken.append(lock.acquire(blocking=False) and not lock.release())
    )
    thread.start()
    thread.join()
    return taken == [True]


def test_ctrl_c_costs_at_most_the_record_in_hand_and_leaves_no_lock_held(start, kind, action):
    for interruption in at_each_line(*MODULES):
        handler, directory = start()
        interruption.during(ACTIONS[action], handler)
        assert is_free_for_another_thread(handler.lock), interruption
        assert is_free_for_another_thread(logging._lock), interruption
        assert not any(map(is_locked, [directory, *directory.iterdir()])), interruption
        log(handler, "next")
        assert "next" in logs_in(directory)["app.log"].split(), interruption
        log(handler, "last-file")
        handler.close()
        files = logs_in(directory).values()
        assert {*BEFORE, "next", "last-file"} <= set("".join(files).split()), interruption
        assert is_well_rotated(kind, action, files) and not handler.stats()["errors"], interruption


def test_a_signal_handler_may_log_to_this_handler_and_to_another_of_the_same_file(start, kind, action):
    def signal_handler():
        log(handler, "a")
        log(other, "b")

    for interruption in at_each_line(*MODULES, handler=signal_handler):
        handler, directory = start()
        other = KINDS[kind](directory / "app.log")
        interruption.during(ACTIONS[action], handler)
        files = logs_in(directory).values()
        expected = BEFORE + {"emit": ["x"], "rotation": ["in-hand"]}.get(action, [])
        expected += ["a", "b"] if interruption.place else []
        assert sorted("".join(files).split()) == sorted(expected), interruption
        assert is_well_rotated(kind, action, files), interruption
        handler.close()
        other.close()
