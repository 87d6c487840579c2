"""What the daemon offers as a library, which the adapter protocol cannot see.

No test here opens a socket or starts a thread: a mutant could aim the one anywhere, and hang the other.
"""

import gc
import io
import json
import os
import re
import threading
from types import SimpleNamespace

import pytest

from tailproof.properties.effort import UNDER_MUTMUT
from tailproof.reference import lifetime, post
from tailproof.reference.daemon import Daemon
from tailproof.reference.daemon.endpoint import Endpoint
from tailproof.reference.daemon.otlp import encode_request
from tailproof.reference.daemon_schema import Schema

if UNDER_MUTMUT:
    # mutmut collects once, and forks for each mutant. Without this every fork would search the
    # inherited heap for garbage, which costs more than its tests.
    os.register_at_fork(after_in_child=gc.freeze)

URL = "http://127.0.0.1:4318/v1/traces"
EVENT = {"name": "session.llm", "metadata": {}, "status": "ok"}
HEAD = b"HTTP/1.1 200 OK\r\n\r\n"


class Socket:
    def __init__(self, response):
        self.recv_into = io.BytesIO(response).readinto
        self.sent, self.timeout, self.closed = b"", None, False

    def settimeout(self, seconds):
        self.timeout = seconds

    def sendall(self, data):
        self.sent += data

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.closed = True


@pytest.fixture
def network(monkeypatch):
    """Stands in for `socket`, `ssl` and `time`. Connecting takes one second."""
    seen = SimpleNamespace(now=100, response=HEAD + b"{}", handshake=None)

    def create_connection(address, timeout):
        seen.address, seen.timeout, seen.plain = address, timeout, Socket(seen.response)
        seen.now += 1
        return seen.plain

    def wrap_socket(sock, server_hostname):
        seen.handshake, seen.secure = (server_hostname, sock.timeout), Socket(seen.response)
        return seen.secure

    context = SimpleNamespace(wrap_socket=wrap_socket)
    monkeypatch.setattr(post, "socket", SimpleNamespace(create_connection=create_connection))
    monkeypatch.setattr(post, "ssl", SimpleNamespace(create_default_context=lambda: context))
    monkeypatch.setattr(post, "time", SimpleNamespace(monotonic=lambda: seen.now))
    return seen


def test_a_refusal_says_what_is_wrong_and_repeats_no_secret(tmp_path):
    limits = ("ring_spans", "max_bytes", "queue_spans", "batch_spans", "deadline_ms")
    refusals = {
        "every limit must be a positive integer": [{key: bad} for key in limits for bad in (0, 1.5, True)],
        "the endpoint must be a plain http(s) URL on 127.0.0.1 or [::1]": [{"endpoint": URL + "?secret"}],
        "an endpoint needs a token, without line breaks": [{"endpoint": URL, "token": "secret\n"}],
    }
    for message, configs in refusals.items():
        for config in configs:
            with pytest.raises(ValueError) as refusal:
                Daemon(tmp_path, **config)
            assert str(refusal.value) == message
    with pytest.raises(ValueError, match="out of range"):
        Daemon(tmp_path, endpoint="http://127.0.0.1:65536/", token="t")
    assert Daemon(tmp_path, **dict.fromkeys(limits, 1)).stats()["spans"] == []


@pytest.mark.parametrize("flaw", [{"name": "secret"}, {"status": "secret"}, {"operation": "a secret"}])
def test_a_host_cannot_put_content_in_a_name_status_or_operation(tmp_path, flaw):
    daemon = Daemon(tmp_path, daemon_wide=True)
    daemon.emit(EVENT | flaw)
    assert (daemon.stats()["spans"], daemon.stats()["dropped"]) == ([], 1)


