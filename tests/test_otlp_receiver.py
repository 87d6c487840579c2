"""The reference daemon's export, against the OpenTelemetry Collector's own receiver, which otel-tui embeds.

otel-tui shows what it has received on a terminal, so that is where these tests look. It has no TLS,
so the test of https has a server of its own.
"""

import os
import pty
import re
import select
import socket
import ssl
import subprocess
import termios
import threading
import time
from contextlib import ExitStack, closing
from http.server import BaseHTTPRequestHandler, HTTPServer

import psutil
import pytest
from support import need

from tailproof.reference.daemon import Daemon, otlp
from tailproof.reference.daemon.endpoint import Endpoint
from tailproof.reference.daemon_schema import COUNTS, NAMES, STATUSES

TOKEN = "a-token-for-this-test"
PATIENCE = 60  # seconds
ID = "0123456789ABCDEFGHJKMNPQRS"
METADATA = {"sessionId": f"ses_{ID}", "commandId": f"cmd_{ID}", "role": "plan"}
METADATA |= dict.fromkeys(COUNTS, 2**53 - 1)
ESCAPES = re.compile(rb"\x1b(\[[0-?]*[ -/]*[@-~]|\(.)")


class Receiver:
    def __init__(self, process, terminal, port):
        self.process, self.terminal, self.port = process, terminal, port
        self.url = f"http://127.0.0.1:{port}/v1/traces"
        self.output = b""
        self.next_redraw = 0

    def shows(self, text):
        """Spaces do not count, as the program may move the cursor instead."""
        return text.replace(" ", "") in self.text().replace(" ", "")

    def text(self):
        return ESCAPES.sub(b"", self.output).decode(errors="replace")

    def wait_until(self, condition):
        """Reads the terminal meanwhile, as a full one would stop the program."""
        end = time.monotonic() + PATIENCE
        while not condition():
            assert self.process.poll() is None and time.monotonic() < end, self.text()[-5000:]
            if select.select([self.terminal], [], [], 0.05)[0]:
                self.output += os.read(self.terminal, 1 << 16)

    def wait_to_show(self, *texts):
        """Resizing makes it draw the whole screen, and not only the cells that have changed."""

        def shown():
            if time.monotonic() > self.next_redraw:
                rows, columns = termios.tcgetwinsize(self.terminal)
                termios.tcsetwinsize(self.terminal, (rows, columns ^ 1))
                self.next_redraw = time.monotonic() + 0.5
            return all(map(self.shows, texts))

        self.wait_until(shown)

    def listens(self):
        """Asked of the process itself, so that nothing is sent to another program that took the port."""
        held = psutil.Process(self.process.pid).net_connections("tcp")
        return any(each.status == psutil.CONN_LISTEN and each.laddr.port == self.port for each in held)


def two_free_ports():
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
        return one.getsockname()[1], other.getsockname()[1]


@pytest.fixture
def receiver(tmp_path):
    http, grpc = two_free_ports()
    command = [need("otel-tui"), "--host", "127.0.0.1", "--disable-internal-metrics"]
    command += ["--http", str(http), "--grpc", str(grpc)]
    environment = {"TERM": "xterm", "LANG": "C.UTF-8", "HOME": str(tmp_path), "AUTH_TOKEN": TOKEN}
    with ExitStack() as stack:
        ours, theirs = pty.openpty()
        stack.callback(os.close, ours)
        stack.callback(os.close, theirs)
        termios.tcsetwinsize(theirs, (60, 300))
        # As its controlling terminal, the pty also hangs up on the program if pytest is killed.
        process = subprocess.Popen(command, env=environment, preexec_fn=lambda: os.login_tty(theirs))
        stack.callback(process.wait)
        stack.callback(process.kill)
        receiver = Receiver(process, ours, http)
        receiver.wait_until(receiver.listens)
        yield receiver


