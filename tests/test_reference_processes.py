"""The references in real processes that exit, fork, log and get signals."""

import json
import subprocess
import sys
import textwrap
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise

import pytest

from tailproof.reference.lines import encode

PRELUDE = """
import logging, multiprocessing, os, signal, sys, time
from tailproof.reference.daemon import Daemon
from tailproof.reference.mirror import Mirror
from tailproof.reference.sink import Sink
signal.alarm(60)  # ends a hang
os.register_at_fork(after_in_child=lambda: signal.alarm(60))
"""


def run(script, directory, *arguments):
    command = [sys.executable, "-W", "ignore", "-c", PRELUDE + textwrap.dedent(script), *arguments]
    done = subprocess.run(command, cwd=directory, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def events_in(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.fixture
def collector():
    """Its URL, and the `seq` of each span that it has received."""
    received = []

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            spans = request["resourceSpans"][0]["scopeSpans"][0]["spans"]
            received.extend(int(span["attributes"][0]["value"]["intValue"]) for span in spans)
            self.send_response_only(200)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1/traces", received
        server.shutdown()


def test_a_mirror_that_nobody_closes_writes_its_queue_at_exit(tmp_path):
    script = """
        write = os.write
        os.write = lambda *what: time.sleep(0.1) or write(*what)
        mirror = Mirror(".")
        for seq in range(100):
            mirror.emit({"seq": seq})
        del mirror
    """
    run(script, tmp_path)
    assert events_in(tmp_path / "events.jsonl") == [{"seq": seq} for seq in range(100)]


def test_a_forked_child_that_ends_abruptly_keeps_its_events_and_repeats_none(tmp_path):
    script = """
        mirror = Mirror(".")
        with mirror._changed:  # so the event is still queued at the fork
            mirror.emit({"from": "parent"})
            child = os.fork()
            if not child:
                mirror.emit({"from": "child"})
                os._exit(mirror.stats()["lostEvents"])
        assert os.waitpid(child, 0)[1] == 0
    """
    run(script, tmp_path)
    assert events_in(tmp_path / "events.jsonl") == [{"from": "parent"}, {"from": "child"}]


def test_a_child_goes_on_when_its_parent_has_died_with_events_queued(tmp_path):
    script = """
        mirror = Mirror(".")
        with mirror._changed:
            mirror.emit({"from": "parent"})
            if os.fork():
                os._exit(0)
            mirror.emit({"from": "child"})
    """
    run(script, tmp_path)  # which waits for the child too, as it has the pipes
    assert events_in(tmp_path / "events.jsonl") == [{"from": "child"}]


def test_a_parent_and_its_workers_share_the_mirrors_cap_and_rotations(tmp_path):
    script = """
        def work(who, numbers=range(500)):
            for n in numbers:
                mirror.emit({"who": who, "n": n})

        def keep_and_replace(source, target, replace=os.replace):
            os.link(source, f"{time.monotonic_ns():020}.kept")
            replace(source, target)

        os.replace = keep_and_replace
        mirror = Mirror("logs", max_file_bytes=2000)
        work(0, range(250))
        workers = [multiprocessing.get_context("fork").Process(target=work, args=[who]) for who in (1, 2, 3)]
        for worker in workers:
            worker.start()
        work(0, range(250, 500))
        for worker in workers:
            worker.join()
    """
    run(script, tmp_path)
    paths = [*sorted(tmp_path.glob("*.kept")), tmp_path / "logs/events.jsonl"]
    events = [event for path in paths for event in events_in(path)]
    for who in range(4):
        assert [event["n"] for event in events if event.get("who") == who] == list(range(500))
    for rotations, (old, fresh) in enumerate(pairwise(paths), 1):
        marker, first, *_ = events_in(fresh)
        assert (marker["rotations"], marker["rotatedBytes"]) == (rotations, old.stat().st_size)
        assert old.stat().st_size <= 2000 < old.stat().st_size + len(encode(first))


def test_a_mirror_that_a_worker_makes_and_forgets_to_close_writes_its_queue(tmp_path):
    script = """
        write = os.write
        os.write = lambda *what: time.sleep(0.1) or write(*what)
        multiprocessing.get_context("fork").Process(target=lambda: Mirror(".").emit({"n": 1})).start()
    """
    run(script, tmp_path)
    assert events_in(tmp_path / "events.jsonl") == [{"n": 1}]


@pytest.mark.parametrize("writer", ["Sink", "Mirror"])
def test_real_signals_that_emit_and_raise_cost_at_most_the_event_in_hand(tmp_path, writer):
    script = """
        import random, threading
        make = {"Sink": Sink, "Mirror": Mirror}[sys.argv[1]]
        writer, other = make("logs"), Sink("logs")
        returned = []

        def handler(*_):
            writer.emit({"sessionId": "a", "n": f"same {round}"})
            other.emit({"sessionId": "b", "n": f"other {round}"})
            returned.extend([f"same {round}", f"other {round}"])
            raise KeyboardInterrupt

        signal.signal(signal.SIGALRM, handler)
        random.seed(0)
        for round in range(500):
            try:
                signal.setitimer(signal.ITIMER_REAL, random.uniform(0.00001, 0.0005))
                for n in range(10**6):
                    writer.emit({"sessionId": "a", "n": f"{round} {n}"})
                    returned.append(f"{round} {n}")
            except KeyboardInterrupt:
                pass
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(60)
        threading.Thread(target=writer.emit, args=[{"sessionId": "a", "n": "last"}]).start()
        print(*returned, "last", sep=",", end="")
    """
    returned = run(script, tmp_path, writer).split(",")
    stored = [event["n"] for path in (tmp_path / "logs").iterdir() for event in events_in(path)]
    assert set(returned) <= set(stored)
    assert len(set(stored)) == len(stored)


@pytest.mark.parametrize("writer", ["Sink", "Mirror"])
def test_a_storm_of_signals_that_raise_leaves_no_lock_held_and_no_descriptor_open(tmp_path, writer):
    script = """
        import threading
        writer, armed = {"Sink": Sink, "Mirror": Mirror}[sys.argv[1]]("logs", 3000), False

        def handler(*_):
            if armed:
                raise KeyboardInterrupt

        before = len(os.listdir("/dev/fd")) - isinstance(writer, Mirror)
        signal.signal(signal.SIGALRM, handler)
        signal.setitimer(signal.ITIMER_REAL, 0.0001, 0.0001)
        for n in range(5000):
            try:
                armed = True
                writer.emit({"sessionId": "a", "n": n})
                writer.flush()
            except KeyboardInterrupt:
                pass
            except SystemError as error:  # from Python 3.11.2's own `os.fstat`, if two signals strike it
                armed = False
                assert "returned a result with an exception set" in str(error)
            finally:
                armed = False  # also so that any other exception can be printed
        signal.setitimer(signal.ITIMER_REAL, 60)
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        thread = threading.Thread(target=writer.emit, args=[{"sessionId": "a", "n": "last"}])
        thread.start()
        thread.join()
        writer.close()
        assert len(os.listdir("/dev/fd")) == before
    """
    run(script, tmp_path, writer)
    assert "last" in [event.get("n") for path in (tmp_path / "logs").iterdir() for event in events_in(path)]


def test_a_daemon_and_its_forked_child_each_export_their_own_spans_by_the_exit(tmp_path, collector):
    url, received = collector
    script = """
        daemon = Daemon(".", endpoint=sys.argv[1], token="t", deadline_ms=30_000)
        daemon.set_open_telemetry(True)
        with daemon._exporter._changed:  # so the span is still queued at the fork
            daemon.emit({"name": "session.llm", "metadata": {"seq": 0}, "status": "ok"})
            child = os.fork()
        if child:
            assert os.waitpid(child, 0)[1] == 0
        for seq in range(101, 201) if child else range(1, 101):
            daemon.emit({"name": "session.llm", "metadata": {"seq": seq}, "status": "ok"})
    """
    run(script, tmp_path, url)
    assert sorted(received) == list(range(201))


def test_a_logging_handler_may_emit_into_a_sink(tmp_path):
    script = """
        class IntoTheSink(logging.Handler):
            def emit(self, record):
                sink.emit({"sessionId": "log", "text": record.getMessage()})

        sink = Sink(".", max_bytes=200)
        logging.getLogger().addHandler(IntoTheSink())
        sink.emit({"sessionId": "a", "text": "x" * 200})
    """
    run(script, tmp_path)
    (warning,) = events_in(tmp_path / "log.ndjson")
    assert "too large" in warning["text"]
