"""What the reference exporter does beyond the rule book's lenient bounds."""

import json
import threading
from types import SimpleNamespace

import pytest

from tailproof.reference import exporter as module
from tailproof.reference import lifetime
from tailproof.reference.exporter import Exporter
from tailproof.spec.history import PostAbandoned, Posted, Reply, Rest
from tailproof.spec.scenario import Scenario
from tailproof.variants import play

CONFIG = {"maxQueue": 16, "maxBatch": 4, "delayMs": 5000, "timeoutMs": 10_000}
CLOSE, FLUSH = {"do": "close"}, {"do": "flush"}


@pytest.fixture
def profile():
    return "exporter"


@pytest.fixture(autouse=True)
def longest_pauses(monkeypatch):
    monkeypatch.setattr(module, "random", SimpleNamespace(uniform=lambda least, most: most))


def emit(count):
    return {"do": "emit", "count": count}


def wait(seconds):
    return {"do": "wait", "ms": seconds * 1000}


def answer(kind, **fields):
    return {"do": "collector", "answer": kind, **fields}


def outcome(reference, *steps):
    """Each request's second and size, the second of the last reply, and the final count of errors."""
    history = []
    assert not play(
        reference, Scenario("exporter", CONFIG, list(steps)), listener=history.append
    ).judge.failures
    replies = [record for record in history if isinstance(record, Reply)]
    posts = [
        (round(each.time - replies[0].time, 1), len(each.spans))
        for each in history
        if isinstance(each, Posted)
    ]
    *_, rest = (record for record in history if isinstance(record, Rest))
    return posts, round(replies[-1].time - replies[0].time, 1), rest.stats["errors"]


@pytest.mark.parametrize(
    ("steps", "posts", "seconds", "errors"),
    [
        ([emit(5), wait(9)], [(0, 4), (5, 1)], 9, 0),
        ([emit(1), FLUSH, emit(1), wait(9)], [(0, 1), (5, 1)], 9, 0),
        ([emit(19)], [(0, 4)] * 4, 0, 3),
        ([answer("partial"), emit(8)], [(0, 4)] * 2, 0, 2),
        ([answer("status", status=400), emit(6)], [(0, 4), (0, 2)], 0, 6),
        ([answer("garbage", times=1), emit(5), wait(9)], [(0, 4), (5, 1)], 9, 4),
        ([answer("status"), emit(4), wait(30)], [(0, 4), (0.6, 4), (1.8, 4), (4.2, 4), (9, 4)], 30, 4),
        ([answer("status", retryAfter=3, times=1), emit(4)], [(0, 4), (3, 4)], 3, 0),
        ([answer("status", retryAfter=3, asDate=True, times=1), emit(4)], [(0, 4), (3, 4)], 3, 0),
        ([answer("status", retryAfter=11), emit(4)], [(0, 4)], 0, 4),
        ([answer("stall"), emit(4), wait(3), emit(9), CLOSE, wait(60), emit(1) | {"late": True}],
         [(0, 4), (10, 4)], 83, 13),
        ([answer("status", retryAfter=8), emit(4), wait(1), emit(4), CLOSE, wait(60)],
         [(0, 4), (8, 4), (8, 4)], 11, 8),
    ],
)  # fmt: skip
def test_when_it_sends_and_what_it_counts(reference, steps, posts, seconds, errors):
    assert outcome(reference, *steps) == (posts, seconds, errors)


def test_a_span_has_its_time_and_ids_of_its_own(reference):
    history = []
    play(reference, Scenario("exporter", CONFIG, [emit(2)]), listener=history.append)
    (posted,) = (record for record in history if isinstance(record, Posted))
    assert all(
        abs(ns / 1e9 - posted.time) < 1 for span in posted.spans for ns in (span.start_ns, span.end_ns)
    )
    spans = json.loads(posted.body)["resourceSpans"][0]["scopeSpans"][0]["spans"]
    assert len({span[key] for span in spans for key in ("traceId", "spanId")}) == 4


def test_it_is_closed_at_exit_and_a_forked_child_starts_afresh(monkeypatch):
    threads = []
    monkeypatch.setattr(threading.Thread, "start", lambda thread: threads.append(thread))
    exporter = Exporter(None, "http://127.0.0.1/", max_queue=1, max_batch=1, delay_ms=1, timeout_ms=1)
    exporter.emit("the parent's")
    lifetime._in_child()
    exporter.emit("the child's")
    assert exporter.stats() == {"errors": 0}
    lifetime._at_exit()
    assert exporter.stats() == {"errors": 1}
    assert [thread.daemon for thread in threads] == [True, True]


def test_the_delay_and_the_timeout_are_exact(reference):
    history, config = [], CONFIG | {"delayMs": 30_000, "timeoutMs": 30_000}
    play(
        reference, Scenario("exporter", config, [answer("stall"), emit(1), wait(70)]), listener=history.append
    )
    opened, posted, abandoned = (
        next(record.time for record in history if isinstance(record, kind))
        for kind in (Reply, Posted, PostAbandoned)
    )
    assert (posted - opened, abandoned - posted) == pytest.approx((30, 30), abs=0.01)
