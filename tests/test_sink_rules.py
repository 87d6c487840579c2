"""The sink's rules blame the right thing, pass nothing unseen, and keep little of each call."""

import tracemalloc

import pytest

from tailproof.drivers import Subject
from tailproof.mutants import Patch, mutant, named
from tailproof.spec.history import WHOLE_FILE_BYTES, Call, File, Placed, Reply, Request, Setting
from tailproof.spec.lines import encode, padded
from tailproof.spec.rules.judge import Judge
from tailproof.spec.rules.sink import DEFAULT_CAP, RULES, content
from tailproof.spec.scenario import Scenario
from tailproof.variants import play

EMIT = {"do": "emit"}
CAP = {"maxBytes": 2000}


def run_of(faulty, steps, config=CAP):
    with Subject(profile="sink", package=faulty and faulty.package()).start() as target:
        return play(target, Scenario("sink", config, steps))


def test_an_exception_in_a_failed_trim_hides_whether_the_sink_stops():
    faults = [{"do": "fault", "call": "rename"}, {"do": "fault", "call": "unlink"}]
    judge = run_of(named("sink-cleanup-throws"), [{"do": "place", "size": 2000}, *faults, EMIT, EMIT]).judge
    assert judge.failures.keys() == {"common.no-throw"}
    assert judge.hidden == {"sink.degrade": "common.no-throw"}


@pytest.mark.parametrize(("seconds", "broken"), [(0, {"sink.degrade"}), (59, {"sink.degrade"}), (60, set())])
@pytest.mark.parametrize("lasting", [False, True])
def test_a_failed_trim_may_be_tried_again_once_a_minute(seconds, lasting, broken):
    retries = Patch("sink", "RETRY_SECONDS = 60", f"RETRY_SECONDS = {seconds}")
    steps = [{"do": "place", "size": 2000}, {"do": "fault", "call": "rename", "lasting": lasting}]
    steps += [EMIT, {"do": "wait", "ms": 1000}] * 130
    run = run_of(mutant(f"sink-retries-in-{seconds}", "", "", retries), steps)
    assert run.judge.failures.keys() == broken


def test_the_minute_begins_anew_with_each_failed_trim():
    waits_once = Patch(
        "sink",
        "self._retry_at[session] = time.monotonic() + RETRY_SECONDS",
        "self._retry_at.setdefault(session, time.monotonic() + RETRY_SECONDS)",
    )
    steps = [{"do": "place", "size": 2000}, {"do": "fault", "call": "rename", "lasting": True}, EMIT]
    steps += [{"do": "wait", "ms": 10_000}] * 7 + [EMIT, EMIT]
    assert run_of(mutant("sink-waits-once", "", "", waits_once), steps).judge.failures.keys() == {
        "sink.degrade"
    }


def test_a_marker_glued_to_a_fragment_is_a_torn_tail():
    patches = named("sink-mute-at-the-cap").patches + named("sink-glues-to-a-fragment").patches
    steps = [{"do": "place", "size": 1700, "torn": 30}, {"do": "emit", "bytes": 1500}]
    run = run_of(mutant("sink-glues-its-marker", "", "", *patches), steps)
    assert run.judge.failures.keys() == {"common.torn-tail"}
    assert not run.cut_off


def test_ending_a_fragment_that_lacks_only_its_newline_is_no_third_content_of_a_trim():
    at_once = Patch("sink", 'return size, b"\\n"', 'return size + os.write(fd, b"\\n"), b""')
    steps = [{"do": "place", "size": 1990, "torn": -1}, EMIT]
    judge = run_of(mutant("sink-ends-fragments", "", "", at_once), steps).judge
    assert judge.checks["sink.atomic"]
    assert not judge.failures


@pytest.mark.parametrize(
    ("faulty", "rule"),
    [
        (
            mutant("sink-never-trims", "", "", Patch("sink", "if not trim:", "if True:")),
            "sink.tail",
        ),
        (
            mutant(
                "sink-stops-all-after-a-failed-append",
                "",
                "",
                Patch("sink", "if session in self._retry_at and", "if self._warned or False and"),
            ),
            "sink.degrade",
        ),
    ],
    ids=["never-trims", "stops-all"],
)
def test_another_sessions_fault_is_blamed_only_if_it_plays_a_part(faulty, rule):
    steps = [{"do": "place", "session": "b", "size": 1994}, {"do": "fault"}, EMIT, EMIT | {"session": "b"}]
    assert run_of(faulty, steps).judge.failures.keys() == {rule}


@pytest.mark.parametrize(
    ("config", "steps"),
    [
        ({"maxBytes": 2 * WHOLE_FILE_BYTES}, [{"do": "place", "size": WHOLE_FILE_BYTES}, EMIT]),
        ({}, [{"do": "place", "size": DEFAULT_CAP - 100}, {"do": "fault", "call": "write"}, EMIT]),
    ],
    ids=["own-cap", "default-cap-and-a-fault"],
)
def test_a_file_too_large_to_read_gives_no_verdict(config, steps):
    run = run_of(None, steps, config)
    assert not run.judge.failures
    assert "cannot be judged" in run.cut_off


def event(number):
    return padded({"type": "step", "seq": number, "sessionId": "a", "ts": number, "n": number}, 200)


def files_with(**data):
    return {f"a.{suffix}": File(1, "file", len(each), 0o644, each) for suffix, each in data.items()}


EVENTS = 1000
OLD = b"".join(encode(event(number)) for number in range(EVENTS))
MARKER = {"type": "trace_truncated", "sessionId": "a", "reason": "", "seq": 501, "ts": 501}
NEW = (
    encode(MARKER | {"droppedEvents": 502, "droppedBytes": 502 * 200})
    + OLD[502 * 200 :]
    + encode(event(EVENTS))
)
ENDS = range(100, len(NEW), 100)


@pytest.mark.parametrize(
    ("state", "broken"),
    [
        (lambda end: files_with(ndjson=OLD, tmp=NEW[:end]), set()),
        (lambda end: files_with(ndjson=NEW[:end]), {"sink.atomic"}),
        (lambda end: files_with(ndjson=NEW[:end] + OLD[end:]), {"sink.atomic"}),
        (lambda end: files_with(ndjson=OLD + encode(event(EVENTS)) * (end // 100)), {"sink.cap"}),
    ],
    ids=["temp-file", "emptied-first", "overwritten", "appends-again-and-again"],
)
def test_a_thousand_small_writes_cost_no_copy_and_no_reading_of_the_file_each(monkeypatch, state, broken):
    judge = Judge(RULES, Setting(frozenset(), {}, sees_calls=True, in_process=True))
    judge.see(Placed("a.ndjson", files_with(ndjson=OLD)))
    judge.see(Request("open", {"config": {"maxBytes": len(OLD)}}, 0))
    judge.see(Request("emit", {"events": [event(EVENTS)]}, 0))
    readings, split = [], content.split
    monkeypatch.setattr(content, "split", lambda data: readings.append(len(data)) or split(data))
    tracemalloc.start()
    try:
        for end in ENDS:
            judge.see(Call("write", "a.ndjson", data=b"x" * 100, stored=100, files=state(end)))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    judge.see(Reply("emit", {"ok": True}, 0, files_with(ndjson=NEW)))
    assert peak < 15 * len(OLD)
    assert sum(readings) < 5 * len(OLD)
    assert judge.failures.keys() - {"sink.amortised"} == broken
