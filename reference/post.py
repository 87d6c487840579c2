"""One HTTP POST, within a deadline.

A socket timeout is not a deadline: it starts again with each byte, so a peer that drips can stretch
a request for ever. Here each operation on the socket gets only the time that is left. `http.client`
knows neither proxies nor redirects, so a request cannot end up anywhere else.
"""

import http.client
import io
import json
import socket
import ssl
import time
from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any, NamedTuple
from urllib.parse import SplitResult

METHOD = "POST"
DEFAULT_PORTS = {"http": 80, "https": 443}
MAX_RESPONSE_BYTES = 1024 * 1024


class Response(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def rejected_spans(self) -> int:
        """The count in an OTLP/JSON partial success. Raises if the body is not an OTLP response."""
        partial = json.loads(self.body).get("partialSuccess") if self.body else None
        return int(partial.get("rejectedSpans") or 0) if partial else 0


def post(url: SplitResult, headers: Mapping[str, bytes], body: bytes, seconds: float) -> Response:
    """Raises if the response did not arrive whole and in time."""
    deadline = time.monotonic() + seconds
    port = DEFAULT_PORTS[url.scheme] if url.port is None else url.port
    with ExitStack() as stack:
        sock = stack.enter_context(socket.create_connection((url.hostname, port), seconds))
        if url.scheme == "https":
            context = ssl.create_default_context()
            sock.settimeout(deadline - time.monotonic())
            sock = stack.enter_context(context.wrap_socket(sock, server_hostname=url.hostname))
        connection = http.client.HTTPConnection(url.netloc)
        connection.sock = _Wire(sock, deadline)
        connection.request(METHOD, url.path, body, headers)
        response = connection.getresponse()
        while response.status < http.HTTPStatus.OK:  # interim; `http.client` itself skips only 100
            response.headers = None  # type: ignore[assignment]  # so that `begin` reads the next response
            response.begin()
        return Response(response.status, response.headers, response.read())


class _Wire(io.RawIOBase):
    """What `http.client` takes for a socket: one with a deadline, and a bound on what it reads."""

    def __init__(self, sock: socket.socket, deadline: float) -> None:
        self._sock = sock
        self._deadline = deadline
        self._allowance = MAX_RESPONSE_BYTES

    def _timed(self) -> socket.socket:
        self._sock.settimeout(self._deadline - time.monotonic())  # raises once that is negative
        return self._sock

    def sendall(self, data: bytes) -> None:
        self._timed().sendall(data)

    def readinto(self, buffer: Any) -> int:
        count = self._timed().recv_into(buffer)
        self._allowance -= count
        if self._allowance < 0:
            raise OSError
        return count

    def readable(self) -> bool:
        return True

    def makefile(self, mode: str) -> io.BufferedReader:
        return io.BufferedReader(self)

    def close(self) -> None:
        """`http.client` may call this before the body is read. `post` closes the socket."""
