"""A collector that answers badly, and a way to drive each OpenTelemetry SDK against it, in real time.

Each SDK runs with a queue of 64, batches of 4, a delay of 0.2 s and a timeout of 1 s. Its program takes
a command a line (a number of spans, `flush` or `close`), and answers with a line.
"""

import os
import select
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from driven import compiled, source

ONE_REJECTED = b"\x0a\x02\x08\x01"  # partial_success { rejected_spans: 1 }, in protobuf


class Handler(BaseHTTPRequestHandler):
    server: "Collector"

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        while "Transfer-Encoding" in self.headers and (
            chunk := self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]
        ):
            body += chunk
        self.server.batches.append(body.count(b"confirm-span"))
        answer = self.server.answer
        if answer == "stall":
            time.sleep(60)
        self.send_response(400 if answer == "400" else 200)
        self.send_header("Content-Type", "application/x-protobuf")
        self.end_headers()
        with suppress(OSError):
            self.wfile.write(ONE_REJECTED * (answer == "partial"))
            while answer == "drip":
                self.wfile.write(b" ")
                time.sleep(0.2)

    def log_message(self, *details: object) -> None:
        pass


class Collector(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, answer: str) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.answer = answer
        self.batches: list[int] = []  # the spans of each request
        threading.Thread(target=self.serve_forever, daemon=True).start()


class Sdk:
    def __init__(self, process: subprocess.Popen[bytes], collector: Collector) -> None:
        self.process, self.collector = process, collector

    def ask(self, command: object, seconds: float = 20) -> str | None:
        """None if it has not answered in time."""
        assert self.process.stdin and self.process.stdout
        self.process.stdin.write(f"{command}\n".encode())
        has_answered = select.select([self.process.stdout], [], [], seconds)[0]
        return self.process.stdout.readline().decode().strip() if has_answered else None


@contextmanager
def exporting(language: str, answer: str) -> Iterator[Sdk]:
    collector = Collector(answer)
    with ExitStack() as stack:
        if language == "cpp":
            prefix = os.environ["CONDA_PREFIX"]
            flags = [f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib"]
            flags += [
                f"-lopentelemetry_{name}" for name in ("exporter_otlp_http", "trace", "resources", "common")
            ]
            command = [str(stack.enter_context(compiled("otel.cpp", flags)))]
        else:
            command = (
                [sys.executable, str(source("otel.py"))]
                if language == "python"
                else ["node", str(source("otel.cjs"))]
            )
        url, pipe = f"http://127.0.0.1:{collector.server_port}/v1/traces", subprocess.PIPE
        environment = os.environ | {"no_proxy": "127.0.0.1"}
        process = stack.enter_context(
            subprocess.Popen([*command, url], 0, stdin=pipe, stdout=pipe, env=environment)
        )
        stack.callback(process.kill)
        sdk = Sdk(process, collector)
        sdk.ask(0)
        yield sdk
