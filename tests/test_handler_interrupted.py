"""A signal at each line of the handler in turn. `test_handler_processes.py` sends real ones."""

import logging
import threading
from itertools import count

import pytest
from interrupting import at_each_line

from tailproof.properties.rotating.handling import gzip_rotator, is_locked, log, logs_in
from tailproof.reference import handlers
from tailproof.reference.handlers import RotatingFileHandler


class WithItsOwnStream(RotatingFileHandler):
    def _open(self):
        return open(self.baseFilename, "a")


class WithARotator(RotatingFileHandler):
    rotator = staticmethod(gzip_rotator)


ACTIONS = {
    "emit": lambda handler: log(handler, "x"),
    "rotation": lambda handler: log(handler, "in-hand"),
    "doRollover": RotatingFileHandler.doRollover,
    "close": RotatingFileHandler.close,
}
KINDS = {
    "plain": RotatingFileHandler,
    "compress": lambda *given: RotatingFileHandler(*given, compress=True, sync=True),
    "_open": WithItsOwnStream,
    "rotator": WithARotator,
}
CAP, BEFORE = 12, ["first-file", "second-file", "one", "two"]


@pytest.fixture(params=KINDS)
def start(request, tmp_path, monkeypatch):
    monkeypatch.setattr(handlers.time, "sleep", lambda _: pytest.fail("it waits for a lock"))
    monkeypatch.setattr(handlers.os, "fsync", lambda _: None)
    numbers = count()

    def start():
        directory = tmp_path / str(next(numbers))
        directory.mkdir()
        handler = KINDS[request.param](directory / "app.log", "a", CAP, 9)
        log(handler, *BEFORE)
        return handler, directory

    return start


def is_free_for_another_thread(lock):
    taken = []
    thread = threading.Thread(
        target=lambda: taken.append(lock.acquire(blocking=False) and not lock.release())
    )
    thread.start()
    thread.join()
    return taken == [True]


@pytest.mark.parametrize("action", ACTIONS)
def test_ctrl_c_costs_at_most_the_record_in_hand_and_leaves_no_lock_held(start, action):
    for interruption in at_each_line(handlers):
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
        assert max(map(len, files)) <= CAP and not handler.stats()["errors"], interruption


@pytest.mark.parametrize("action", ACTIONS)
def test_a_signal_handler_may_log_to_this_handler_and_to_another_of_the_same_file(start, action):
    def signal_handler():
        log(handler, "a")
        log(other, "b")

    for interruption in at_each_line(handlers, handler=signal_handler):
        handler, directory = start()
        other = type(handler)(directory / "app.log", "a", CAP, 9, compress=handler.compress)
        interruption.during(ACTIONS[action], handler)
        files = logs_in(directory).values()
        expected = BEFORE + {"emit": ["x"], "rotation": ["in-hand"]}.get(action, [])
        expected += ["a", "b"] if interruption.place else []
        assert sorted("".join(files).split()) == sorted(expected), interruption
        assert max(map(len, files)) <= CAP, interruption
        handler.close()
        other.close()
