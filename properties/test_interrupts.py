"""A signal handler runs at each line of each writer in turn. It raises, emits, or does both."""

import copy
import fcntl
import json
import os
import sys
import threading
from contextlib import suppress

import pytest
from interrupting import at_each_line
from simulated_threads import simulated

from tailproof.properties.effort import UNDER_MUTMUT
from tailproof.reference import interrupts
from tailproof.reference.daemon import Daemon
from tailproof.reference.mirror import Mirror
from tailproof.reference.sink import Sink

# Under mutmut every call runs through lines of its own, and a whole sweep would take too long.
REFERENCE = [module for name, module in sys.modules.items() if name.startswith("tailproof.reference.")]
MODULES = [interrupts] if UNDER_MUTMUT else REFERENCE
CAP = 1400
FULL = 14  # events


def event(number):
    return {"sessionId": "a", "n": number, "text": "x" * (67 - len(str(number)))}  # 100 bytes


def numbers_in(directory):
    """Oldest first. Every file has to be within the cap, and made of whole lines."""
    files = [path.read_bytes() for path in sorted(directory.iterdir())]
    assert all(len(data) <= CAP for data in files)
    return [line["n"] for data in files for line in map(json.loads, data.splitlines()) if "n" in line]


def assert_no_flock(directory):
    fd = os.open(directory, os.O_RDONLY)
    try:
        fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
    finally:
        os.close(fd)


def next_descriptors():
    """They are the same as before unless one has leaked."""
    fds = [os.open(os.devnull, os.O_RDONLY) for _ in range(5)]
    for fd in fds:
        os.close(fd)
    return fds


def filled(make, directory, count):
    writer = make(directory, CAP)
    for number in range(count):
        writer.emit(event(number))
    writer.flush()
    return writer


def assert_goes_on(writer, directory, count, interruption):
    """The event in hand has the number `count`, and is the only one that may be missing."""
    assert not writer._lock._is_owned(), interruption
    assert_no_flock(directory)
    writer.emit(event(count + 1))
    writer.flush()
    numbers = numbers_in(directory)
    assert [n for n in numbers if n != count][-2:] == [count - 1, count + 1], interruption
    assert numbers == sorted(set(numbers)), interruption


COUNTS = pytest.mark.parametrize("count", [2, FULL], ids=["with-room", "full"])


@COUNTS
def test_an_interrupted_sink_stores_the_next_event_and_leaves_nothing_behind(tmp_path, count):
    before = next_descriptors()
    for interruption in at_each_line(*MODULES):
        directory = tmp_path / str(interruption.number)
        sink = filled(Sink, directory, count)
        interruption.during(sink.emit, event(count))
        assert (os.listdir(directory), next_descriptors()) == (["a.ndjson"], before), interruption
        assert_goes_on(sink, directory, count, interruption)


@COUNTS
@pytest.mark.parametrize("forked", [False, True], ids=["parent", "child"])
@simulated
def test_an_interrupted_mirror_stores_the_next_event(tmp_path, forked, count):
    for interruption in at_each_line(*MODULES):
        directory = tmp_path / str(interruption.number)
        mirror = parent = filled(Mirror, directory, count)
        if forked:
            mirror = copy.copy(parent)
            mirror._after_fork()
        interruption.during(mirror.emit, event(count))
        assert_goes_on(mirror, directory, count, interruption)
        assert mirror._queued == 0
        parent.close()


@simulated
def test_an_interrupt_in_the_middle_of_queueing_a_line_does_not_leave_it_half_queued(tmp_path, monkeypatch):
    def interrupt(file):
        monkeypatch.undo()
        raise KeyboardInterrupt

    mirror = filled(Mirror, tmp_path, FULL)
    monkeypatch.setattr(mirror, "_make_current", interrupt)
    with pytest.raises(KeyboardInterrupt):
        mirror.emit(event(FULL))
    mirror.close()
    assert (numbers_in(tmp_path), mirror.stats()["lostEvents"]) == (list(range(FULL + 1)), 0)


@pytest.mark.skipif(UNDER_MUTMUT, reason="it has real threads, which a mutant could hang")
def test_a_mirror_whose_close_was_interrupted_loses_nothing_and_can_be_closed_again(tmp_path):
    for interruption in at_each_line(*MODULES):
        directory = tmp_path / str(interruption.number)
        mirror = filled(Mirror, directory, FULL)
        mirror.emit(event(FULL))
        mirror.emit({"dropped": "x" * CAP})
        interruption.during(mirror.close)
        assert not mirror._lock._is_owned(), interruption
        still_open = not mirror._closed
        mirror.emit(event(FULL + 1))
        mirror.close()
        assert numbers_in(directory) == list(range(FULL + 1 + still_open)), interruption
        assert (directory / "events.jsonl").read_text().count("mirror-dropped") == 1


@pytest.mark.parametrize("cap", [300, 3000], ids=["full", "with-room"])
@pytest.mark.parametrize("closing", [False, True], ids=["emit", "close"])
def test_an_interrupted_daemon_records_the_next_span(tmp_path, monkeypatch, cap, closing):
    def span(seq):
        return {"name": "session.llm", "metadata": {"seq": seq}, "status": "ok"}

    for call in "start", "join":  # so nothing is sent
        monkeypatch.setattr(f"threading.Thread.{call}", lambda *_: None)
    before = next_descriptors()
    for interruption in at_each_line(*MODULES):
        daemon = Daemon(tmp_path, endpoint="http://127.0.0.1:0/", token="t", max_bytes=cap)
        daemon.set_open_telemetry(True)
        (tmp_path / "trace.jsonl").write_text("")
        daemon.emit(span(0))
        interruption.during(*[daemon.close] if closing else [daemon.emit, span(1)])
        assert not (daemon._lock._is_owned() or daemon._exporter._lock._is_owned()), interruption
        assert next_descriptors() == before, interruption
        daemon.emit(span(2))
        last = json.loads((tmp_path / "trace.jsonl").read_text().splitlines()[-1])
        assert last["metadata"]["seq"] == (2 if daemon._open else 0), interruption


@pytest.mark.parametrize("then_exits", [False, True])
@pytest.mark.parametrize("make", [Sink, Mirror])
@simulated
def test_a_signal_handler_may_emit_into_the_same_writer_and_another(tmp_path, make, then_exits):
    def handler():
        writer.emit(event(100))
        other.emit(event(101))
        writer.stats()
        if then_exits:
            sys.exit()

    for interruption in at_each_line(*MODULES, handler=handler):
        directory = tmp_path / str(interruption.number)
        writer = filled(make, directory, FULL)
        other = Sink(directory, CAP)
        with suppress(SystemExit):
            interruption.during(writer.emit, event(FULL))
        writer.close()
        numbers = numbers_in(directory)
        if interruption.place:
            assert (numbers.count(100), numbers.count(101)) == (1, 1), interruption
        assert numbers.count(FULL) == 1 or (then_exits and FULL not in numbers), interruption


def test_calls_that_run_after_an_exception_are_guarded_like_any_other():
    def action():
        guarded.append(threading.get_ident() in interrupts._calls)

    guarded = []
    for interruption in at_each_line(interrupts):
        interruption.during(interrupts.in_turn, action)
        assert not interrupts.in_a_writer(), interruption
    assert set(guarded) == {True}


def test_a_child_that_was_forked_in_the_middle_of_a_call_is_in_no_writer():
    def fork():
        interrupts.forget_the_parent()
        guarded.append(interrupts.in_a_writer())

    guarded = []
    interrupts.in_turn(fork)
    assert guarded == [False]