def exporting(url, directory, token=TOKEN):
    daemon = Daemon(str(directory), daemon_wide=True, endpoint=url, token=token, deadline_ms=PATIENCE * 1000)
    daemon.set_open_telemetry(True)
    return closing(daemon)  # which waits for the queue to be sent


def test_a_turn_and_its_children_arrive_as_one_trace(receiver, tmp_path):
    turn_id, children = {"turnId": f"trn_{ID}"}, [name for name in NAMES if name != "session.turn"]
    with exporting(receiver.url, tmp_path) as daemon:
        turn = daemon.start({"name": "session.turn", "metadata": METADATA | turn_id, "operation": "a.b"})
        for name, status in zip(children, STATUSES * 2, strict=True):
            daemon.emit({"name": name, "metadata": turn_id, "status": status})
        daemon.end(turn, {"status": "ok"})
    report = daemon.stats()
    assert (report["exportErrors"], report["dropped"], len(report["spans"])) == (0, 0, len(NAMES))

    root = report["spans"][-1]
    receiver.wait_to_show("session.turn")  # it was sent last
    os.write(receiver.terminal, b"\r")  # opens the trace, with the details of its root
    receiver.wait_to_show(
        *children,
        root["traceId"],
        f"span id: {root['spanId']}",
        "kind: Internal",
        "code: Ok",
        f"session.id: ses_{ID}",
        "gen_ai.usage.input_tokens: 9007199254740991",
        "tailproof.operation: a.b",
    )


@pytest.mark.parametrize(
    ("flaw", "token", "answer"),
    [
        pytest.param({}, TOKEN, 200, id="no flaw"),
        pytest.param({"traceId": "W47/95gDgQPSabYzgT/GDA=="}, TOKEN, 400, id="an id in base64"),
        pytest.param({"startTimeUnixNano": "2027-01-15T08:00:00Z"}, TOKEN, 400, id="a time as a date"),
        pytest.param({}, "another-token", 401, id="a wrong token"),
    ],
)
def test_only_a_flawed_request_is_refused(receiver, tmp_path, monkeypatch, flaw, token, answer):
    convert, statuses = otlp._convert, []
    monkeypatch.setattr(otlp, "_convert", lambda span: convert(span) | flaw)
    post = Endpoint.post

    def noting_the_status(*arguments):
        response = post(*arguments)
        statuses.append(response.status)
        return response

    monkeypatch.setattr(Endpoint, "post", noting_the_status)
    with exporting(receiver.url, tmp_path, token) as daemon:
        daemon.emit({"name": "session.llm", "metadata": METADATA, "status": "ok"})
    assert statuses == [answer]
    assert daemon.stats()["exportErrors"] == (0 if answer == 200 else 1)


@pytest.mark.parametrize(
    ("issued_to", "trusted", "delivered"),
    [("IP:127.0.0.1", True, 1), ("IP:127.0.0.1", False, 0), ("DNS:collector.invalid", True, 0)],
)
def test_https_needs_a_trusted_certificate_for_the_address(
    tmp_path, monkeypatch, issued_to, trusted, delivered
):
    certificate, key, bodies = tmp_path / "certificate.pem", tmp_path / "key.pem", []
    command = [need("openssl"), "req", "-x509", "-nodes", "-newkey", "rsa:2048", "-subj", "/CN=test"]
    command += ["-addext", f"subjectAltName={issued_to}", "-out", certificate, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    if trusted:
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            bodies.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            self.send_header("Content-Length", "0")
            self.end_headers()

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket, server.timeout = context.wrap_socket(server.socket, server_side=True), PATIENCE
        serving = threading.Thread(target=server.handle_request)
        serving.start()
        with exporting(f"https://127.0.0.1:{server.server_port}/v1/traces", tmp_path) as daemon:
            daemon.emit({"name": "session.llm", "metadata": METADATA, "status": "ok"})
        serving.join()
    assert [ID.encode() in body for body in bodies] == [True] * delivered
    assert daemon.stats()["exportErrors"] == 1 - delivered