def test_both_files_are_private_from_their_creation(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fchmod", lambda fd, mode: None)
    daemon, umask = Daemon(tmp_path), os.umask(0)
    try:
        daemon.set_open_telemetry(True)
        daemon.emit(EVENT)
    finally:
        os.umask(umask)
    assert [path.stat().st_mode & 0o777 for path in tmp_path.iterdir()] == [0o600, 0o600]


def test_the_sender_does_not_keep_a_host_alive_that_forgets_to_close(tmp_path, monkeypatch):
    threads = []
    monkeypatch.setattr(threading.Thread, "start", lambda thread: threads.append(thread))
    Daemon(tmp_path, endpoint=URL, token="t")
    assert [thread.daemon for thread in threads] == [True]


def test_a_request_names_its_service_and_scope_and_marks_a_cancelled_span():
    """The rule book leaves all three to the implementation."""
    span = EVENT | {"status": "cancelled", "startedAt": 1, "durationMs": 1}
    (request,) = json.loads(encode_request([span]))["resourceSpans"]
    (scoped,) = request["scopeSpans"]
    assert request["resource"]["attributes"] == [
        {"key": "service.name", "value": {"stringValue": "tailproof"}}
    ]
    assert scoped["scope"] == {"name": "tailproof.reference"}
    assert scoped["spans"][0]["attributes"] == [{"key": "tailproof.cancelled", "value": {"boolValue": True}}]


@pytest.mark.parametrize(
    ("url", "address"),
    [
        ("http://127.0.0.1/", ("127.0.0.1", 80)),
        ("HTTPS://[::1]/", ("::1", 443)),
        ("http://127.0.0.1:0/", ("127.0.0.1", 0)),
    ],
)
def test_only_a_missing_port_means_the_default(network, url, address):
    Endpoint(url, "t").post(b"", 5)
    assert network.address == address


def test_https_sends_nothing_in_the_clear_and_its_handshake_shares_the_deadline(network):
    assert Endpoint("https://127.0.0.1:4318/", "t").post(b"spans", 5).body == b"{}"
    assert (network.timeout, network.handshake) == (5, ("127.0.0.1", 4))
    assert network.plain.sent == b""
    assert network.secure.sent.endswith(b"spans")
    assert network.plain.closed and network.secure.closed


def test_a_response_may_have_one_mebibyte_with_its_head(network):
    network.response = HEAD.ljust(2**20)
    assert Endpoint(URL, "t").post(b"", 5).body == network.response.removeprefix(HEAD)
    network.response += b" "
    with pytest.raises(OSError):
        Endpoint(URL, "t").post(b"", 5)


OWN = Schema(names=["http.request"], texts={"route": "/.{0,8}"}, counts=["bytes"])
REQUEST = {"name": "http.request", "metadata": {"route": "/home", "bytes": 12, "seq": 1}, "status": "ok"}


@pytest.mark.parametrize(
    "flaw", [{"name": "secret"}, {"status": "secret"}, {"operation": 5}, {"metadata": {"secret": 1}}], ids=str
)
def test_a_span_outside_the_schema_is_warned_of_once_without_quoting_it(tmp_path, caplog, flaw):
    daemon = Daemon(tmp_path, daemon_wide=True)
    for event in EVENT | flaw, EVENT | flaw, EVENT:
        daemon.emit(event)
    (part,) = flaw
    assert caplog.messages == [
        f"spans are dropped because their {part} is outside the schema; see Daemon(schema=Schema(...))"
    ]


@pytest.mark.parametrize("switch", ["diagnostics", "setting", None])
def test_a_hosts_own_span_is_recorded_while_either_switch_is_on(tmp_path, switch):
    daemon = Daemon(tmp_path, daemon_wide=switch == "diagnostics", schema=OWN)
    span = daemon.start(REQUEST)
    assert bool(span.fields) == (switch == "diagnostics")
    daemon.set_open_telemetry(switch == "setting")
    daemon.emit(REQUEST)
    assert [span["metadata"] for span in daemon.stats()["spans"]] == [REQUEST["metadata"]] * bool(switch)


@pytest.mark.parametrize(
    "entry",
    [{"route": "/much/too/long"}, {"route": "/\ud800"}, {"route": 1}, {"bytes": -1}, {"x": 1}],
    ids=lambda value: type(value).__name__,
)
def test_a_hosts_own_schema_is_closed_too(tmp_path, entry):
    daemon = Daemon(tmp_path, daemon_wide=True, schema=OWN)
    daemon.emit(REQUEST | {"metadata": entry})
    assert (daemon.stats()["spans"], daemon.stats()["dropped"]) == ([], 1)


def test_a_mistake_in_a_schema_is_refused_at_once():
    for mistake in {"names": "http.request"}, {"counts": "bytes"}:
        with pytest.raises(TypeError, match="not one string"):
            Schema(**mistake)
    with pytest.raises(re.error):
        Schema(texts={"route": "("})


def test_a_hosts_own_keys_are_exported_under_their_names():
    request = json.loads(encode_request([REQUEST | {"startedAt": 1, "durationMs": 1}]))
    assert request["resourceSpans"][0]["scopeSpans"][0]["spans"][0]["attributes"] == [
        {"key": "route", "value": {"stringValue": "/home"}},
        {"key": "bytes", "value": {"intValue": "12"}},
        {"key": "tailproof.event.seq", "value": {"intValue": "1"}},
    ]


def test_a_span_needs_no_metadata_and_none_is_recorded_after_the_exit(tmp_path):
    daemon = Daemon(tmp_path, daemon_wide=True)
    daemon.emit({"name": "session.llm", "status": "ok"})
    lifetime._at_exit()
    daemon.emit(EVENT)
    assert [span["metadata"] for span in daemon.stats()["spans"]] == [{}]


def test_a_forked_child_gets_a_lock_a_sender_and_an_empty_queue_of_its_own(tmp_path, monkeypatch):
    threads = []
    monkeypatch.setattr(threading.Thread, "start", lambda thread: threads.append(thread))
    daemon = Daemon(tmp_path, endpoint=URL, token="t")
    daemon.set_open_telemetry(True)
    daemon.emit(EVENT)
    lock = daemon._lock
    lifetime._in_child()
    daemon.emit(EVENT)
    assert (len(threads), len(daemon._exporter._queue), daemon._lock is lock) == (2, 1, False)


def test_a_relative_directory_stays_where_it_was(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    daemon = Daemon(".")
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    daemon.set_open_telemetry(True)
    daemon.emit(EVENT)
    assert sorted(os.listdir(tmp_path)) == ["elsewhere", "opentelemetry-on", "trace.jsonl"]


def test_a_span_starts_at_a_whole_millisecond(tmp_path):
    """The rule book allows a fraction, which would only make each line longer."""
    daemon = Daemon(tmp_path, daemon_wide=True)
    daemon.emit(EVENT)
    daemon.close()
    assert [type(span["startedAt"]) for span in daemon.stats()["spans"]] == [int]
