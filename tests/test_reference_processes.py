"""The references in real processes that exit, fork and log."""

import json
import subprocess
import sys
import textwrap
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

PRELUDE = """
import logging, os, signal, sys, time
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


def test_a_forked_child_can_flush_and_close_a_mirror_and_repeats_nothing(tmp_path):
    script = """
        mirror = Mirror(".")
        with mirror._changed:  # so the event is still queued at the fork
            mirror.emit({"from": "parent"})
            child = os.fork()
        if not child:
            mirror.emit({"from": "child"})
            mirror.flush()
            mirror.close()
            print(mirror.stats()["lostEvents"])
            sys.exit()
        assert os.waitpid(child, 0)[1] == 0
    """
    assert run(script, tmp_path) == "1\n"
    assert events_in(tmp_path / "events.jsonl") == [{"from": "parent"}]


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
