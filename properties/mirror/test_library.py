"""What the mirror offers as a library, which no rule demands.

No test here starts a real thread, which a mutant could hang.
"""

import threading

import pytest

from tailproof.faults.simulated.fakefs import FaultyOs
from tailproof.profiles.mirror.run import MirrorRun
from tailproof.reference.mirror import Mirror
from tailproof.reference.mirror_plan import Drops, Room, plan_line
from tailproof.spec.scenario import Scenario
from tailproof.spec.steps.common import Fault
from tailproof.spec.steps.mirror import Emit
from tailproof.variants import play

CONFIG = {"maxFileBytes": 1000, "maxQueuedBytes": 10_000}
ROTATION = Scenario("mirror", CONFIG, [{"do": "emit", "count": 12}])


@pytest.fixture
def profile():
    return "mirror"


@pytest.fixture
def threads(monkeypatch):
    started = []
    monkeypatch.setattr(threading.Thread, "start", lambda thread: started.append(thread))
    return started


@pytest.mark.parametrize("limit", ["max_file_bytes", "max_queued_bytes"])
def test_a_limit_may_be_one_byte_but_no_less(tmp_path, threads, limit):
    Mirror(tmp_path, **{limit: 1})
    with pytest.raises(ValueError, match=r"^max_file_bytes and max_queued_bytes must be at least 1$"):
        Mirror(tmp_path, **{limit: 0})


def test_the_writers_do_not_keep_a_host_alive_that_forgets_to_close(tmp_path, threads):
    Mirror(tmp_path)
    assert [thread.daemon for thread in threads] == [True, True]


def test_both_files_are_private(reference):
    files = play(reference, ROTATION).disk.files
    assert [file.mode for file in files.values()] == [0o600, 0o600]


def test_an_error_from_closing_a_file_ends_no_writer(reference, monkeypatch):
    close, closed = FaultyOs.close, []

    def failing_close(system, fd):
        close(system, fd)
        closed.append(fd)
        raise OSError("as on a network filesystem")

    monkeypatch.setattr(FaultyOs, "close", failing_close)
    assert not play(reference, ROTATION).judge.failures
    assert len(closed) == 2


def test_a_mirror_that_went_off_with_drops_to_mark_can_be_closed_twice(reference):
    with MirrorRun(reference, CONFIG) as run:
        run.play(Fault(call="rename"))
        run.play(Emit(before=(100,) * 12, bytes=2000))
        run.finish()
        reference.send("close", {})
        assert reference.await_reply(patience=1, grace=0)


def test_the_plan_for_a_dropped_line():
    assert plan_line(Room(0, 100, 0, 100), Drops(1, 5), 101, 0, 90) == (False, False, Drops(2, 106))
