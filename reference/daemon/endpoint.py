"""One POST to a loopback collector, within a deadline.

A socket timeout is not a deadline: it starts again with each byte, so a peer that drips can stretch
a request for ever. Here each operation on the socket gets only the time that is left. `http.client`
knows neither proxies nor redirects, so a request cannot end up anywhere else (daemon.endpoint).
"""

import http.client
import io
import re
import socket
import ssl
import time
from contextlib import ExitStack
from typing import Any
from urllib.parse import urlsplit

# The path is printable ASCII without "#" and "?".
ENDPOINT = re.compile(r'(?i:https?)://(127\.0\.0\.1|\[::1\])(:[0-9]+)?(/[!"$->@-~]*)?')
TOKEN = re.compile(r"[^\r\n]+")
BAD_ENDPOINT = "the endpoint must be a plain http(s) URL on 127.0.0.1 or [::1]"
BAD_TOKEN = "an endpoint needs a token, without line breaks"

METHOD = "POST"
HEADERS = {"Content-Type": b"application/json"}
AUTHORIZATION, BEARER = "Authorization", b"Bearer "
DEFAULT_PORTS = {"http": 80, "https": 443}
MAX_RESPONSE_BYTES = 1024 * 1024


class Endpoint:
    def __init__(self, url: str, token: str | None) -> None:
        if not ENDPOINT.fullmatch(url):
            raise ValueError(BAD_ENDPOINT)
        if token is None or not TOKEN.fullmatch(token):
            raise ValueError(BAD_TOKEN)
        self._url = urlsplit(url)
        port = DEFAULT_PORTS[self._url.scheme] if self._url.port is None else self._url.port
        self._address = (self._url.hostname, port)
        self._headers = {**HEADERS, AUTHORIZATION: BEARER + token.encode()}

    def post(self, body: bytes, seconds: float) -> tuple[int, bytes]:
        """The response's status and body. Raises if they did not arrive whole and in time."""
        deadline = time.monotonic() + seconds
        with ExitStack() as stack:
            sock = stack.enter_context(socket.create_connection(self._address, seconds))
            if self._url.scheme == "https":
                context = ssl.create_default_context()
                sock.settimeout(deadline - time.monotonic())
                sock = stack.enter_context(context.wrap_socket(sock, server_hostname=self._url.hostname))
            connection = http.client.HTTPConnection(self._url.netloc)
            connection.sock = _Wire(sock, deadline)
            connection.request(METHOD, self._url.path, body, self._headers)
            response = connection.getresponse()
            while response.status < http.HTTPStatus.OK:  # interim; `http.client` itself skips only 100
                response.headers = None  # type: ignore[assignment]  # so that `begin` reads the next response
                response.begin()
            return response.status, response.read()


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
